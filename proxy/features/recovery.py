"""Continues old sessions, points at what old windows hold, and mounts the MCP server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from proxy.app import PREFIX, App, Lazy
from proxy.identity import Unauthenticated, bearer, identify
from proxy.recovery.continuation import continue_earlier
from proxy.recovery.pointing import point
from proxy.relay.inbound import Rejection


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    def build() -> ASGIApp:
        from proxy.mcp.streamable import build_endpoint

        return build_endpoint(app)

    endpoint = Lazy(build)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        try:
            scope["identity"] = await identify(app, bearer(Headers(scope=scope)))
        except Unauthenticated as error:
            raise Rejection(401, "unauthenticated", str(error), [(b"www-authenticate", b"Bearer")]) from error
        return await endpoint(scope, receive, send)

    app.pipeline.advisers.extend((continue_earlier, point))
    app.mounts[f"{PREFIX}/mcp"] = guarded
    yield
