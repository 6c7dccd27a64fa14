"""Words that play the same part across languages, so that what is learnt for one counts for the others."""

_CLASSES = {
    "not": (
        "no not dont doesnt isnt arent wont nothing nobody none without nor neither 不 没 没有 无 pas "
        "nicht kein keine não nada sin sem не нет ない 안"
    ),
    "forbid": (
        "never avoid forbidden banned prohibited mustnt shouldnt cannot cant 不要 别 禁止 严禁 不许 "
        "不准 不得 不能 不可 勿 避免 nunca jamás jamais nie niemals никогда нельзя 금지"
    ),
    "must": (
        "must should shall need needs required ought gotta mandatory has 必须 务必 要 得 需要 应该 一定 "
        "一定要 须 debe doit faut muss müssen deve должен нужно 必ず"
    ),
    "every": (
        "always every each all any anything everything whenever everywhere anywhere ever whatever "
        "throughout anyone 每 每次 每个 所有 一律 全部 都 任何 始终 永远 统一 凡是 一直 不管 无论 "
        "siempre toujours immer sempre всегда cada chaque jede todo todos tout alle 항상"
    ),
    "onward": (
        "future forward onward onwards henceforth default policy rule rules convention standard 以后 "
        "今后 后面 后续 往后 之后 接下来 默认 规矩 规定 全程 désormais künftig adelante 앞으로"
    ),
    "keep": (
        "keep keeps stay stays leave remain remains stick preserve untouched alone intact unchanged "
        "frozen 保持 保留 不变 沿用 留着 原样 mantén garde bleibt bleiben"
    ),
    "limit": (
        "max maximum minimum under below within limit cap most least tops budget exceed fewer only 最多 "
        "最少 至少 以内 之内 上限 超过 预算 只 只能 仅 以下 máximo máx höchstens maximal максимум"
    ),
    "prefer": (
        "prefer rather hate dislike love favour favor instead 喜欢 讨厌 偏好 习惯 宁可 尽量 优先 "
        "prefiero préfère prefiro lieber"
    ),
    "finish": (
        "done finished finish complete completed ready accept accepted acceptance until 完成 才算 算 "
        "验收 完事 为止 terminado listo fini terminé fertig pronto готово 完了"
    ),
    "pass": "pass passes passing green succeeds clean 通过 跑通 全绿",
    "if": (
        "if when unless before after once while 如果 要是 除非 的话 之前 前 时 时候 si cuando quand "
        "wenn falls если"
    ),
    "now": (
        "now just again today quick quickly currently moment sec second yet still 现在 刚才 刚 刚刚 "
        "一下 先 再 这次 暂时 今天 目前 重新 一遍 ahora maintenant jetzt gerade agora сейчас"
    ),
    "this": (
        "this that it these those here there thats its 这 那 这个 那个 这段 这句 这里 esto eso ça das "
        "isso это"
    ),
    "past": (
        "was were did didnt had wasnt used ago yesterday earlier last got went 了 过 以前 昨天 原来 "
        "上次 当时 去年 antes avant früher раньше"
    ),
    "ask": (
        "what why how which where who whats wheres hows 什么 为什么 怎么 哪 哪个 啥 为啥 多少 吗 呢 "
        "是不是 有没有 qué cómo pourquoi comment warum wie почему как なんで"
    ),
    "does": "is are does do am",
    "may": "can could would will may might 可以 能 会",
    "says": (
        "says said say told wrote claims thinks according apparently 说 写着 据说 听说 dice dijo dit "
        "sagt disse"
    ),
    "show": (
        "show print list open tell explain paste read check look run rerun revert undo restart try 看看 "
        "看 打开 跑 试试 撤销 解释 贴"
    ),
    "build": (
        "add build implement create write fix refactor migrate plan design draft prepare set port "
        "upgrade make organise organize research develop rewrite convert 帮 实现 写 做 重构 迁移 修复 "
        "规划 设计 整理 开发 搭"
    ),
    "i": "i im ive id ill me 我 yo je ich eu я",
    "my": "my our mine ours 我的 我们的 我家 mi mon ma mein meine meu minha мой",
    "we": "we weve us 我们 咱们 咱 nosotros nous wir мы",
    "you": "you your youre youve 你 您 tu du você ты",
    "person": (
        "mother mum mom father dad wife husband partner son daughter kid kids baby grandma grandmother "
        "he she hes shes users readers audience customers students clients 妈 爸 妈妈 爸爸 老婆 老公 "
        "孩子 儿子 女儿 老人 用户 读者 客户"
    ),
    "chat": (
        "thanks thank ok okay great nice cool lol haha hmm wow ugh oops sorry hi hello perfect 谢谢 "
        "好的 哈哈 不错 辛苦 嗯 哦 啊 gracias merci danke obrigado спасибо"
    ),
    "fault": (
        "error errors fails failed failing broken crash crashes crashed bug weird wrong hangs slow "
        "seems looks 报错 失败 挂 卡 崩 好像 总是 老是 奇怪"
    ),
    "a": "a an",
    "in": "in on at for to of with from by into as",
}
_STAND_ALONE = (
    "the",
    "and",
    "or",
    "but",
    "so",
    "please",
    "use",
    "be",
    "的",
    "是",
    "用",
    "把",
    ",",
    "?",
    ":",
    "¶",
)

CLASS_OF = {word: name for name, words in _CLASSES.items() for word in words.split()} | {
    word: word for word in (*_STAND_ALONE, "<num>", "<name>", "<code>")
}


def class_of(word: str) -> str:
    """A word's class; for other words, the ending that hints at their part of speech."""
    return CLASS_OF.get(word) or next((end for end in ("ed", "ing", "ly", "s") if word.endswith(end)), "_")
