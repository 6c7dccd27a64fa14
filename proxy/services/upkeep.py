"""Moves the database's log into its file, off the request path."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from proxy.server.app import App
from proxy.services import every

_SECONDS = 1


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    transactions, tidied = app.pipeline.transactions, 0

    def tidy() -> None:
        with closing(app.connect()) as database:
            database.tidy()

    async def round_of_upkeep() -> None:
        nonlocal tidied
        if transactions.commits != tidied and not app.settings.database:
            tidied = transactions.commits
            await asyncio.to_thread(tidy)

    async with every(_SECONDS, round_of_upkeep):
        yield
