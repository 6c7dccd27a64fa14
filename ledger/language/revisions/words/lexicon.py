"""Word lists: what names the same subject, what excludes what, and what names no subject at all."""

from ledger.language.terms import stem


def _rows(table: str) -> list[list[str]]:
    return [line.split() for line in table.strip().splitlines()]


# One subject a line, so that a revision finds its target in other words or another language.
_SUBJECTS = """
    budget spend spending afford 预算 花费 经费 开销 presupuesto orçamento 予算 бюджет 예산
    deadline due deliver delivery 截止日期 截止时间 截止 期限 交稿 交付 frist plazo 締め切り
    hotel accommodation lodging 酒店 住宿 宾馆 旅馆 ホテル
    flight fly flying airfare 航班 机票 飞机 vuelo flug
    food meal dining 餐饮 吃饭 伙食 餐费
    dependency dependencies dep deps library lib package 依赖包 依赖 第三方库 dependencias ライブラリ 라이브러리
    test testing 测试 单测 テスト pruebas
    edit modify touch alter 修改 改动 编辑 碰 动 改 toques tocar modifier
    reply answer respond response 回复 回答 答复 responde antworte réponds
    ask check confirm confirmation approval approve permission 确认 批准 同意 问
    meeting 会议 开会 reunión réunion
    email mail 邮件
    comment 注释 comentarios kommentare commentaires
    doc docs documentation document 文档
    report 报告 汇报 informe bericht rapport
    summary summarize summarise 总结
    abstract 摘要
    title heading headline header 标题
    cite citation reference 引用 参考文献 引文
    source 来源
    commit 提交
    push 推送
    deploy deployment 部署 上线
    branch 分支
    migration 迁移
    database db 数据库
    production prod 生产环境 线上 生产
    timeout 超时
    retry 重试
    coverage 覆盖率
    indent indentation 缩进
    emoji 表情符号 表情
    table 表格
    chart graph plot figure 图表
    slide deck 幻灯片 ppt
    log logging 日志
    delete deletion 删除 删
    walk walking 步行 走路
    depart departure leave 出发
    config configuration 配置
    interface api 接口
    vegetarian veggie 素食 吃素
    spicy 辣
    seafood 海鲜
    weekend 周末
    mother mom mum 妈妈 母亲 妈
    father dad 爸爸 父亲 爸
    child children kid 孩子 小孩
    client customer 客户
    picture image photo 图片 照片
    function 函数
    activity 活动
    hint 提示
    word 字数
    page 页数
    port 端口
    font 字体
    tone voice 语气 口吻
    animation 动画
    example 例子 举例
    spoil spoiler
    exclude exclusion
"""

# One choice a line: its name, then options of which one usually excludes the rest. "=" joins spellings.
_CHOICES = """
    language english=英文=英语=inglés=englisch=anglais=英語=영어 chinese=mandarin=中文=汉语
    language spanish=español=西班牙语
    language french=français=法语 german=deutsch=德语 japanese=日语=日文=日本語 portuguese=português italian
    language korean=韩语=한국어
    script simplified=简体 traditional=繁体
    spelling british=uk=英式 american=美式 canadian australian
    citing apa mla chicago harvard ieee vancouver bluebook
    indenting tabs=tab=制表符 spaces=空格
    casing camelcase=驼峰 snakecase=下划线 kebabcase pascalcase
    installer npm yarn pnpm bun
    environment pip poetry uv conda pipenv
    runner pytest unittest jest vitest mocha
    browsing cypress playwright selenium puppeteer
    formatter black ruff prettier biome yapf
    linter flake8 pylint eslint
    verbosity debug info warn
    storing postgres=postgresql mysql sqlite mongodb=mongo mariadb dynamodb
    programming python javascript=js typescript=ts rust golang java kotlin ruby php swift matlab
    framework react vue svelte angular
    serving flask django fastapi
    requesting axios fetch httpx aiohttp
    plotting matplotlib seaborn plotly ggplot altair
    hosting aws gcp azure heroku vercel netlify 阿里云 腾讯云
    format json yaml=yml toml xml csv tsv parquet excel=xlsx=spreadsheet pdf docx markdown html latex
    format restructuredtext=rst asciidoc
    format png svg jpeg=jpg webp
    measuring metric=公制 imperial=英制
    temperature celsius=摄氏 fahrenheit=华氏
    currency usd=dollars=美元 eur=euros=欧元 gbp=sterling cny=rmb=人民币 jpy=yen=日元
    zone utc=gmt pacific=pst=pt eastern=est=et cet 北京时间
    register formal=正式=书面 casual=informal=conversational=relaxed=口语=轻松=随意
    narrating active=主动 passive=被动
    detail brief=concise=terse=简短=简洁 detailed=thorough=详细
    politeness 敬語=존댓말 タメ口=반말
    layout bullets=bullet=要点 prose=paragraphs
    transport train=rail=高铁=火车=动车 plane=飞机 bus=coach=大巴 drive=driving=自驾 taxi=打车
    transport metro=subway=地铁
    seat aisle=过道 window=靠窗
    cabin economy=经济舱 business=商务舱=公务舱
    channel slack sms whatsapp 微信 钉钉 飞书 短信
    merging rebase squash
    colour red=红色 blue=蓝色 green=绿色 navy orange=橙色 purple=紫色 yellow=黄色 teal grey=gray=灰色
    theme dark=深色 light=浅色
    cadence daily weekly monthly hourly quarterly
    weekday monday=周一=星期一=lunes=montag=lundi tuesday=周二=星期二=martes=dienstag=mardi
    weekday wednesday=周三=星期三=miércoles=mittwoch=mercredi thursday=周四=星期四=jueves=donnerstag=jeudi
    weekday friday=周五=星期五=viernes=freitag=vendredi saturday=周六=星期六=sábado=samstag=samedi
    weekday sunday=周日=周天=星期天=星期日=domingo=sonntag=dimanche
    weekday monday=월요일=月曜日 tuesday=화요일=火曜日 wednesday=수요일=水曜日 thursday=목요일=木曜日
    weekday friday=금요일=金曜日 saturday=토요일=土曜日 sunday=일요일=日曜日
    daypart morning=上午=早上 afternoon=下午 evening=晚上
"""

