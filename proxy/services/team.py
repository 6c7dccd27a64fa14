"""Sets up a team's door, and keeps its roster and the certificate current."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing

from proxy.server.app import App
from proxy.services import every

_RELOAD_SECONDS = 3600


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        if app.settings.team:
            from proxy.team.auth import TeamAuth
            from proxy.team.roster import REFRESH_SECONDS, Roster

            roster = app.roster = Roster(app.connect, app.settings.home, app.settings.token_grace_seconds)
            door = app.door = TeamAuth(app)

            async def check_tokens() -> None:
                await roster.refresh()
                door.cut_off_the_revoked()

            await stack.enter_context(closing(roster)).refresh()
            await stack.enter_async_context(every(REFRESH_SECONDS, check_tokens))
        if tls := app.tls:
            await stack.enter_async_context(every(_RELOAD_SECONDS, lambda: asyncio.to_thread(tls.reload)))
        yield
