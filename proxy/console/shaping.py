"""Makes recorded text readable: a tool's JSON as lines, and the words of a search marked."""

from itertools import islice
from typing import Any

from msgspec import DecodeError, json

from ledger.errors import NotAllowed
from ledger.language.masking import mask
from ledger.store.content.search import fold, terms_of

_MOST_MARKS = 200
_LONGEST_UNPACKED = 200_000


def highlighted(text: str, query: str) -> tuple[list[str], int]:
    """The text in pieces, of which every second one matches the query, and the piece with its first word."""
    try:
        terms = terms_of(query)
    except NotAllowed:
        return [text], 0
    folded = fold(text)
    found = [
        (match.start(), index, match.end())
        for index, term in enumerate(terms)
        for spelling in term
        for match in islice(spelling.finditer(folded), _MOST_MARKS)
    ]
    pieces: list[str] = []
    done = sought = 0
    for start, index, stop in sorted(found):
        if stop > done:
            pieces += [text[done:start], text[max(start, done) : stop]]
            done = stop
        if index == 0 and not sought:
            sought = len(pieces) - 1
    return [*pieces, text[done:]], sought or 1


def unpacked(text: str) -> str:
    """A tool's JSON object as a line for each field, with real line breaks in place of escaped ones."""
    try:
        fields = json.decode(text, type=dict[str, Any]) if len(text) <= _LONGEST_UNPACKED else None
    except (DecodeError, RecursionError, UnicodeError):
        return text
    if not fields:
        return text
    values = (value if isinstance(value, str) else json.encode(value).decode() for value in fields.values())
    lines = (
        f"{name}: {value}".rstrip("\n").replace("\n", "\n  ")
        for name, value in zip(fields, values, strict=True)
    )
    return mask("\n".join(lines))
