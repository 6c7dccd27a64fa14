"""The one operation behind the MCP tools, so that `standfast mcp` works against a team's server too."""

from dataclasses import replace
from typing import Any

from typing_extensions import TypedDict

from ledger.recovery.echoes import banner
from ledger.recovery.notes import AGENT
from ledger.store import callers
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.operations.tools.answers import answer
from proxy.operations.tools.arguments import checked


class ToolAnswer(TypedDict):
    text: str


@operation("POST", "/agent/tools", stable=False)
def use_tool(access: Access, tool: str, arguments: dict[str, Any], thread: str = "") -> ToolAnswer:
    """Answer an MCP tool for the caller's own session: that of `thread`, or the one with this call open."""
    asked = checked(tool, arguments)
    # An admin's agent is no admin.
    user = access.own
    if thread:
        session = callers.by_thread(access.database, user, thread)
    else:
        session = callers.by_open_call(access.database, user, tool, arguments)
    return ToolAnswer(
        text=f"{banner(session)} {answer(replace(access, user=user, through=AGENT), session, asked)}"
    )
