"""standfast's own routes, under /_standfast. The API, the MCP endpoint and the console load on first use."""

import asyncio
from collections.abc import Callable

from msgspec import json
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from proxy.addresses import PREFIX
from proxy.api.backend import Backend
from proxy.pipeline.pipeline import Pipeline
from proxy.rejection import Rejection
from proxy.relay.inbound import respond
from proxy.services.metrics import CONTENT_TYPE, Metrics
from proxy.services.secrets import SecretSearch
from proxy.team.identity import Unauthenticated, bearer


class OwnRoutes:
    def __init__(self, backend: Backend, pipeline: Pipeline, metrics: Metrics, secrets: SecretSearch) -> None:
        self._secrets = secrets
        self.backend, self._pipeline, self._metrics = backend, pipeline, metrics
        self.mounts: dict[str, ASGIApp] = {
            f"{PREFIX}/api": self._with_token(_Lazy(_api, backend)),
            f"{PREFIX}/mcp": self._with_token(_Lazy(_mcp, backend)),
            f"{PREFIX}/metrics": self._with_token(self._scrape, fresh=False),
            PREFIX: _Lazy(_console, backend),
        }
        """Applications by the start of their paths. The first match wins."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if path == f"{PREFIX}/health":
            # The cause stays in the log, because this route needs no token.
            body = json.encode({"status": "degraded" if self.backend.degraded() else "ok"})
            return await respond(scope, send, 200, [(b"content-type", b"application/json")], body)
        await self._pipeline.transactions.reader.caught_up()
        await self._secrets.caught_up()
        mount = next(app for start, app in self.mounts.items() if f"{path}/".startswith(f"{start}/"))
        await mount(scope, receive, send)
        return None

    def _with_token(self, inner: ASGIApp, *, fresh: bool = True) -> ASGIApp:
        """Let in only someone with a token, and put their `identity` in the scope."""

        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] != "http":
                return await send({"type": "websocket.close"})
            try:
                scope["identity"] = await self.backend.auth.identify(
                    bearer(Headers(scope=scope)), fresh=fresh
                )
            except Unauthenticated as error:
                raise Rejection(
                    401, "unauthenticated", str(error), [(b"www-authenticate", b"Bearer")]
                ) from None
            return await inner(scope, receive, send)

        return guarded

    async def _scrape(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["identity"].role == "member":
            raise Rejection(403, "permission_denied", "The metrics need the auditor or admin role.")
        if not (degraded := self.backend.degraded()):
            await self._metrics.tally()
        text = await asyncio.to_thread(self._metrics.text, self._pipeline.health.failures, degraded)
        await respond(scope, send, 200, [(b"content-type", CONTENT_TYPE)], text)


class _Lazy:
    """An application that is built, off the event loop, when it is first asked for."""

    def __init__(self, build: Callable[[Backend], ASGIApp], backend: Backend) -> None:
        self._build, self._backend = build, backend
        self._app: asyncio.Future[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._app = self._app or asyncio.ensure_future(asyncio.to_thread(self._build, self._backend))
        await (await asyncio.shield(self._app))(scope, receive, send)


def _api(backend: Backend) -> ASGIApp:
    from proxy.api.routes import build_api

    return build_api(backend)


def _mcp(backend: Backend) -> ASGIApp:
    from proxy.mcp.streamable import build_endpoint

    return build_endpoint(backend)


def _console(backend: Backend) -> ASGIApp:
    from proxy.console.site import build_console

    return build_console(backend)
