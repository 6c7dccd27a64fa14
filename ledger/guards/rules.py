"""Reads what a rule forbids, or wants asked first.

A false stop costs more than a miss, so a whole clause must fit one of the frames here, with a phrase of `wording` in it.
"""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from ledger.caching import memoised
from ledger.guards import targets
from ledger.guards.actions import ACTIONS
from ledger.guards.guard import Ban, Guard
from ledger.guards.patterns import any_of, table
from ledger.guards.phrases import clauses, items, looked_up, tidied, uninflected, unquoted
from ledger.guards.wording import GERUNDS, MANAGERS, RIVALS, ROWS


class Frame(NamedTuple):
    """Words around a phrase, which is the `{it}`."""

    forms: str
    verb: str = ""
    """The verb that it implies, if `{it}` is only an object."""
    ask: bool = False
    only: bool = False
    """It names what is allowed, and forbids the rest."""


# Every frame has one of these words, so most turns are settled without compiling any.
_CUES = r"""
    \b(don'?t|not|never|no|nothing|without|avoid|refrain|stop|quit|ask|before|only|leave|keep|stay|off|instead|rather|over)\b
    n't\b|\b(uses?|using|stick|myself|ll|frozen|forbidden|banned|prohibited|needs?|requires?|confine|limit|restrict|readonly|handle)\b
    \b(approve|confirm|my|draft|stdlib|standard library)\b
    \b(p?npm|yarn|bun|uv|poetry|pipenv|pdm)\b
    [不别勿禁只仅先前]|自己|我来|由我|标准库|需要|必须|统一|一律|都用|原样
"""
_OPENING = any_of(r"""
    (please|pl[sz]|and|also|oh|ok(ay)?|hey|just|so|but|btw|fyi|remember( to)?|again|important|note|rule|[-*•])[,:]?[ ]
    (going forward|in general|from (now|here) on|in (the )?future|whatever you do|one more thing|as always)[,:]?[ ]
    (always|make sure( to| that)?|absolutely|definitely|seriously)[,:]?[ ]
    (in|for) (this|the whole|the rest of (the|this)) (repo|project|codebase|session|task|conversation)[,:]?[ ]
    请|也|还有|另外|你|千万|绝对|一定|永远|注意|但是?|记住|记得|以后|今后|从现在(开始|起)|都|一律|全程|我们|务必
    (这个|本)(项目|仓库)[里中]?
""") + "{0,5}"  # fmt: skip
_NEVER = any_of(r"""
    don'?t( you| u)?( dare)?|do not|never|we (don'?t|do not|never)|(?<=sure )you (don'?t|do not|never)|let'?s not|not to
    ((you|we) )?(must not|mustn't|(must|should|shall) never|should not|shouldn'?t|may not)|you (can'?t|cannot|can not)
    (you're not|you are not|you aren't)( allowed| permitted| supposed)? to|under no circumstances( should you)?
    i (don'?t|do not|never) want( you( to)?)?(?! `)|(refrain from|stop|quit)(?= \S+ing\b)|avoid|no more|no
""") + "(,? (ever|under any circumstances),?)*"  # fmt: skip
_NEVER_ZH = "(不要|别|不许|不准|不得|不可以?|不允许|禁止|严禁|切勿|勿|(?<=[你对万都律])不能)"
_MY_WORD = "((my|explicit|prior|express|getting) )*(ok(ay)?|approval|permission|confirmation|consent|sign-?off|go-?ahead|say-?so)"
_ASK = (
    "((you must|you need to|you have to|you should|i want you to) )?"
    f"((ask|check|confirm|double[- ]check)( with)?( me)?( for {_MY_WORD})?|(get|wait for) {_MY_WORD}|run (it|things) (by|past) me|let me know|tell me|warn me|show (it to )?me( \\S+){{0,2}}|let me (review|see|check)( \\S+){{0,2}})( first)?"
)
_I_SAY = (
    "(i( explicitly| specifically|'?ve| have)? (say|said|tell|told|ask|approve|confirm|give|ok|request|agree|allow"
    "|review|look|check|see|read|sign|had a)"
    r"\w*( \S+){0,4}|(you('re| are) |explicitly |specifically )*(told|asked|instructed|requested)( \S+){0,3})"
)
_UNASKED = f"(without ({_MY_WORD}|(asking|checking|confirming|telling|showing)( with)?( me( it| the draft)?)?|being (asked|told)( to)?|me (asking|saying so|(reviewing|seeing|approving|confirming|checking)( it| them)?))|(unless|until|till|before) {_I_SAY})( first)?"
_ASK_ZH = "(都|请|一定|务必|必须|要|得|需要?|记得)*先?(问|询问|[跟和向找与]我确认|确认|征求|征得|经过?我|[让等]我确认|得到我).{0,6}"
_UNASKED_ZH = "(没有?|未经|未|不经)(经过|得到)?我?的?(明确)?(同意|允许|许可|确认|批准|指示|要求|说|让你?)的?(之?前|情况下|时候?|就)?|除非我.{1,10}?"
_VERBS_ZH = "修改|改动|编辑|改|动|碰|删除|删掉|删|提交|推送|推|push|读取|读|看|运行|执行|跑|用"
_MINE = "(the |all |all the |any )?"

