"""Tells other commands where this server is, and stops one that was started for agents when the last has gone."""

import os
import signal
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from proxy.leases import AGENTS, ON_DEMAND, take_lock
from proxy.log import log
from proxy.presence import Presence, announced
from proxy.relay.routing import shown
from proxy.server.app import App
from proxy.services import every

LINGER_SECONDS = 3600
"""A client that was pointed here by hand holds no lock, so only its silence says that it has gone."""


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    settings = app.settings

    async def stop_if_unused() -> None:
        walk_in = app.router.last_walk_in
        if walk_in is not None and time.monotonic() - walk_in < LINGER_SECONDS:
            return
        # The lock is kept to the end, so that a new agent waits and then starts a server of its own.
        if take_lock(settings.home / AGENTS, wait=False) is not None:
            log.info("The last agent has gone, so the proxy stops.")
            signal.raise_signal(signal.SIGTERM)

    limits = settings.pin_budget, settings.context_window
    note = Presence(app.url, app.public_url, shown(settings.upstream), os.getpid(), settings.team, *limits)
    with announced(settings.home, note):
        async with every(0.5, stop_if_unused) if os.environ.get(ON_DEMAND) else nullcontext():
            yield
