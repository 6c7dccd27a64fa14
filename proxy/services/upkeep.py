"""Periodic work on the ledger, off the request path: retention, indexing, and checkpoints of its log."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from itertools import islice

from ledger.store.database import Database
from ledger.store.store import Transaction
from ledger.text import count
from proxy.log import describe, log
from proxy.pipeline.transactions import TransactionRunner

_DAY = 86400
_LONGEST_WAIT = 600
_SESSIONS_A_ROUND = 500
_PAUSE_SECONDS = 0.05
"""Retention pauses between two sessions, so that requests can reach the ledger."""
_CHECKPOINT_SECONDS = 1
_QUIET_SECONDS = 10


@asynccontextmanager
async def every(
    seconds: float, work: Callable[[], Awaitable[object]], *, first: float | None = None
) -> AsyncIterator[None]:
    """Repeat some work while the block runs. A new failure is logged, and does not stop the next round."""

    async def loop() -> None:
        last = ""
        await asyncio.sleep(seconds if first is None else first)
        while True:
            try:
                await work()
                last = ""
            except Exception as error:
                if (cause := describe(error)) != last:
                    log.warning("%s", last := cause)
            await asyncio.sleep(seconds)

    task = asyncio.create_task(loop())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task], timeout=1)


@asynccontextmanager
async def retention(
    days: float,
    connect: Callable[[], Database],
    transactions: TransactionRunner,
) -> AsyncIterator[None]:
    """Erase the archives that are older than `days`, and drop forgotten sessions from memory."""
    kept = days * _DAY
    stopping = unscrubbed = False

    def expire() -> None:
        nonlocal unscrubbed
        from ledger.store.audit import erasure

        before, erased = max(time.time() - kept, 0), 0
        with closing(connect()) as database:
            for session in islice(erasure.expired(database, before), _SESSIONS_A_ROUND):
                if stopping:
                    break
                if erasure.expire(database, session, before, "retention"):
                    erased, unscrubbed = erased + 1, True
                time.sleep(_PAUSE_SECONDS)
            unscrubbed = unscrubbed and not erasure.scrub(database)
        if erased:
            log.info("Retention erased the archived bodies of %s.", count(erased, "session"))

    async def one_round() -> None:
        if kept:
            await asyncio.to_thread(expire)
        if not transactions.failing:
            await transactions.run(None, Transaction.drop_forgotten, heavy=True)

    seconds = min(max(kept / 10, 0.5), _LONGEST_WAIT) if kept else _LONGEST_WAIT
    async with every(seconds, one_round, first=min(seconds, 5)):
        try:
            yield
        finally:
            stopping = True


@asynccontextmanager
async def indexing(connect: Callable[[], Database], transactions: TransactionRunner) -> AsyncIterator[None]:
    """Index sessions while no request passes, so that a search has little to catch up on."""
    seen, done = transactions.commits, -1

    def index() -> None:
        nonlocal done
        from ledger.store.finding.indexing import catch_up

        with closing(connect()) as database:
            for _ in catch_up(database):
                time.sleep(_PAUSE_SECONDS)
                if transactions.commits != seen:
                    return
        done = seen

    async def one_round() -> None:
        nonlocal seen
        quiet, seen = seen == transactions.commits, transactions.commits
        if quiet and done != seen and not transactions.failing:
            await asyncio.to_thread(index)

    async with every(_QUIET_SECONDS, one_round):
        try:
            yield
        finally:
            seen = -1  # This stops the thread.


def checkpoints(
    connect: Callable[[], Database], transactions: TransactionRunner
) -> AbstractAsyncContextManager[None]:
    """Move SQLite's write-ahead log into its file after commits, so that no request has to."""
    done = 0

    def checkpoint() -> None:
        with closing(connect()) as database:
            database.tidy()

    async def one_round() -> None:
        nonlocal done
        if transactions.commits != done:
            done = transactions.commits
            await asyncio.to_thread(checkpoint)

    return every(_CHECKPOINT_SECONDS, one_round)
