"""What runs beside the relay for as long as the server does.

Each module here defines `running(app)`, an async context manager, and is found by itself. It hooks into the
app (`mounts`, `pipeline.advisers`, `pipeline.watchers`, `pipeline.desk.listeners`) or starts a task, and
imports whatever is heavy only if the settings call for it.
"""

import asyncio
import importlib
import pkgutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from proxy.app import App
from proxy.journal import log
from proxy.pipeline.health import describe


@asynccontextmanager
async def all_running(app: App) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        for module in pkgutil.iter_modules(__path__):
            await stack.enter_async_context(importlib.import_module(f"{__name__}.{module.name}").running(app))
        yield


@asynccontextmanager
async def every(
    seconds: float, work: Callable[[], Awaitable[object]], *, first: float | None = None
) -> AsyncIterator[None]:
    """Do some work again and again. A failure is logged when it is new, and the next round comes all the same."""

    async def loop() -> None:
        last = ""
        await asyncio.sleep(seconds if first is None else first)
        while True:
            try:
                await work()
                last = ""
            except Exception as error:
                if (cause := describe(error)) != last:
                    log.warning("%s", last := cause)
            await asyncio.sleep(seconds)

    task = asyncio.create_task(loop())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task], timeout=1)
