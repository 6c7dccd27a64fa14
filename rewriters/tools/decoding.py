"""JSON from tools, which may be broken, enormous or not JSON at all."""

import json
import re

from ledger.text import unescaped

MAX_DECODED = 1 << 20
_LENIENT = json.JSONDecoder(strict=False)
_EDGE = 1 << 14
_MEMBER = re.compile(r'"(\w{1,40})" ?: ?(?:"((?:[^"\\]++|\\.)*+)"?|(-?\d{1,10}|true|false)\b)')


def decode(text: str) -> object:
    """The value, or None. Past the size limit, an object gives the plain members at its two ends."""
    if len(text) > MAX_DECODED:
        return (
            _members(text[-_EDGE:]) | _members(text[:_EDGE]) if text[:64].lstrip().startswith("{") else None
        )
    try:
        return _LENIENT.decode(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None


def storable(text: str) -> str:
    """Without the lone surrogates and NULs of binary data, which stores refuse."""
    return (text if text.isascii() else text.encode("utf-8", "replace").decode()).replace("\0", "?")


def _members(piece: str) -> dict[str, object]:
    found = _MEMBER.finditer(piece)
    return {
        m[1]: decode(m[3]) if m[3] else unescaped(m[2])
        for m in found
        if piece[m.start() - 1 : m.start()] != "\\"
    }
