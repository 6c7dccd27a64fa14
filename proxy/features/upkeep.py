"""Moves the database's log into its file, off the request path."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from proxy.app import App
from proxy.features import every

_SECONDS = 1


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    written = False

    def note(*_: object) -> None:
        nonlocal written
        written = True

    def tidy() -> None:
        with closing(app.connect()) as database:
            database.tidy()

    async def round_of_upkeep() -> None:
        nonlocal written
        if written and not app.settings.database:
            written = False
            await asyncio.to_thread(tidy)

    app.pipeline.desk.listeners.append(note)
    async with every(_SECONDS, round_of_upkeep):
        yield
