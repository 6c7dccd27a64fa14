"""Keeps a team's roster and certificate current."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing

from proxy.app import App
from proxy.features import every
from proxy.home import write_private
from proxy.team import PUBLIC_URL
from proxy.team.roster import REFRESH_SECONDS

_RELOAD_SECONDS = 3600


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        if (roster := app.roster) and (door := app.door):

            async def check_tokens() -> None:
                await roster.refresh()
                door.cut_off_the_revoked()

            write_private(app.settings.home / PUBLIC_URL, app.public_url)
            await stack.enter_context(closing(roster)).refresh()
            await stack.enter_async_context(every(REFRESH_SECONDS, check_tokens))
        if tls := app.tls:
            await stack.enter_async_context(every(_RELOAD_SECONDS, lambda: asyncio.to_thread(tls.reload)))
        yield
