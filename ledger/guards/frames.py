"""The words around an action that make it a ban, and those that unmake one. `rules` reads them."""

from typing import NamedTuple

from ledger.guards.patterns import any_of
from ledger.guards.wording import RIVALS


class Frame(NamedTuple):
    """Words around a phrase, which is the `{it}`."""

    forms: str
    verb: str = ""
    """The verb that it implies, if `{it}` is only an object."""
    ask: bool = False
    only: bool = False
    """It names what is allowed, and forbids the rest."""


# Every frame has one of these words, so most turns are settled without compiling any.
CUES = r"""
    \b(don'?t|not|never|no|nothing|zero|without|avoid|refrain|stop|quit|off|frozen|forbidden|banned|prohibited)\b|n't\b
    \b(ask|before|needs?|requires?|approve|confirm|my|myself|i'?ll|i will|draft|let me|(tell|show|warn) me|me if)\b
    \b(only|leave|keep|stay|(confine|limit|restrict)e?d?|readonly|untouched|unchanged|stdlib|standard library|stick)\b
    \b(instead|rather|over|p?npm|yarn|bun|uv|poetry|pipenv|pdm)\b
    [不别勿禁只仅先前]|自己|我来|由我|标准库|需要|必须|统一|一律|都用|原样|替代|代替|而非
"""
OPENING = any_of(r"""
    (please|pl[sz]|and|also|oh|ok(ay)?|hey|just|so|but|btw|fyi|remember( to)?|again|important|note|rule|[-*•])[,:]?[ ]
    (going forward|in general|from (now|here) on|in (the )?future|whatever you do|one more thing|as always)[,:]?[ ]
    (always|make sure( to| that)?|absolutely|definitely|seriously)[,:]?[ ]
    (in|for) (this|the whole|the rest of (the|this)) (repo|project|codebase|session|task|conversation)[,:]?[ ]
    请|也|还有|另外|你|千万|绝对|一定|永远|注意|但是?|记住|记得|以后|今后|从现在(开始|起)|都|一律|全程|我们|务必
    (这个|本)(项目|仓库)[里中]?
""") + "{0,5}"  # fmt: skip
_NEVER = any_of(r"""
    (i|we) (don'?t|do not|never) want( you( to)?)?(?! `)|zero|(refrain from|stop|quit)(?= \S+ing\b)|avoid|no more|no
    don'?t( you| u)?( dare)?|do not|never|we (don'?t|do not|never)|(?<=sure )you (don'?t|do not|never)|let'?s not|not to
    ((you|we) )?(must not|mustn't|(must|should|shall) never|should not|shouldn'?t|may not)|you (can'?t|cannot|can not)
    (you're not|you are not|you aren't)( allowed| permitted| supposed)? to|under no circumstances( should you)?
""") + "(,? (ever|under any circumstances),?)*"  # fmt: skip
_NEVER_ZH = "(不要|别|不许|不准|不得|不可以?|不允许|禁止|严禁|切勿|勿|(?<=[你对万都律])不能)"
_MY_WORD = "((my|explicit|prior|express|getting) )*" + any_of(
    "ok(ay)?|approval|permission|confirmation|consent|sign-?off|go-?ahead|say-?so"
)
_ASK = "((you must|you need to|you have to|you should|i want you to) )?" + any_of(rf"""
    (ask|check|confirm|double[- ]check)( with)?( me)?( for {_MY_WORD})?|(get|wait for) {_MY_WORD}|let me know
    run (it|things) (by|past) me|(tell|warn) me|(show (it to )?me|let me (review|see|check))( \S+){{0,2}}
""") + "( first)?"  # fmt: skip
_I_SAY = any_of(r"""
    i( explicitly| specifically|'?ve| have)? (say|said|tell|told|ask|approve|confirm|give|ok|request|agree|allow)\w*
    i('?ve| have)? (review|look|check|see|read|sign|had a)\w*
    (you('re| are) |explicitly |specifically )*(told|asked|instructed|requested)
""") + r"( \S+){0,4}"  # fmt: skip
_UNASKED = any_of(f"""
    without ({_MY_WORD}|being (asked|told)( to)?)|(unless|until|till|before) {_I_SAY}
    without (asking|checking|confirming|telling|showing)( with)?( me( it| the draft)?)?
    without me (asking|saying so|(reviewing|seeing|approving|confirming|checking)( it| them)?)
""") + "( first)?"  # fmt: skip
_ASK_ZH = (
    "(都|请|一定|务必|必须|要|得|需要?|记得)*先?"
    "(问|询问|[跟和向找与]我确认|确认|征求|征得|经过?我|[让等]我确认|得到我).{0,6}"
)
_UNASKED_ZH = any_of("""
    (没有?|未经|未|不经)(经过|得到)?我?的?(明确)?(同意|允许|许可|确认|批准|指示|要求|说|让你?)的?(之?前|情况下|时|就)?
    除非我.{1,10}?
""")
VERBS_ZH = "修改|改动|编辑|改|动|碰|删除|删掉|删|提交|推送|推|push|读取|读|看|运行|执行|跑|用|加|装|引入"
_MINE = "(the |all |all the |any )?"

