"""Group typed lines into passages: wrapped lines are joined, and list items find their lead-in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ledger.language.cutting.cues import EXCEPTION, OPENER
from ledger.language.cutting.pastes import BULLET, LINE, indent_at
from ledger.language.cutting.sentences import MAX_STATEMENT_CHARS, Span, trimmed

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
    indent: int
    opens_paragraph: bool
    item: bool
    heading: bool


def passages(text: str, within: Span) -> Iterator[Passage]:
    held: Passage | None = None
    width = 0
    led = False
    for line in LINE.finditer(text, *within):
        bullet, heading = BULLET.match(text, *line.span()), _HEADING.match(text, *line.span())
        marker = bullet or heading
        start, end = trimmed(text, marker.end() if marker else line.start(), line.end())
        if start == end:
            continue
        opens = not held or text.count("\n", held.end, start) > 1
        passage = Passage(start, end, indent_at(text, line.start()), opens, bool(bullet), bool(heading))
        if held and (_nests(text, held, passage, led) or _wraps(text, held, passage, width)):
            held = replace(held, end=end)
        else:
            if held:
                yield held
                led = led if held.item else introduces(text, held)
            held = passage
        width = len(line[0])
    if held:
        yield held


def introduces(text: str, passage: Passage) -> bool:
    """Whether a passage ends in a colon or is a heading."""
    ending = text[max(passage.start, passage.end - 3) : passage.end]
    return passage.heading or ending.rstrip("*_").endswith((":", "："))


def _nests(text: str, held: Passage, below: Passage, led: bool) -> bool:
    """An item has one lead-in, so the third level of a list stays inside the second."""
    deeper = held.item and below.item and below.indent > held.indent
    fits = below.end - held.start <= MAX_STATEMENT_CHARS
    return led and deeper and fits


def _wraps(text: str, held: Passage, below: Passage, width: int) -> bool:
    if below.item or below.heading or held.heading or below.opens_paragraph:
        return False
    if OPENER.match(text, below.start) and not text[held.end : below.start].strip():
        return False
    gap = text[held.end : below.start]
    if gap.strip(" \t\r\n,，、;；") or below.end - below.start > MAX_STATEMENT_CHARS:
        return False
    ending = text[max(held.start, held.end - 10) : held.end] + gap.strip()
    if EXCEPTION.match(text, below.start) or _OPEN_END.search(ending):
        return True
    indented = held.item and below.indent > held.indent
    return ending[-1].isalnum() and (
        indented or (_WRAP_WIDTH <= width <= 120 and text[below.start].islower())
    )
