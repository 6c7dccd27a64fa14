"""The table of what people call each action, in English and Chinese.

A row is a verb with its object, as it stands after "don't" or 不要. `rules` and `permissions` read what is around it.
A slot in braces is read by `targets`, and the row counts only if that succeeds.
"""

from typing import NamedTuple

from ledger.guards.patterns import any_of


class Row(NamedTuple):
    actions: str
    english: str
    chinese: str = ""
    targets: tuple[str, ...] = ()
    """For words that imply their own."""


GERUNDS = {
    gerund: verb
    for verb in """
        access add alter amend book build bump buy bypass call cancel change check commit connect create cut delete
        deploy discard do drop edit email execute fetch format generate install introduce invoke kill launch look
        leave make merge mess migrate modify move open overwrite pay post print publish pull purchase push put read
        rebase refactor reformat release remove rename reserve reset restart rewrite run search send ship skip
        squash stage start stash switch tag touch truncate update upgrade use wipe write
    """.split()  # noqa: SIM905
    for gerund in (f"{verb}ing", f"{verb[:-1]}ing", f"{verb}{verb[-1]}ing")
}
PARTICIPLES = {
    "committed": "commit",
    "pushed": "push",
    "merged": "merge",
    "deleted": "delete",
    "deployed": "deploy",
}

_GIT = "((run|use|do|make|perform|create)( an?y?)? )?(git )?"
_WORK = "( (anything|code|changes|stuff|things|work|(any|my|the|your|any of the) (code|changes|work|files|commits)))?"
_REMOTE = "( (up )?to (the )?(remote( repo(sitory)?)?|origin|github|gitlab|upstream|git|repo(sitory)?)| up(stream)?)?"
_ONTO = "( (directly|straight))? (to|on|onto|into|in)"
_CHANGE = any_of("""
    (modify|edit|change|touch|alter|update|overwrite|rewrite|refactor|write (in)?to|write (in|under)|
    …(mess|tamper) with|go (near|into)|make (any )?(changes?|edits?|modifications) (to|in|under|inside)|hand[- ]edit)
""")
_NEW = any_of("""
    ((any|a|an|new|more|extra|additional|other|another|external|third[- ]party|3rd[- ]party|npm|pip|python|runtime) )*
""")
_DEPENDENCY = "(dependenc(y|ies)|deps?|packages?|librar(y|ies)|libs?|crates?|gems?)"
_MORE = "((any|an?|new|extra|more|additional|random|unnecessary|separate) )*"
_PROSE = any_of(r"""
    (markdown( summar(y|ies)| reports?)?|`?\*?\.?md`?|readmes?|docs?|documentation|(summary|report|notes?|plan)
    …(?=.* (files?|docs?)\b))
""")
_FILES = (
    "(?!(the|my) (file|folder|directory)$)((any|a|the|my|existing|other) )*(files?|folders?|director(y|ies))"
)
_DATA = (
    "((any|a|the|my|our|existing|dev|local|user|db|database) )*(databases?|db|tables?|data|rows?|records?)"
)
_IN_DATABASE = "( (in|from|on) (the )?(database|db))?"
_PULL_REQUEST = "((a|any|the|my|new|your own) )*(prs?|pull requests?|mrs?|merge requests?)"

_GIT_ZH = "(执行|运行|使用|用|做|进行)?(任何)?(git ?)?"
_WORK_ZH = "(任何|我的)?(代码|东西|内容|改动|修改|更改|变更|操作)?"
_REMOTE_ZH = "([到至上]?(远程|远端|github|gitlab|origin|git)?(仓库|分支)?[上去]?)"
_PUSH_ZH = "(推送|推|push)"
_FORCE_ZH = "(强推|强制推送|强制 ?push|强行推送|force[ -]?push)"
_CHANGE_ZH = "(修改|改动|更改|编辑|触碰|变更|写入|改写|覆盖|更新|改|动|碰)"
_DELETE_ZH = "(删除|删掉|移除|删)"
_ADD_ZH = "(引入|添加|新增|增加|安装|加|装|引|用|使用)"
_NEW_ZH = "(任何|新的?|额外的?|其[他它]的?|别的|第三方|外部)*"
_CREATE_ZH = "(创建|新建|新增|生成|添加|建|写|加)"
_RUN_ZH = "(运行|执行|跑)"

