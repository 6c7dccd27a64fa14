"""The ASGI application: standfast's own routes under /_standfast, and the relay for everything else."""

from collections import Counter
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec import json
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.errors import LedgerError
from ledger.store.database import Database
from proxy.addresses import IN_PATH, PREFIX
from proxy.api.mounting import public_message
from proxy.home import open_database
from proxy.log import Quiet, describe, log
from proxy.pipeline.pipeline import Pipeline, Refused
from proxy.rejection import Rejection
from proxy.relay.http import HttpRelay
from proxy.relay.inbound import Inbound, refusal, reject, respond
from proxy.relay.routing import Router
from proxy.relay.upstream import Upstream
from proxy.server.arriving import read_headers
from proxy.server.origins import OriginCheck
from proxy.settings import Settings
from proxy.team.credentials import split_path
from proxy.team.tokens import START
from proxy.terminal import one_line
from proxy.visit import Visit, current

if TYPE_CHECKING:
    from proxy.team.auth import TeamAuth
    from proxy.team.roster import Roster
    from proxy.team.tls import Tls

LOCAL_USER = ""
_UNUSUAL = (PREFIX, IN_PATH + START)


@dataclass
class App:
    settings: Settings
    pipeline: Pipeline
    upstream: Upstream
    router: Router
    pages: OriginCheck
    url: str
    """Where programs on this machine reach it, without TLS."""
    token: str
    mounts: dict[str, ASGIApp] = field(default_factory=dict)
    """Applications by the start of their paths. The longest match wins."""
    public_url: str = ""
    """Where people reach it."""
    roster: "Roster | None" = None
    door: "TeamAuth | None" = None
    """Both are None unless it serves a team."""
    tls: "Tls | None" = None
    visits: set[Visit] = field(default_factory=set)
    rejections: Counter[int] = field(default_factory=Counter)
    _quiet: Quiet = field(default_factory=lambda: Quiet(10))

    @property
    def degraded(self) -> bool:
        return bool(self.pipeline.health.problem or (self.roster and self.roster.away))

    def connect(self) -> Database:
        """A connection for work off the request path. The caller closes it."""
        return open_database(self.settings.home, self.settings.database)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, visit = scope["raw_path"].decode("latin-1"), Visit(scope["type"] != "http")
        try:
            if self.door or not path.startswith("/") or scope["path"].startswith(_UNUSUAL):
                if _is_own(scope["path"]):
                    return await self._own(scope, receive, send)
                self._check_path(path)
            self.visits.add(visit)
            earlier = current.set(visit)
            try:
                if self.door:
                    async with self.door.admitted(
                        scope, receive, self._answering(visit, send), path
                    ) as inbound:
                        await self._relay(inbound)
                else:
                    query = scope["query_string"].decode("latin-1")
                    await self._relay(self.inbound(scope, receive, send, LOCAL_USER, path, query))
            finally:
                current.reset(earlier)
                self.visits.discard(visit)
        except (Rejection, Refused) as error:
            rejection = error if isinstance(error, Rejection) else refusal()
            self._tell(rejection, scope, visit)
            await reject(scope, send, path, rejection)
        except LedgerError as error:
            await reject(scope, send, path, Rejection(503, "ledger_unavailable", public_message(error)))
        except Exception as error:
            # uvicorn would log the exception's text, which may hold a URL with its key.
            log.error("A request failed. %s", describe(error))

    def inbound(
        self, scope: Scope, receive: Receive, send: Send, user: str, path: str, query: str
    ) -> Inbound:
        headers, forwarded = read_headers(scope["headers"])
        unusual = "origin" in headers or headers.get("host") not in self.pages.usual_hosts
        if unusual and not self.door and (objection := self.pages.objection(headers)):
            raise Rejection(403, "origin_not_allowed", objection)
        target = self.router.route(path, query, headers)
        return Inbound(scope, receive, send, user, path, headers, forwarded, target)

    def _check_path(self, path: str) -> None:
        if not path.startswith("/"):
            problem = "standfast is not a forward proxy on this port. Use it as the base URL."
        elif not self.door and path.startswith(IN_PATH + START):
            problem = "This URL holds a token, and the server is not a team's. Start it with --team."
        elif self.door and _is_own(split_path(path)[1]):
            problem = f"Leave /t/TOKEN out of a {PREFIX} URL, and send `Authorization: Bearer TOKEN`."
        else:
            return
        raise Rejection(400, "bad_target", problem)

    def _relay(self, inbound: Inbound) -> Awaitable[None]:
        if inbound.scope["type"] == "http":
            return HttpRelay(inbound, self.pipeline, self.upstream).run()
        from proxy.relay.websocket import SocketRelay

        return SocketRelay(inbound, self.pipeline, self.upstream).run()

    def _answering(self, visit: Visit, send: Send) -> Send:
        async def answering(message: Message) -> None:
            if not visit.status:
                visit.status = message.get("status", 101)
                if self.settings.trusted_proxies and not visit.socket:
                    # nginx holds a stream back unless it is told not to.
                    message["headers"] = [*message["headers"], (b"x-accel-buffering", b"no")]
            await send(message)

        return answering

    def _tell(self, rejection: Rejection, scope: Scope, visit: Visit) -> None:
        """Count a refusal, and log one that keeps a person out, though not each of a flood."""
        self.rejections[rejection.status] += 1
        user = visit.identity.name if visit.identity else ""
        if rejection.status in (401, 403, 429) and self._quiet.is_over((rejection.status, user)):
            client = one_line((scope.get("client") or ["an unknown address"])[0], 45)
            extra = {"user": user, "event": "Refused"}
            log.warning(
                "refused a request from %s with %d: %s", client, rejection.status, rejection, extra=extra
            )

    async def _own(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if path == f"{PREFIX}/health":
            # The cause stays in the log: this route needs no token.
            status = "degraded" if self.degraded else "ok"
            return await respond(
                scope, send, 200, [(b"content-type", b"application/json")], json.encode({"status": status})
            )
        mount = max(
            (start for start in self.mounts if f"{path}/".startswith(f"{start}/")), key=len, default=None
        )
        if mount is None:
            raise Rejection(404, "not_found", "standfast has no such route. docs/api.md lists them.")
        await self.pipeline.transactions.reader.caught_up()
        return await self.mounts[mount](scope, receive, send)


def _is_own(path: str) -> bool:
    return path == PREFIX or path.startswith(f"{PREFIX}/")
