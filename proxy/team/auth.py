"""Checks every relayed request of a team: who sent it, whether they are within their limits, and whose key pays."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.types import Scope

from ledger.errors import LedgerError
from ledger.prompt import Reply
from proxy.log import describe, log
from proxy.rejection import Rejection
from proxy.settings import Settings
from proxy.team.credentials import RawHeaders, StrippedRequest, holds_token, key_headers, strip_tokens
from proxy.team.identity import Authenticator, Identity, Unauthenticated
from proxy.team.limits import Limits
from proxy.team.roster import Roster
from proxy.team.shared_key import SharedKey, SharedKeyUse
from rewriters.request import Request

_REVERSE_PROXY_HEADERS = (b"forwarded", b"x-forwarded-", b"x-real-ip", b"via")
"""They describe the user behind a reverse proxy, which the provider has no need to know."""


class CutOff(Rejection):
    """An open request's token was revoked, or can no longer be checked."""


@dataclass(eq=False, slots=True)
class Caller:
    """The user behind one open request or socket. The pipeline and the transports make their checks through it."""

    team: "TeamAuth"
    identity: Identity
    request: StrippedRequest
    method: str
    """The HTTP method, or SOCKET."""
    shared_key: SharedKeyUse | None = None
    """It is set if the request reaches the provider as the team, and not with a key of the user's own."""
    deadline: asyncio.Timeout | None = field(default=None, repr=False)

    async def check_request(self, request: Request | None) -> None:
        """Check a model request before it is admitted. None stands for one that cannot be read."""
        if self.method == "SOCKET":
            self.team.limits.spend(self.identity.user, time.monotonic())
        if self.shared_key:
            await self.shared_key.check_request(request)

    async def check_message(self, data: bytes) -> None:
        """Check each message that the client sends on a socket."""
        await self.team.roster.catch_up()
        if not self.team.authenticator.is_current(self.identity):
            self.cut_off()
            await asyncio.Event().wait()  # the deadline cancels this wait
        if self.shared_key:
            await self.shared_key.check_message(data)

    async def record_reply(self, request: Request | None, reply: Reply) -> None:
        """Take a model's whole reply, before the client gets its last bytes."""
        try:
            if self.shared_key and request and reply.id:
                await self.shared_key.record_reply(request, reply)
        except Exception as error:
            # The reply still goes out. Its ids stay unknown, so a request that names them is refused.
            log.error("%s", describe(error))

    def cut_off(self) -> None:
        if self.deadline and self.deadline.when() is None:
            self.deadline.reschedule(0)


class TeamAuth:
    def __init__(self, settings: Settings, admin_token: str, roster: Roster, shared_key: SharedKey) -> None:
        self.roster, self.authenticator = roster, Authenticator(admin_token, roster)
        self.limits = Limits(settings.rate_limit, settings.concurrency_limit)
        self._admin_token, self._shared_key = admin_token, shared_key
        self.behind_proxy = bool(settings.trusted_proxies)
        self._open: set[Caller] = set()

    async def authenticate(self, scope: Scope) -> Caller:
        path, query = scope["raw_path"].decode("latin-1"), scope["query_string"].decode("latin-1")
        request = strip_tokens(
            path, query, scope["headers"], scope.get("subprotocols", []), self._admin_token
        )
        identity = await self._identify(request.tokens)
        if holds_token(request.path, self._admin_token):
            raise Rejection(400, "bad_target", "A token belongs once, at the start of the path: /t/TOKEN/v1.")
        if self.behind_proxy:
            request.headers = [
                one for one in request.headers if not one[0].startswith(_REVERSE_PROXY_HEADERS)
            ]
        return Caller(self, identity, request, scope.get("method", "SOCKET"))

    @asynccontextmanager
    async def admitted(self, caller: Caller) -> AsyncIterator[None]:
        """Count the block against the user's limits, and end it with `CutOff` if their token stops being good."""
        self.limits.enter(caller.identity.user, time.monotonic())
        self._open.add(caller)
        try:
            async with asyncio.timeout(None) as caller.deadline:
                yield
        except TimeoutError:
            if not (caller.deadline and caller.deadline.expired()):
                raise
            if self.roster.expired:
                raise CutOff(503, "ledger_unavailable", "standfast cannot check tokens now.") from None
            raise _unauthenticated("This standfast token was revoked.", CutOff) from None
        finally:
            caller.deadline = None
            self._open.discard(caller)
            self.limits.leave(caller.identity.user)

    async def authorize(
        self, caller: Caller, headers: RawHeaders, url: str, upstream: str, key: str
    ) -> RawHeaders:
        """The headers to send upstream, with the server's `key` unless the user brought their own."""
        request = caller.request
        # A login in the upstream's URL is the team's too. Over HTTP, the client's `authorization` replaces it.
        replaced = caller.method != "SOCKET" and any(name == b"authorization" for name, _ in headers)
        logs_in = "@" in urlsplit(url).netloc and not replaced
        if not (request.key_places or logs_in or (key and not request.own_key)):
            return headers
        use = await self._shared_key.open(caller.identity.user, caller.method, request, url, upstream)
        caller.shared_key = use
        return use.confine(headers + key_headers(request, key) if key else headers)

    async def cut_off_revoked(self) -> None:
        await self.roster.refresh()
        for caller in self._open:
            if not self.authenticator.is_current(caller.identity):
                caller.cut_off()

    async def _identify(self, tokens: list[str]) -> Identity:
        if not tokens:
            raise _unauthenticated(
                "This standfast server needs your token. Put it in the base URL as /t/TOKEN/v1, "
                "in the header x-standfast-token, or in place of the API key."
            )
        if len(set(tokens)) > 1:
            raise _unauthenticated("This request holds two different standfast tokens. Send only yours.")
        try:
            identity = await self.authenticator.identify(tokens[0], fresh=False)
        except Unauthenticated as error:
            raise _unauthenticated(str(error)) from None
        except LedgerError as error:
            raise Rejection(503, "ledger_unavailable", str(error), [(b"retry-after", b"5")]) from None
        if identity.role == "auditor":
            message = "An auditor's token reads the ledger, and sends no model requests. Ask for a member's."
            raise Rejection(403, "permission_denied", message)
        return identity


def _unauthenticated(message: str, kind: type[Rejection] = Rejection) -> Rejection:
    return kind(401, "invalid_api_key", message, [(b"www-authenticate", b"Bearer")])
