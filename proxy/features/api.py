"""Mounts the HTTP API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.types import ASGIApp

from proxy.app import PREFIX, App, Lazy


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    def build() -> ASGIApp:
        from proxy.api import build_api

        return build_api(app)

    app.mounts[f"{PREFIX}/api"] = Lazy(build)
    yield
