"""Erases the archives whose retention has ended, and lets go of sessions that were forgotten."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from itertools import islice

from ledger.store.store import Transaction
from proxy.log import log
from proxy.server.app import App
from proxy.services import every
from proxy.terminal import count

_DAY = 86400
_LONGEST_WAIT = 600
_SESSIONS_A_ROUND = 500
_BREATH = 0.05
"""Seconds between two sessions, in which requests get at the ledger."""


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    kept = app.settings.retention_days * _DAY
    stopping = unscrubbed = False

    def expire() -> None:
        nonlocal unscrubbed
        from ledger.store.audit import erasure

        before, erased = max(time.time() - kept, 0), 0
        with closing(app.connect()) as database:
            for session in islice(erasure.expired(database, before), _SESSIONS_A_ROUND):
                if stopping:
                    break
                if erasure.expire(database, session, before, "retention"):
                    erased, unscrubbed = erased + 1, True
                time.sleep(_BREATH)
            unscrubbed = unscrubbed and not erasure.scrub(database)
        if erased:
            log.info("Retention erased the archived bodies of %s.", count(erased, "session"))

    async def round_of_retention() -> None:
        if kept:
            await asyncio.to_thread(expire)
        if not app.pipeline.transactions.failing:
            await app.pipeline.transactions.run(None, Transaction.drop_forgotten, heavy=True)

    seconds = min(max(kept / 10, 0.5), _LONGEST_WAIT) if kept else _LONGEST_WAIT
    async with every(seconds, round_of_retention, first=min(seconds, 5)):
        try:
            yield
        finally:
            stopping = True
