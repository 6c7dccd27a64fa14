"""Group typed lines into passages: wrapped lines are joined, and list items find their lead-in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ledger.language.cutting.cues import EXCEPTION, OPENER
from ledger.language.cutting.pastes import BULLET, Line
from ledger.language.cutting.sentences import trimmed
from ledger.language.statements import MAX_STATEMENT_CHARS

_HEADING = re.compile(r"#{1,6} ")
_OPEN_END = re.compile(
    r"(?:[,，、]|\b(?:not|never|don['’]?t|no|the|an?|to|of|and|or|unless|if|without|with|must|should|any))$",
    re.I,
)
_WRAP_WIDTH = 58


@dataclass(frozen=True, slots=True)
class Passage:
    start: int
    end: int
    line: Line
    """Its first line."""
    item: bool
    heading: bool


def passages(text: str, lines: Iterable[Line]) -> Iterator[Passage]:
    held: Passage | None = None
    width = 0
    led = False
    for line in lines:
        bullet, heading = BULLET.match(text, line.start, line.end), _HEADING.match(text, line.start, line.end)
        marker = bullet or heading
        start, end = trimmed(text, marker.end() if marker else line.start, line.end)
        if start == end:
            continue
        passage = Passage(start, end, line, item=bool(bullet), heading=bool(heading))
        if held and (_nests(text, held, passage, led) or _wraps(text, held, passage, width)):
            held = replace(held, end=end)
        else:
            if held:
                yield held
                led = led if held.item else introduces(text, held)
            held = passage
        width = line.end - line.start
    if held:
        yield held


def introduces(text: str, passage: Passage) -> bool:
    """Whether a passage ends in a colon or is a heading."""
    ending = text[max(passage.start, passage.end - 3) : passage.end]
    return passage.heading or ending.rstrip("*_").endswith((":", "："))


def _nests(text: str, held: Passage, below: Passage, led: bool) -> bool:
    """An item has one lead-in, so the third level of a list stays inside the second."""
    deeper = held.item and below.item and below.line.indent > held.line.indent
    fits = below.end - held.start <= MAX_STATEMENT_CHARS
    return led and deeper and fits and text[held.end : below.line.start].isspace()


def _wraps(text: str, held: Passage, below: Passage, width: int) -> bool:
    if below.item or below.heading or held.heading or below.line.opens_paragraph or below.line.amid_paste:
        return False
    if OPENER.match(text, below.start) and not text[held.end : below.start].strip():
        return False
    gap = text[held.end : below.start]
    if gap.strip(" \t\r\n,，、;；") or below.end - below.start > MAX_STATEMENT_CHARS:
        return False
    ending = text[max(held.start, held.end - 10) : held.end] + gap.strip()
    if EXCEPTION.match(text, below.start) or _OPEN_END.search(ending):
        return True
    indented = held.item and below.line.indent > held.line.indent
    return ending[-1].isalnum() and (
        indented or (_WRAP_WIDTH <= width <= 120 and text[below.start].islower())
    )