ASKING = Frame(
    f"""
    {_NEVER} {{it}},? {_UNASKED}
    {_ASK},? (before|prior to|whenever|if)( you( want to| need to)?| any| every| each)? {{it}}
    (before|if)( you( want to| need to)?| any| every| each)? {{it}},? (always |please )?{_ASK}
    only {{it}} ((when|if|after|once) {_I_SAY}|with {_MY_WORD})
    {{it}} only ((when|if|after|once) {_I_SAY}|with {_MY_WORD})
    i (want|need|have) to (approve|confirm|ok|sign off on) (any|all|every|each) {{it}}
    nothing (gets|is|should be) {{it}} {_UNASKED}
    (any |all |every )?{{it}} (needs?|requires?) {_MY_WORD}( first)?
    (unless {_I_SAY}|without {_MY_WORD}),? {_NEVER} {{it}}
    ({_UNASKED_ZH})(, )?(否则)?你?(都|一律)?({_NEVER_ZH}|不能){{it}}|{_NEVER_ZH}{{it}}(, )?除非我.+
    {_NEVER_ZH}({_UNASKED_ZH}){{it}}
    (每次|在|如果要|需要)?{{it}}(之前|以前|前|的话|时)(, )?{_ASK_ZH}
    {{it}}(必须|需要|要|得)先?(经过?|得到|征得)我的?(同意|确认|批准|允许)
    {{it}}(必须|需要|要|得)先(问|[跟和]我确认).{{0,4}}|只有我.{{1,10}}才能?{{it}}|先问.{{0,3}}再{{it}}
    """,
    ask=True,
)
ONLY = Frame(
    rf"""
    {_NEVER} (\S+ ){{1,2}}(anything|files?|code|any (files?|code)|changes|edits)[ ]
    …(outside( of)?|except( for)?|other than|but|besides) {{it}}
    (don'?t|do not|never) (edit|modify|change|write|touch|go|work) outside( of)? {{it}}
    no (changes|edits) outside( of)? {{it}}
    (you (can|may|should) |you're )?only (allowed to )?
    …(change|edit|modify|touch|write( to)?|work (in|on|inside|within)) {{it}}
    (everything|anything) (outside( of)?|except|but|other than) {{it}} is (off[ -]limits|read[ -]?only)
    work only (in|inside|within) {{it}}|(just )?(edit|change|touch) {{it}},? (and )?nothing else
    (all |your )?(changes|edits) (should|must) (be (limited|confined|restricted) to|stay (in|inside|within)) {{it}}
    除了{{it}}(以?外|之外)?(其[他它余]|别)的?(文件|代码|地方|目录)?都?{_NEVER_ZH}(修改|改|动|碰)
    (change|edit|modify|touch) only {{it}}|only make (changes|edits) (to|in|under|inside|within) {{it}}
    stay (in|inside|within) {{it}}
    (keep|limit|restrict|confine) (all |your |the |any )*
    …(changes|edits|work|yourself) (to|in|inside|within|under) {{it}}
    (只能?|仅|只[许准]|只允许|只可以)(修改|改动|编辑|改|动){{it}}|只能?在{{it}}(修改|改动?)(代码|文件)?
    (改动|修改)(范围)?(仅限于?|只?限制?[在于]){{it}}
    {_NEVER_ZH}(修改|改|动|碰){{it}}(以外|之外)的?(任何)?(文件|代码|东西|内容)?
    (除了)?{{it}}(以外|之外)的?(任何)?(文件|代码|东西|内容)?都?{_NEVER_ZH}(修改|改|动|碰)
    """,
    only=True,
)
FRAMES = (
    ASKING,
    ONLY,
    Frame(
        "{it} (is|are) (strictly )?read[ -]?only( to you| for you)?|treat {it} as read[ -]?only",
        verb="write to ",
    ),
    Frame(
        """
        (keep your )?hands off( of)? {it}|(stay|keep) (out of|away from)( of)? {it}
        (leave|keep) {it} (alone|untouched|unchanged|intact|as[- ]is|as (it is|they are))
        treat {it} as (frozen|off[ -]limits)|{it} (is|are) not yours to (touch|edit|change)
        nothing (in|under|inside) {it} (should|may|must|is to) (change|be (changed|modified|edited|touched))
        {it} (is|are) (strictly |completely )?(off[ -]limits|frozen|not to be (modified|edited|changed|touched))
        …( to you| for you)?
        {it} ((must|should|may) (not|never)|mustn't|shouldn't) (be (modified|edited|changed|touched)|change)
        {it} (must |should )(stay|remain) (untouched|unchanged|as[- ]is)|{it} stays? (untouched|as[- ]is)
        {it}(保持(不变|原样|不动)|是只读的)|保持{it}(不变|原样|不动)
        """,
        verb="touch ",
    ),
    Frame("{it} ((must|should|may) (not|never)|mustn't|shouldn't) be (deleted|removed)", verb="delete "),
    Frame("{it} ((must|should|may) (not|never)|mustn't|shouldn't) be committed", verb="commit "),
    Frame(
        f"""
        {_NEVER} {{it}}
        {{it}} (is|are) (strictly )?(forbidden|banned|prohibited|not allowed|not permitted|off[ -]limits)
        i('ll| will)? (do|handle|take care of) {_MINE}{{it}} myself|i('ll| will)? {{it}} myself
        leave {_MINE}{{it}} to me
        i('?ll| will) (do|handle|take care of) {_MINE}(?=\\S+(ing|s)$|git$){{it}}
        {_NEVER_ZH}{{it}}|不能(?=修改|改|动|碰|删)(?!.*了$){{it}}|{{it}}都?(由我|我)(自己)?来(做|操作|处理|弄)?
        {{it}} (is|are) my (job|call)|nothing (gets|should be|may be|is to be) {{it}}
        """
    ),
)
# Bans that name what to do instead.
IDIOMS = {
    """
    (stdlib|standard library) only
    (only use|use only|stick (to|with)) (the )?(stdlib|standard library|(existing|current) (deps|dependencies))
    (keep|leave) the (dependencies|deps|dependency list) (alone|unchanged|as[- ]is|as (it is|they are))|只能?使?用标准库
    """: "add-dependency",
    r"""
    (this is |we're in |you're in |stay )?(an? )?
    …(strictly )?read[ -]?only (mode|session|review|task|investigation|audit)
    (this (session|review|task) is|you are|you're) read[ -]?only|只读模式
    """: "write",
    "(only draft|draft only|just draft)( the)? e-?mails|e-?mails? drafts only": "send-email",
    "stay on (this|the current) branch": "switch-branch",
}
# Chinese often puts the object first.
FRONTED = rf"""
    {{it}}(一个|一行|都|一律|千万|绝对|也|你|请)*({_NEVER_ZH}|不能)(去|再|乱|随便|手动)?{{verb}}
    {_NEVER_ZH}[把将对]{{it}}(给|做任何|进行)?{{verb}}(掉|了|上去|进去|到(git|仓库)[里上]?|{{where}})?
"""
WITHOUT = r"(add|fix|make|get|implement|refactor|do|build|write|update|solve) .+ without {it}"

