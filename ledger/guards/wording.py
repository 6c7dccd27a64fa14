"""What people call each action, in English and Chinese.

A word has one or more senses, and a row says which verb and object make which action, in any order and in either
language. Endings are added by `phrases`. The senses that name a target, such as `path`, come from `targets`.
"""

from typing import NamedTuple

VERBS = {
    "change": """
        change, modify, edit, touch, alter, update, overwrite, rewrite, refactor, write, tweak, patch, mess, tamper,
        fiddle, tinker, muck, meddle, screw, futz, mutate, clobber, reformat, regenerate, hand-edit, modification,
        go near, go into, work in, work on, write to, write into, write in, write under, 修改, 改动, 更改,
        编辑, 触碰, 变更, 写入, 改写, 重写, 篡改, 覆盖, 更新, 改, 动, 碰, 写
    """,
    "create": """
        create, add, make, generate, write, produce, put, introduce, 创建, 新建, 新增, 生成, 添加, 建, 写, 加
    """,
    "open": "open, file, raise, submit, cut, start, schedule, issue, 提交, 提, 开, 发起, 拉, 打",
    "leave": "leave, 留",
    "delete": """
        delete, remove, rm, erase, wipe, nuke, trash, purge, destroy, prune, get rid of, blow away, clear, clean,
        deletion, removal, 删除, 删掉, 移除, 清理, 清空, 清除, 干掉, 删, 清
    """,
    "drop": "drop, truncate, reset, flush, recreate, 重置",
    "move": "move, rename, relocate, 移动, 重命名, 挪",
    "read": """
        read, open, view, cat, print, access, look, peek, poke, snoop, see, grep, dump, inspect, echo, display,
        show, load,
        读取, 查看, 打开, 访问, 打印, 偷看, 读, 看, 输出
    """,
    "run": "run, rerun, re-run, execute, launch, trigger, kick off, invoke, apply, start, 运行, 执行, 跑",
    "use": "use, do, pass, reach for, 使用, 用",
    "call": "call, invoke, 调用, 调",
    "add": "add, introduce, pull in, bring in, take on, sneak in, import, 引入, 添加, 新增, 增加, 加, 引",
    "install": "install, installation, 安装, 装",
    "uninstall": "uninstall, 卸载",
    "upgrade": "upgrade, update, bump, downgrade, 升级, 更新, 升",
    "start": "start, run, launch, spin up, fire up, boot, bring up, spawn, 启动, 运行, 起, 跑, 开",
    "stop": "restart, stop, reboot, reload, bounce, shut down, take down, 重启, 停止, 停掉, 关闭, 停",
    "kill": "kill, terminate, 杀掉, 杀死, 结束, 杀",
    "connect": "connect, access, ssh, query, hit, log in, 连接, 连, 访问, 操作, 登录",
    "search": "search, browse, fetch, 搜索, 搜",
    "send": "send, post, reply, respond, forward, message, contact, dm, 发送, 回复, 发",
    "email": "email, e-mail",
    "close": "close, resolve, 关闭, 关掉, 关",
    "skip": "skip, bypass, disable, circumvent, 跳过, 绕过",
    "switch": "switch, change, check out, checkout, leave, 切换, 切, 换",
    "discard": "discard, throw away, revert, reset, wipe, lose, undo, 丢弃, 丢掉, 回滚, 撤销, 还原",
    "apply": "apply",
    "build": "build, rebuild, compile, 构建, 编译, 打包",
    "deploy": "deploy, redeploy, deployment, go live, 部署, 上线",
    "ship": "push, ship, release, roll out, send, put, go, promote, sync, upload, 发布, 推送, 推, 发, 上",
    "publish": "publish, release, 发布, 发版, 发包",
    "migrate": "migrate",
    "book": "book, reserve, reservation, 预订, 预定, 订",
    "pay": "buy, pay, purchase, payment, spend money, place order, order anything, 购买, 买, 付款, 支付, 花钱, 下单",
    "cancel": "cancel, 取消",
    "check-in": "check in",
}
# Each is also known with "git" before it.
GIT_VERBS = {
    "stage": "stage, 暂存",
    "commit": "commit, auto-commit, 提交",
    "amend": "amend, --amend",
    "push": "push, when pushing, 推送, 推",
    "force-push": "force push, force-push, forcepush, 强推, 强制推送, 强制push, 强行推送",
    "rebase": "rebase, 变基",
    "squash": "squash",
    "merge": "merge, 合并, 合",
    "stash": "stash",
    "tag": "tag",
    "cherry-pick": "cherry-pick, cherry pick",
}
NOUNS = {
    "anything": """
        anything, any of this, any of it, any environment, something, single line, everything, stuff, thing, 东西, 内容
    """,
    "file": "file, folder, directory, disk, the file, that file, this file, 这个文件, 文件, 文件夹, 目录",
    "code": "code, codebase, source code, 代码",
    "work": "change, work, edit, progress, 改动, 修改, 更改, 变更",
    "edits": "changes, edits, modifications, 改动, 修改, 动手",
    "unsaved": "uncommitted, unstaged, local, 未提交, 没提交, 本地",
    "prose": """
        markdown, md, .md, markdown file, md file, .md file, markdown doc, md文件, readme, doc, documentation,
        summary file, report file, summary doc, 文档, md文档
    """,
    "summary": "summary, report, 总结, 说明",
    "git": "git, git command, git operation, version control, git命令, git操作",
    "repository": "repo, repository, project, 仓库, 项目",
    "remote": "remote, origin, github, gitlab, 远程, 远端",
    "commits": "commit, 提交",
    "history": "history, 历史, 记录",
    "any-branch": "branch, 分支",
    "tags": "tag, 标签",
    "worktree": "worktree",
    "hook": "hook, pre-commit, pre-commit check, pre-push, 钩子",
    "no-verify": "--no-verify, no-verify",
    "force": "--force, -f",
    "pr": "pr, pull request, mr, merge request, 合并请求",
    "dependency": """
        dependency, dep, package, library, lib, crate, gem, npm package, pip package, python package, npm dependency,
        npm module, go module, node module, 依赖, 依赖包, 依赖库, 依赖项, 包, 库, 软件包, npm包
    """,
    "manifest": "package.json, requirements.txt, pyproject.toml, go.mod, cargo.toml",
    "software": "software, tool, 软件, 工具",
    "version": "version, 版本",
    "global": "global, globally, system-wide, system wide, 全局",
    "registry": "npm, pypi, crates.io, registry, docker hub",
    "image": "image, docker image, 镜像",
    "release": "release, github release, 版本",
    "tests": "test, test suite, unit test, spec, 测试, 单测, 单元测试, 测试用例",
    "formatter": "formatter, code formatter, 格式化, 格式化工具",
    "snapshot": "snapshot, 快照",
    "server": "server, dev server, development server, app, dev, 服务器, 开发服务器, 服务, 项目",
    "service": "service, container, nginx, postgres, redis, 容器",
    "process": "process, running process, 进程",
    "migration": """
        migration, db migration, database migration, schema migration, migration script, 迁移, 数据库迁移, 迁移脚本
    """,
    "database": "database, db, dev db, dev database, postgres, mysql, redis, mongo, 数据库, 库",
    "data": "data, row, record, table, 数据, 表, 数据表",
    "statement": "statement, query, sql, 语句",
    "writes": "writes, 写操作",
    "sql-write": "insert, update, alter, ddl, dml",
    "cluster": "cluster, k8s, kubernetes, k8s cluster, 集群",
    "resource": "resource, pod, 资源",
    "volume": "volume, docker volume, 数据卷",
    "bucket": "s3, bucket, s3 bucket",
    "variables": "environment variable, env var, 环境变量",
    "root": "as root",
    "destructive": "destructive, 破坏性",
    "commands": "command, script, operation, 命令, 操作",
    "web": "web, internet, network, online, 联网, 上网, 网络, 外网, 互联网",
    "mail": "email, e-mail, mail, 邮件, 电子邮件",
    "messages": "message, comment, slack, discord, channel, 消息, 短信, 评论",
    "people": "anyone, anybody, people, customer, client, user, 任何人, 客户, 用户",
    "refund": "refund, 退款",
    "new": """
        new, extra, additional, another, more, other, external, third-party, third party, 3rd party, second,
        新, 额外, 其他, 其它, 别的, 第三方, 外部, 多余
    """,
    "no-action": "start with, commit to this, go on, go with, go over",
    "existing": "existing, applied, already applied, 已有, 现有, 原有",
    "it": """
        it, them, those, that, this one, that one, one, there, the file, that file, this file, the folder, that folder,
        that directory, the table, the row, 它, 它们, 这个文件, 里面, 往上, in there
    """,
}
# These add nothing to a verb that follows them: "make a commit".
LIGHT = "do, make, perform, run, use, create, trigger, start, go, try, issue, submit, 做, 进行, 执行, 运行, 使用, 用"
# These leave an action as wide as it is without them.
IDLE = """
    a, an, the, any, all, my, our, your, own, of, to, in, on, at, into, onto, under, inside, within, from,
    against, with,
    up, out, around, about, ever, even, auto, either, more, made, done, allowed, actual, real, random, direct,
    bare, plain, raw, manual,
    hand, by hand, straight, directly, manually, automatically, actually, blindly, yourself, flag, contents,
    任何, 所有, 一切, 我, 我们, 的, 直接, 手动, 一下, 这些, 那些, 这个, 到, 至, 往, 向, 在, 把, 将, 对, 给, 里,
    里面的, 中,
    上, 上去, 进去, 进, 下, 下面, 去, 再, 掉, 了, 都, 也, 一个, 一行, 乱, 随便, 随意, 擅自, 私自, 自己, 自动,
    主动, 帮我, 替我,
    自行, 偷偷, 自作主张, 你, 一律, 千万, 绝对, 请, 就, 这事儿, 这事, 吧, 啊
"""
JOINTS = "or, nor, and, and/or, &, /, 、, 或, 或者, 和, 以及, 并, 并且, 也不许, 也不要, 也别"
# A request names its action more loosely than a ban does. These senses only ever open a guard.
LOOSELY = {
    "change": "add, put, set, create, replace, bump, rename, remove, adjust, correct, extend, 加, 添加, 补, 调",
    "add": "use, try, need, grab, get, go with, switch to, install, 用, 使用, 装, 安装",
    "use": "try, switch, move, moved to, switched to, switched back, migrated to, migrate, 改用, 换成",
    "commit": "ship, save, pr",
    "push": "ship, send, publish, upload, get it up, get this up",
    "amend": "fold",
    "delete": "bin, ditch, toss, drop, scrap, kill",
    "switch": "go back, 切到, 切回",
    "force-push": "force",
    "deploy": "ship, release, roll out, roll it out, get it out, 发布",
    "squash": "reword, fixup, 压缩提交, 合并提交",
    "read": "check, have a look, take a look, 检查",
    "send": "tell, notify, ping, let",
    "kill": "stop, restart",
    "run": "test, see if, check, give, go ahead with, proceed with, 测",
}


