"""What every relayed request of a team passes: who it is, whether they are within their limits, and whose key."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from starlette.types import Message, Receive, Scope, Send

from ledger.errors import LedgerError
from proxy.pipeline.attempt import ClientRequest
from proxy.rejection import Rejection
from proxy.relay.inbound import Inbound
from proxy.team.credentials import Presented, holds_token, presented, with_key
from proxy.team.identity import Identity, Unauthenticated, identify, still_good
from proxy.team.limits import Limits
from proxy.team.sharing import Sharing
from proxy.visit import Visit, current
from rewriters.request import Request

if TYPE_CHECKING:
    from proxy.server.app import App

_POLICY_VIOLATION, _TRY_LATER = 1008, 1013
# What a reverse proxy says of the person behind it is not the provider's to know.
_OF_A_REVERSE_PROXY = (b"forwarded", b"x-forwarded-", b"x-real-ip", b"via")


class TeamAuth:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._limits = Limits(app.settings.rate_limit, app.settings.concurrency_limit)
        app.pipeline.guards.append(self._guard_turn)
        self._sharing = Sharing(app.pipeline, app.router)

    @asynccontextmanager
    async def admitted(self, scope: Scope, receive: Receive, send: Send, path: str) -> AsyncIterator[Inbound]:
        """The request as it may go upstream. The block is cut short if its token stops being good."""
        app, visit = self._app, current.get()
        query = scope["query_string"].decode("latin-1")
        request = presented(path, query, scope["headers"], scope.get("subprotocols", []), app.token)
        identity = visit.identity = await self._identify(request)
        if holds_token(request.path, app.token):
            raise Rejection(400, "bad_target", "A token belongs once, at the start of the path: /t/TOKEN/v1.")
        if app.settings.trusted_proxies:
            request.headers = [one for one in request.headers if not one[0].startswith(_OF_A_REVERSE_PROXY)]
        scope = {**scope, "headers": request.headers, "subprotocols": request.subprotocols}
        inbound = app.inbound(scope, receive, send, identity.user, request.path, request.query)
        key = inbound.target.key
        visit.shared = bool(request.key_places or _signs_in(inbound) or (key and not request.own_key))
        if visit.shared and key:
            inbound.forwarded_headers += with_key(request, key)
        if visit.socket:
            inbound.receive = self._while_good(receive, visit)
        self._limits.enter(identity.user, time.monotonic())
        try:
            async with asyncio.timeout(None) as visit.term:
                if visit.shared:
                    await self._sharing.confine(inbound, request.query)
                yield inbound
        except TimeoutError:
            if not (visit.term and visit.term.expired()):
                raise
            await self._dismiss(visit, send)
        finally:
            visit.term = None
            self._limits.leave(identity.user)

    def cut_off_the_revoked(self) -> None:
        for visit in self._app.visits:
            if visit.identity and not still_good(self._app, visit.identity):
                visit.cut_off()

    async def _identify(self, request: Presented) -> Identity:
        if not request.tokens:
            raise _unauthenticated(
                "This standfast server needs your token. Put it in the base URL as /t/TOKEN/v1, "
                "in the header x-standfast-token, or in place of the API key."
            )
        if len(set(request.tokens)) > 1:
            raise _unauthenticated("This request holds two different standfast tokens. Send only yours.")
        try:
            identity = await identify(self._app, request.tokens[0], fresh=False)
        except Unauthenticated as error:
            raise _unauthenticated(str(error)) from None
        except LedgerError as error:
            raise Rejection(503, "ledger_unavailable", str(error), [(b"retry-after", b"5")]) from None
        if identity.role == "auditor":
            message = "An auditor's token reads the ledger, and sends no model requests. Ask for a member's."
            raise Rejection(403, "permission_denied", message)
        return identity

    def _while_good(self, receive: Receive, visit: Visit) -> Receive:
        async def checked() -> Message:
            message = await receive()
            assert self._app.roster and visit.identity
            await self._app.roster.catch_up()
            if not still_good(self._app, visit.identity):
                visit.cut_off()
                await asyncio.Event().wait()
            return message

        return checked

    async def _guard_turn(self, call: ClientRequest, _: Request | None) -> None:
        if call.transport == "ws":
            self._limits.spend(call.user, time.monotonic())

    async def _dismiss(self, visit: Visit, send: Send) -> None:
        """A reply that has begun is left unfinished, which breaks it."""
        unchecked = self._app.roster and self._app.roster.expired
        reason = "standfast cannot check tokens now." if unchecked else "This standfast token was revoked."
        if not visit.status:
            raise Rejection(503, "ledger_unavailable", reason) if unchecked else _unauthenticated(reason)
        if visit.socket:
            with suppress(OSError, RuntimeError):
                code = _TRY_LATER if unchecked else _POLICY_VIOLATION
                await send({"type": "websocket.close", "code": code, "reason": reason})


def _signs_in(inbound: Inbound) -> bool:
    """Whether a login in the upstream's URL goes with it. Over HTTP, a forwarded `authorization` replaces that."""
    replaced = any(name == b"authorization" for name, _ in inbound.forwarded_headers)
    return "@" in urlsplit(inbound.target.url).netloc and not (replaced and inbound.scope["type"] == "http")


def _unauthenticated(message: str) -> Rejection:
    return Rejection(401, "invalid_api_key", message, [(b"www-authenticate", b"Bearer")])
