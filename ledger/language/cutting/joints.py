"""Find the places inside a sentence where it may be cut without changing what either half says."""

import re
from collections.abc import Callable, Iterator

from ledger.language.cutting import cues
from ledger.language.cutting.sentences import Enclosures, Span, trimmed

_JOINT = re.compile(
    rf"[;；，\n]|,(?!\d)| [-–—]{{1,2}} |——|—|(?<=[{cues.CJK}]) (?=[{cues.CJK}])"
    r"|(?<=\w) (?=(?:and|but|also|oh and|btw|never|always|do not|don['’]?t|make sure) )",
    re.I,
)
_CONNECTIVE = re.compile(
    r"(?:(?:and|but|also|oh|btw|plus|just|please|pls|另外|还有|而且|并且|但是|不过|但|也)[ ,，]{0,2}){0,3}",
    re.I,
)
_UNFINISHED = re.compile(
    r"(?:\b(?:i|you|we|they|it|that|which|who|to|and|but|or|so|also|please|pls|just|should|must|will|would|can"
    r"|is|are|was|not|never|do|then|oh|btw)|['’](?:ll|d|s|re|t))$",
    re.I,
)
_SUBJECT = re.compile(
    r"(?:i|we|it|you|they|my|our|this|that|there|(?:can|could) you|what|why|how|any idea)\b"
    r"|我|咱|你|他|她|这|那|帮我|把刚才",
    re.I,
)
_TASK = re.compile(
    r"(?:(?:ok|so|now|please|pls|can you) ){0,3}(?:add|build|create|fix|write|implement|refactor|migrate|move"
    r"|plan|port|update|upgrade|set up|clean|find|use|keep)\b(?!.*\b(?:that|so|which|where|why|who|sure)\b)"
    r"|帮我|实现|修复|重构",
    re.I,
)
_UNIT = re.compile(rf"[{cues.CJK}]{{1,2}}|[^\s{cues.CJK}]+")


Separates = Callable[[Span], bool]
"""Whether a new statement begins within a span: a joint, its connectives and the letter after them."""


def clauses(text: str, start: int, end: int, separates: Separates) -> Iterator[Span]:
    """Cut a sentence at each joint that the grammar allows and `separates` favours."""
    enclosures = Enclosures(text, start, end)
    for mark in _JOINT.finditer(text, start, end):
        if mark.start() <= start or enclosures.hold(mark.start()):
            continue
        left, right = trimmed(text, start, mark.start()), trimmed(text, mark.end(), end)
        rest = text[slice(*right)]
        around = mark.start(), right[1] - len(_opening(rest)) + 1
        if separates(around) and _safe(text[slice(*left)], mark[0].strip(" "), rest):
            yield left
            start = right[0]
    yield start, end


def _opening(clause: str) -> str:
    return _CONNECTIVE.sub("", clause, count=1)


def _safe(left: str, mark: str, right: str) -> bool:
    """Whether no negation, condition or exception reaches across the joint."""
    if min(len(_UNIT.findall(half[:40])) for half in (left, right)) < 2 or _UNFINISHED.search(left[-12:]):
        return False
    opening = _opening(right)
    instructs = cues.DIRECTIVE.match(opening) is not None
    negated = cues.NEGATION.search(left) is not None
    if cues.EXCEPTION.match(right) or (cues.CONTRAST.match(right) and (negated or not instructs)):
        return False
    if mark in (";", "；"):
        return not cues.OPENS_CONDITION.match(left) or cues.OPENS_CONDITION.match(right) is not None
    if cues.DEPENDS.match(right) or cues.ENDS_CONDITION.search(left[-4:]) or _conditional(left):
        return False
    if negated and not instructs and not _SUBJECT.match(opening):
        # "Don't rename columns, drop tables or ..." must not leave "drop tables" standing alone.
        return False
    if cues.TRAILING_CONDITION.search(right):
        return False
    if mark or not right[0].isascii():
        return True
    # With no mark or conjunction, the left may be a subject: "Customer names never go in logs".
    return instructs and (opening != right or _TASK.match(left) is not None)


def _conditional(clause: str) -> bool:
    return any(cues.OPENS_CONDITION.match(part.lstrip()) for part in re.split(r"[,，:：]", clause))
