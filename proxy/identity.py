"""Turns a token into who is asking. It always fails closed."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ledger.errors import StandfastError
from ledger.store.database import Database
from proxy.home import TOKEN
from proxy.operations.access import Access

if TYPE_CHECKING:
    from proxy.app import App


class Unauthenticated(StandfastError):
    pass


class Forbidden(StandfastError):
    pass


@dataclass(frozen=True, slots=True)
class Identity:
    name: str


def bearer(headers: Mapping[str, str]) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def identify(app: "App", token: str) -> Identity:
    if token and hmac.compare_digest(token.encode(errors="replace"), app.token.encode()):
        return Identity("the user")
    raise Unauthenticated(
        "This needs `Authorization: Bearer TOKEN`, with the value of STANDFAST_ADMIN_TOKEN "
        f"or of the file {TOKEN} in the home folder."
    )


def access_for(app: "App", identity: Identity, database: Database) -> Access:
    return Access(database, app.settings.home, identity.name)
