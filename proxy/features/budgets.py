"""Lets `standfast pin` preview a pin with this server's budget."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from proxy.app import App
from proxy.budgets import published


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    with published(app.settings.home, app.settings.pin_budget, app.settings.context_window):
        yield
