"""What runs beside the relay for as long as the server does. The server's wiring starts each module's `running`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from proxy.log import describe, log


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
