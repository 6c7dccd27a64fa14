"""Makes recorded text readable: a tool's JSON as lines, and the words of a search marked."""

from itertools import islice
from typing import Any

from msgspec import DecodeError, json

from ledger.errors import NotAllowed
from ledger.language.masking import mask
from ledger.store.content.search import fold, terms_of

_MOST_MARKS = 200
_LONGEST_UNPACKED = 200_000


def highlighted(text: str, query: str) -> list[tuple[str, int | None]]:
    """The text in pieces, each with the place in the query of the word or phrase that it matches, if any."""
    try:
        terms = terms_of(query)
    except NotAllowed:
        return [(text, None)]
    folded = fold(text)
    found = [
        (match.start(), index, match.end())
        for index, term in enumerate(terms)
        for spelling in term
        for match in islice(spelling.finditer(folded), _MOST_MARKS)
    ]
    pieces: list[tuple[str, int | None]] = []
    done = 0
    for start, index, stop in sorted(found):
        if stop > done:
            pieces += [(text[done:start], None), (text[max(start, done) : stop], index)]
            done = stop
    return [*pieces, (text[done:], None)]


def unpacked(text: str) -> str:
    """A tool's JSON object as a line for each field, with real line breaks in place of escaped ones."""
    try:
        fields = json.decode(text, type=dict[str, Any]) if len(text) <= _LONGEST_UNPACKED else None
    except (DecodeError, RecursionError, UnicodeError):
        return text
    if not fields:
        return text
    values = (value if isinstance(value, str) else json.encode(value).decode() for value in fields.values())
    lines = (f"{name}: {value}".replace("\n", "\n  ") for name, value in zip(fields, values, strict=True))
    return mask("\n".join(lines))
