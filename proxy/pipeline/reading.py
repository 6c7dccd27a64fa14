"""Reads typed turns beside the requests that brought them, holding neither the ledger nor the event loop."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from ledger.contract.revising import standing
from ledger.contract.teaching import take_reading
from ledger.language.reading import Reading, read_turn
from ledger.language.revising import Standing
from ledger.sessions.entry import Turn
from ledger.sessions.events import Event, TurnTyped
from ledger.sessions.session import Session
from ledger.store.store import Transaction
from proxy.log import describe, log

MOST_WAITING = 256
"""If more sessions than this wait, a further one's turns are read when it is next used."""
_LONGEST_WAIT = 5


class TurnReader:
    def __init__(self, transact: Callable[[Callable[[Transaction], Any]], Awaitable[Any]]) -> None:
        self._transact, self._loop = transact, asyncio.get_running_loop()
        self._thread = ThreadPoolExecutor(1, "reader")
        self._waiting: dict[str, None] = {}
        self._task: asyncio.Task[None] | None = None

    def notice(self, session: Session, events: Sequence[Event]) -> None:
        """Called after each commit, on whichever thread made it."""
        if session.contract.unread and any(isinstance(event, TurnTyped) for event in events):
            self._loop.call_soon_threadsafe(self._queue, session.id)

    async def read(self, session_id: str) -> None:
        while job := await self._transact(partial(_next_job, session_id)):
            reading = await self._loop.run_in_executor(self._thread, read_turn, *job)
            await self._transact(partial(_record, session_id, job[0], reading))

    async def caught_up(self) -> None:
        """Wait for the reader, so that a question to the ledger sees the turns that came before it."""
        if self._task and not self._task.done():
            await asyncio.wait([self._task], timeout=_LONGEST_WAIT)

    def close(self) -> None:
        if self._task:
            self._task.cancel()
        self._thread.shutdown(cancel_futures=True)

    def _queue(self, session_id: str) -> None:
        if len(self._waiting) < MOST_WAITING:
            self._waiting[session_id] = None
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._work())

    async def _work(self) -> None:
        while self._waiting:
            del self._waiting[session_id := next(iter(self._waiting))]
            try:
                await self.read(session_id)
            except Exception as error:
                # A deleted ledger fails only once, so the next request might have nothing to report.
                log.error("A turn stays unread until its session's next request. %s", describe(error))


def _next_job(session_id: str, transaction: Transaction) -> tuple[Turn, tuple[Standing, ...]] | None:
    session = transaction.session(session_id, unread=True)
    if not (session and session.contract.unread):
        return None
    return session.contract.unread[0], standing(session, session.contract.unread[0])


def _record(session_id: str, turn: Turn, reading: Reading, transaction: Transaction) -> None:
    if session := transaction.session(session_id, unread=True):
        take_reading(session, turn, reading)
