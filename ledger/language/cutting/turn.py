"""Cuts what was typed into statements: from lines to passages to sentences to clauses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ledger.language.cutting.joints import Separates, clauses
from ledger.language.cutting.passages import Passage, introduces, passages
from ledger.language.cutting.sentences import Enclosures, Span, sentences

_COLON = re.compile(r":(?=\s)|：|:(?=[^\x00-\x7f])")


class Piece(NamedTuple):
    start: int
    end: int
    lead: Span | None = None
    """The words that lead into it, such as "Never touch these:"."""
    introduces: bool = False
    """It is the lead-in of what follows."""


def cut(text: str, within: Span, separates: Separates) -> Iterator[Piece]:
    """Only spaces, commas and list marks lie between two pieces."""
    for sentence in _sentences(text, list(passages(text, within))):
        lead = sentence.lead
        for start, end in clauses(text, sentence.start, sentence.end, separates):
            yield Piece(start, end, lead, sentence.introduces and end == sentence.end)
            # What follows a colon keeps what precedes it as its lead-in.
            if not lead and (colon := _colon(text, start, end)):
                lead = (start, colon)


def _sentences(text: str, found: list[Passage]) -> Iterator[Piece]:
    lead: Span | None = None
    lead_indent = -1
    for number, passage in enumerate(found):
        if passage.item:
            lead = lead if passage.indent > lead_indent else None
        elif lead and (
            found[number - 1].item or (passage.opens_paragraph and lead[1] != found[number - 1].end)
        ):
            lead = None
        following = found[number + 1] if number + 1 < len(found) else None
        leads = _leads(text, passage, following) and not (passage.item and lead)
        for start, end in sentences(text, passage.start, passage.end):
            last = leads and end == passage.end
            yield Piece(start, end, None if last and not passage.item else lead, last)
            if last:
                lead, lead_indent = (start, end), passage.indent if passage.item else -1


def _leads(text: str, passage: Passage, following: Passage | None) -> bool:
    if not following:
        return False
    if introduces(text, passage):
        return True
    # "Never touch" above a list needs no colon.
    deeper = not passage.item or following.indent > passage.indent
    return following.item and deeper and text[passage.end - 1] not in ".!?。！？"


def _colon(text: str, start: int, end: int) -> int:
    """The offset just past the first colon outside quotes and brackets, or 0."""
    if not _COLON.search(text, start, end + 1):
        return 0
    enclosures = Enclosures(text, start, end)
    colons = (colon.end() for colon in _COLON.finditer(text, start, end + 1))
    return next((colon for colon in colons if colon <= end and not enclosures.hold(colon)), 0)
