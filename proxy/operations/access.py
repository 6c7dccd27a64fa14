"""Who is asking, and the only door to the sessions that they may read or change."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import NotAllowed, NotFound, StandfastError
from ledger.store import listing
from ledger.store.content import requests
from ledger.store.database import Database
from ledger.store.team import access_records, users
from ledger.store.team.users import Role
from proxy.team.identity import OPERATOR

if TYPE_CHECKING:
    from ledger.sessions.session import Session
    from ledger.store.store import Transaction

LATEST = "latest"
"""Stands for the session that was last at work."""


class Forbidden(StandfastError):
    """The caller is known, and their role does not allow this."""


@dataclass(frozen=True, slots=True)
class Access:
    database: Database
    home: Path
    user: str | None = None
    """The one user whose sessions are in reach, or None for everyone's."""
    role: Role = "admin"
    name: str = ""
    """Whose sessions are the caller's own. Empty for local commands and the admin token."""
    action: str = "read"
    """The operation under way, for the record of who read what."""
    through: str = ""
    """Who writes in the caller's place, such as their agent."""
    pin_limits: tuple[int, int | None] | None = None
    """The pin budget and the context window, where the server itself asks."""

    def __post_init__(self) -> None:
        if self.role == "member" and self.user is None:
            raise ValueError("A member's reach is one user.")

    @property
    def actor(self) -> str:
        """Who a look at the ledger, or a change to it, is put down to."""
        return self.name or OPERATOR

    @property
    def own(self) -> str:
        """The user whose sessions are the caller's own."""
        return self.name if self.user is None else self.user

    def author(self, owner: str) -> str:
        """What a session of this user calls the caller, in its notes and evidence."""
        return self.through or ("the user" if owner == self.own else self.actor)

    def require_own(self, owner: str) -> None:
        """A pin says that it quotes the user, so nobody else may put words in it."""
        if owner != self.own:
            raise NotAllowed(
                "That session is another user's. Rules for other people go in the team's policy."
            )

    def require_admin(self) -> None:
        if self.role != "admin":
            raise Forbidden(f"This needs the admin role, and yours is {self.role}. Ask an admin.")

    def require_auditor(self) -> None:
        """An admin may do all that an auditor may."""
        if self.role == "member":
            raise Forbidden("This needs the auditor or admin role, and yours is member. Ask an admin.")

    def require_writer(self) -> None:
        if self.role == "auditor":
            raise Forbidden("An auditor can read, and cannot change anything. Ask an admin.")

    def find(self, session: str) -> listing.Listed:
        """A session by id, id prefix, name or `latest`. The caller's own come first."""
        found = self._resolve(None if session == LATEST else session)
        self._note(found.user, found.id)
        return found

    def read(self, session: str) -> "Session":
        from ledger.store.loading import load

        found = load(self.database, self.find(session).id)
        if found.contract.unread:
            from ledger.contract.teaching import catch_up

            # Only this copy changes. The server comes to the same entries, and commits them.
            catch_up(found)
        return found

    def request(self, request_id: int) -> requests.Logged:
        logged = requests.one(self.database, request_id, self.user)
        self._note(logged.user, logged.session)
        return logged

    @contextmanager
    def change(self, session: str) -> Iterator[tuple["Session", "Transaction"]]:
        """What the block emits is committed, and a running server sees it on its next request."""
        from ledger.store.store import Store

        self.require_writer()
        found = self.find(session)
        with Store(self.database).transaction(found.user) as transaction:
            yield transaction.require(found.id), transaction

    def note_look_at_everyone(self) -> None:
        if self.user is None and users.exist(self.database):
            access_records.note_access(self.database, self.actor, self.action, "", "", time.time())

    def _resolve(self, wanted: str | None) -> listing.Listed:
        if self.user is not None or not self.name:
            return listing.resolve(self.database, wanted, self.user)
        with suppress(StandfastError):
            # A whole id means that session, whatever anyone has named theirs.
            if wanted and (found := listing.resolve(self.database, wanted)).id == wanted:
                return found
        with suppress(NotFound):
            return listing.resolve(self.database, wanted, self.name)
        return listing.resolve(self.database, wanted)

    def _note(self, owner: str, session: str) -> None:
        # The record comes first: what cannot be recorded is not shown.
        if owner != self.own:
            access_records.note_access(self.database, self.actor, self.action, owner, session, time.time())
