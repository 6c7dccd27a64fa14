"""Plain wording, which the encoder's verdict must not go against.

The tables are short on purpose. They find nothing alone: they let a doubtful verdict pass where the words leave no
doubt, and stop a retirement where the words show that no lasting change is meant.
"""

import re

from ledger.contract.entry import Kind
from ledger.evidence.conditions import checks_for
from ledger.evidence.guards import guard_for
from ledger.language.cutting.sentences import QUOTATION
from ledger.language.phrases import phrases
from ledger.language.terms import fold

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
    considering|tempted|some ?day|just kidding|not yet|vielleicht|quizás?|peut-être|talvez|если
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
    return "rule" if _FIRM.search(own) or guard_for(statement) else None


def may_revise(statement: str, turn: str) -> bool:
    """False for a question, a supposition, someone else's view, a quotation, or a turn that upholds a rule."""
    own, whole = _own(statement), _own(turn)
    asserted = any(map(str.isalnum, own)) and not (_QUESTION.search(own) or _SUPPOSES.search(own))
    return asserted and not (_HEARSAY.search(whole) or _UPHOLDS.search(whole))


def is_for_a_while(turn: str) -> bool:
    return _FOR_A_WHILE.search(_own(turn)) is not None