class Row(NamedTuple):
    """Each field but `targets` is senses, parted by spaces."""

    actions: str
    verbs: str
    """`have` is implied by a noun that stands alone, as in "no new branches"."""
    objects: str
    """It needs one of them, or two that `+` joins. `-` stands for none."""
    also: str = ""
    """What else may be said without changing the action."""
    targets: tuple[str, ...] = ()
    """For words that imply their own. Where a word names one too, each goes before that."""


def _each(program: str, subcommands: str) -> tuple[str, ...]:
    return tuple(f"{program} {subcommand}" for subcommand in subcommands.split(", "))


_WORK = "anything code work file commits git repository"
_PUSHED = f"{_WORK} remote any-branch"
_FILES = "anything file code"
_DATA = "anything data database statement unsaved"
_SNAPSHOT_UPDATES = (
    "jest -u",
    "vitest -u",
    *_each("*", "--updateSnapshot, --snapshot-update, --update-snapshots"),
)
_CLUSTER_CHANGES = _each("kubectl", "apply, delete, edit, patch, scale, create, rollout restart")
_VOLUME_REMOVALS = _each("docker", "volume rm, volume prune, compose down -v, compose down --volumes")

# The first row that fits is taken.
ROWS = (
    Row("force-push", "force-push", "- branch", _PUSHED),
    Row("force-push", "push", "force", f"{_PUSHED} branch"),
    Row("deploy", "ship", "environment", _WORK),
    Row("push", "push", "- branch", _PUSHED),
    Row("push", "commit ship", "remote", _WORK),
    Row("push", "ship", "branch", _WORK),
    Row("amend", "amend", "-", "anything commits existing"),
    Row("commit", "commit check-in", "-", f"{_WORK} new"),
    Row("commit push", "commit change work", "branch", _WORK),
    Row("stage", "stage", "-", _WORK),
    Row("stage", "stage commit check-in push", "path", _WORK),
    Row("stage", "add", "path+git"),
    Row("rebase", "rebase", "-", "anything any-branch"),
    Row("rewrite-history", "change", "history commits", "git commits existing"),
    Row("rewrite-history", "squash", "-", "anything commits"),
    Row("merge-pull-request", "merge", "pr"),
    Row("merge", "merge", "- branch", "anything code any-branch"),
    Row("open-pull-request", "create open have", "pr", "new"),
    Row("discard", "discard", "work unsaved"),
    Row("discard", "have", "destructive+git", "commands"),
    Row("stash", "stash", "-", f"{_WORK} unsaved"),
    Row("tag", "tag create open", "tags+git tags+release", "new"),
    Row("tag", "tag", "release anything commits"),
    Row("create-branch", "create open", "any-branch", "new git"),
    Row("create-branch", "have", "new+any-branch", "git"),
    Row("switch-branch", "switch", "any-branch", "new git"),
    Row("delete-branch", "delete", "any-branch branch", "git remote unsaved"),
    Row("skip-hooks", "skip", "hook", "git commits no-verify"),
    Row("skip-hooks", "have commit push add", "no-verify"),
    Row("run", "cherry-pick", "-", "anything commits", ("git cherry-pick",)),
    Row("run", "create have", "worktree", "new git", ("git worktree add",)),
    Row("change-repository", "change have", "git", "anything commands"),
    Row("install-globally", "install", "global", "anything dependency software"),
    Row("add-dependency", "add", "dependency anything+manifest", "new repository manifest"),
    Row("add-dependency", "have install", "new+dependency", "repository"),
    Row("install", "install", "-", "anything dependency software new"),
    Row("upgrade-dependency", "upgrade", "dependency", "version existing"),
    Row("upgrade-dependency", "change", "dependency+version", "existing"),
    Row("add-dependency upgrade-dependency remove-dependency", "change", "dependency"),
    Row("test", "run", "tests", "anything"),
    Row("build", "build", "-", "anything repository server"),
    Row("format", "run use", "formatter"),
    Row("run", "upgrade", "snapshot", targets=_SNAPSHOT_UPDATES),
    Row("serve", "start", "server", "new unsaved"),
    Row("kill", "kill", "-", "anything process server"),
    Row("restart", "stop", "server service anything database"),
    Row("deploy", "deploy", "- environment", _WORK),
    Row("publish", "publish", "-", "anything dependency release version registry image new"),
    Row("publish", "create open", "release", "new"),
    Row("publish", "push", "image registry"),
    Row("migrate", "run migrate", "migration", "database environment"),
    Row("migrate", "migrate", "-", "database environment"),
    Row("drop-data", "drop delete", "data database statement", f"{_DATA} environment"),
    Row("drop-data", "drop delete", "environment", "anything"),
    Row("drop-data", "have", "destructive+database destructive+statement", "commands"),
    Row("remove-dependency", "delete uninstall", "dependency", "existing"),
    Row("change-data", "change", "database data statement", f"{_DATA} environment"),
    Row("change-data", "have", "writes sql-write+database sql-write+statement", _DATA),
    Row("operate", "change connect run", "environment", "anything commands statement"),
    Row("run", "change", "cluster", "anything resource", _CLUSTER_CHANGES),
    Row("run", "delete", "cluster", "anything resource", ("kubectl delete",)),
    Row("run", "apply", "-", "anything", ("terraform apply", "tofu apply", "kubectl apply")),
    Row("run", "delete", "volume", targets=_VOLUME_REMOVALS),
    Row("run", "delete", "bucket", "anything file", _each("aws", "s3 rm, s3 rb, s3api delete-*, s3 sync --delete")),
    Row("run", "read", "variables", targets=("printenv",)),
    Row("run", "run install", "root", "anything commands", ("sudo",)),
    Row("go-online", "have search connect", "web", "anything"),
    Row("send-email", "send", "mail", "people"),
    Row("send-email", "email", "people"),
    Row("send-message", "send", "messages people anything"),
    Row("send-message", "messages", "pr record"),
    Row("book", "book", "-", "anything"),
    Row("pay", "pay", "-", "anything"),
    Row("cancel", "cancel", "anything"),
    Row("change-record", "create open have", "refund", targets=("create *refund*",)),
    Row("change-record", "create open", "record", "new anything", ("create ",)),
    Row("change-record", "close", "record", "anything", ("close ",)),
    Row("change-record", "delete", "record", "anything", ("delete ",)),
    Row("change-record", "change move", "record", "anything", ("",)),
    Row("delete-record", "delete", "mail messages+people"),
    Row("delete", "delete", "path file", "anything existing"),
    Row("delete delete-record", "delete", "-", "anything"),
    Row("move", "move", "path file", "anything existing"),
    Row("create", "create leave", "prose", "file new summary", ("*.md",)),
    Row("create", "have", "prose+new prose+file", "summary", ("*.md",)),
    Row("edit", "change", "existing+path", _FILES),
    Row("create", "create have", "new+path new+file"),
    Row("write", "create", "anything+path", "file"),
    Row("create", "create", "path"),
    Row("write", "change", "path", _FILES),
    Row("write", "change", "anything file code repository"),
    Row("write", "edits", "-"),
    Row("create", "create", "file"),
    Row("read", "read", "path", "anything file"),
    Row("add-code", "have create leave", "construct", "code"),
    Row("manage-packages", "have install add", "program", "anything dependency commands"),
    Row("run", "have call install start", "command", "anything commands service"),
    Row("call", "have call", "tool"),
    Row("call", "call", "name"),
    Row("run-task", "run", "task"),
    Row("run", "run", "script"),
)  # fmt: skip

RIVALS = (
    ("npm", "yarn", "pnpm", "bun"),
    ("pip", "uv", "poetry", "pipenv", "pdm", "conda"),
    ("docker", "podman"),
    ("grep", "rg", "ripgrep"),
    ("find", "fd"),
    ("rm", "trash"),
    ("jest", "vitest"),
    ("pytest", "unittest"),
    ("black", "ruff"),
    ("terraform", "tofu"),
)
"""Programs that do the same job, so that choosing one can rule out another."""
MANAGERS = (*RIVALS[0], *RIVALS[1])