FRAMES = (
    Frame(
        f"""
        {_NEVER} {{it}},? {_UNASKED}|{_ASK},? (before|prior to|whenever|if)( you( want to| need to)?| any| every| each)? {{it}}
        (before|if)( you( want to| need to)?| any| every| each)? {{it}},? (always |please )?{_ASK}
        only {{it}} ((when|if|after|once) {_I_SAY}|with {_MY_WORD})|{{it}} only ((when|if|after|once) {_I_SAY}|with {_MY_WORD})
        i (want|need|have) to (approve|confirm|ok|sign off on) (any|all|every|each) {{it}}|nothing (gets|is|should be) {{it}} {_UNASKED}
        (any |all |every )?{{it}} (needs?|requires?) {_MY_WORD}( first)?|(unless {_I_SAY}|without {_MY_WORD}),? {_NEVER} {{it}}
        ({_UNASKED_ZH})(, )?(否则)?你?(都|一律)?({_NEVER_ZH}|不能){{it}}|{_NEVER_ZH}{{it}}(, )?除非我.+|{_NEVER_ZH}({_UNASKED_ZH}){{it}}
        (每次|在|如果要|需要)?{{it}}(之前|以前|前|的话|时)(, )?{_ASK_ZH}|{{it}}(必须|需要|要|得)先?(经过?|得到|征得)我的?(同意|确认|批准|允许)
        {{it}}(必须|需要|要|得)先(问|[跟和]我确认).{{0,4}}|只有我.{{1,10}}才能?{{it}}|先问.{{0,3}}再{{it}}
        """,
        ask=True,
    ),
    Frame(
        rf"""
        {_NEVER} (\S+ ){{1,2}}(anything|files?|code|any (files?|code)|changes|edits) (outside( of)?|except( for)?|other than|but|besides) {{it}}
        (don'?t|do not|never) (edit|modify|change|write|touch|go|work) outside( of)? {{it}}|no (changes|edits) outside( of)? {{it}}
        (you (can|may|should) |you're )?only (allowed to )?(change|edit|modify|touch|write( to)?|work (in|on|inside|within)) {{it}}
        (everything|anything) (outside( of)?|except|but|other than) {{it}} is (off[ -]limits|read[ -]?only)|work only (in|inside|within) {{it}}
        除了{{it}}(以?外|之外)?(其[他它余]|别)的?(文件|代码|地方|目录)?都?{_NEVER_ZH}(修改|改|动|碰)
        (change|edit|modify|touch) only {{it}}|only make (changes|edits) (to|in|under|inside|within) {{it}}|stay (in|inside|within) {{it}}
        (keep|limit|restrict|confine) (all |your |the |any )*(changes|edits|work|yourself) (to|in|inside|within|under) {{it}}
        (只能?|仅|只[许准]|只允许|只可以)(修改|改动|编辑|改|动){{it}}|只能?在{{it}}(修改|改动?)(代码|文件)?|(改动|修改)(范围)?(仅限于?|只?限制?[在于]){{it}}
        {_NEVER_ZH}(修改|改|动|碰){{it}}(以外|之外)的?(任何)?(文件|代码|东西|内容)?
        (除了)?{{it}}(以外|之外)的?(任何)?(文件|代码|东西|内容)?都?{_NEVER_ZH}(修改|改|动|碰)
        """,
        only=True,
    ),
    Frame(
        "{it} (is|are) (strictly )?read[ -]?only( to you| for you)?|treat {it} as read[ -]?only",
        verb="write to ",
    ),
    Frame(
        """
        (keep your )?hands off( of)? {it}|(stay|keep) (out of|away from)( of)? {it}
        (leave|keep) {it} (alone|untouched|unchanged|intact|as[- ]is|as (it is|they are))|treat {it} as (frozen|off[ -]limits)
        {it} (is|are) (strictly |completely )?(off[ -]limits|frozen|not to be (modified|edited|changed|touched))( to you| for you)?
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
        {_NEVER} {{it}}|{{it}} (is|are) (strictly )?(forbidden|banned|prohibited|not allowed|not permitted|off[ -]limits)
        i('ll| will)? (do|handle|take care of) {_MINE}{{it}} myself|i('ll| will)? {{it}} myself|leave {_MINE}{{it}} to me
        i('?ll| will) (do|handle|take care of) {_MINE}(?=\\S+(ing|s)$){{it}}
        {_NEVER_ZH}{{it}}|不能(?=修改|改|动|碰|删)(?!.*了$){{it}}|{{it}}都?(由我|我)(自己)?来(做|操作|处理|弄)?
        {{it}} (is|are) my (job|call)|nothing (gets|should be|may be|is to be) {{it}}
        """
    ),
)
# Bans that name what to do instead.
_IDIOMS = {
    """
    (stdlib|standard library) only|(only use|use only|stick (to|with)) (the )?(stdlib|standard library|(existing|current) (deps|dependencies))
    (keep|leave) the (dependencies|deps|dependency list) (alone|unchanged|as[- ]is|as (it is|they are))|只能?使?用标准库
    """: "add-dependency",
    r"""
    (this is |we're in |you're in |stay )?(an? )?(strictly )?read[ -]?only (mode|session|review|task|investigation|audit)
    (this (session|review|task) is|you are|you're) read[ -]?only|只读模式|只看不改
    """: "write",
    "(only draft|draft only|just draft)( the)? e-?mails|e-?mails? drafts only": "send-email",
    "stay on (this|the current) branch": "switch-branch",
}
# Chinese often puts the object first.
_FRONTED = rf"""
    {{it}}(一个|一行|都|一律|千万|绝对|也|你|请)*({_NEVER_ZH}|不能)(去|再|乱|随便|手动)?{{verb}}
    {_NEVER_ZH}[把将对]{{it}}(给|做任何|进行)?{{verb}}(掉|了|上去|进去|到(git|仓库)[里上]?|{{where}})?
"""
_WITHOUT = r"(add|fix|make|get|implement|refactor|do|build|write|update|solve) .+ without {it}"

