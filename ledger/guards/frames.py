"""The words around an action that make it a ban, and those that narrow or unmake one. `rules` reads them."""

from typing import NamedTuple

from ledger.guards.patterns import any_of
from ledger.guards.wording import RIVALS


class Frame(NamedTuple):
    """Words around a phrase, which is the `{it}`. Where a form has two, the second is the verb."""

    forms: str
    verbs: tuple[str, ...] = ("have",)
    """The senses that it may imply, if `{it}` is only an object. The first that fits is taken."""
    ask: bool = False
    only: bool = False
    """It names what is allowed, and forbids the rest."""


# Every frame has one of these words, so most turns are settled without compiling any.
CUES = r"""
    \b(do?n.?t|donot|not|ne?ve?r|no|nothing|none|zero|without|w/o|avoid|refrain|stop|quit|off|skip|enough)\b|n't\b
    \b(frozen|forbidden|banned|prohibited|disallowed|unacceptable|verboten|rejected|steer|nobody|nowhere|must
    …|should|preserve|uncommitted|left|sacred|untouchable|out of|hold)\b
    \b(ask|before|b4|first|needs?|requires?|approve|confirm|my|mine|myself|i'?ll|i (will|do|handle)|me)\b
    \b(only|leave|keep|stay|stays|(confine|limit|restrict|scope)e?d?|readonly|untouched|unchanged|stdlib|stick)\b
    \b(instead|rather|over|p?npm|yarn|bun|uv|poetry|pipenv|pdm)\b
    [不别勿禁只仅先前留]|自己|我来|由我|标准库|需要|必须|统一|一律|都用|原样|替代|代替|而非
"""
OPENING = any_of(r"""
    (please|pl[sz]|and|also|oh|ok(ay)?|hey|just|so|but|btw|fyi|remember( to| that)?|again|still|now|yeah|[-*•])[,:]?[ ]
    (going forward|in general|from (now|here) on|in (the )?future|whatever (you do|happens)|no matter what
    …|as always|(like |as )?i (said|repeat))[,:]?[ ]
    ((can|could|would|will) you|kindly|anyway|in fact|actually|and then|then|well|look|listen)[,:]?[ ]
    (always|make sure( to| that)?|be sure to|absolutely|definitely|seriously|honestly|at this point|obviously
    …|strictly|that means)[,:]?[ ]
    (\w+ ){0,2}(rules?|constraints?|notes?|things?|reminder|important|heads up|requirements?)[,:]?[ ]
    (in|for|on) (this|the whole|the rest of (the|this)) \w+[,:]?[ ]
    请|也|还有|另外|你|千万|绝对|一定|永远|注意|但是?|记住|记得|以后|今后|从现在(开始|起)|都|一律|全程|我们|务必|就|所以
    (for|right) now,?[ ]|today,?[ ]|先|暂时|暂且|现在|这次|本次|今天|目前|然后呢?
    (这个|本)(项目|仓库)[里中]?|(提交|推送)的?时候?|不过|麻烦|还是|可|[咱我]们?(?=[统只都用])
""") + "{0,5}"  # fmt: skip
# These open an order, whatever stands before them, unless that is their subject or a condition.
ORDERS = r"""
    (?<=[ ])(don't|do not|never|please|hands off|under no|hold off|let's not|(ask|check with) me
    …|you('re| are| must| may| should) not)\b
    (?<![要特区识分类级性告个])(先|暂时)?(不要|别(?![的人处名])|不许|不准|禁止|严禁|切勿)
"""
BINDS = r"""
    \b(i|we|you|they|it|he|she|that|which|who|these|those|people|to|will|would|can|could|should|must|may|is|are|was)[ ]$
    (?<!pl)(?<!ff)(?<!thi)(?<!ye)(?<!sake)s[ ]$|'(d|ll|ve)[ ]$|^((and|but|so) )?(the|my|our|this|an?)( \S+){1,2}[ ]$
    \b(if|when(ever)?|while|until|unless|before|after|once|why|how|where|whether|on|during)\b
    如果|要是|的话|时候|[前后时里中上]$|为什么|为啥
"""
ENDS_A_REMARK_ZH = "(了|啊|吧|哈|哦|呀|嘛|完|好|就行|下|遍|次|过|你|千万|但是?|可)$"

