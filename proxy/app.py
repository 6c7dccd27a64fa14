"""The ASGI application: standfast's own routes under /_standfast, and the relay for everything else."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import json
from starlette.types import ASGIApp, Receive, Scope, Send

from ledger.store.database import Database
from proxy.home import open_database
from proxy.journal import log
from proxy.pipeline.health import describe
from proxy.pipeline.pipeline import Pipeline, Refused
from proxy.relay.headers import as_text, end_to_end
from proxy.relay.http import HttpRelay
from proxy.relay.inbound import Inbound, Rejection, refusal, reject, respond
from proxy.relay.routing import Router
from proxy.relay.upstream import Upstream
from proxy.settings import Settings
from proxy.team.roster import Roster

PREFIX = "/_standfast"
LOCAL_USER = ""


class Lazy:
    """An application that is built, off the event loop, when it is first asked for."""

    def __init__(self, build: Callable[[], ASGIApp]) -> None:
        self._build = build
        self._app: asyncio.Future[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._app = self._app or asyncio.ensure_future(asyncio.to_thread(self._build))
        await (await asyncio.shield(self._app))(scope, receive, send)


@dataclass
class App:
    settings: Settings
    pipeline: Pipeline
    upstream: Upstream
    router: Router
    url: str
    """Where it listens."""
    token: str
    mounts: dict[str, ASGIApp] = field(default_factory=dict)
    """Applications by the start of their paths. The longest match wins."""
    roster: Roster | None = None
    """None unless it serves a team."""

    def connect(self) -> Database:
        """A connection for work off the request path. The caller closes it."""
        return open_database(self.settings.home, self.settings.database)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["raw_path"].decode("latin-1")
        try:
            if scope["path"] == PREFIX or scope["path"].startswith(f"{PREFIX}/"):
                await self._own(scope, receive, send)
            else:
                await self._relay(scope, receive, send, path)
        except Rejection as rejection:
            await reject(scope, send, path, rejection)
        except Refused as error:
            await reject(scope, send, path, refusal(error))
        except Exception as error:
            # uvicorn would log the exception's text, which may hold a URL with its key.
            log.error("A request failed. %s", describe(error))

    async def _relay(self, scope: Scope, receive: Receive, send: Send, path: str) -> None:
        if not path.startswith("/"):
            raise Rejection(
                400, "bad_target", "standfast is not a forward proxy on this port. Use it as the base URL."
            )
        headers = dict(as_text(scope["headers"]))
        target = self.router.route(path, scope["query_string"].decode("latin-1"), headers)
        forwarded = [
            header for header in end_to_end(scope["headers"]) if header[0] not in (b"host", b"expect")
        ]
        inbound = Inbound(scope, receive, send, LOCAL_USER, path, headers, forwarded, target)
        if scope["type"] == "http":
            await HttpRelay(inbound, self.pipeline, self.upstream).run()
        else:
            from proxy.relay.websocket import SocketRelay

            await SocketRelay(inbound, self.pipeline, self.upstream).run()

    async def _own(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if path == f"{PREFIX}/health":
            # The cause stays in the log: this route needs no token.
            status = "degraded" if self.pipeline.health.problem else "ok"
            return await respond(
                scope, send, 200, [(b"content-type", b"application/json")], json.encode({"status": status})
            )
        mount = max(
            (start for start in self.mounts if f"{path}/".startswith(f"{start}/")), key=len, default=None
        )
        if mount is None:
            raise Rejection(404, "not_found", "standfast has no such route. docs/api.md lists them.")
        return await self.mounts[mount](scope, receive, send)