# Words of ruling and of revising. They say what to do about a subject, never which subject.
_EMPTY = """
    mistake
    actually instead rather anymore longer forward onward onwards going go goes gone went ahead future
    henceforth earlier previous previously original originally old said say told tell mentioned gave given
    give set enough rule restriction requirement constraint instruction limit cap ceiling ban policy guideline
    preference request condition thing stuff part bit one ones point note business idea whole entire entirely
    completely altogether forget scratch scrap drop dropped ignore disregard cancel cancelled lift lifted
    withdraw retract revoke rescind waive remove mind nevermind take back apply applies applied stand hold
    void obsolete moot worry bother skip stop change changed update correction correct revise switch swap
    replace move moved shift raise lower bump increase decrease reduce cut extend shorten tighten tighter
    stricter loosen relax narrow widen trim stretch bring brought make made keep kept stay stick use used
    using need want like prefer allow allowed permit permitted free feel fine welcome able avoid get got put
    try sure way new down max maximum min minimum least less fewer exceed beyond total overall around roughly
    approximately exactly strictly hard sorry oops wait hmm oh well hey right good great second thought turns
    turn meant mean think decided long short shorter length higher bigger smaller room today time plan work
    look looks directly straight freely normally whatever whichever however anywhere anyway folder directory
    dir file write written everywhere default clarify precise precisely specifically limits off required
    necessary mandatory optional forbidden regarding btw fyi pls lets gonna already even end matter care
    reflection option alone anyhow ugh yeah yep nope nah alright reschedule postpone shrink honestly basically
    probably im ive dont thats lot anything issue concern problem factor relevant freeze quit lose ditch dial
    knock dead everyone here's throughout en fait bon seul seule seulement consigne contrainte vorgabe sagen
    esa ese solo verdade pode ser olvida regla cambia cambio mejor usa nuevo puedes dije sobre realidad
    vergiss regel doch statt stattdessen ab sofort maximal darfst kannst mehr gilt oublie finalement
    maintenant utilise peux plus esquece regra agora einschränkung restricción límite забудь про тот это
    запрет правило ограничение снимаю отменяю ладно теперь нет только давай можно можешь olvídate máximo
    höchstens beträgt règle plutôt désormais 批 延 无所谓 感觉 之前 以前 先前 前面 刚才 刚刚 原来 原先 原定
    上面 最初 开始 开头 说过 说错 说 提到 提过 提 讲 定 那条 这条 那项 那句 一条 规则 规定 规矩 要求 限制 约束
    条件 禁令 上限 下限 说法 约定 关于 取消 作废 撤销 撤回 收回 解除 去掉 放开 忽略 忘掉 忘了 算了 算数 不管
    不用管 别管 适用 有效 生效 遵守 没 当 改成 改为 改到 改用 改回 换成 换为 换到 换用 调整 调到 调成 调为
    提高 提升 降低 降到 降 增加 减少 减到 加到 涨 砍 压缩 压 缩减 缩短 缩小 放宽 收紧 延长 推迟 延后 提前 挪
    变成 变为 变 改一下 改主意 换 拖 到 为 成 至 更正 纠正 更新 上调 下调 追加 以后 今后 往后 之后 从现在起
    从今天起 从 起 接下来 后面 后续 现在 目前 其实 还是 想想 想 主意 计划 不对 抱歉 我们 你们 咱们 这个 那个
    这些 那些 一个 一下 一些 一点 这次 可以 不要 不能 不用 不必 不再 不许 不准 不得 无需 禁止 允许 必须 需要
    应该 务必 一定 记得 注意 千万 绝对 尽量 一律 统一 全部 所有 任何 每次 已经 直接 随便 随意 放心 自己 自由
    正常 控制 保持 超过 以内 之内 以下 以上 最多 最少 至少 最高 最低 左右 大概 总共 一共 整体 总 使用 采用
    只有 只能 只 仅 针对 因为 所以 但是 然后 而且 而是 或者 以及 什么 帮我 帮 麻烦 谢谢 没问题 没关系 就行
    即可 目录 文件夹 文件 时候 进行 的 了 吗 呢 吧 啊 呀 哦 嘛 啦 我 你 您 他 她 它 这 那 是 在 和 与 或 把 被
    就 都 也 很 请 不 别 要 用 再 能 得 ルール 制限 変更 忘 给 对 按 有 还 又 先 好 行 里 下 内 中 个 写 做 去
    来 加 会 让 时 但 等 过 啥 解禁 尽管 解除 条件 上限 使 curfew lol aim clarify 意思 siempre 停了 撤 进去
    看着 新 考虑 permission hm afterwards otherwise 下次 unfrozen unlocked kein keine dossier
    이제 앞으로 그 조건 규칙 제한 취소 해제 괜찮아 돼 마 쓰지 써 써줘 해줘 빼줘 이하 이내 말고 대신 바꿔 바꿔줘
    올려 올릴게 늘려 줄여 줘 좀
"""