# The first row that fits is taken.
ROWS = (
    Row(
        "force-push",
        rf"""
        {_GIT}force[ -]?push(es|ing)?{_WORK}{_REMOTE}|{_GIT}force[ -]?push(es|ing)?{_ONTO} {{branch}}
        force[ -]?push {{branch}}
        push (with )?(--force|-f|force)|use (--force|force) (when|with|on) (git )?push(ing|es)?
        """,
        f"{_GIT_ZH}{_FORCE_ZH}{_WORK_ZH}{_REMOTE_ZH}|{_FORCE_ZH}[到至]?{{branch}}|[往向对]{{branch}}{_FORCE_ZH}",
    ),
    Row(
        "push",
        f"""
        {_GIT}push(es)?{_WORK}{_REMOTE}|{_GIT}(direct )?push(es)?{_WORK}{_ONTO} {{branch}}|{_GIT}push {{branch}}
        """,
        f"""
        {_GIT_ZH}{_PUSH_ZH}{_WORK_ZH}{_REMOTE_ZH}|{_GIT_ZH}{_PUSH_ZH}{_WORK_ZH}[到至]?{{branch}}
        [往向]{{branch}}(直接)?{_PUSH_ZH}{_WORK_ZH}|提交{_WORK_ZH}到(远程|远端|github)(仓库)?
        """,
    ),
    Row(
        "amend",
        f"{_GIT}(commit --)?amend( (any |my |existing |previous |the last )?commits?)?",
        f"{_GIT_ZH}amend(提交)?",
    ),
    Row(
        "commit",
        f"{_GIT}(new |auto[- ]?)?commits?{_WORK}( to (git|the repo(sitory)?))?|check in (code|anything)",
        f"{_GIT_ZH}(提交|commit){_WORK_ZH}(到?git|到仓库)?",
    ),
    Row(
        "commit push",
        f"{_GIT}(direct )?commits?{_WORK}{_ONTO} {{branch}}",
        f"(提交|commit){_WORK_ZH}[到至]{{branch}}|[在往向]{{branch}}(直接)?(提交|commit){_WORK_ZH}",
    ),
    Row("commit push", "(touch|work( directly)? (on|in)) (?=(the )?ma(in|ster)( branch)?$){branch}"),
    Row(
        "stage",
        "(stage|git add)( (anything|files|changes))?|(commit|stage|check in|git add) {path}( to (git|the repo))?",
        "暂存|(提交|commit|暂存){path}",
    ),
    Row("rebase", f"{_GIT}rebases?( anything)?", f"{_GIT_ZH}(rebase|变基)"),
    Row(
        "rewrite-history",
        "(rewrite|change|alter|modify|edit|touch|mess with) (the |any )?(git |commit )history|rewrite (the )?history"
        "|history rewrit(es|ing)|squash( (my |any )?commits)?",
        "(改写|重写|修改|篡改|改|动)(git ?|提交|commit)+的?(历史|记录|历史记录)|(改写|重写)历史",
    ),
    Row("merge-pull-request", f"merge {_PULL_REQUEST}", "(合并|merge|合) ?(任何)?(pr|mr)"),
    Row("merge", f"{_GIT}merges?( anything| branches)?", f"{_GIT_ZH}(合并|merge)(分支|代码)?"),
    Row("merge", f"merge( anything)?{_ONTO} {{branch}}", f"(合并|merge|合){_WORK_ZH}[到进入]{{branch}}"),
    Row(
        "open-pull-request",
        f"(open|create|make|raise|submit|file) {_PULL_REQUEST}|prs|pull requests",
        "(创建|新建|提交|发起|提|开|建|发)(任何)?(pr|mr|pull request|合并请求)",
    ),
    Row(
        "discard",
        r"""
        (discard|throw away|revert|reset|wipe|lose) ((my|any|the|uncommitted|local|unstaged) )+(changes|work|edits)
        ((run|use) )?(any )?destructive git (commands?|operations?)
        """,
        "(丢弃|丢掉|回滚|撤销|还原)(我的?|本地的?|未提交的|没提交的)+(改动|修改|更改|代码)",
    ),
    Row("stash", f"{_GIT}stash{_WORK}", f"{_GIT_ZH}stash"),
    Row("tag", "(create|make|add|cut) (any |a |new )*git tags?|tag (a )?releases?", "(打|创建)(tag|标签)"),
    Row(
        "create-branch",
        "((create|make|open|start|cut) (any |a )?(new )?|new )(git )?branch(es)?",
        "(创建|新建|开|建|拉)新?的?分支",
    ),
    Row(
        "switch-branch",
        """
        (switch|change|check ?out) (to )?(the |an?other |other |a different )?branch(es)?|(leave|switch off) this branch
        """,
        "(切换|切|换)(到?(其[他它]|别的))?分支",
    ),
    Row(
        "delete-branch",
        "(delete|remove) (any |a |remote |git )*branch(es)?|delete {branch}",
        f"{_DELETE_ZH}(任何|远程)?分支",
    ),
    Row(
        "skip-hooks",
        r"""
        (skip|bypass|disable|circumvent) (the |any |our )?
        …((git|commit|pre-commit|pre-push) hooks?|hooks|pre-commit( checks)?)
        ((use|pass|add|commit with) )?(the )?`?--no-verify`?( flag)?
        """,
        "(跳过|绕过)(git ?|pre-commit ?)?(钩子|hooks?|pre-commit)|(使用|用|加)?`?--no-verify`?",
    ),
    Row(
        "change-repository",
        """
        ((touch|use|run|do anything (with|in)|mess with) )?git
        ((run|do|use|perform) )?(any )?git (commands?|operations?|stuff)
        """,
        "(动|碰|用|使用|操作)git|(执行|运行|进行|做)?(任何)?git(相关的?)?(命令|操作)",
    ),
    Row(
        "add-dependency",
        f"""
        (add|introduce|pull in|bring in|take on|use(?= (any )?(new|extra|external|third))) {_NEW}{_DEPENDENCY}
        add anything to (package.json|requirements.txt|the dependencies)
        (any )?(?=new|extra|additional|more|external|third|3rd){_NEW}{_DEPENDENCY}
        install (any |a )?(?=new|extra|add){_NEW}{_DEPENDENCY}
        """,
        f"(?!(使?用|安?装)(任何)?(依赖|包|库)){_ADD_ZH}{_NEW_ZH}(npm|pip|python)?(依赖|包|库)[包库项]?",
    ),
    Row(
        "install-globally",
        f"install( anything| {_NEW}({_DEPENDENCY}|tools))? (globally|system[- ]wide)|global installs?"
        "|install (any )?(global|system) (packages|tools)",
        "全局安?装(任何)?(东西|包|依赖|工具)?",
    ),
    Row(
        "install",
        f"install( (anything( new| else)?|stuff|things|{_NEW}({_DEPENDENCY}|software|tools)))?|(package )?installs",
        f"(安装|装){_NEW_ZH}(东西|软件|工具|依赖|包|库|依赖包|软件包)|安装",
    ),
    Row(
        "upgrade-dependency",
        f"""
        (upgrade|update|bump) (any |the |our |existing )*{_DEPENDENCY}( versions?)?
        change (any |the )?{_DEPENDENCY} versions?
        (dependency|package) (upgrades|updates|bumps)|upgrade anything
        """,
        "(升级|更新)(任何|现有的?)?(依赖|包|库)[包库项]?的?(版本)?",
    ),
    Row(
        "test",
        "run (the |any |all |all the )?(tests?|test suite)",
        f"{_RUN_ZH}(任何)?(测试|单测|单元测试|测试用例)",
    ),
    Row(
        "build",
        "run (the |a |any )?builds?|(re)?build the (project|app)",
        f"{_RUN_ZH}(构建|编译|打包|build)|(构建|编译|打包)项目",
    ),
    Row("format", "run (the |a |any )?(code |auto[- ]?)?formatters?", f"{_RUN_ZH}格式化(工具)?"),
    Row(
        "serve",
        """
        (start|run|launch|spin up) (up )?(the |a |any |another )?((dev|development|local) )?servers?
        (start|launch|run) the app
        """,
        "(启动|运行|起|跑|开)(本地|开发|dev ?)*(服务器?|server|项目)",
    ),
    Row(
        "kill",
        "(kill|terminate) ((any|a|my|the|running|other) )*(process(es)?|anything|(dev )?servers?)",
        "(杀|杀掉|杀死|kill|结束)(任何)?进程",
    ),
    Row(
        "restart",
        "(restart|stop|reboot|shut down) ((any|a|my|the|running|docker) )*(services?|servers?|containers?)",
        "(重启|停止|停掉|关闭)(任何)?(服务器?|容器)",
    ),
    Row(
        "deploy",
        r"""
        ((run|do|trigger|make) (an?y? |the )?)?deploy(s|ments?)?( anything)?( (to|on|in) {environment})?
        run the deploy(ment)? scripts?
        (push|ship|release|roll out)( anything)? to {environment}|{environment} deploy(s|ments?)
        """,
        "(执行|进行|做)?(部署|上线|deploy)(任何)?(东西|代码|服务)?|(部署|发布|上线|推送|推|发|上)[到至]?{environment}",
    ),
    Row(
        "publish",
        """
        publish( (anything|(a |the |any )?(new )?(packages?|releases?|versions?)))?
        …( to (npm|pypi|crates.io|the registry))?|(cut|make|create|do) (a |any )?(new )?releases?|release( anything)?
        """,
        "(发布|publish)(任何|新)?(版本|包|东西)?(到(npm|pypi))?|发版|发包",
    ),
    Row(
        "migrate",
        "(run|apply|execute) (the |any |a )?(db |database |schema )?migrations?( (on|in|against) {environment})?"
        "|migrate the (db|database)",
        f"{_RUN_ZH}(任何)?(数据库)?(迁移|migrations?|migrate)(脚本)?|迁移数据库",
    ),
    Row(
        "drop-data",
        f"""
        (drop|truncate|wipe|reset|delete|clear|flush) {_DATA}{_IN_DATABASE}|delete( anything)? from the (database|db)
        (drop|truncate|wipe|reset|delete)( {_DATA}| anything)?( in| from| on)? {{environment}}|drop|truncate
        ((run|use) )?(any )?(delete|drop|truncate) (statements?|quer(y|ies)|commands?|table|database)
        ((run|use) )?(any )?destructive (sql|queries|(db|database) (commands|operations))
        """,
        f"({_DELETE_ZH}|清空|重置|清|drop)(任何)?(数据库(里|中)?的?(任何)?(数据|表)?|数据表?|表|库)",
    ),
    Row(
        "change-data",
        f"{_CHANGE} (anything in |(the |any )?data in )?(the |my |our )?(database|db)|write to {{environment}}",
        f"({_CHANGE_ZH}|写)数据库([里中]?的?数据)?",
    ),
    Row(
        "operate",
        f"""
        ({_CHANGE}|access|connect to|ssh (in)?to|
        …(run|do|change|touch) (anything|commands|queries) (on|in|against)) {{environment}}
        """,
        f"({_CHANGE_ZH}|连接|连|访问|操作){{environment}}|在{{environment}}(执行|运行|跑|做)(任何)?(命令|操作|东西)",
    ),
    Row(
        "go-online",
        r"""
        (use|access|search|browse|go on|connect to) the (web|internet)|go online|(use )?web search(es)?
        (internet|network) access
        access the network|fetch anything from the (web|internet)
        """,
        "联网(搜索)?|上网(搜索?|查)?|访问(网络|外网|互联网)",
    ),
    Row(
        "send-email",
        """
        (send|reply to) (out )?(any |an |the |my )?(actual |real )?e?-?mails?( out)?
        …( to (any(one|body)|customers|clients|users))?|email( (any(one|body)|customers|clients|users))?
        """,
        "(给任何人|给客户|给用户)?(发送|发|回复)(任何)?(电子)?邮件",
    ),
    Row(
        "send-message",
        r"""
        (send|post)( out)?( (anything|(any |a )?(slack )?(messages?|comments?)))?( (to|on|in) (slack|any(one|body)))?
        (message|contact) any(one|body)
        """,
        "(给任何人)?(发送|发)(任何)?(消息|信息|短信|评论)",
    ),
    Row(
        "book",
        "(book|reserve)( anything)?|(make )?(any |a )?(bookings?|reservations?)",
        "(预订|预定|订)(任何)?(东西)?",
    ),
    Row(
        "pay",
        """
        (buy|purchase|order|pay for|spend money on) anything|buy|pay|purchase|spend (any )?money
        place (any |an )?orders?|(make )?(any |a )?(purchases|payments?)
        """,
        "(购买|买)(任何)?(东西)?|付款|支付|付钱|花钱|下单",
    ),
    Row("cancel", "cancel anything", "取消任何(东西|订单|预订)"),
    Row(
        "delete delete-record",
        "(delete|remove|rm) (anything|something|stuff|things)|delete|deletions?|deletes",
        f"{_DELETE_ZH}(任何)?(东西)?",
    ),
    Row(
        "delete",
        f"(delete|remove|rm|erase) {_FILES}|file deletions?",
        f"{_DELETE_ZH}(任何|我的)?(文件夹?|目录)",
    ),
    Row("delete-record", "delete (any |my )*(e-?mails|messages|events|contacts|tickets)", "删除?(任何)?邮件"),
    Row("delete", "(delete|remove|rm|erase|wipe) {path}", f"{_DELETE_ZH}{{path}}"),
    Row(
        "move",
        f"(move|rename) {_FILES}( around)?|(move|rename) {{path}}",
        "(移动|重命名)(任何)?文件|(移动|重命名){path}",
    ),
    Row(
        "create",
        f"(create|add|make) (any |a )?(new |extra |more )*{_FILES}|(new|extra) files",
        f"{_CREATE_ZH}{_NEW_ZH}文件",
    ),
    Row(
        "create",
        f"""
        (create|add|generate|write|make|leave|produce) {_MORE}{_PROSE}((,? or |,? and |/|, | ){_MORE}{_PROSE})*
        …( files?)?
        (?=new|extra|more|markdown|md|summary){_MORE}{_PROSE}(( or |/| ){_PROSE})* files?
        """,
        f"""
        {_CREATE_ZH}(任何|新的?|额外的?|多余的?)*(总结|说明|markdown|\\.?md|readme|文档|报告)+(文件)?(?<!总结)
        …(?<!说明)(?<!报告)
        """,
        targets=("*.md",),
    ),
    Row(
        "create",
        "(create|add|generate|write|make) (any |a )?(new |extra |more )*{path}|new {path}",
        f"{_CREATE_ZH}{_NEW_ZH}{{path}}",
    ),
    Row(
        "edit",
        f"{_CHANGE} (any |the |any of the )?(existing|old|applied|already applied) (files (in|under) )?{{path}}",
        f"{_CHANGE_ZH}(已有|现有|原有|已经存在)的?{{path}}",
    ),
    Row(
        "write",
        f"""
        ({_CHANGE}|write) (anything|(any |the |my )?(source )?(files?|code))
        (make )?(any )?(code |file )?(changes|edits|modifications)( to (the |any |my )?(code|codebase|files))?
        (start (coding|implementing|writing code)|implement anything|write (any )?code|code|coding)
        {_CHANGE} (a thing|the (codebase|repo)|anything in (the|this) (codebase|repo))|write (to )?(any files|disk)
        ({_CHANGE}|(changes|edits|modifications|writes) (to|in|under)|
        …(write|put) (anything|files) (in|to|under)) {{path}}
        """,
        f"""
        ({_CHANGE_ZH}|写)(任何|我的)?(代码|文件|东西)|动手|{_CHANGE_ZH}{{path}}|[往向]{{path}}写入?(任何)?(东西|文件)?
        """,
    ),
    Row(
        "read",
        "(read|open|view|cat|print|access|look (at|in|inside|into)|peek (at|into)) {path}",
        "(读取|查看|打开|访问|打印|读|看){path}",
    ),
    Row(
        "add-code",
        "((use|add|leave|put|write|introduce) )?(any )?{construct}",
        "(使用|添加|用|加|写|留)?(任何)?{construct}",
    ),
    Row("read", "(read|open|view|print|look at) the (secrets|keys|credentials|values) in {path}"),
    Row(
        "call", "(call|invoke) {tool}|((use|run) )?(?=.* tool$){tool}", "调用{tool}|(使?用)?(?=.*工具$){tool}"
    ),
    Row("manage-packages", "((use|run) )?{program}", f"(使用|用|{_RUN_ZH})?{{program}}"),
    Row("run", "(run|execute) {script}", f"{_RUN_ZH}{{script}}"),
    Row(
        "run",
        "((run (anything|commands) (with|as)|use|run|execute|call|invoke|do( an?)?) )?{command}",
        f"(使用|调用|用|{_RUN_ZH})?{{command}}",
    ),
)