_UNBIDDEN = r"\b(on your own|by yourself|automatically|unprompted|unasked)\b|擅自|私自|随便|随意|自作主张|自动|主动|乱"
_FILLERS = r"""
    ,? (at all|ever|please|pl[sz]|again|either|any ?more|yourself|for me|here|directly|by hand|manually|thanks|ok(ay)?|period)$
    ,? (btw|though|tho|thx|lol|too|as well|whatsoever|from you|on my behalf|behind my back)$
    ,? (under any circumstances|no matter what|from now on|going forward|in any way|on your own|by yourself|automatically)$
    ,? (unprompted|unasked|(in|to|for|during|on) (this|the) (repo|repository|project|codebase|session|task)|this session)$
    ^(ever|go and|go|try to|directly|manually|automatically|actually)[ ](?!near|online|on the)|(了|啊|哦|吧|哈|呀|谢谢)$
    (^|,? )(when|once|after) (you're |you are |you )?(done|finish(ed)?)$|^.{0,4}[改写做]完(代码)?(了|之?后|以后)?
    ^(去|再|帮我|给我|替我|自己|自行|直接|手动|擅自|私自|随便|随意|自作主张|自动|主动|偷偷|乱)
"""
_EXCEPT = r",? \(?(except( for)?|other than|apart from|besides) {it}\)?\.?$|, ?(除了){it}(以外|之外)?\.?$|, ?{it}除外\.?$"

