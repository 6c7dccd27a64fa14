"""The protocol side, the same on both transports. It knows nothing of the ledger."""

import asyncio
import inspect
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from ledger.errors import StandfastError
from proxy.operations.tool_arguments import TOOLS, schema_of

Context = ServerRequestContext[Any, Any]
Use = Callable[[Context, str, dict[str, Any], str], str]
"""Answers a tool, given its arguments and the thread that the client names. It may block."""

INSTRUCTIONS = (
    "standfast keeps all that this session has seen, across compactions. When you need an exact value or an "
    "earlier result that has left your context, search the history. Keep decisions and the next step in a note."
)


def build_server(use: Use) -> Server[Any]:
    listed = [
        types.Tool(
            name=name,
            description=" ".join((inspect.getdoc(tool) or "").split()),
            input_schema=schema_of(tool),
            annotations=types.ToolAnnotations(
                read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False
            ),
        )
        for name, tool in TOOLS.items()
    ]

    async def list_tools(
        context: Context, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        # The client writes `_meta`. The model writes only the arguments.
        thread = dict(context.meta or {}).get("threadId")
        asked = (params.name, params.arguments or {}, thread if isinstance(thread, str) else "")
        try:
            text, failed = await asyncio.to_thread(use, context, *asked), False
        except StandfastError as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    return Server(
        "standfast",
        version=version("standfast"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
