"""Who is asking. An operation reaches a session or a request only through this."""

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
    from proxy.settings import Settings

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
    settings: "Settings | None" = None
    """The server's, where it is the server that asks."""

    def __post_init__(self) -> None:
        if self.role == "member" and self.user is None:
            raise ValueError("A member can reach only one user's sessions.")

    @property
    def actor(self) -> str:
        """The name under which a look at the ledger, or a change to it, is recorded."""
        return self.name or OPERATOR

    @property
    def own(self) -> str:
        """The user whose sessions are the caller's own."""
        return self.name if self.user is None else self.user

    def author(self, owner: str) -> str:
        """What a session of this user calls the caller, in its notes and evidence."""
        return self.through or ("the user" if owner == self.own else self.actor)

    def admin_in(self, session: "Session") -> str:
        """The caller's name in another user's session, and nothing in their own."""
        return "" if session.user == self.own else self.actor

    def require_writer(self) -> None:
        if self.role == "auditor":
            raise Forbidden("An auditor can read, and cannot change anything. Ask an admin.")

    def find(self, session: str) -> listing.Listed:
        """A session by id, id prefix, name or `latest`. The caller's own come first."""
        found = self._resolve(None if session == LATEST else session)
        self._note(found.user, found.id)
        return found

    def read(self, session: str) -> "Session":
        from ledger.store.loading import load_with_entries

        return load_with_entries(self.database, self.find(session).id)

    def request(self, request_id: int) -> requests.Logged:
        logged = requests.one(self.database, request_id, self.user)
        self._note(logged.user, logged.session)
        return logged

    @contextmanager
    def change(self, session: str, *, adds_words: bool = False) -> Iterator[tuple["Session", float]]:
        """Gives the session and the time. What the block emits is committed, and the next request sees it.

        A pin says that it quotes the user, so only they may make a change that `adds_words` to it.
        """
        from ledger.store.store import Store

        self.require_writer()
        found = self.find(session)
        if adds_words:
            self.require_own(found.user)
        with Store(self.database).transaction(found.user) as transaction:
            yield transaction.require(found.id), transaction.now

    def require_own(self, owner: str) -> None:
        if owner != self.own:
            raise NotAllowed(
                "That session is another user's. Rules for other people go in the team's policy."
            )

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
        # The look is recorded first, so that nothing is shown if it cannot be recorded.
        if owner != self.own:
            access_records.note_access(self.database, self.actor, self.action, owner, session, time.time())