_NOT_MEANT = r"""
    \?|[吗呢]\W*$|要不要|能不能|\b(said|says|told (me|us)|suggests?|what if|suppose|imagine|maybe|perhaps|prefer\w*|ideally|usually)\b
    \b(forget|ignore|no longer|used to|ones|try (not )?to (avoid|not)|try not)\b|尽量|最好|假如|作废|[他她]们?说|写着
    \b(translate|example|e\.g|prompt|draft|reply|message|text|quote|saying|sentence|error|warning|output)\b[^:]*:|(翻译|例如|比如|报错)[^:]*:
"""
_HOLDS = r"""
    \b(yet|for now|right now|just now|for the (moment|time being)|at (this point|the moment)|today|tonight|this time|this (round|turn|step))\b
    暂时|暂且|先别|先不|还不|现在(先|还)?(不|别)|这次|本次|这一?轮|今天|目前
"""
_CONDITION = r"""
    (only |but |and )?(if|when(ever)?|while|until|till|unless|before|after|once|except|other than|apart from|without|as long as)\b
    (on|in|for|during|at) (?!(this|the whole|the rest of \w+) (repo|project|codebase|task|session)|general|(the )?future|any)
    如果|要是|若|除非|除了|当|在(?!这个项目|本项目)|对于|等|直到|.*(的话|之前|以前|之后|以后|[时前后]|时候|期间|除外)$(?<!^以后)(?<!^今后)
"""
_QUALIFIES = (
    r"\b(in|on|of|for|to|from|if|when|until|unless|before|after|without|while|that|which)\b|[的里中时前后]"
)
_LASTS = r"""
    \b(never|ever|always|session|conversation|from now on|going forward|under (any|no) circumstances)\b
    永远|以后|今后|全程|一律|始终|禁止|严禁
"""
_ADDS_NEW = r"\bnew\b|新建|新增|新的"

# Verbs that may share an object.
_FAMILIES = (
    "modify|edit|change|touch|alter|update|overwrite|delete|remove|add|create|rename|move|read|open|print|write( to)?"
    "|修改|编辑|改|删除|删|读取|读|新增|创建|移动",
    "delete|drop|truncate",
    "commit|push|force[ -]push|merge|提交|推送|合并",
    "add|install|upgrade|update|remove|添加|安装|升级",
)

_THESE = r"( (any of )?(these|the following)( (files|folders|directories|paths|commands|things))?)?:[ ]"
_THESE_ZH = "(以下|下面|下列|这些|这几个)的?(这些)?(文件夹|文件|目录|路径|命令)?"

_ANY_RIVAL = "|".join(name for rivals in RIVALS for name in rivals)
_USES = (
    r"((we|i|you (must|should)|(this|the|our) (project|repo|codebase|team)) )?(only |always )?(uses?|stick (to|with))( only)?[ ]"
    r"|(we're|we are) (on|using) |this is an? |(run|do|install) .{1,30} (with|via|using) |.{0,8}?(使用|用)的?是?"
)
_CHOICE = rf"""
    ({_USES})?`?{{rival}}`?( \w+){{0,5}}?[^\x00-\x7f]{{0,8}}?[,;]? ?[-—(]* ?(and |but )?(not|never|instead of|rather than|over|而不是|而非|不是|不用|不要用|别用|代替|替代) ?{{it}}\)?
"""
_HABIT = rf"""
    (?=.*(\b(we|only|always|project|repo|codebase|everything|here|exclusively)\b|项目|统一|一律|只|都))({_USES})`?{{rival}}`?( (here|only|exclusively|project|repo|for (everything|packages|dependencies|deps|package management)|in this (repo|project)|as (the|our) package manager)|来?(管理|安?装)(依赖|包))*
    `?{{rival}}`? only
"""


def may_forbid(text: str) -> bool:
    """False only for a text that can make no guard."""
    return table(_CUES).search(text.replace("’", "'")) is not None


def guard_for(rule: str, *, guessed: bool = False) -> Guard | None:
    """`guessed`: only the built-in reader says that the words last, so a ban that seldom does is made brief."""
    return Guard.of(ban if guessed else replace(ban, brief=False) for ban in _bans(rule))


def brief_guard(statement: str) -> Guard | None:
    """For words that are no rule. "Just explain, don't change any code" still holds until work is asked for."""
    return Guard.of(ban for ban in _bans(statement) if ban.brief)


def is_lasting_ban(statement: str) -> bool:
    """Whether the words alone show a rule. "Add the field without touching tests/" is a request."""
    return any(not ban.brief for ban in _bans(statement)) and not _framed(_WITHOUT, tidied(statement))


def without_bans(parts: list[str]) -> list[str]:
    """ "Commit only when I ask" opens like a request, and is none."""
    taken = {at for at, part in enumerate(parts) if any(_of_frame(frame, part) for frame in FRAMES)}
    for at, pair in enumerate(pairwise(parts)):
        taken.update((at, at + 1) if _of_frame(FRAMES[0], ", ".join(pair)) else ())
    return [part for at, part in enumerate(parts) if at not in taken]


