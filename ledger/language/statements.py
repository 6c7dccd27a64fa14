"""A statement: a part of a user's turn that makes sense alone."""

from dataclasses import dataclass

Span = tuple[int, int]

MAX_STATEMENTS = 400
MAX_STATEMENT_CHARS = 600


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    """A verbatim, contiguous substring of the turn."""
    start: int
    """Its offset in the turn."""
    lead: str = ""
    """Verbatim context from the same turn: a list item's lead-in, or the statement that "it" points to."""
