"""Turns a token into the user who holds it. It always fails closed."""

import hashlib
import hmac
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ledger.errors import StandfastError
from ledger.store.team.users import Role, User
from proxy.home import TOKEN

if TYPE_CHECKING:
    from proxy.team.roster import Roster

OPERATOR = "the operator"
"""Whoever holds the admin token or the home folder. No user can have this name."""


class Unauthenticated(StandfastError):
    pass


@dataclass(frozen=True, slots=True)
class Identity:
    name: str
    role: Role = "admin"
    stamp: str = field(default="", repr=False)
    """It changes with the token and reveals nothing of it, so a sign-in may store it."""

    @property
    def user(self) -> str:
        """The owner of their sessions, which is empty for the admin token."""
        return "" if self.name == OPERATOR else self.name


class Authenticator:
    def __init__(self, admin_token: str, roster: "Roster | None") -> None:
        """Without a roster, only the admin token is good."""
        self.operator = Identity(OPERATOR, "admin", hash_of(hash_of(admin_token)))
        self._admin_token, self._roster = admin_token, roster

    async def identify(self, token: str, *, fresh: bool = True) -> Identity:
        """Without `fresh`, a known token costs no database call, and a revocation may be a second late."""
        if token and hmac.compare_digest(token.encode(errors="replace"), self._admin_token.encode()):
            return self.operator
        if self._roster is None:
            raise Unauthenticated(
                "This needs `Authorization: Bearer TOKEN`, with the value of STANDFAST_ADMIN_TOKEN "
                f"or of the file {TOKEN} in the home folder."
            )
        if not token:
            raise Unauthenticated("This needs your standfast token, as `Authorization: Bearer TOKEN`.")
        if user := await self._roster.by_hash(hash_of(token), fresh=fresh):
            return _identity_of(user)
        raise Unauthenticated("This standfast token is wrong or was revoked. Ask an admin for a new one.")

    async def recheck(self, name: str, stamp: str) -> Identity:
        """Someone who signed in earlier, as they stand now. Revoking or rotating their token ends the sign-in."""
        identity: Identity | None = self.operator
        if name != OPERATOR:
            user = await self._roster.by_name(name) if self._roster else None
            identity = _identity_of(user) if user else None
        if identity and hmac.compare_digest(identity.stamp.encode(), stamp.encode(errors="replace")):
            return identity
        raise Unauthenticated("The token behind this sign-in was changed or revoked. Sign in again.")

    def is_current(self, identity: Identity) -> bool:
        """Whether the token of an open connection is still good. This makes no database call."""
        user = self._roster.known(identity.name) if self._roster else None
        return not identity.user or bool(user and _identity_of(user) == identity)


def bearer(headers: Mapping[str, str]) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    own = headers.get("x-standfast-token", "")
    return (own or (token if scheme.lower() == "bearer" else "")).strip()


def hash_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _identity_of(user: User) -> Identity:
    return Identity(user.name, user.role, hash_of(user.token_hash))