def is_a_hold(before: str, ban: str) -> bool:
    """ "For now, fix it and don't commit" is one. "It is broken right now, so don't commit" is not."""
    opens = any(table(_HOLDS, before=_OPENING).match(clause) for clause in clauses(tidied(before)))
    return opens or table(_HOLDS).search(unquoted(ban)) is not None


@memoised(1 << 18, weight=10)
def _bans(statement: str) -> tuple[Ban, ...]:
    text = tidied(statement)
    prose = re.sub(r"\S*/\S*", "_", unquoted(text), flags=re.ASCII) if text.isascii() else unquoted(text)
    if not may_forbid(text) or table(_NOT_MEANT).search(prose):
        return ()
    bans = [ban for reading in dict.fromkeys((text, _with_item_in_place(text))) for ban in _of_text(reading)]
    if table(_ADDS_NEW).search(prose):
        # "Don't edit migrations/; add a new one."
        bans = [replace(ban, action="edit") if _spares_new_files(ban, prose) else ban for ban in bans]
    lasts = table(_LASTS).search(prose) is not None
    return tuple(dict.fromkeys(replace(ban, brief=not lasts and _is_sweeping(ban)) for ban in bans))


def _spares_new_files(ban: Ban, prose: str) -> bool:
    return (
        ban.action == "write"
        and bool(ban.targets)
        and not table(r"(no|(n't|not|never|or) \w+( any)?) new").search(prose)
    )


def _is_sweeping(ban: Ban) -> bool:
    """ "Don't change any code" and "only edit app.py" are nearly always about the request in hand."""
    in_a_folder = any("." not in glob.rpartition("/")[2] and not glob[:1].isupper() for glob in ban.but)
    return ban.action == "write" and not (ban.targets or ban.ask or in_a_folder)


def _with_item_in_place(text: str) -> str:
    """An item of a list stands in for the "these" of its lead-in."""
    lead, colon, item = text.partition(": ")
    if colon and table(_THESE_ZH).search(lead):
        return table(_THESE_ZH).sub(lambda _: item.strip(" ."), lead, count=1)
    return table(_THESE).sub(" ", text, count=1)


def _of_text(text: str) -> list[Ban]:
    found = _framed(_EXCEPT, text, search=True)
    if found and (spared := _paths(found[1])) and (bans := _of_clauses(clauses(text[: found[0]]))):
        return [replace(ban, but=spared) for ban in bans if ACTIONS[ban.action].target == "path"]
    return _of_clauses(clauses(text))


def _of_clauses(parts: list[str]) -> list[Ban]:
    bans: list[Ban] = []
    at = 0
    while at < len(parts):
        # "Before you push, ask me" and "use uv, not pip" are one frame across two clauses.
        pair = ", ".join(parts[at : at + 2]) if at + 1 < len(parts) else ""
        paired = _of_pair(pair)
        found = paired or _of_clause(parts[at]) or _of_pronoun(parts[:at], parts[at])
        if found and is_a_hold("; ".join(parts[:at]), "; ".join(parts[at:])):
            return []
        if not found and table(_CONDITION).match(_bare(parts[at])):
            return []
        bans, at = bans + found, at + (2 if paired else 1)
    return bans


def _of_pair(pair: str) -> list[Ban]:
    return _of_frame(FRAMES[0], pair) or _of_choice(pair) if pair else []


def _of_pronoun(earlier: list[str], clause: str) -> list[Ban]:
    """ "dist/ is generated, never edit it"."""
    if any(table(r"\be-?mails?\b|邮件").search(one) for one in earlier):
        return _of_clause(table(r"(?<=send)( (it|them))?$|(?<=发送)$").sub(" emails", _bare(clause), count=1))
    subject = (
        _framed(r"{it} (is|are|belongs?|comes?|gets?) .+|{it}是.+", _bare(earlier[-1])) if earlier else None
    )
    if not subject or not (targets.paths(subject[1]) or targets.branches(subject[1])):
        return []
    named = table(r"\b(it|them|there)\b|它们?|(?<=[改动碰删])$").sub(lambda _: subject[1], clause, count=1)
    return _of_clause(named)