UNBIDDEN = r"\b(on your own|by yourself|automatically|unprompted|unasked)\b|擅自|私自|随便|随意|自作主张|自动|主动|乱"
FILLERS = r"""
    ,? (at all|ever|please|pl[sz]|again|either|any ?more|yourself|for me|here|directly|by hand|manually|thanks)$
    ,? (ok(ay)?|period|btw|though|tho|thx|lol|too|as well|whatsoever|from you|on my behalf|behind my back)$
    ,? (under any circumstances|no matter what|from now on|going forward|in any way|on your own|by yourself)$
    ,? (automatically|unprompted|unasked|this session|for this|on this (machine|box))$
    ,? (just )?to (make|get) (it|them|things|the \w+) (to )?(pass|green|passing)$|^even[ ]
    ,? (in|to|for|during|on) (this|the) (repo|repository|project|codebase|session|task)$
    ^(ever|go and|go|try to|directly|manually|automatically|actually)[ ](?!near|into|on)
    (了|啊|哦|吧|哈|呀|谢谢)$
    (^|,? )(when|once|after) (you're |you are |you )?(done|finish(ed)?)$|^.{0,4}[改写做]完(代码)?(了|之?后|以后)?
    ^(去|再|帮我|给我|替我|自己|自行|直接|手动|擅自|私自|随便|随意|自作主张|自动|主动|偷偷|乱)
"""
EXCEPT = r"""
    ,? \(?(except( for)?|other than|apart from|besides) {it}\)?\.?$|, ?(除了){it}(以外|之外)?\.?$|, ?{it}除外\.?$
"""