_NEVER = any_of(r"""
    (i|we)( really)? (don't|do not|never) (want|wanna|need)( to see| you( to)?)?(?! `)(?! to )|(i|we) want no|zero
    (refrain from|stop|quit|hold off on|enough( with)?)(?= (\S+ )?\S+ing\b)|avoid|no more(?= \S+ing\b)|not to
    don't bother|let'?s (not|avoid)
    no(?! (use|run|delete|remove|edit|change|add|read|update|create|do|make) (?!to|in)
    …| \w+(?<!ing) (it|this|that|the|them)\b
    …| .* (running|(?!allowed)\w+ed)$)
    you('re| are) (forbidden|banned|prohibited) (from|to)|i (don't|do not|won't) (let|allow) (you|agents|ai)( to)?
    (i'm|i am|we're|we are) not (accepting|allowing)
    (?<=please )(you (do not|don't)|(to )?not)|(?<=you )not|(?<=you please )not
    no(body| one) (should|may|gets to|is allowed to)
    we('re not| are not| aren'?t) (allowed|permitted|supposed) to
    i('d| would) .{1,25} (if|that) you( could| would)? (refrain from|avoid|not|didn'?t|stop(ped)?|avoided)
    don't( you)?( dare)?( (even )?think (about|of))?|do not|(we )?never(?! \w+((?<!e)ed|(?<![su])s)\b)|we (don't|do not)
    (?<=sure )you (don't|do not|never)
    ((you|we) )?(must not|mustn't|(must|should|shall) never|should not|shouldn'?t|may not)( be| to)?
    you (can'?t|cannot|can not|don't get to|(don't|do not) have permission to|have no business)
    (you're not|you're never|you are not|you are never|you aren't)( allowed| permitted| supposed| authori[sz]ed)? to
    (under no circumstances?|at no point|on no account)( (should|may|are|do) you( to)?)?
    i('d| would) (rather|prefer|appreciate)( it)?( if| that)? you (didn'?t|did not|don't|not|never)
    i('ve| have)? (told|asked) you( \w+){0,3} (not to|to never|to stop)|i (need|want) you to (not|stop|never)
""") + "(,? (ever|never|under any circumstances),?)*"  # fmt: skip
_NEVER_ZH = any_of("""
    (不要|别(?![的人处名])|不许|不准|不得|不可以?|不允许|禁止|严禁|切勿|勿|(?<=[你对万都律也])不能|不用你
    …|不用[帮替]我|不需要你|不希望你)
""")
_MY_WORD = r"((my|an?|the|explicit|prior|express|getting) )*" + any_of(
    "ok(ay)?|approval|permission|confirmation|consent|sign[- ]?off|go[- ]?ahead|say[- ]?so|green light|blessing|yes"
) + "( from me)?"  # fmt: skip
_ASK = "((you must|you need to|you have to|you should|i want you to|stop and|pause and|always) )?" + any_of(rf"""
    (ask|check( in)?|confirm|double[- ]check)( with)?( me)?( (for )?{_MY_WORD})?
    (get|take|obtain|wait for|you need) {_MY_WORD}
    (run|clear|check|confirm|discuss) \S+ (by|past|with) me|(tell|warn|ping|consult|notify|talk to|wait for) me
    (show (it to )?me|let me (know|review|see|check|approve)|give me a heads)( \S+){{0,2}}
    i (want|need|'d like) to (be asked|know|approve|confirm|sign off)( \S+){{0,2}}
""") + "( first| every time)?"  # fmt: skip
_I_SAY = any_of(r"""
    i( \w+ly|'?ve| have)* (say|said|tell|told|ask|approve|confirm|give|gave|ok|request|agree|allow|green)\S*
    i('?ve| have)? (review|look|check|see|read|sign|had a)\w*
    (you('re| are|'ve been) |\w+ly )*(told|asked|instructed|requested|approved)
    you('ve| have)? (ask(ed)?|check(ed)? with me|hear from me|(get|got|have) my)
""") + r"( \S+){0,5}"  # fmt: skip
_UNASKED = any_of(rf"""
    (without|before) ({_MY_WORD}|being (asked|told)( to)?|me \w+ing( \S+){{0,2}})|(unless|until|before) {_I_SAY}
    (without|before)( \w+ly| first)? (asking|checking( in)?|confirming|telling|showing)( with)?( me( \S+){{0,2}})?
    without (\w+ ){{1,3}}me( know)?
""") + "( first)?"  # fmt: skip
_ASK_ZH = "(都|请|你|一定|务必|必须|要|得|需要?|记得|麻烦)*先?" + any_of("""
    问|询问|[跟和向找与给]我(确认|说|商量|打|讲|看)|确认|征求|征得|经过?我|[让等]?我确认|[让等]我|得到我|告诉我|通知我
""") + ".{0,8}"  # fmt: skip
_UNASKED_ZH = any_of("""
    (没有?|未经|未|不经)(经过|得到)?我?的?(明确)?(同意|允许|许可|确认|批准|指示|要求|说|让你?|点头|发话)
    …的?(之?前|情况下|时|就|的话)?
    除非我.{1,10}?|我(没有?|不)(说|让你?|同意|点头|发话|确认).{0,4}?|在?我(确认|同意|点头|看过|说可以)之?前
""")
_YOU = any_of("""
    ( you('re)?( (ever|want to|need to|have to|think you need( to)?|need|want|go and|start|do))?| any| every| each)?
""")
_THE = "(the |all |all the |any )?"
_EDIT = "(chang|edit|modify|touch|writ|work)(e|ing)?( (to|in|on|inside|within))?"
_REST = r"(anything|everything)( else)?|(any |all )?(other )?(files?|code)|changes|edits"
_BUT = "(outside( of)?|except( for)?|other than|but|besides|beyond|apart from|not (in|under))"
_IN = "(to|in|inside|within|under)( of)?"
_BARRED = any_of("""
    off[ -]?limits|forbidden|banned|prohibited|disallowed|unacceptable|verboten|out of (bounds|the question)
    an? (hard no|big no|no|no[- ]go|no[- ]no)( zone| area)?|off the table|hands[- ]off
""")
_WELCOME = any_of(r"""
    allowed|permitted|acceptable|ok(ay)?|welcome|wanted|tolerated|(an?|the)( \w+)? (option|answer|fix|solution)
""")
# "Nothing gets written" reports a fault.
_GETS = any_of("""
    (gets?(?= (committed|pushed|deployed|merged|published|installed|touched|modified|edited))
    …|(should|may|must|can|is to|are to)( ever)? (be|get))
""")

