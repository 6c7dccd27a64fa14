"""Makes recorded text readable: a tool's JSON as lines, and the words of a search marked."""

import re
from typing import Any

from msgspec import DecodeError, json

from ledger.language.masking import mask

_MOST_WORDS = 16
_LONGEST_UNPACKED = 200_000


def highlighted(text: str, query: str) -> list[str]:
    """The text in pieces, of which every second one is a word of the query."""
    words = sorted(query.replace('"', " ").split()[:_MOST_WORDS], key=len, reverse=True)
    pattern = "|".join(re.escape(word[:100]) for word in words)
    return re.split(f"({pattern})", text, maxsplit=500, flags=re.IGNORECASE) if words else [text]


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
