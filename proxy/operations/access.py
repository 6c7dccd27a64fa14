"""Who is asking, and the only door to the sessions that they may read or change."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ledger.sessions.session import Session
from ledger.store import listing, requests
from ledger.store.database import Database
from ledger.store.store import Store, Transaction, load

LATEST = "latest"
"""Stands for the session that was last at work."""


@dataclass(frozen=True, slots=True)
class Access:
    database: Database
    home: Path
    actor: str = "the user"
    """Who a change is put down to."""
    user: str | None = None
    """The one user whose sessions are in reach, or None for everyone's."""

    def find(self, session: str) -> listing.Listed:
        """A session by id, id prefix, name or `latest`."""
        return listing.resolve(self.database, None if session == LATEST else session, self.user)

    def read(self, session: str) -> Session:
        return load(self.database, self.find(session).id)

    def request(self, request_id: int) -> requests.Logged:
        return requests.one(self.database, request_id, self.user)

    @contextmanager
    def change(self, session: str) -> Iterator[tuple[Session, Transaction]]:
        """What the block emits is committed, and a running server sees it on its next request."""
        found = self.find(session)
        with Store(self.database).transaction(found.user) as transaction:
            yield transaction.require(found.id), transaction
