"""Tells other commands where this server is."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from proxy.app import App
from proxy.presence import announced
from proxy.relay.routing import shown


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    with announced(app.settings.home, app.url, shown(app.settings.upstream)):
        yield