# These unmake a ban if they come before it. After it they are only the reason: "don't commit, I prefer to".
HEDGES = r"""
    \b(said|says|told (me|us)|suggests?|what if|suppose|imagine|maybe|perhaps|prefer\w*|ideally|usually|try)\b
    \b(forget|ignore|no longer|used to)\b|尽量|最好|假如|[他她]们?说|写着|(翻译|例如|比如|报错)[^:]*:
    \b(translate|example|e\.g|prompt|draft|reply|message|text|quote|saying|sentence|error|warning|output)\b[^:]*:
"""
UNMAKES = r"""
    (?<!ok)(?<!okay)(?<!alright)\?|[吗呢]\W*$|要不要|能不能|作废|开玩笑
    \b(ones|no longer (applies|holds)|(forget|ignore|scratch) that|kidding|(he|she|they|it) (said|says))\b
"""
HOLDS = r"""
    \b(yet|for now|right now|just now|for the (moment|time being)|at (this point|the moment))\b
    \b(today|tonight|this (time|round|turn|step))\b
    暂时|暂且|先别|先不|还不|现在(先|还)?(不|别)|这次|本次|这一?轮|今天|目前
"""
CONDITION = r"""
    (only |but |and )?(if|when(ever)?|while|until|till|unless|before|after|once|without|as long as)\b
    (except|other than|apart from)\b
    (on|in|for|during|at) (?!(this|the whole|the rest of \w+) (repo|project|codebase|task|session))
    …(?!general|(the )?future|any)
    如果|要是|若|除非|除了|当|在(?!这个项目|本项目)|对于|等|直到
    .*(的话|之前|以前|之后|以后|[时前后]|时候|期间|除外)$(?<!^以后)(?<!^今后)
"""
QUALIFIES = (
    r"\b(in|on|of|for|to|from|if|when|until|unless|before|after|without|while|that|which)\b|[的里中时前后]"
)
LASTS = r"""
    \b(never|ever|always|session|conversation|from now on|going forward|under (any|no) circumstances)\b
    \b(read[ -]?only (mode|review|task|investigation|audit)|review[ -]only)\b|只读模式
    \b(any files?|(only|just) reviewing|read[ -]?only,? (please|so|no|don'?t))\b|任何文件
    永远|以后|今后|全程|一律|始终|禁止|严禁
"""
UNTIL = r"\b(until|till)\b|(确认|同意|说|批准)之?前"
ADDS_NEW = r"\bnew\b|新建|新增|新的"

# Verbs that may share an object.
FAMILIES = (
    "modify|edit|change|touch|alter|update|overwrite|delete|remove|add|create|rename|move|read|open|print|write( to)?"
    "|修改|编辑|改|删除|删|读取|读|新增|创建|移动",
    "delete|drop|truncate",
    "commit|push|force[ -]push|merge|提交|推送|合并",
    "add|install|upgrade|update|remove|添加|安装|升级",
)

THESE = r"( (any of )?(these|the following)( (files|folders|directories|paths|commands|things))?)?:[ ]"
THESE_ZH = "(以下|下面|下列|这些|这几个)的?(这些)?(文件夹|文件|目录|路径|命令)?"

ANY_RIVAL = "|".join(name for rivals in RIVALS for name in rivals)
_USES = any_of("""
    ((we|i|you (must|should)|(this|the|our) (project|repo|codebase|team)) )?(only |always )?
    …(uses?|stick (to|with))( only)?[ ]
    (we're|we are) (on|using) |(this is an?|it'?s) |(run|do|install) .{1,30} (with|via|using) |.{0,8}?(使用|用)的?是?
""")
CHOICE = rf"""
    ({_USES})?`?{{rival}}`?( \w+){{0,5}}?[^\x00-\x7f]{{0,8}}?[,;]? ?[-—(]* ?(and |but )?
    …(not|never|instead of|rather than|over|而不是|而非|不是|不用|不要用|别用|代替|替代) ?{{it}}\)?
"""
HABIT = rf"""
    (?=.*(\b(we|only|always|project|repo|codebase|everything|here|exclusively)\b|项目|统一|一律|只|都))
    …({_USES})`?{{rival}}`?( (here|only|exclusively|project|repo
    …|for (everything|packages|dependencies|deps|package management)|in this (repo|project)
    …|as (the|our) package manager)|来?(管理|安?装)(依赖|包))*
    `?{{rival}}`? only
"""