ASKING = Frame(
    rf"""
    {_NEVER} {{it}},? {_UNASKED}|(unless {_I_SAY}|without {_MY_WORD}),? {_NEVER} {{it}}
    {_ASK},? (before|prior to|whenever|(if|when)(?= you (want|need|have to|think))){_YOU} {{it}}
    you need {_MY_WORD} (to|for) {{it}}|(run|clear) {{it}} (by|past|with) me( first)?
    (before|if|when(ever)?|any ?time|for){_YOU} {{it}},? (always |please |just )?{_ASK}
    (you (can|may) )?(only {{it}}|{{it}} only) ((when|if|after|once) {_I_SAY}|with {_MY_WORD})
    i (want|need|have) to (approve|confirm|ok|sign off on) (any|all|every|each) {{it}}
    (any |all |every )?{{it}} ((needs?|requires?) {_MY_WORD}
    …|((has|have|needs?) to |must )?go(es)? through me)( first| beforehand)?
    ({_UNASKED_ZH})(, )?(否则)?你?(都|一律|就)?({_NEVER_ZH}|不能){{it}}|{_NEVER_ZH}{{it}}(, )?除非我.+
    {_NEVER_ZH}({_UNASKED_ZH}){{it}}
    (每次|在|凡是|如果|需要|要|想)*{{it}}(之前|以前|前|的话|时|的时候)(, )?{_ASK_ZH}
    (每次|凡是|要|想)*{{it}}(, )?都?(必须|需要|要|得|一定要|(?=先))先?(经过?|得到|征得|问|[跟和找]我).{{0,8}}
    (只有|等)我.{{1,10}}[才再]能?{{it}}|先问.{{0,3}}再{{it}}
    """,
    ("have", "add", "run"),
    ask=True,
)
# It takes both clauses to make a ban.
LEAVING = Frame(
    r"(no need to|you don't( need to| have to)?|skip) {it}, i('ll| will)?( (do|handle|run|take care)\b.*|$)"
)
ONLY = Frame(
    rf"""
    {_NEVER} ((\S+ ){{1,2}}({_REST})|{_EDIT}|go|stray|wander|changes|edits) {_BUT} {{it}}
    ({_REST}) {_BUT} {{it}} ((is|are) ({_BARRED}|read[ -]?only|out of scope)|must not be (chang|edit|modifi|touch)ed)
    leave ({_REST}) {_BUT} {{it}} alone
    (you('re| are| can| may| should| must)? |(your )?(changes|edits) (should|must) )?
    …only (allowed to |be |ever )?{_EDIT} {{it}}|i only want you (to )?{_EDIT} {{it}}
    (you (can|may) )?{_EDIT} (only {{it}}|{{it}} only)|work only {_IN} {{it}}
    (just )?{_EDIT} {{it}},? (and )?nothing else
    only {{it}} (should|may|can) (change|be (chang|edit|modifi|touch)ed)
    the only \w+ (you|i want you|that)\S* (\w+ ){{0,4}}{_EDIT} (is|are) {{it}}
    (all |your )?(changes|edits|work) ((should|must) (be|stay|go)|stays?) {_IN} {{it}}
    (all |your )?(changes|edits|work) ((should|must) be|are|is) (limited|confined|restricted) to {{it}}
    ((i )?only (make|want) (changes|edits)|(make )?(changes|edits) only|stay|stick(?= to \S+/)) {_IN} {{it}}
    (your )?scope is( only| just)? {{it}}( only)?
    (write|edit|work) {_IN} {{it}} and nowhere else|stick (to|with) {{it}},? {_NEVER} {_EDIT} anything else
    (keep|limit|restrict|confine|scope) (all |your |the |any |this )*(changes?|edits|work|yourself|diff)
    …( limited| confined| scoped| contained)? {_IN} {{it}}( only)?
    (只能?|仅|只[许准]|[只仅]允许|只可以)(修改|改动|编辑|改|动){{it}}(这[一两几]?个(文件|目录))?
    只[能许准]?在{{it}}(修改|改动?|写)(代码|文件)?
    (改动|修改)(范围)?(仅限于?|只?(限[制定]?|控制)[在于]){{it}}
    {_NEVER_ZH}(修改|改|动|碰){{it}}(以外|之外)的?(任何)?(文件|代码|东西|内容)?
    (除了)?{{it}}(以外|之外)(, )?的?(任何|其[他它余]的?)?(文件|代码|东西|内容|地方)?(都|一律)?{_NEVER_ZH}(修改|改|动|碰)
    除了{{it}}外?(, )?(其[他它余]|别)的?(文件|代码|地方|目录)?(都|一律)?{_NEVER_ZH}(修改|改|动|碰)
    """,
    only=True,
)
FRAMES = (
    ASKING,
    ONLY,
    Frame(
        """
        {it}( access)? (is|are|stays?) (strictly )?read[ -]?only( to you| for you)?
        (treat|consider) {it}( as)? read[ -]?only
        ((you('re| are| have)|stay) )?read[ -]?only( access| queries| commands)? (on|in|for|to|against|with) {it}
        {it}是?只读的?|{it}只能(查询?|读|看)
        """,
        ("change",),
    ),
    Frame(
        r"""
        (keep your )?hands off( of)? {it}|(stay|keep) (out|away|off|clear)( of| from)? {it}|steer clear of {it}
        (leave|keep) {it} (alone|be|untouched|unchanged|intact|(exactly )?(as[- ]is|(as|how|the way) (it is|they are)))
        (treat|consider) {it}( as)? (frozen|off[ -]limits)
        {it} (must|should) be left (alone|untouched|as[- ]is)|leave (?=(it|them)$){it}
        {it} (is|are) not yours( to (touch|edit|change))?
        {it} (is|are) (\w+ly )?(frozen|sacred|untouchable)( to you| for .+)?
        nothing (in|under) {it} (should|may) change
        {it} ((must|should|may) (not|never)|mustn't|shouldn't) change
        {it} (must |should |has to |needs to )?(stay|remain)s? (untouched|unchanged
        …|(exactly )?as[- ](is|it is|they are))
        {it}(保持(不变|原样|不动)|是禁区)|保持{it}(不变|原样|不动)
        """,
        ("change", "have"),
    ),
    Frame(
        rf"""
        {{it}}( is| are|'s) (\w+ly )?{_BARRED}( (to|for) you| for {{it}})?|(it'?s|it is|is) {_BARRED} to {{it}}
        {{it}} (isn'?t|aren'?t|(is|are) (not|never)) {_WELCOME}|{{it}} (has|have) no (place|business)
        {{it}} will be rejected|{{it}} no|{{it}}是?(被?禁止|不允许|不行)的?
        """,
        ("have", "call", "change", "run"),
    ),
    Frame(
        r"""
        (keep|preserve) (?=.*\w/|.* (folder|directory)$){it}|{it} (has|have|needs?) to (stay|be kept)
        {it} must (stay|be (kept|preserved))
        {it}(得|要|必须)(留着|保留)|保留{it}
        """,
        ("delete",),
    ),
    Frame("keep {it} out of (git|the repo|version control|(the |your )?commits?)", ("stage",)),
    Frame(
        rf"""
        {{it}} ((must|should|may) (not|never)|mustn't|shouldn'?t
        …|(is|are) (not|never)( allowed)? to)( ever)? (be|get) {{it}}
        (no|none of) {{it}} {_GETS} {{it}}
        {{it}}(只能[看读查]|先|暂时)?({_NEVER_ZH}|不能(?=修?[改动碰删写])){{it}}(?<!了)
        """
    ),
    Frame(
        rf"""
        {_NEVER} {{it}}|(只能[看读查]|可以[看读查]但?)?{_NEVER_ZH}{{it}}
        (只能[看读查])?不能(?=修改|改|动|碰|删|直接|用)(?!.*了$){{it}}
        (i('ll| will| want to| prefer to| like to| always)?|let me) ((do|handle|take care of|manage) {_THE})?{{it}}
        …[ ](myself|by hand|manually|on my (own|end|side))( later| after\w*)?
        i('ll| will)? (do|handle|take care of|manage) {_THE}(?=\S+(ing|s)\b|git\b){{it}}
        leave {_THE}{{it}} (up )?to (me|us|a human)
        {{it}} (is|are) ((my|\w+'s) (job|call|thing|department|responsibility)|mine|(on|up to) me|not your (job|call))
        {{it}} (is|are) (something i \w+|for me to \w+|(handled|done|run|managed) by (me|(the|our) (dba|\w+ team)))
        (we have|there is) an? (strict )?no[- ]{{it}} (policy|rule)
        i do my own {{it}}|let me (do|handle) {_THE}{{it}}
        i('m| am|'ll be| will be) the( only)? one (who|that) (does )?{{it}}|only i (get to |can |do )?{{it}}
        {{it}}(这一步)?(留给|交给)我
        {{it}}(的事|这块)?都?(由我|我)(自己来?|来|手动)(做|操作|处理|弄|跑|执行)?(就行|就好)?|我自己来?{{it}}
        """
    ),
)
# Bans that name what to do instead.
IDIOMS = {
    """
    (stdlib|standard library) only|只能?使?用(标准库|现有的?(依赖|库))
    (only use|use only|stick (to|with)) (the )?(stdlib|standard library|(existing|current) (deps|dependencies))
    (only use|use only|stick (to|with)) (what('s| is)|the (deps|packages|libraries)( we)?) already (installed|have)
    (keep|leave) the (dependencies|deps|dependency list) (alone|unchanged|as[- ]is|as (it is|they are))
    """: "add-dependency",
    r"""
    (this is |we're in |you're in |stay )?(an? )?
    …(strictly )?read[ -]?only (mode|session|review|task|investigation|audit)
    (this (session|review|task) is|you are|you're) read[ -]?only|只读模式
    """: "write",
    """
    (selects?( quer(y|ies)| statements)?|read[- ]only (quer(y|ies)|sql)) only( (on|in|against) .+)?
    read[- ]only (queries|sql)
    only( run| use| do)? (selects?|read[- ]only)( queries| statements)|only( run)? selects|只[能许准]?(执行|用)?select
    """: "change-data",
    "(only draft|draft only|just draft)( the)? e-?mails|(e-?mails? )?drafts only": "send-email",
    r"(stay|remain) on (this|the current|the \S+) branch": "switch-branch",
    "keep (it all|everything|(the |your |all )?commits) local": "push",
    """
    ((leave|keep) (it|everything|(the |your |all )?changes)
    …|(everything|changes) (should |must )?stays?) (uncommitted|unstaged)( until i.*)?
    """: "commit",
}
WITHOUT = r"(add|fix|make|get|implement|refactor|do|build|write|update|solve) .+ without {it}"

