"""Runs the ledger's transactions, one at a time, without holding up any stream.

A small transaction on a local database takes less time than a hop to another thread, so it runs on the event
loop. A large one, or one that would have to wait, runs on the runner's own thread.
"""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import TypeVar

from ledger.errors import LedgerBusy, LedgerError, Unread
from ledger.sessions.events import Event
from ledger.sessions.session import Session
from ledger.store.database import Database
from ledger.store.loading import Loaded
from ledger.store.store import Store, Transaction
from proxy.log import notify
from proxy.pipeline.reading import TurnReader

T = TypeVar("T")
Listener = Callable[[Session, Sequence[Event]], None]


class TransactionRunner:
    def __init__(
        self, connect: Callable[[], Database], *, keeps_content: bool, on_commit: Sequence[Listener]
    ) -> None:
        """`on_commit` hears the news in each commit, on whichever thread made it, and must be quick."""
        self.reader = TurnReader(partial(self.run, None))
        self._listeners = (self.reader.notice, *on_commit)
        self.commits = 0
        self.failing = False
        self._connect = connect
        self._store = Store(connect(), keeps_content=keeps_content, reads_aside=True)
        self._broken = False
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "ledger")
        self._aside = ThreadPoolExecutor(1, "bulk")
        self._queued = 0

    async def run(self, user: str | None, work: Callable[[Transaction], T], *, heavy: bool = False) -> T:
        while True:
            try:
                return await self._run(user, work, heavy=heavy)
            except Unread as unread:
                await self.reader.read(unread.args[0])

    async def _run(self, user: str | None, work: Callable[[Transaction], T], *, heavy: bool) -> T:
        quick = not (heavy or self._queued or self._broken) and self._store.database.local
        if quick and self._lock.acquire(blocking=False):
            try:
                return self._transact(user, work, wait=False, hurried=True)
            except LedgerBusy:
                pass
            finally:
                self._lock.release()
        # After a failure nobody waits for the database again, or every request would be late by that much.
        return await self._on_thread(lambda: self._transact(user, work, wait=not self.failing, hurried=False))

    async def recall(self, user: str, work: Callable[[list[Session]], T]) -> T:
        """Work on what is in memory, for when the database is away."""
        return await self._on_thread(lambda: work(self._store.remembered(user)))

    async def aside(self, work: Callable[[Database], T]) -> T:
        """Long work that only reads, with a connection of its own. One at a time, or streams would starve."""

        def connected() -> T:
            with closing(self._connect()) as database:
                return work(database)

        return await asyncio.get_running_loop().run_in_executor(self._aside, connected)

    async def give_up(self, lent: Loaded) -> None:
        await self._on_thread(lambda: self._store.give_up(lent))

    def close(self) -> None:
        self.reader.close()
        self._aside.shutdown(cancel_futures=True)
        self._thread.shutdown()
        self._store.database.close()

    async def _on_thread(self, job: Callable[[], T]) -> T:
        def locked() -> T:
            with self._lock:
                return job()

        self._queued += 1
        try:
            # A client that leaves takes nothing back from the ledger.
            return await asyncio.shield(asyncio.get_running_loop().run_in_executor(self._thread, locked))
        finally:
            self._queued -= 1

    def _transact(
        self, user: str | None, work: Callable[[Transaction], T], *, wait: bool, hurried: bool
    ) -> T:
        try:
            if self._broken:
                self._store.database.close()
                self._store.database, self._broken = self._connect(), False
            with self._store.transaction(user, wait=wait, hurried=hurried) as transaction:
                result = work(transaction)
        except LedgerError as error:
            busy = isinstance(error, LedgerBusy)
            self._broken |= not busy
            self.failing |= not (hurried and busy)
            raise
        self.failing, self.commits = False, self.commits + 1
        for session, events in transaction.news:
            notify(self._listeners, session, events)
        return result
