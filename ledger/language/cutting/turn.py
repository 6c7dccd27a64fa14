"""Cut a whole turn into statements, each with the setting in which it was found.

A turn goes from lines to passages to sentences to clauses. Sentences are counted and chosen before the
last step, which is the costly one, so the work on a huge paste stays small.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from ledger.language.cutting import cues
from ledger.language.cutting.joints import Joint, Separates, clauses
from ledger.language.cutting.passages import Passage, introduces, passages
from ledger.language.cutting.pastes import Look, look_of, typed_lines
from ledger.language.cutting.sentences import Enclosures, sentences, trimmed
from ledger.language.statements import MAX_STATEMENT_CHARS, MAX_STATEMENTS, Span, Statement

MAX_TURN_CHARS = 2_000_000
MAX_SENTENCES = 4_000
MAX_TYPED_CHARS = 8_000
"""More prose than this in one turn is taken to hold a pasted document."""
MAX_KEPT_CHARS = 32_000
_MAX_JOINTS = 400
_EDGE = 3

_COLON = re.compile(r":(?=\s)|：|:(?=[^\x00-\x7f])")
_WORD = re.compile(r"[^\W_]|[👍👌✅]")
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True, slots=True)
class Piece:
    """A span of the turn on its way to becoming a statement."""

    start: int
    end: int
    passage: Passage
    lead: Span | None = None
    introduces: bool = False
    """It is the lead-in of what follows."""
    handed: Span | None = None
    """Earlier words such as "translate this:", after which the text may be someone else's."""
    doubtful: bool = False
    """It lies inside a paste."""
    sifted: bool = False
    """It was picked out of a long document."""

    def statement(self, text: str) -> Statement:
        lead = text[slice(*self.lead)] if self.lead else ""
        return Statement(text[self.start : self.end], self.start, lead)


def cut(text: str, separates: Separates) -> list[Piece]:
    """The typed statements of a turn, in order. `separates` judges the joints inside a sentence."""
    half = MAX_TURN_CHARS // 2
    within = [(0, len(text))] if len(text) <= MAX_TURN_CHARS else [(0, half), (len(text) - half, len(text))]
    found = list(_sentences(text, list(passages(text, typed_lines(text, within)))))
    allowance = iter(range(_MAX_JOINTS))

    def within_allowance(joint: Joint) -> bool:
        return next(allowance, None) is not None and separates(joint)

    pieces: list[Piece] = []
    chosen = _chosen(text, found)
    spare = MAX_STATEMENTS - len(chosen)
    for sentence in chosen:
        parts = [sentence] if sentence.sifted else list(_clauses(text, sentence, within_allowance))
        if len(parts) - 1 > spare:
            parts = [sentence]
        spare -= len(parts) - 1
        pieces += parts
    return pieces


def _sentences(text: str, found: list[Passage]) -> Iterator[Piece]:
    lead: Span | None = None
    handed: Span | None = None
    lead_indent = -1
    allowance = MAX_SENTENCES
    for number, passage in enumerate(found):
        following = found[number + 1] if number + 1 < len(found) else None
        listed = lead is not None and number > 0 and found[number - 1].item
        if passage.item:
            lead = lead if passage.line.indent > lead_indent else None
        elif listed or (lead and passage.line.opens_paragraph and lead[1] != found[number - 1].end):
            lead = None
        spans = _some_sentences(text, passage, allowance)
        allowance -= len(spans)
        endless = passage.end - passage.start > MAX_STATEMENT_CHARS
        leads = _leads(text, passage, following) and not (passage.item and lead)
        for start, end in spans:
            if not _WORD.search(text, start, end) or (endless and _machine(text[start:end])):
                continue
            last = leads and end == passage.end
            own = None if last and not passage.item else lead
            yield Piece(start, end, passage, own, last, handed, passage.line.amid_paste)
            if last:
                lead, lead_indent = (start, end), passage.line.indent if passage.item else -1
            if colon := _handover(text, start, end):
                handed = (start, colon)
            elif not handed and end == passage.end and cues.HANDS_OVER.search(text, start, end):
                handed = (start, end)
        if following and text.count("\n", passage.end, following.start) > 3:
            lead = handed = None


def _machine(sentence: str) -> bool:
    return look_of(sentence) is Look.MACHINE