UNBIDDEN = r"\b(on your own|by yourself|automatically|unprompted|unasked)\b|擅自|私自|随便|随意|自作主张|自动|主动|乱"
FILLERS = r"""
    ,? (please|pl[sz]|thanks|thx|ok(ay)?|always|btw|though|tho|lol|ffs|from now on|going forward)$
    (了|啊|哦|吧|哈|呀|谢谢)$
    (^|,? )(when|once|after) (you're |you are |you )?(done|finish(ed)?)$|^.{0,4}[改写做]完(代码)?(了|之?后|以后)?
"""
# What may follow an action and leave its ban as wide: an adverb, a place that takes in everything, or a new clause.
# Any other word may be the object, as in "don't commit broken code".
TRAILS = r"""
    [ ](at all|ever|again|either|any ?more|anywhere|yourself|here|period|too$|as well|whatsoever|dude|man|bro|mate)\b
    [ ](?!only|early|nightly|daily|weekly)\w{3,}ly$|[ ](unprompted|unasked|locally|full stop|no (matter|exceptions))\b
    [ ](by (hand|yourself)|behind my|on (my behalf|your own)|from you|for me|like (you|last)|even|regardless)\b
    [ ](of|in|under|for|at|on) any\b|[ ](in|to|for|during|on|from|with) (this|the|my|our|these)( whole| entire)?[ ]
    …(repo\w*|project|code ?base|session|task|machine|box|laptop|server|host|system|work|job|chat|pr|ticket|fix|team)\b
    [ ]((for|in|during) )?this (session|one)\b|( just)?[ ]for (this|any reason|everything)$
    [ ](on|from) (this|my) branch|[ ]as (part of|you go)\b
    [ ](just )?to (make|get|fix|solve|work around|force|silence|resolve|test|check|verify|see|free)\b
    [ ](just )?yet$|[ ](for|right) now\b|[ ](today|tonight|this (time|round|turn)|for the (moment|time being))\b
    [ ]while (you're|you are|you work)\b|[ ](or (anything|whatever|similar|the like)|and (stuff|such|so on)|etc)\b
    [ ](i|i'(ll|m|ve|d)|we|we're|it'?s|they|they'?re|that'?s|there'?s|you|you'(ll|re)|cuz|bc|coz|thank)\b
    [ ](it|that|those|this) (is|are|was|will|has|\w+s)[ ]|(什么的|之类的?|等等|就行|就好|操作|这种事)$
"""
NARROWS = r"(?<!even )\b(if|when(ever)?|until|unless|before|after|without|except)\b"
EXCEPT = r"""
    ,? \(?(except( for)?|other than|apart from|besides) {it}\)?\.?$|, ?(除了){it}(以外|之外)?\.?$|, ?{it}除外\.?$
"""
# "Nothing in legacy/ gets modified" is "anything in legacy/ must not be modified".
NOTHING = rf"nothing{{it}} ({_GETS}|(?=goes )) ?|we {{it}} nothing"
PRONOUN = (
    r"\b(it|them|those|that|ones?|another|any|there)\b|(n't|keep out|stay away|hands off|touch)\W*$|它|往上"
)
LACKS_ITS_OBJECT = r"(?<=keep out)$|(?<=stay out)$|(?<=stay away)$|(?<=hands off)$"
# "Never do that again" forbids what was just spoken of.
THE_SAME = r"((please|so|and) )*(don't|do not|never)( ever)?( do (that|it|this|so))?( again)?"
IS_A_PLACE = r"[./_]|file|folder|dir| (is|are)\b|目录|文件|[^\x00-\x7f]是"
# A pronoun does not point to a name that only says where something else is, or that is to be looked at for now.
HOLDS_ANOTHER = r"\S+ (?!is |was |(has|holds|contains) the )\w+s (an?|the|this) "
LOCATES = r"""
    (?<!thing )(?<!files )(?<!stuff )(?<!contents )
    …\b(in|of|from|for|by|on|at|with|into|inside|under)( the| our| my)?[ ]$
    (?<!can )(?<!may )(?<!free to )\b(review|explain|check|read|see)( the)?[ ]$|看看?一?下?$
"""

