"""Keeps a team's roster current."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from proxy.app import App
from proxy.features import every
from proxy.team.roster import REFRESH_SECONDS


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    if not app.roster:
        yield
        return
    with closing(app.roster) as roster:
        await roster.refresh()
        async with every(REFRESH_SECONDS, roster.refresh):
            yield