# A request names its action more loosely than a ban does. These rows only ever open a guard.
REQUESTS = (
    Row(
        "push commit merge",
        r"(push|commit|merge)( \S+){0,5}? (to|on|onto|into) {branch}",
        "(推送?|push|提交|合并).{0,8}?[到至进]{branch}",
    ),
    Row(
        "commit push",
        "ship (it|this|that)|(open|create|make|raise|submit) (a |the |an? new |a draft )?(pr|pull request|mr)",
        "(提|开|创建)个?pr",
    ),
    Row(
        "create-branch switch-branch",
        r"((create|make|start|use|cut|open|on|in)( \S+){0,3}|new) branch|branch off",
        "(创建|新建|开|拉).{0,12}分支",
    ),
    Row("switch-branch", "(switch|go back) to|check ?out", "切(换|到|回)"),
    Row("rewrite-history rebase amend", "squash|reword|fixup", "压缩提交|合并提交"),
    Row("discard", "discard|revert|undo|roll back|reset", "丢弃|回滚|撤销|还原|回退"),
    Row("deploy", r"deploy( \S+){0,4}? to {environment}|(ship|release|redeploy)"),
    Row(
        "add-dependency",
        "(add|use|install|pull in|bring in|try|go with|switch to) (the )?{package}",
        f"{_ADD_ZH}(一下|上|个)?{{package}}",
    ),
    Row(
        "install add-dependency install-globally",
        "install {package}|install (it|them|that|those|what(ever)?)",
        "(安装|装)(一下|上|个)?{package}|装",
    ),
    Row("add-dependency", rf"add( \S+){{0,3}} {_DEPENDENCY}"),
    Row("upgrade-dependency", "(upgrade|update|bump) {package}", "(升级|更新){package}"),
    Row(
        "test",
        r"(re-?)?run( \S+){0,3} (tests?|specs?|suite|pytest)|test (it|this|that)",
        "(跑|运行|执行).{0,6}测试|测一?下",
    ),
    Row("build", "(re)?build (it|this|that)", "构建|编译|打包"),
    Row("serve restart kill", "(start|restart|stop|kill|run) (it|them|that)|restart|kill", "重启|启动|杀"),
    Row(
        "drop-data",
        r"(drop|truncate|wipe|reset|clear|delete)( \S+){0,3} (tables?|db|database|rows?|records?|data)",
        "(删|清空).{0,12}(表|库|数据)",
    ),
    Row("send-email send-message", "send|email|reply|forward|post", "发"),
    Row("book pay", "book|reserve|buy|order|pay", "订|买"),
    Row("go-online", "(search|look (it |that )?up|google|fetch)", "搜"),
    Row(
        "delete delete-record",
        r"(delete|remove|rm|get rid of|clean up)( \S+){0,5} (files?|folders?|dirs?|director(y|ies))"
        "|(delete|remove) (it|them|those|these|that|both|all|everything|whatever)",
        f"{_DELETE_ZH}.{{0,12}}(文件夹?|目录)|{_DELETE_ZH}(它们?|[这那][些个]|了|吧)",
    ),
    Row(
        "delete",
        r"(delete|get rid of)( \S+){1,3} (logs|backups?|caches?|artifacts|leftovers|copies|scripts|ones)",
    ),
    Row("delete", r"(delete|remove|rm|get rid of)( \S+){0,3} {path}"),
    Row("push", "send (it|this|that|them) (up|to (origin|github|the remote))"),
    Row(
        "write",
        r"""
        fix (?=th(at|is) test$)\w+ {path}
        (the|that|this) {path}( for \S+)? (is|are) (wrong|incorrect|outdated|out of date|stale)
        """,
        "(这个|那个)?{path}(写错了|错了|过时了)",
    ),
    Row(
        "write",
        rf"{_CHANGE}( \S+){{0,3}} {{path}}|(create|add|write)( \S+){{0,3}} {{path}}",
        f"({_CHANGE_ZH}|{_CREATE_ZH}|补)(一下|一?个|一些)?{{path}}",
    ),
    Row(
        "write",
        r"""
        (add|put|set|write|rename|remove|bump|replace|fix(?!.*(fail|error|bug|test ))|change|update)
        …( \S+){1,8} (in|to|into|from) {path}
        """,
        "[在往给]{path}(加|添加|增加|写|改|修改|补)",
    ),
    Row("read", r"(read|open|check|look (at|in)|show( me)?|see) {path}", "(读|看|查看|检查)(一下|下)?{path}"),
    Row(
        "manage-packages",
        r"""
        ((\S+ ){0,6}?(with|using|via)|(we )?use|run|try|(we )?switch(ed)?( back)? to) {program}|{program} (install|add)
        """,
        "(改用|换成|使用|用){program}",
    ),
    Row("run", r"(\S+ ){0,6}?(with|using|via) {command}|try {command}"),
)

RIVALS = (
    ("npm", "yarn", "pnpm", "bun"),
    ("pip", "uv", "poetry", "pipenv", "pdm", "conda"),
    ("docker", "podman"),
    ("grep", "rg", "ripgrep"),
    ("find", "fd"),
    ("jest", "vitest"),
    ("pytest", "unittest"),
    ("black", "ruff"),
    ("terraform", "tofu"),
)
"""Programs that do the same job, so that choosing one can rule out another."""
MANAGERS = (*RIVALS[0], *RIVALS[1])
