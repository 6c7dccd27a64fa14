"""Looks for credentials in what each request sent, once its reply has ended.

The search takes about half a second for each megabyte. A thread would keep the interpreter from the streams for longer
than a short stretch does, so it runs on the event loop, one stretch at a time and with pauses.
"""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field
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

# These are in characters.
_SHORT, _WORTH_WAITING, _MOST_WAITING = 100_000, 1_500_000, 64 << 20
_FEW_ITEMS, _MOST_JOBS = 32, 10_000
_HASHING_IS_QUICKER = 100
_MOST_REMEMBERED = 20_000
_OPENING = 8
"""The instructions stand within this many items. They may change while the history stays."""
_PAUSE_SECONDS, _BUSY_PAUSE_SECONDS = 0.003, 0.1
_BUSY_SECONDS = 3
"""The proxy counts as busy for so long after each reply."""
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


@dataclass(eq=False, slots=True)
class _Lane:
    """Jobs that are done in order."""

    busy_pause: float
    """The seconds between two stretches while requests keep coming."""
    waiting: deque[_Job] = field(default_factory=deque)
    size: int = 0
    unpaused: int = 0
    """The characters that have been searched since the last pause."""
    task: asyncio.Task[None] | None = None


class SecretSearch:
    def __init__(self, transactions: TransactionRunner) -> None:
        self._transactions = transactions
        # A long history gives way to the traffic, and a tool step's alert does not wait behind it.
        self._short, self._long = _Lane(_PAUSE_SECONDS), _Lane(_BUSY_PAUSE_SECONDS)
        self._busy_until = 0.0
        self._searched = LRUCache[int, str](_MOST_REMEMBERED)
        """By the hash of a text: nothing if it is harmless, or else the last session that was told of it."""

    def settled(self, attempt: Attempt, upstream_reply: UpstreamReply, reply: Reply) -> None:
        self._busy_until = time.monotonic() + _BUSY_SECONDS
        if upstream_reply.unsent or not attempt.id:
            return
        new, session = _new_items(attempt), attempt.session
        # Many items may be a whole history, which is slow even to measure.
        size = len(attempt.client.body) if len(new) > _FEW_ITEMS else sum(len(item.text) for item, _ in new)
        if size <= _SHORT and all(self._is_searched(item.text, session) for item, _ in new):
            return
        is_long = size > _SHORT or any(job.session == session for job in self._long.waiting)
        lane = self._long if is_long else self._short
        if lane.waiting and (lane.size + size > _MOST_WAITING or len(lane.waiting) >= _MOST_JOBS):
            log.warning("Request %d was not searched for credentials: too much is waiting.", attempt.id)
            return
        lane.waiting.append(
            _Job(session, attempt.number, attempt.client.upstream, new, size, asyncio.Event())
        )
        lane.size += size
        if not lane.task or lane.task.done():
            lane.task = asyncio.create_task(self._work(lane))

    async def caught_up(self) -> None:
        """Wait a little for the requests that have ended, so that a question to the ledger sees their alerts."""
        lanes = [lane for lane in (self._short, self._long) if 0 < lane.size <= _WORTH_WAITING]
        if lanes:
            self._busy_until = 0
            ends = [asyncio.create_task(lane.waiting[-1].done.wait()) for lane in lanes]
            await asyncio.wait(ends, timeout=_LONGEST_WAIT)

    async def close(self) -> None:
        await self.caught_up()
        for lane in (self._short, self._long):
            if lane.task:
                lane.task.cancel()

    def _is_searched(self, text: str, session: str) -> bool:
        return self._searched.get(hash(text)) in ("", session)

    async def _work(self, lane: _Lane) -> None:
        lane.unpaused = STRETCH  # the reply's last event goes first
        while lane.waiting:
            job = lane.waiting[0]
            try:
                await self._search(job, lane)
            except Exception as error:
                log.error("A request was not searched for credentials. %s", describe(error))
            lane.size -= lane.waiting.popleft().size
            job.done.set()

    async def _pace(self, lane: _Lane, characters: int) -> None:
        lane.unpaused += characters
        if lane.unpaused >= STRETCH:
            lane.unpaused = 0
            await asyncio.sleep(lane.busy_pause if time.monotonic() < self._busy_until else _PAUSE_SECONDS)

    async def _search(self, job: _Job, lane: _Lane) -> None:
        holders = []
        for item, number in job.items:
            # An old result is decompressed each time that its text is asked for.
            text, found = item.text, list[Found]()
            await self._pace(lane, len(text) // _HASHING_IS_QUICKER)
            if self._is_searched(text, job.session):
                continue
            for start in range(0, len(text), STRETCH):
                await self._pace(lane, min(len(text) - start, STRETCH))
                found += found_in(text, start)
            if found:
                holders.append((item, number, found))
            else:
                self._searched[hash(text)] = ""
        if holders:
            await self._transactions.run(None, partial(_record, job, holders), heavy=True)
            self._searched.update({hash(item.text): job.session for item, _, _ in holders})


def _new_items(attempt: Attempt) -> list[tuple[Item, int]]:
    """What the upstream had not yet accepted, and the instructions."""
    items, view = attempt.request.prompt.items if attempt.request else [], attempt.request_view
    numbers = view.numbers[view.offset :] if view and len(view.numbers) - view.offset == len(items) else []
    accepted = max(view.settled - view.offset, 0) if view else 0
    places = [p for p in range(min(accepted, _OPENING)) if items[p].role == "system"]
    return [
        (items[p], numbers[p] if numbers else NO_ITEM)
        for p in (*places, *range(accepted, len(items)))
        if items[p].role in SEARCHED
    ]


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
