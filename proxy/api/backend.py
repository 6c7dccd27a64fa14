"""What the API, the console and the MCP endpoint share: what they are handed, and what an error may tell."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from ledger.errors import LedgerError, NotFound, StandfastError
from ledger.store.database import Database
from proxy.log import log
from proxy.operations.access import Access, Forbidden
from proxy.settings import Settings
from proxy.team.identity import Authenticator, Identity, Unauthenticated

T = TypeVar("T")

LEDGER_AWAY = "The ledger cannot be used just now. Try again, or tell whoever runs the server."
_STATUSES = ((Unauthenticated, 401), (Forbidden, 403), (NotFound, 404), (LedgerError, 503))


@dataclass(frozen=True, slots=True)
class Backend:
    settings: Settings
    auth: Authenticator
    connect: Callable[[], Database]
    public_url: str
    degraded: Callable[[], bool]

    def access(self, identity: Identity, database: Database) -> Access:
        reach = identity.user if identity.role == "member" else None
        return Access(
            database, self.settings.home, reach, identity.role, identity.user, settings=self.settings
        )

    async def run(self, work: Callable[[Database], T]) -> T:
        """Runs work on a thread, with a connection of its own."""

        def connected() -> T:
            with closing(self.connect()) as database:
                return work(database)

        return await asyncio.to_thread(connected)


def status_of(error: StandfastError) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 400)


def public_message(error: StandfastError, identity: Identity | None = None) -> str:
    """A ledger's fault names paths and hosts, which only an admin and the log are told."""
    if isinstance(error, LedgerError) and not (identity and identity.role == "admin"):
        log.error("%s", error)
        return LEDGER_AWAY
    return str(error)
