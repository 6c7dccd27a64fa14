"""How an archived item is addressed, and which items are only the use of standfast's own tools."""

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
TOOLS = ("search_history", "read_history", "list_history", "write_note", "read_notes", "contract", "attest")
_OWN_COMMAND = re.compile(
    r"standfast_{1,2}[a-z]|/_standfast/"
    r"|standfast[\\\"', ]{1,8}(?:history|notes|contract|handoff|show|pin|audit|diagnose|status)\b"
)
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
        f"{str(written)[:80]!r} names no message. Give its number, such as 12, as a search shows it, "
        f"or a pointer such as {pointer('0123456789ab', 1, 12)}."
    )


def banner(session: str) -> str:
    """Opens every answer of a tool. It holds the session's id, so text from elsewhere cannot imitate it."""
    return f"[standfast {session}]"


def names_tool(called: str, tool: str) -> bool:
    """Clients put the server's name in front, each in its own way."""
    return called == tool or (called.endswith(tool) and not called[-len(tool) - 1].isalnum())


def is_own_call(tool: str, arguments: str) -> bool:
    return tool in TOOLS or "standfast" in tool.lower() or bool(_OWN_COMMAND.search(arguments))


def is_echo(role: Role, tool: str, opening: str, session: str) -> bool:
    """Whether an item only repeats the history: it is a call to one of standfast's tools, or its answer."""
    if role == "call":
        return is_own_call(tool, opening)
    return role == "result" and banner(session) in opening
