"""What standfast's own routes share: building on first use, the token check, and what an error may tell."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from ledger.errors import LedgerError, NotFound, StandfastError
from proxy.log import log
from proxy.rejection import Rejection
from proxy.team.identity import Forbidden, Identity, Unauthenticated, bearer, identify

if TYPE_CHECKING:
    from proxy.server.app import App

LEDGER_AWAY = "The ledger cannot be used just now. Try again, or tell whoever runs the server."
_STATUSES = ((Unauthenticated, 401), (Forbidden, 403), (NotFound, 404), (LedgerError, 503))


class Lazy:
    """An application that is built, off the event loop, when it is first asked for."""

    def __init__(self, build: Callable[[], ASGIApp]) -> None:
        self._build = build
        self._app: asyncio.Future[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._app = self._app or asyncio.ensure_future(asyncio.to_thread(self._build))
        await (await asyncio.shield(self._app))(scope, receive, send)


def with_token(app: "App", inner: ASGIApp, *, fresh: bool = True) -> ASGIApp:
    """Lets in only someone with a token, and puts their `identity` in the scope."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        try:
            scope["identity"] = await identify(app, bearer(Headers(scope=scope)), fresh=fresh)
        except Unauthenticated as error:
            raise Rejection(401, "unauthenticated", str(error), [(b"www-authenticate", b"Bearer")]) from None
        return await inner(scope, receive, send)

    return guarded


def status_of(error: StandfastError) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 400)


def public_message(error: StandfastError, identity: Identity | None = None) -> str:
    """A ledger's fault names paths and hosts, which only an admin and the log are told."""
    if isinstance(error, LedgerError) and not (identity and identity.role == "admin"):
        log.error("%s", error)
        return LEDGER_AWAY
    return str(error)
