"""Runs the server as the whole process, for `standfast serve`: its event loop, log, signals and memory."""

import asyncio
import ctypes
import gc
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path

from proxy.home import LARGEST_LOG, LOG
from proxy.leases import AGENTS, take_lock
from proxy.log import JsonFormatter, log, printing
from proxy.server.restarting import started_by, taking_over
from proxy.server.wiring import Server, serving
from proxy.services.upkeep import every
from proxy.settings import Settings

_LINGER_SECONDS = 3600
"""A client that was pointed here by hand holds no lock, so only its silence says that it has gone."""
_LOG_SECONDS = 3600
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8


def serve(settings: Settings, ready: Callable[[Server], None]) -> None:
    """Run until a signal. The first one drains open streams; a second stops at once."""
    _tune_interpreter()
    factory: Callable[[], asyncio.AbstractEventLoop] | None = None
    with suppress(ImportError):
        import uvloop

        factory = uvloop.new_event_loop
    formatter = JsonFormatter() if settings.log_format == "json" else None
    with printing(formatter), asyncio.Runner(loop_factory=factory) as runner:
        runner.run(_run(settings, ready))


async def _run(settings: Settings, ready: Callable[[Server], None]) -> None:
    stopping, loop = asyncio.Event(), asyncio.get_running_loop()
    async with AsyncExitStack() as stack:
        with taking_over(settings):
            server = await stack.enter_async_context(serving(settings))

        def stop(*_: object) -> None:
            server.http.force_exit = stopping.is_set()
            loop.call_soon_threadsafe(stopping.set)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        ready(server)
        gc.freeze()
        if started_by() == "run":
            await stack.enter_async_context(every(0.5, partial(_stop_if_unused, server, stopping)))
        if started_by():
            await stack.enter_async_context(
                every(_LOG_SECONDS, partial(asyncio.to_thread, _trim_log, settings.home))
            )
        await stopping.wait()


def _trim_log(home: Path) -> None:
    """It is copied and emptied, not renamed, because the process has it open as its output."""
    with suppress(FileNotFoundError):
        if (home / LOG).stat().st_size > LARGEST_LOG:
            shutil.copy(home / LOG, home / f"{LOG}.1")
            os.truncate(home / LOG, 0)


async def _stop_if_unused(server: Server, stopping: asyncio.Event) -> None:
    """A server that `standfast run` started stops when its last agent has gone."""
    last = server.router.last_unlaunched
    if last is not None and time.monotonic() - last < _LINGER_SECONDS:
        return
    # The lock is kept to the end, so that a new agent waits and then starts a server of its own.
    if take_lock(server.settings.home / AGENTS, wait=False) is not None:
        log.info("The last agent has gone, so the proxy stops.")
        stopping.set()


def _tune_interpreter() -> None:
    # Heavy work runs on threads, and streams should get their turn between its steps.
    sys.setswitchinterval(0.001)
    # By default the collector would scan the objects of requests in flight, nearly none of which are garbage.
    gc.set_threshold(5000)
    # glibc hands a large buffer back to the kernel at once, and the next body then faults in every page again.
    with suppress(OSError, AttributeError, TypeError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)
        mallopt(_M_TOP_PAD, 4 << 20)
        # Each thread would keep spare memory of its own, though the GIL lets only one of them run.
        mallopt(_M_ARENA_MAX, 1)
