"""How an archived item is addressed, and which items are worth finding again."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ledger.errors import NotAllowed
from ledger.language.masking import mask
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


TOOLS = ("search_history", "read_history", "list_history", "write_note", "read_notes", "contract", "attest")
_OWN_COMMAND = re.compile(
    r"standfast_{1,2}[a-z]|/_standfast/"
    r"|standfast[\\\"', ]{1,8}(?:history|notes|contract|handoff|show|pin|audit|diagnose|status)\b"
)


def banner(session: str) -> str:
    """Opens every answer of a tool. It holds the session's id, so a stranger's text cannot wear it."""
    return f"[standfast {session}]"


def names_tool(called: str, tool: str) -> bool:
    """Clients put the server's name in front, each in its own way."""
    return called == tool or (called.endswith(tool) and not called[-len(tool) - 1].isalnum())


def is_own_call(tool: str, arguments: str) -> bool:
    return tool in TOOLS or "standfast" in tool.lower() or bool(_OWN_COMMAND.search(arguments))


def is_echo(role: Role, tool: str, opening: str, sessions: Iterable[str]) -> bool:
    if role == "call":
        return is_own_call(tool, opening)
    return role == "result" and any(banner(session) in opening for session in sessions)


MAX_NAMES = 6
_LONGEST_TURN = 2000
_QUOTED = re.compile(r"`([^`\n]{4,80})`|\"([^\"\n]{6,80})\"|[“「『《]([^”」』》\n]{3,80})[”」』》]")
_WORD = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./:@-]*")
# What sets a name apart from a word: it is a path, a file, an identifier, a code or a long number.
_DISTINCTIVE = re.compile(
    r"\w_\w|[a-z][A-Z]|\w\w\.[A-Za-z]|/\w{1,80}/|[A-Za-z][-_]?\d\d|\d[A-Za-z]{1,8}\d|\d{6}|\d[.:]\d{1,4}[.:]\d"
)


def names_in(typed: str) -> list[str]:
    """Ids, paths, identifiers and quoted phrases. Ordinary words would match everywhere."""
    text = mask(typed[:_LONGEST_TURN])
    quoted = [match[match.lastindex or 0].strip() for match in _QUOTED.finditer(text)]
    words = [word.rstrip(".:-/") for word in _WORD.findall(text)]
    names = [word for word in words if 5 <= len(word) <= 120 and _DISTINCTIVE.search(word)]
    return list(dict.fromkeys([*names, *(phrase for phrase in quoted if len(phrase) > 2)]))[:MAX_NAMES]
