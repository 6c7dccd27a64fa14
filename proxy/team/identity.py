"""Turns a token into who is asking. It always fails closed."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ledger.errors import StandfastError
from ledger.store.database import Database
from ledger.store.team.users import Role, User
from proxy.home import TOKEN
from proxy.operations.access import OPERATOR, Access, Forbidden
from proxy.team.tokens import hash_of

if TYPE_CHECKING:
    from proxy.server.app import App

__all__ = [
    "Forbidden",
    "Identity",
    "Unauthenticated",
    "access_for",
    "bearer",
    "identify",
    "recheck",
    "still_good",
]


class Unauthenticated(StandfastError):
    pass


@dataclass(frozen=True, slots=True)
class Identity:
    name: str
    role: Role = "admin"
    stamp: str = field(default="", repr=False)
    """Changes with the token and tells nothing of it, so a cookie may hold it. See `recheck`."""

    @property
    def user(self) -> str:
        """Whose sessions are theirs. Empty for the admin token."""
        return "" if self.name == OPERATOR else self.name


def bearer(headers: Mapping[str, str]) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    own = headers.get("x-standfast-token", "")
    return (own or (token if scheme.lower() == "bearer" else "")).strip()


async def identify(app: "App", token: str, *, fresh: bool = True) -> Identity:
    """Without `fresh`, a known token costs no database call, and a revocation may be a second late."""
    if token and hmac.compare_digest(token.encode(errors="replace"), app.token.encode()):
        return _operator(app)
    if app.roster is None:
        raise Unauthenticated(
            "This needs `Authorization: Bearer TOKEN`, with the value of STANDFAST_ADMIN_TOKEN "
            f"or of the file {TOKEN} in the home folder."
        )
    if not token:
        raise Unauthenticated("This needs your standfast token, as `Authorization: Bearer TOKEN`.")
    if user := await app.roster.by_hash(hash_of(token), fresh=fresh):
        return _of(user)
    raise Unauthenticated("This standfast token is wrong or was revoked. Ask an admin for a new one.")


async def recheck(app: "App", name: str, stamp: str) -> Identity:
    """Someone who signed in earlier, as they stand now. Revoking or rotating their token ends the sign-in."""
    operator = _operator(app)
    identity: Identity | None = operator
    if name != operator.name:
        user = await app.roster.by_name(name) if app.roster else None
        identity = _of(user) if user else None
    if identity and hmac.compare_digest(identity.stamp.encode(), stamp.encode(errors="replace")):
        return identity
    raise Unauthenticated("The token behind this sign-in was changed or revoked. Sign in again.")


def still_good(app: "App", identity: Identity) -> bool:
    """For a connection that stays open: whether its token is still good, with no database call."""
    user = app.roster.known(identity.name) if app.roster else None
    return not identity.user or bool(user and _of(user) == identity)


def access_for(app: "App", identity: Identity, database: Database) -> Access:
    reach = identity.user if identity.role == "member" else None
    limits = app.settings.pin_budget, app.settings.context_window
    return Access(database, app.settings.home, reach, identity.role, identity.user, pin_limits=limits)


def _operator(app: "App") -> Identity:
    return Identity(OPERATOR, "admin", hash_of(hash_of(app.token)))


def _of(user: User) -> Identity:
    return Identity(user.name, user.role, hash_of(user.token_hash))
