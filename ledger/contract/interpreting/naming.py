"""Names a statement's kind. Where its words leave no doubt, they overrule the ranker.

A kind decides what is checked: a ban that is taken for a remark raises no alert, and a condition that is taken
for a rule lets any claim pass.
"""

from ledger.contract.entry import Kind
from ledger.evidence.conditions import checks_for
from ledger.evidence.guards import guard_for
from ledger.language.phrases import phrases
from ledger.language.reading import Ranked
from ledger.language.revisions.changes import own_words
from ledger.language.revisions.words.doubts import HEARSAY, QUESTION

_SOME_TEXT = (
    r"(?:this|these|that|the following)(?: (?:text|sentence|line|message|e?mail|note|passage|phrase)s?)?"
)
_HANDS_OVER = phrases(
    rf"""
    (?:translate|proofread|rephrase|reword|paraphrase|summari[sz]e|spell-?check) {_SOME_TEXT}(?: [^:]{{1,30}})?:$
    """,
    """
    (?:^|请|帮我|帮忙)(?:翻译|润色|校对)(?:一下|下)?(?:[这以下][^:]{1,6})?(?:成[^:]{1,5})?:$
    把(?:这[句段些]|下面|以下)[^:]{0,8}(?:翻译|翻成|译成|润色)[^:]{0,8}:$
    """,
)

_DONE = r"(?:done|finished|complete|completed|ready|fixed|success(?:ful)?)"
_SAY = r"(?:say|call|tell me|report|claim|mark|declare|consider|count)"
_UNTIL = r"(?:until|till|unless|before)"
# "Call nothing booked until the airline confirms it" is a condition, though no command proves it.
_WITHHOLDS_A_CLAIM = phrases(
    rf"""
    (?:don'?t|do not|never) {_SAY} [^,;.]{{0,40}}(?:{_DONE}|booked|confirmed|sent|paid) {_UNTIL}
    only {_SAY} [^,;.]{{0,40}}(?:{_DONE}|booked|confirmed|sent|paid) (?:when|once|after|if)
    nothing [^,;.]{{0,16}}(?:called|counts as|marked|reported as) \w{{1,16}} {_UNTIL}
    """,
    """
    才(?:能|可以?)?(?:说|算|宣布|标记为)[^,。]{0,4}(?:完成|做完|订好|订妥|搞定|结束)
    前.{0,16}(?:不能|不要|不许|不得|别)(?:说|算|宣布|标记为)[^,。]{0,4}(?:完成|做完|订好|订妥|搞定)
    """,
)
# These make a condition of a statement that also names a check.
_FINISHES = phrases(
    rf"""
    {_DONE} (?:only )?(?:when|once|if|means|{_UNTIL})|^success means|definition of done|acceptance criteri\w{{1,2}}
    (?:stop|finish|keep going|keep at it|keep working|carry on|iterate) (?:only (?:when|once|after)|{_UNTIL})
    before (?:you(?:'re| are)? )?(?:{_DONE}|finish\w{{0,3}}|stop\w{{0,4}}|wrap\w{{0,4}} up|hand\w{{0,3}} (?:it )?back)
    before (?:you )?(?:call|say|tell|report|declar)\w{{0,3}}|(?:at|by) the end\W{{0,2}}$
    (?:must|ha(?:s|ve) to|needs? to) (?:all |still |both )?(?:pass|succeed|be green|be clean|exit 0)
    """,
    """
    才算|才能结束|再(?:告诉我|跟我说|说|报告|汇报)|(?:完成|验收)(?:标准|条件)|(?:完成|结束|交付|收工)之?前
    必须(?:全部|都|全)?(?:通过|跑通|绿)
    """,
)
_AFTERWARDS = phrases(
    rf"^(?:and |oh,? )?(?:when|once|after) (?:you(?:'re| are|'ve| have)?|it(?:'s| is)|the \w{{1,12}} is) "
    rf"(?:all )?(?:{_DONE}|finish),? (?:please )?(?:tell|let|give|send|write|list|summari[sz]e|ping|show)"
)
_RECOUNTS = phrases("said|says|told|thought|was|were|used to|no longer|forget|ignore", "说过|以为|不用|不必")


def is_handed_over(lead: str) -> bool:
    """Whether what follows the lead-in is text to work on, as after "Translate this:", and so gives no order."""
    return bool(lead) and _HANDS_OVER.search(own_words(lead)) is not None


def kind_of(ranked: Ranked) -> Kind:
    said, kind = ranked.statement, ranked.kind
    if is_handed_over(said.lead):
        return "said"
    whole = f"{said.lead} {said.text}".strip()
    own = own_words(whole)
    if kind == "acceptance":
        # "When you're done, tell me what changed" asks for no proof, and would leave every claim unsupported.
        return "rule" if _AFTERWARDS.search(own) and not checks_for(whole) else kind
    if kind == "goal" or any(doubt.search(own) for doubt in (QUESTION, HEARSAY, _RECOUNTS)):
        return kind
    if guard_for(whole):
        return "rule"
    if _WITHHOLDS_A_CLAIM.search(own) or (_FINISHES.search(own) and checks_for(whole)):
        return "acceptance"
    return kind