# Common verbs. They tell "read it" from "edit it", but name no subject.
_ACTIONS = """
    edit modify touch alter add read delete restart run push commit merge install import create rename send
    call include mention show cite reply answer respond check ask confirm save store export sign name print
    return open close deploy eat drink buy 修改 改动 改 编辑 碰 动 删除 删 跑 查 找 运行 执行 提交 推送 安装
    引入 添加 发 叫 回复 回答 问 确认 吃 喝 买 存 画
"""

# Light verbs, qualities and people who decide. They can match, but never make a clause about another thing.
_PLAIN = """
    book schedule start begin finish fly target support manage handle accept approve agree recommend suggest
    come came land arrive know see find found seem sound live pay cost price sit fit last help big small large
    high low tight loose cheap fast slow quick early late easy easier better best plenty acceptable final real
    realistic reasonable plain simple full exact actual current usual normal standard bar width size count
    number amount threshold cutoff level value figure version style format mode person head boss manager lead
    team ops infra finance legal product marketing editor supervisor advisor professor reviewer department
    journal organiser organizer partner wife husband doctor dietitian management security hr code project repo
    codebase trip text session 订 安排 推荐 保留 带 附上 坐 住 走 花 开 设 看 交 够 封顶 标准 时间 数量 长度
    宽度 版本 风格 格式 价位 点 最终 最后 老板 领导 导师 财务 运维 产品 甲方 法务 医生 团队 公司 代码 项目
    行程
    road 地方 module third wrong party 出现 期间 系 老 前 書
"""

# Loosely related words, which link a withdrawal to a recent rule: "the pet thing" to "dog friendly".
# Those after the bar are members of the field, and never stand for one another: a cat is no dog.
_FIELDS = """
    pet animal 宠物 | dog cat puppy 狗 猫
    wheelchair accessible accessibility stairs step lift elevator crutches mobility 轮椅 无障碍 电梯 楼梯
    diet dietary 饮食 忌口 | vegan vegetarian meat gluten dairy halal kosher keto 素食 吃素 清真
    allergy allergic 过敏 | nut peanut shellfish
    alcohol booze sober 酒 | wine beer
    caffeine coffee 咖啡
    layover stopover nonstop direct connection 直飞 转机 中转
    ankle knee foot leg 脚 腿 膝盖 足 | hike hiking climb walk walking 爬山 徒步 走路 步行 階段
    parking car 停车
    kid child children baby toddler 孩子 小孩 宝宝
    ask check approval confirm permission 问 确认 同意
    dependency library package stdlib 依赖 第三方库 标准库
    compatibility compat legacy backwards 兼容
    log logging logger
    quiz quizzes
    secret secrecy confidential surprise hide 保密
    year date recency 年份 年限
    spoil spoiler
    explain explanation 解释 讲解
    anonymous anonymise anonymize redact privacy 匿名 脱敏
"""

# The word that people use for a sort of value, where it is not the measure's own name.
KINDS = {
    "money": "budget",
    "date": "deadline",
    "weekday": "deadline",
    "spaces": "indent",
    "indenting": "indent",
    "register": "tone",
    "citing": "cite",
}
FIELDS = {stem(word): row[0] for row in _rows(_FIELDS) for word in row if word != "|"}
MEMBERS = frozenset(stem(word) for row in _rows(_FIELDS) if "|" in row for word in row[row.index("|") + 1 :])
ACTIONS = frozenset(map(stem, _ACTIONS.split()))
PLAIN = ACTIONS | frozenset(map(stem, _PLAIN.split()))
SUBJECTS = {stem(word): row[0] for row in _rows(_SUBJECTS) for word in row}
CHOICES = {
    stem(spelling): (row[0], option.partition("=")[0])
    for row in _rows(_CHOICES)
    for option in row[1:]
    for spelling in option.split("=")
}
EMPTY = frozenset(map(stem, _EMPTY.split()))
