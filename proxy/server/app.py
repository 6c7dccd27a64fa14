"""The ASGI application. It finds a request's user and upstream, and hands it to its transport."""

from contextlib import suppress
from typing import TYPE_CHECKING

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.errors import LedgerError
from proxy.addresses import IN_PATH, PREFIX, split_token, with_version
from proxy.api.backend import public_message
from proxy.home import TOKEN_START
from proxy.log import Throttle, describe, log
from proxy.pipeline.pipeline import Pipeline
from proxy.rejection import Rejection
from proxy.relay.headers import read_headers
from proxy.relay.http import HttpRelay
from proxy.relay.inbound import ClientLeft, Inbound, reject
from proxy.relay.routing import Router
from proxy.relay.upstream import Upstream
from proxy.server.origins import OriginCheck
from proxy.services.metrics import Metrics
from proxy.team.auth import Caller, CutOff, TeamAuth
from proxy.terminal import one_line

if TYPE_CHECKING:
    from proxy.relay.websocket import SocketRelay

_LOCAL_USER = ""
_POLICY_VIOLATION, _TRY_LATER = 1008, 1013


class App:
    def __init__(
        self,
        router: Router,
        pipeline: Pipeline,
        upstream: Upstream,
        own_routes: ASGIApp,
        metrics: Metrics,
        access: TeamAuth | OriginCheck,
    ) -> None:
        """`access` decides who may relay: the holders of a team's tokens, or else anyone but a web page."""
        self._router, self._pipeline, self._upstream = router, pipeline, upstream
        self._own_routes, self._metrics, self._access = own_routes, metrics, access
        self._sockets: set[SocketRelay] = set()
        self._throttle = Throttle(10)

    @property
    def busy_sockets(self) -> int:
        """How many WebSockets have a response under way."""
        return sum(relay.busy for relay in self._sockets)

    @property
    def busy(self) -> int:
        """How many clients are waiting for a reply."""
        return self._metrics.open_requests - len(self._sockets) + self.busy_sockets

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["raw_path"] = with_version(scope["raw_path"])
        path, access, caller = scope["raw_path"].decode("latin-1"), self._access, None
        try:
            if _is_own(scope["path"]):
                await self._own_routes(scope, receive, send)
            elif not path.startswith("/"):
                raise _bad_target("standfast is not a forward proxy on this port. Use it as the base URL.")
            elif isinstance(access, OriginCheck):
                await self._relay_locally(access, scope, receive, send, path)
            elif _is_own(split_token(path)[1]):
                raise _bad_target(
                    f"Leave /t/TOKEN out of a {PREFIX} URL, and send `Authorization: Bearer TOKEN`."
                )
            else:
                caller = await access.authenticate(scope)
                await self._relay_for_team(access, caller, scope, receive, send)
        except Rejection as rejection:
            self._report(rejection, scope, caller.identity.name if caller else "")
            await reject(scope, send, path, rejection)
        except LedgerError as error:
            await reject(scope, send, path, Rejection(503, "ledger_unavailable", public_message(error)))
        except ClientLeft:
            pass
        except Exception as error:
            # uvicorn would log the exception's text, which may hold a URL with its key.
            log.error("A request failed. %s", describe(error))

    async def _relay_locally(
        self, origins: OriginCheck, scope: Scope, receive: Receive, send: Send, path: str
    ) -> None:
        if path.startswith(IN_PATH + TOKEN_START):
            raise _bad_target("This URL holds a token, and the server is not a team's. Start it with --team.")
        headers, forwarded = read_headers(scope["headers"])
        origins.check(headers)
        target = self._router.route(path, scope["query_string"].decode("latin-1"), headers)
        await self._relay(Inbound(scope, receive, send, _LOCAL_USER, path, headers, forwarded, target))

    async def _relay_for_team(
        self, team: TeamAuth, caller: Caller, scope: Scope, receive: Receive, send: Send
    ) -> None:
        request, status = caller.request, 0
        scope = {**scope, "headers": request.headers, "subprotocols": request.subprotocols}
        headers, forwarded = read_headers(request.headers)
        target = self._router.route(request.path, request.query, headers)

        async def answer(message: Message) -> None:
            nonlocal status
            if not status:
                status = message.get("status", 101)
                if team.behind_proxy and scope["type"] == "http":
                    # nginx holds a stream back unless it is told not to.
                    message["headers"] = [*message["headers"], (b"x-accel-buffering", b"no")]
            elif caller.shared_key and status < 300:
                data = message.get("body") or message.get("bytes") or (message.get("text") or "").encode()
                await caller.shared_key.see_reply(data)
            await send(message)

        try:
            async with team.admitted(caller):
                forwarded = await team.authorize(caller, forwarded, target.url, target.name, target.key)
                user = caller.identity.user
                inbound = Inbound(
                    scope, receive, answer, user, request.path, headers, forwarded, target, caller=caller
                )
                if caller.shared_key and caller.shared_key.endpoint.body == "json":
                    body = await inbound.whole_body()
                    await caller.shared_key.check_body(body, headers.get("content-encoding", "identity"))
                    if not body:
                        headers.pop("transfer-encoding", None)
                await self._relay(inbound)
        except CutOff as cut:
            if not status:
                raise
            # An HTTP reply that has begun is left unfinished, so the client sees it break.
            if scope["type"] != "http":
                code = _TRY_LATER if cut.status == 503 else _POLICY_VIOLATION
                with suppress(OSError, RuntimeError):
                    await send({"type": "websocket.close", "code": code, "reason": str(cut)})

    async def _relay(self, inbound: Inbound) -> None:
        self._metrics.open_requests += 1
        try:
            if inbound.scope["type"] == "http":
                await HttpRelay(inbound, self._pipeline, self._upstream).run()
            else:
                await self._relay_socket(inbound)
        finally:
            self._metrics.open_requests -= 1

    async def _relay_socket(self, inbound: Inbound) -> None:
        from proxy.relay.websocket import SocketRelay

        self._sockets.add(relay := SocketRelay(inbound, self._pipeline, self._upstream))
        try:
            await relay.run()
        finally:
            self._sockets.discard(relay)

    def _report(self, rejection: Rejection, scope: Scope, user: str) -> None:
        """Count every rejection, and log those that keep a person out."""
        self._metrics.count("rejections", str(rejection.status))
        if rejection.status in (401, 403, 429) and self._throttle.allows((rejection.status, user)):
            client = one_line((scope.get("client") or ["an unknown address"])[0], 45)
            extra = {"user": user, "event": "Refused"}
            log.warning(
                "refused a request from %s with %d: %s", client, rejection.status, rejection, extra=extra
            )


def _is_own(path: str) -> bool:
    return path == PREFIX or path.startswith(f"{PREFIX}/")


def _bad_target(problem: str) -> Rejection:
    return Rejection(400, "bad_target", problem)
