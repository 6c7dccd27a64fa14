"""Cut a line of typed text into sentences, and say what a statement is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

Span = tuple[int, int]

MAX_STATEMENT_CHARS = 600


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    """A verbatim, contiguous substring of the turn."""
    start: int
    """Its offset in the turn."""
    lead: str = ""
    """Verbatim context from the same turn, such as a list item's lead-in."""


_END = re.compile(r"[.!?…]{1,9}[\"'”’)\]*]{0,3}(?=\s|$)|[。！？]{1,9}[”’」』）]{0,3}")


def sentences(text: str, start: int, end: int) -> Iterator[Span]:
    for stop in _END.finditer(text, start, end):
        yield start, stop.end()
        start = stop.end()
    yield start, end
