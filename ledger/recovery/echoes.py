"""Tells what standfast's own tools were asked and answered from what the agent learnt elsewhere."""

import re
from collections.abc import Iterable

from ledger.prompt import Role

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
