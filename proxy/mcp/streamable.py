"""MCP over streamable HTTP. It keeps no state, so any instance of a team's server can answer any call."""

from contextlib import closing
from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import ASGIApp, Receive, Scope, Send

from ledger.errors import LedgerError
from proxy.api.backend import Backend, public_message
from proxy.mcp.server import Context, build_server
from proxy.operations.tools import use_tool

MAX_REQUEST = 1 << 20


def build_endpoint(backend: Backend) -> ASGIApp:
    """The scope must hold the caller's `identity`."""

    def use(context: Context, tool: str, arguments: dict[str, Any], thread: str) -> str:
        assert context.request
        try:
            with closing(backend.connect()) as database:
                access = backend.access(context.request.scope["identity"], database)
                return use_tool(access, tool, arguments, thread)["text"]
        except LedgerError as error:
            # Whoever asks, the answer goes on to the model's provider.
            raise LedgerError(public_message(error)) from error

    server = build_server(use)

    async def endpoint(scope: Scope, receive: Receive, send: Send) -> None:
        manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=MAX_REQUEST
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    return endpoint
