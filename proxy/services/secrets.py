"""Looks for credentials in what each request sent, once its reply has ended.

The search takes about half a second for each megabyte. A thread would keep the interpreter from the streams for longer
than a short stretch does, so it runs on the event loop, one stretch at a time and with pauses.
"""

import asyncio
from collections import deque
from dataclasses import dataclass
from functools import partial

from cachetools import LRUCache

from ledger.errors import NotFound
from ledger.evidence.observation import NO_ITEM
from ledger.prompt import Item, Reply
from ledger.sessions.events import Secret
from ledger.sessions.session import Session
from ledger.store.content import archive
from ledger.store.database import Database
from ledger.store.store import Transaction
from ledger.turns.secrets import (
    MOST_PER_SESSION,
    SEARCHED,
    STRETCH,
    Found,
    alert,
    described,
    found_in,
    key_of,
    source_of,
)
from proxy.log import describe, log
from proxy.pipeline.attempt import Attempt, UpstreamReply
from proxy.pipeline.toolbox import Toolbox
from proxy.pipeline.transactions import TransactionRunner

_MOST_WAITING = 64 << 20
"""Characters."""
_MOST_REMEMBERED = 20_000
_OPENING = 8
"""The instructions stand within this many items. They may change while the history stays."""
_PAUSE_SECONDS = 0.003
_LONGEST_WAIT = 2


@dataclass(frozen=True, slots=True)
class _Job:
    session: str
    request: int
    upstream: str
    items: list[tuple[Item, int]]
    """Each with its number in the archive, if it has one."""
    size: int
    done: asyncio.Event


class SecretSearch:
    def __init__(self, transactions: TransactionRunner) -> None:
        self._transactions = transactions
        self._waiting, self._size = deque[_Job](), 0
        self._task: asyncio.Task[None] | None = None
        self._unpaused = 0
        """The characters that have been searched since the last pause."""
        self._searched = LRUCache[int, str](_MOST_REMEMBERED)
        """By the hash of a text: nothing if it is harmless, or else the last session that was told of it."""

    def settled(self, attempt: Attempt, upstream_reply: UpstreamReply, reply: Reply) -> None:
        if upstream_reply.unsent or not (attempt.id and attempt.request):
            return
        items, view = attempt.request.prompt.items, attempt.request_view
        numbers = (
            view.numbers[view.offset :] if view and len(view.numbers) - view.offset == len(items) else []
        )
        accepted = max(view.settled - view.offset, 0) if view else 0
        places = [p for p in range(min(accepted, _OPENING)) if items[p].role == "system"]
        new = [
            (items[p], numbers[p] if numbers else NO_ITEM)
            for p in (*places, *range(accepted, len(items)))
            if items[p].role in SEARCHED and not self._is_searched(items[p], attempt.session)
        ]
        size = sum(len(item.text) for item, _ in new)
        if self._waiting and self._size + size > _MOST_WAITING:
            log.warning("Request %d was not searched for credentials: too much is waiting.", attempt.id)
        elif size:
            job = _Job(attempt.session, attempt.number, attempt.client.upstream, new, size, asyncio.Event())
            self._waiting.append(job)
            self._size += size
            if not self._task or self._task.done():
                self._task = asyncio.create_task(self._work())

    async def caught_up(self) -> None:
        """Wait a little for the requests that have ended, so that a question to the ledger sees their alerts."""
        if self._waiting:
            waiter = asyncio.create_task(self._waiting[-1].done.wait())
            await asyncio.wait([waiter], timeout=_LONGEST_WAIT)

    async def close(self) -> None:
        await self.caught_up()
        if self._task:
            self._task.cancel()

    def _is_searched(self, item: Item, session: str) -> bool:
        return self._searched.get(hash(item.text)) in ("", session)

    async def _work(self) -> None:
        self._unpaused = STRETCH  # the reply's last event goes first
        while self._waiting:
            job = self._waiting[0]
            try:
                await self._search(job)
            except Exception as error:
                log.error("A request was not searched for credentials. %s", describe(error))
            self._size -= self._waiting.popleft().size
            job.done.set()

    async def _search(self, job: _Job) -> None:
        holders = []
        for item, number in job.items:
            if self._is_searched(item, job.session):
                continue
            # An old result is decompressed each time that its text is asked for.
            text, found = item.text, list[Found]()
            for start in range(0, len(text), STRETCH):
                self._unpaused += min(len(text) - start, STRETCH)
                if self._unpaused >= STRETCH:
                    self._unpaused = await asyncio.sleep(_PAUSE_SECONDS, 0)
                found += found_in(text, start)
            if found:
                holders.append((item, number, found))
            else:
                self._searched[hash(text)] = ""
        if holders:
            await self._transactions.run(None, partial(_record, job, holders), heavy=True)
            self._searched.update({hash(item.text): job.session for item, _, _ in holders})


def _record(job: _Job, holders: list[tuple[Item, int, list[Found]]], transaction: Transaction) -> None:
    if not (session := transaction.session(job.session, unread=True)):
        return
    known, secrets = set(session.secrets), list[Secret]()
    for item, place, found in holders:
        # A compaction and steering archive their new items without numbering them in a view.
        number = session.archive.latest.get(item.key, NO_ITEM) if place == NO_ITEM else place
        # What a fork inherits was reported for its parent. Instructions keep their number when they change.
        inherited = item.role != "system" and 0 <= number < session.archive.inherited
        keys = {key_of(session.id, one) for one in found}
        # Finding a source reads the session's records while every request waits, so it is done only for news.
        if not (inherited or keys <= known or len(known) >= MOST_PER_SESSION):
            secrets += secrets_of(transaction.database, session, item, number, found)
            known |= keys
    alert(session, secrets, job.request, job.upstream, transaction.now)


def secrets_of(
    database: Database, session: Session, item: Item, number: int, found: list[Found]
) -> list[Secret]:
    """Each with the command or file that it came from, as far as the archive keeps that."""
    action, tools = None, Toolbox(database)
    if item.role == "result" and number != NO_ITEM:
        try:
            call = archive.call_of(database, session, archive.find(database, session, number))
        except NotFound:
            call = None
        action = tools.action(call.tool, tools.archived(session, call.item)) if call else None
    return described(session.id, found, source_of(session, item.role, number, action), number)