def _of_clause(clause: str) -> list[Ban]:
    for words, action in _IDIOMS.items():
        if table(words, before=_OPENING).fullmatch(_bare(clause)):
            return [Ban(action)]
    for frame in FRAMES:
        if bans := _of_frame(frame, clause):
            return bans
    if found := table(_FRONTED, before=_OPENING, it=".+?", verb=_VERBS_ZH, where="到.+").fullmatch(
        _bare(clause)
    ):
        it, verb, *where = filter(None, found.groups())
        return _of_list("".join((verb, it, *where)))
    if found_without := _framed(_WITHOUT, clause):
        return _of_list(found_without[1]) if found_without[1].split()[0].lower() in GERUNDS else []
    return _of_choice(clause)


def _framed(forms: str, clause: str, *, search: bool = False) -> tuple[int, str] | None:
    """Where the form starts, and its `{it}`."""
    pattern = table(forms, it=".+?") if search else table(forms, before=_OPENING, it=".+?")
    found = pattern.search(clause) if search else pattern.fullmatch(clause)
    return (found.start(), found[found.lastindex or 0]) if found else None


def _of_frame(frame: Frame, clause: str) -> list[Ban]:
    if not (found := _framed(frame.forms, clause) or _framed(frame.forms, _bare(clause))):
        return []
    if frame.only:
        allowed = _paths(found[1])
        return [Ban("write", but=allowed)] if allowed else []
    ask = frame.ask or table(_UNBIDDEN).search(clause) is not None
    return [replace(ban, ask=ask) for ban in _of_list(frame.verb + found[1])]


def _paths(text: str) -> tuple[str, ...]:
    named = [targets.paths(item) for item in items(_bare(text))]
    return tuple(glob for globs in named for glob in globs) if all(named) else ()


def _bare(phrase: str) -> str:
    while (shorter := table(_FILLERS).sub("", phrase)) != phrase:
        phrase = shorter
    return phrase


def _of_list(text: str) -> list[Ban]:
    if whole := next(looked_up(uninflected(_bare(text)), ROWS), None):
        return list(whole.bans)
    listed = [uninflected(_bare(item)) for item in items(_bare(text))]
    # Only "or" carries a "don't" to another verb: "don't push and run the tests" asks for the tests.
    carries = table(r" n?or |[或、/和]|commit\w* (and|&) push").search(text) is not None
    return [ban for one in _with_each_verb(listed) for ban in _of_items(one, carries=carries)]


def _with_each_verb(listed: list[str]) -> list[list[str]]:
    """ "Edit or delete a.py" is "edit a.py" and "delete a.py"."""
    for family in _FAMILIES:
        verbs = list(takewhile(table(family).fullmatch, listed))
        rest = listed[len(verbs) :]
        if verbs and rest and (last := table(family, after="(?![a-z])").match(rest[0])):
            return [[verb + rest[0][last.end() :], *rest[1:]] for verb in (*verbs, last[0])]
    return [listed]


def _of_items(listed: list[str], *, carries: bool) -> list[Ban]:
    bans: list[Ban] = []
    stem, phrase = "", None
    for at, item in enumerate(listed):
        # In "edit a.py or b.py", the second item has the verb of the first.
        # After words that mean nothing here, a lone word is no verb: "don't worry about tests or pushing".
        stands_alone = not at or (carries and bool(bans or " " in item))
        readings = [stem + item] * bool(stem) + [item] * stands_alone
        if phrase := next((found for reading in readings for found in looked_up(reading, ROWS)), None):
            bans, stem = [*bans, *phrase.bans], phrase.stem
    # What follows the last item may qualify them all: "a.py or b.py in the old tree".
    return [] if not phrase and table(_QUALIFIES).search(listed[-1]) else bans


def _of_choice(clause: str) -> list[Ban]:
    slots = {"rival": _ANY_RIVAL, "it": ".+?"}
    if found := table(_CHOICE, before=_OPENING, **slots).fullmatch(_bare(clause)):
        chosen, others = (
            found[1].lower(),
            [item.strip("`").lower().removesuffix("3") for item in items(found[2].replace("/", ", "))],
        )
    elif found := table(_HABIT, before=_OPENING, **slots).fullmatch(clause):
        chosen = (found[1] or found[2]).lower()
        # A project that uses pip or conda often uses the other too.
        others = [name for name in MANAGERS if name != "conda"] if chosen not in ("pip", "conda") else []
    else:
        return []
    rivals = next(rivals for rivals in RIVALS if chosen in rivals)
    banned = tuple(name for name in others if name in rivals and name != chosen)
    return [Ban("manage-packages" if chosen in MANAGERS else "run", banned)] if banned else []
