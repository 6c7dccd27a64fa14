"""`standfast mcp`: the MCP server on stdio."""

import asyncio
import threading
from typing import Any

from mcp.server.stdio import stdio_server

from proxy.mcp.server import Context, build_server


def mcp() -> None:
    """Serve history, notes and your rules to an agent, on stdio. A client starts this, not a person.

    The agent's model traffic must go through standfast too: that is how a call finds its session.
    """
    one_at_a_time = threading.Lock()  # commands share one connection

    def use(_: Context, tool: str, arguments: dict[str, Any], thread: str) -> str:
        with one_at_a_time:
            # Not before a tool is used: a client waits only so long for the list of them.
            from proxy.cli.calling import call
            from proxy.operations.tools import use_tool

            return call(use_tool, tool, arguments, thread)["text"]

    async def serve() -> None:
        server = build_server(use)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(serve())
