"""Plain wording, which the encoder's verdict must not go against.

The tables are short on purpose. They settle the few forms that leave no doubt, and stop a label or a retirement
where the words show that nothing lasting is meant.
"""

import re
from typing import Literal

from ledger.evidence.conditions import checks_for
from ledger.language.cutting.sentences import QUOTATION
from ledger.language.phrases import phrases
from ledger.language.terms import fold, terms
from ledger.sessions.entry import Kind

_QUESTION = re.compile(
    r"\?\W{0,3}$|[吗呢]\W{0,3}$|^¿|要不要|是不是|能不能|为什么|什么时候|[ですま]{2}か\W{0,3}$"
)
_HEARSAY = phrases(
    r"""
    (?!i |we )[a-z]{1,20} (?:suggest(?:s|ed)|thinks?|reckons|wrote|reads|propose[sd])|i thought
    (?:asked|asking|wants|told|pushing) (?:us|me) to|(?:readme|docs?|comment|page|ticket|it) says
    (?:translate|proofread|rephrase|summari[sz]e) (?:this|these|that|the following)[^:]{0,30}:
    """,
    "建议|提议|写着|有人说|翻译[^:]{0,8}:",
)
_SUPPOSES = phrases(
    r"""
    ^if|what if|suppose|imagine|maybe|perhaps|might|wonder(?:ing)?|whether|not sure|thinking (?:about|of)
    considering|tempted|some ?day|just kidding|not yet|(?:i|we|you) (?:spent|used|wrote|tried)
    vielleicht|quizás?|peut-être|talvez|если
    """,
    "如果|假如|要是|万一|也许|或许|犹豫|开玩笑|もし|만약",
)
_UPHOLDS = phrases(
    r"""
    (?:\w{1,8}n't|dont|not|never)(?: \w{1,12}){0,3} (?:drop|lift|forget|scrap|cancel|remov|chang|relax)\w{0,4}
    still (?:appl(?:y|ies)|stands?|holds?)|(?:rule|that|it) (?:stays|stands)|(?:never|didn't) sa(?:y|id)|i said no
    """,
    "(?:不要|别|不能|不许|没有?|不是)要?(?:取消|作废|忘|去掉|放宽|解除)|(?<!当我)没有?说|仍然|依然|照旧|还算数",
)
_FOR_A_WHILE = phrases(
    r"""
    this once|(?:just|only) this time|an exception|one[- ](?:off|time)|temporar(?:y|ily)|for (?:now|today|tonight)
    (?:just|only) for (?:this|that|today)|for th(?:is|at) one|esta vez|diesmal|ausnahmsweise|cette fois|этот раз
    """,
    "[这本]一?[次回]|破个?例|例外|临时|暂时|今回|이번",
)

_POINTS_AT_A_RULE = phrases(
    r"""
    that|this one|rules?|restrictions?|bans?|limits? (?:is|was)|what i (?:said|told)|earlier|never ?mind|forget|ignore
    regla|règle|regel|regra|olvida|oublie|vergiss|esquece|забудь|запрет\w?|правил\w
    """,
    "那[条个]|这[条个]|限制|规[则矩定]|要求|之前|刚才|前面|取消|作废|算了|ルール|さっき|규칙|아까",
)
_CHANGES = phrases(
    r"(?:change|raise|lower|increase|reduce|switch|bump) [^,;.]{1,40} to|no longer|any ?more|instead of",
    "改[成为到用]|换[成为]|不再|不用再",
)
_CORRECTS = phrases(
    r"actually|instead|rather|after all|second thoughts?|switch|change|now", "其实|还是|改|换"
)
_TAKES_BACK = phrases(
    r"""
    (?:forget|ignore|disregard) (?:that (?:rule|restriction|limit)|what i (?:said|told you))
    (?:drop|lift|scrap|cancel) (?:that|the [^,;.]{1,30}) (?:rule|restriction|ban)
    """,
    "当我没说|(?:那条|限制|规则|要求)(?:就)?(?:取消|作废|不用管)",
)
# Each has the subject of the change as its first group.
_SETS = re.compile(
    r"(?:change|raise|lower|increase|reduce) (.{1,60}) to \W?\d[\d,.]*[a-z ]{0,12}"
    r"|make (?:that|it) \W?\d[\d,.]* ([a-z]{2,12})|(.{1,12})改[成为到] ?\d[\d,.]* ?\w{0,2}"
)
_DROPS = re.compile(r"(?:drop|forget|lift) (?:the (.{1,40}) rule|(?:the rule|what i said) about (.{1,40}))")
_ALLOWS = re.compile(r"you (?:can|may) (.{1,80}) now")
_EXCUSES = re.compile(r"you no longer (?:need|have) to (.{1,80})")
_FORBIDS = phrases(r"never|not?|\w{1,8}n't|dont|avoid")
_GIVES_UP = re.compile(
    r"(?:forget|drop|abandon) (?:that|this|the) task|stop working on (?:that|this)|这个先?不做了"
)
_OPENER = re.compile(r"(?:(?:actually|ok|okay|please|and|also)[, ]+)*")
_LISTS = re.compile(r",(?!\d)|[，、]| (?:and|or) ")