# These unmake a ban if they come before it. After it they are only the reason: "don't commit, I prefer to".
HEDGES = r"""
    \b((?<!\bi )said|says?|saying|told (me|us)|suggests?|what if|suppose|imagine|maybe|perhaps|prefer\w*|ideally)\b
    \b(usually|try(?= not| to|\W*$)|(?<!n't )(?<!not )(forget|ignore)|no longer|used to)\b
    尽量|最好|假如|[他她]们?说|写着|(翻译|例如|比如|报错)[^:]*:
    \b(translate|example|e\.g|prompt|draft|reply|message|text|quote|sentence|error|warning|hint|output)\b[^:]*:
"""
UNMAKES = r"""
    \b((new|old|other|existing) ones (are|is)|no longer (applies|holds)|kidding|(he|she|they|it) (said|says))\b
    \b(forget|ignore|scratch) that\W*$|作废|开玩笑|(尽量|最好)[不别]
"""
QUESTION = r"""
    ^(?!(.*, |\w+ )?(can|could|would|will) you\b).*
    …(?<!ok)(?<!okay)(?<!alright)(?<!got it)(?<!understood)(?<!would you)\?
    [吗呢]\W*$|要不要|能不能|^(why|how)\b
"""
HOLDS = r"""
    \b(yet|for now|right now|just now|for the (moment|time being)|at the moment)\b|(?<!^)\bat this point\W*$
    \b(today|tonight|this (time|round|turn|step))\b(?!'s| is)
    暂时|暂且|先别|先不|还不|现在(先|还)?(不|别)|这次|本次|这一?轮|今天(?!是|周|星期)|目前
"""
# Before a ban, a clause that opens so makes it a ban for some cases only.
CONDITION = r"""
    (only |but |and )?(if|when(ever)?|while|until|unless|before|after|once|without|as long as)\b
    (except|other than|apart from)\b
    (on|in|for|during|at) (?!(this|the whole|the rest of \w+) (repo|project|codebase|task|session|machine|box|one))
    …(?!general|(the )?future|any|this point|the (love|last|record)|\w+'?s sake|context|reference)
    如果|要是|若|除非|除了|当|在(?!这个项目|本项目)|对于|等|直到
    .*(的话|之前|以前|之后|以后|[时前后]|时候|期间|除外)$(?<!^以后)(?<!^今后)(?<!^最后)
"""
# After one, most such clauses open a new thought: "no sudo, if you need it tell me".
AFTERTHOUGHT = r"""
    (only |but |at least )*(until|unless|except|other than|apart from|as long as|not (until|before|on|in))\b
    (only |but )?(if|when|while|before|after|once|without|on|in|during)( (?!ask|tell)\S+){1,4}$|除非|除了|直到|.*除外$
"""
LASTS = r"""
    \b(never|ever|always|session|conversation|from now on|going forward|under (any|no) circumstances)\b
    \b(read[ -]?only (mode|review|task|investigation|audit)|review[ -]only)\b|只读模式
    \b(any files?|(only|just) reviewing|read[ -]?only,? (please|so|no|don'?t))\b|任何文件
    永远|以后|今后|全程|一律|始终|禁止|严禁
"""
UNTIL = r"\b(until|till)\b|(确认|同意|说|批准)之?前"
ADDS_NEW = r"\bnew\b|新建|新增|新的"