def _some_sentences(text: str, passage: Passage, allowance: int) -> list[Span]:
    """All of a passage's sentences, or those at its two ends once the turn has had too many."""
    if passage.end - passage.start <= MAX_STATEMENT_CHARS and allowance <= 0:
        return [(passage.start, passage.end)]
    spans = list(islice(sentences(text, passage.start, passage.end), max(allowance, _EDGE)))
    if spans and spans[-1][1] < passage.end and len(spans) >= allowance:
        tail = max(spans[-1][1], passage.end - MAX_STATEMENT_CHARS // 2)
        spans += list(sentences(text, tail, passage.end))[1:][-_EDGE:]
    return spans


def _leads(text: str, passage: Passage, following: Passage | None) -> bool:
    if not following or text[passage.end : following.line.start].strip():
        return False
    if introduces(text, passage):
        return True
    # "Never touch" above a list needs no colon.
    deeper = not passage.item or following.line.indent > passage.line.indent
    return following.item and deeper and text[passage.end - 1] not in ".!?。！？"


def _colon(text: str, start: int, end: int) -> int:
    """The offset just past the sentence's first colon outside quotes and brackets, or 0."""
    if not _COLON.search(text, start, end + 1):
        return 0
    enclosures = Enclosures(text, start, end)
    colons = (colon.end() for colon in _COLON.finditer(text, start, end + 1))
    return next((colon for colon in colons if colon <= end and not enclosures.hold(colon)), 0)


def _handover(text: str, start: int, end: int) -> int:
    colon = _colon(text, start, end)
    return colon if colon and cues.HANDS_OVER.search(text, start, colon - 1) else 0


def _chosen(text: str, found: list[Piece]) -> list[Piece]:
    """Choose what to rank. In a long document that is its two ends and whatever sounds binding."""
    shapes = Counter(_shape(text, piece) for piece in found)
    if sum(piece.end - piece.start for piece in found) > MAX_TYPED_CHARS or len(found) > MAX_STATEMENTS:
        found = list(_sifted(text, found, shapes))
    else:
        found = [piece for piece in found if not piece.doubtful or shapes[_shape(text, piece)] < 3]

    def priority(number: int) -> tuple[bool, bool, int]:
        piece = found[number]
        from_edge = min(number, len(found) - 1 - number)
        return from_edge >= _EDGE, not cues.DIRECTIVE.match(text, piece.start), from_edge

    kept: dict[tuple[str, Span | None], int] = {}
    room = MAX_KEPT_CHARS
    for number in sorted(range(len(found)), key=priority):
        words = text[found[number].start : found[number].end]
        if len(kept) == MAX_STATEMENTS or len(words) > room:
            break
        if kept.setdefault((words, found[number].lead), number) == number:
            room -= len(words)
    return [found[number] for number in sorted(kept.values())]


def _shape(text: str, piece: Piece) -> str:
    return _DIGITS.sub("0", text[piece.start : min(piece.end, piece.start + 80)])


def _sifted(text: str, found: list[Piece], shapes: Counter[str]) -> Iterator[Piece]:
    for number, piece in enumerate(found):
        passage = piece.passage
        short = passage.end - passage.start <= MAX_STATEMENT_CHARS // 2
        repeats = shapes[_shape(text, piece)] >= 3
        outermost = number in (0, len(found) - 1)
        at_edge = short and (passage is found[0].passage or passage is found[-1].passage)
        instructs = cues.DIRECTIVE.match(text, piece.start) is not None
        # Text that a program repeats is not typed; a list of rules that differ in a number may be.
        if repeats and (piece.doubtful or not (instructs or passage.item)):
            continue
        lead = piece.lead if passage.item else None
        if at_edge or (outermost and instructs):
            yield replace(piece, handed=None, lead=lead)
        elif outermost or short or instructs or cues.BINDING.search(text, piece.start, piece.end):
            handed = None if instructs else piece.handed
            yield replace(piece, doubtful=True, sifted=True, handed=handed, lead=lead)


def _clauses(text: str, sentence: Piece, separates: Separates) -> Iterator[Piece]:
    """Cut a sentence at its joints. What follows a colon keeps what precedes it as its lead-in."""
    start, end = sentence.start, sentence.end
    handover = _handover(text, start, end)
    if 0 < handover < end and not sentence.lead and _WORD.search(text, handover, end):
        yield from _clauses(text, replace(sentence, end=handover, introduces=True), separates)
        intro = (start, handover)
        start, end = trimmed(text, handover, end)
        sentence = replace(sentence, lead=intro, handed=intro)
    lead = sentence.lead
    for left, right in clauses(text, start, end, separates):
        yield replace(
            sentence, start=left, end=right, lead=lead, introduces=sentence.introduces and right == end
        )
        if not lead and (colon := _colon(text, left, right)):
            lead = (left, colon)