_FOR_THE_MOMENT = phrases(
    r"for now|yet|right now|go ahead|let'?s go with|^(?:ok(?:ay)?|yes|yeah)", "先别|先不|暂时|とりあえず"
)
_ABOUT_FINISHING = phrases(
    r"""
    done|finish\w{0,3}|complete\w?|ready|until|unless|before|pass\w{0,3}|green|must|ha(?:s|ve) to|needs? to|should|only
    success\w{0,3}|criteri\w{1,2}|accept\w{0,4}|termin\w{1,4}|listo|pronto|fertig|fini|готов\w?
    """,
    "完成|完了|才|通过|验收|必须|为止|완료|끝",
)
_FIRM = phrases(
    r"""
    ^(?:(?:and|also|but|oh)[ ,]{1,2}){0,3}(?:please )?(?:always|you must|from now on)
    ^(?:(?:and|also|but|oh)[ ,]{1,2}){0,3}(?:please )?never(?! (?:mind|seen|been|had|again|\w{1,20}ed)\b)
    """,
    "^请?你?(?:必须|务必|严禁|禁止|永远|绝对不|千万|一律|以后|今后)",
)
_DONE = r"(?:done|finished|complete|completed|ready|fixed)"
_FINISHES = phrases(
    rf"""
    {_DONE} (?:only )?(?:when|once|if|means|until|unless)|definition of done|acceptance criteri\w{{1,2}}
    (?:stop|finish|keep going|keep working|carry on) (?:only (?:when|once|after)|until)|(?:at|by) the end\W{{0,2}}$
    before (?:you(?:'re| are)? )?(?:{_DONE}|finish|stop|wrap|call|say|report)\w{{0,4}}
    (?:must|ha(?:s|ve) to|needs? to) (?:all |still |both )?(?:pass|succeed|be green|be clean|exit 0)
    """,
    "才算|才能结束|再(?:告诉我|跟我说|汇报)|(?:完成|验收)(?:标准|条件)|必须(?:全部|都)?(?:通过|跑通)",
)


def _own(text: str) -> str:
    return QUOTATION.sub("_", fold(text)).lower().strip()


def plain_kind(statement: str) -> Kind | None:
    """The kind that the statement has in so many words, if any."""
    own = _own(statement)
    if _QUESTION.search(own) or _HEARSAY.search(own):
        return None
    if _FINISHES.search(own) and checks_for(statement):
        return "acceptance"
    return "rule" if _FIRM.search(own) else None


def may_revise(statement: str, turn: str) -> bool:
    """False for a question, a supposition, someone else's view, a quotation, or a turn that upholds a rule."""
    own, whole = _own(statement), _own(turn)
    asserted = any(map(str.isalnum, own)) and not (_QUESTION.search(own) or _SUPPOSES.search(own))
    return asserted and not (_HEARSAY.search(whole) or _UPHOLDS.search(whole))


def names(turn: str, earlier: str) -> bool:
    """Whether the turn repeats most of a statement's words, or says that it speaks of something said before."""
    words = terms(earlier)
    return 2 * len(words & terms(turn)) >= len(words) or _POINTS_AT_A_RULE.search(_own(turn)) is not None


def plain_change(statement: str, earlier: str, *, is_goal: bool) -> Literal["replace", "revoke"] | None:
    """What a statement of one of a few fixed forms does, if all that it names is in the earlier one."""
    own, known = _OPENER.sub("", _own(statement), count=1).rstrip(".!。"), terms(earlier)

    def subject(form: re.Pattern[str]) -> frozenset[str]:
        found = form.fullmatch(own)
        return terms(next(filter(None, found.groups()))) if found else frozenset()

    if _GIVES_UP.fullmatch(re.split("[.,!。]", own)[0]):
        return "revoke" if is_goal else None
    if is_goal or _LISTS.search(earlier):
        return None
    if frozenset() < subject(_SETS) <= known and sum(word[0].isdigit() for word in known) == 1:
        return "replace"
    # Leave to do a thing lifts a ban on it, and says nothing against an order to do it.
    allowed = subject(_ALLOWS if _FORBIDS.search(_own(earlier)) else _EXCUSES)
    whole = frozenset() < allowed <= known and 3 * len(known - allowed) < len(known)
    return "revoke" if whole or frozenset() < subject(_DROPS) <= known else None


def says_it_changes(turn: str, earlier: str) -> bool:
    """Whether the turn takes a rule back in so many words, or says "change" of this statement's very subject."""
    if _TAKES_BACK.search(_own(turn)):
        return True
    subject = {word for word in terms(earlier) if not word[0].isdigit()}
    shared = len(subject & terms(turn))
    return (
        shared >= max(min(2, len(subject)), len(subject) / 2, 1) and _CHANGES.search(_own(turn)) is not None
    )


def may_be_about(turn: str, earlier: str) -> bool:
    """Whether the turn shares a word with a statement, or has any sign of a correction."""
    signs = (_POINTS_AT_A_RULE, _CHANGES, _CORRECTS)
    return bool(terms(earlier) & terms(turn)) or any(sign.search(_own(turn)) for sign in signs)


def may_be_a_rule(statement: str) -> bool:
    """False for what holds only for the moment, and for someone else's words."""
    own = _own(statement)
    return not (_FOR_THE_MOMENT.search(own) or _HEARSAY.search(own))


def is_about_finishing(statement: str) -> bool:
    """A symptom, such as "it fails when the file is large", has the shape of a condition and none of these words."""
    return _ABOUT_FINISHING.search(_own(statement)) is not None


def is_for_a_while(turn: str) -> bool:
    return _FOR_A_WHILE.search(_own(turn)) is not None
