"""Find the places inside a sentence where it may be cut without changing what either half says."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ledger.language.cutting import cues
from ledger.language.cutting.sentences import Enclosures, trimmed
from ledger.language.statements import Span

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
_SUBJECT = re.compile(r"(?:i|we|it|you|they|my|our|this|that|there)\b|我|咱|你|他|她|这|那", re.I)
_UNIT = re.compile(rf"[{cues.CJK}]{{1,2}}|[^\s{cues.CJK}]+")


@dataclass(frozen=True, slots=True)
class Joint:
    """A possible cut: the clause so far, the mark at the cut, and the rest of the sentence."""

    left: str
    mark: str
    right: str
    position: int


Separates = Callable[[Joint], bool]


def clauses(text: str, start: int, end: int, separates: Separates) -> Iterator[Span]:
    """Cut a sentence at each joint that the grammar allows and `separates` favours."""
    enclosures = Enclosures(text, start, end)
    for mark in _JOINT.finditer(text, start, end):
        if mark.start() <= start or enclosures.hold(mark.start()):
            continue
        left, right = trimmed(text, start, mark.start()), trimmed(text, mark.end(), end)
        joint = Joint(text[slice(*left)], mark[0].strip(" "), text[slice(*right)], mark.start())
        if _safe(joint) and separates(joint):
            yield left
            start = right[0]
    yield start, end


def _safe(joint: Joint) -> bool:
    """Whether no negation, condition or exception reaches across the joint."""
    left, right = joint.left, joint.right
    if min(len(_UNIT.findall(half[:40])) for half in (left, right)) < 2 or _UNFINISHED.search(left[-12:]):
        return False
    connective = _CONNECTIVE.match(right)
    opening = right[connective.end() :] if connective else right
    instructs = cues.DIRECTIVE.match(opening) is not None
    negated = cues.NEGATION.search(left) is not None
    if cues.EXCEPTION.match(right) or (cues.CONTRAST.match(right) and (negated or not instructs)):
        return False
    if joint.mark in (";", "；"):
        return not cues.OPENS_CONDITION.match(left) or cues.OPENS_CONDITION.match(right) is not None
    if cues.DEPENDS.match(right) or cues.ENDS_CONDITION.search(left[-4:]) or _conditional(left):
        return False
    if negated and not instructs and not _SUBJECT.match(opening):
        # "Don't rename columns, drop tables or ..." must not leave "drop tables" standing alone.
        return False
    return bool(joint.mark) or instructs or right[:3].lower() != "and"


def _conditional(clause: str) -> bool:
    return any(cues.OPENS_CONDITION.match(part.lstrip()) for part in re.split(r"[,，:：]", clause))
