"""Pointers into the archive."""

import re
from typing import NamedTuple

from ledger.errors import NotAllowed
from ledger.prompt import Role

SCHEME = "standfast://"
ROLE_NAMES: dict[Role, str] = {
    "system": "instructions",
    "user": "user message",
    "context": "harness text",
    "summary": "summary",
    "compaction": "opaque summary",
    "assistant": "agent message",
    "call": "tool call",
    "result": "tool result",
}

_ADDRESS = re.compile(
    r"(?:standfast://([0-9a-f]{12})/[0-9]{1,9}/|([0-9a-f]{12}):)?([0-9]{1,12})", re.IGNORECASE
)


class Address(NamedTuple):
    session: str
    """Empty for the session at hand."""
    item: int


def pointer(session: str, window: int, item: int) -> str:
    return f"{SCHEME}{session}/{window}/{item}"


def address(written: int | str) -> Address:
    """Reads `12`, `SESSION:12` or a pointer."""
    if match := _ADDRESS.fullmatch(str(written).strip()):
        return Address((match[1] or match[2] or "").lower(), int(match[3]))
    raise NotAllowed(
        f"{str(written)[:80]!r} names no item. Give an item's id, such as 12, as a search shows it, "
        f"or a pointer such as {pointer('0123456789ab', 1, 12)}."
    )
