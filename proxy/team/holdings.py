"""Remembers who owns each object that a provider stores, and refuses a reference to anyone else's. It fails closed."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from cachetools import FIFOCache

from ledger.errors import LedgerError
from ledger.sessions.marks import name_mark
from ledger.store.store import Transaction
from ledger.store.team import users
from proxy.rejection import Rejection
from rewriters.references import Reference

Transact = Callable[[Callable[[Transaction], Any]], Awaitable[Any]]

_MOST_REMEMBERED = 50_000
_MOST_REFERENCES = 20_000


class Holdings:
    def __init__(self, transact: Transact) -> None:
        self._transact = transact
        self._known: FIFOCache[tuple[int, str], None] = FIFOCache(_MOST_REMEMBERED)
        self._unsaved: list[tuple[int, str]] = []
        self._saving = asyncio.Lock()

    def give(self, user: str, upstream: str, ids: Iterable[str], *, lasting: bool = True) -> None:
        """Note that the upstream gave these ids to the user. Only `lasting` ones are saved to the database."""
        for held in [(name_mark(upstream, one), user) for one in ids if one]:
            self._known[held] = None
            if lasting and len(self._unsaved) < _MOST_REMEMBERED:
                self._unsaved.append(held)

    async def save(self) -> None:
        """What cannot be saved now is saved with the next."""
        async with self._saving:
            unsaved, self._unsaved = self._unsaved, []
            try:
                if unsaved:
                    await self._transact(lambda work: users.hold(work.database, unsaved))
            except LedgerError:
                self._unsaved += unsaved

    async def check(self, user: str, upstream: str, references: Sequence[Reference]) -> None:
        if len(references) > _MOST_REFERENCES:
            message = (
                f"With the team's key, a request may bring up to {_MOST_REFERENCES:,} new ids. Send fewer."
            )
            raise Rejection(413, "request_too_large", message)
        marked = [(name_mark(upstream, reference.id), reference) for reference in references]
        unknown = [(mark, reference) for mark, reference in marked if (mark, user) not in self._known]
        if not unknown:
            return
        marks = list({mark for mark, _ in unknown})
        try:
            found = set(await self._transact(lambda work: users.owners(work.database, marks)))
        except LedgerError as error:
            if all(reference.need == "incidental" for _, reference in unknown):
                return
            message = (
                "standfast cannot tell whose stored object this is while its database is away. Try again."
            )
            raise Rejection(503, "ledger_unavailable", message) from error
        taken = {mark for mark, _ in found}
        for mark, reference in unknown:
            if (mark, user) in found:
                self._known[mark, user] = None
            elif reference.need == "own" or mark in taken:
                raise _not_yours(reference)


def _not_yours(reference: Reference) -> Rejection:
    # Another's object and one that never existed get the same answer. Clients know these codes, and resend.
    codes = {"previous_response_id": "previous_response_not_found", "thread": "thread_not_found"}
    code = codes.get(reference.field, "not_found")
    return Rejection(
        404,
        code,
        f"The {reference.field} in this request names nothing that you made through this server, and the team's "
        "key reaches nothing else. Send the content itself, or use a provider key of your own.",
    )
