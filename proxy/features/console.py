"""Mounts the web console."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.types import ASGIApp

from proxy.app import PREFIX, App, Lazy


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    def build() -> ASGIApp:
        from proxy.console.site import build_console

        return build_console(app)

    app.mounts[PREFIX] = Lazy(build)
    yield