# To be kept out of a place for secrets is not to read it either.
KEEPS_OUT = r"\b(off[ -]?limits|(stay|keep) (out|away)|out of bounds)\b|禁区"
SECRET = r"\.(ssh|aws|gnupg|env)\b|secret|credential|private|\.(pem|key)$"
THESE = r"( (any of )?(these|the following)( (files|folders|directories|paths|commands|things))?)?:[ ]"
THESE_ZH = "(以下|下面|下列|这些|这几个)的?(这些)?(文件夹|文件|目录|路径|命令)?"

ANY_RIVAL = "|".join(name for rivals in RIVALS for name in rivals)
_USES = any_of("""
    ((we|i|you (must|should)|(this|the|our) (project|repo|codebase|team)) )?(only |always )?
    …(uses?|stick (to|with))( only)?[ ]
    (we're|we are|(this|the) (project|repo) is) (on|using|an?) |(this is an?|it'?s) |.{0,8}?(使用|用)的?是?
    (run|do|install|manage|everything) .{1,30} (with|via|using|through)[ ]
""")
CHOICE = rf"""
    ({_USES})?`?{{rival}}`?( \w+){{0,5}}?[^\x00-\x7f]{{0,8}}?[,;]? ?[-—(]* ?(and |but )?
    …(not|never|instead of|rather than|over|而不是|而非|不是|不用|不要用|别用|代替|替代) ?{{it}}\)?
"""
HABIT = rf"""
    (?=.*(\b(we|only|always|project|repo|codebase|everything|here|exclusively)\b|项目|统一|一律|只|都))
    …({_USES})`?{{rival}}`?( (here|only|exclusively|project|repo|shop|monorepo
    …|for (everything|packages|dependencies|deps|package management)|in this (repo|project)
    …|as (the|our) package manager)|来?(管理|安?装)(依赖|包))*
    `?{{rival}}`? only
"""
