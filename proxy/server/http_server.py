"""uvicorn, set up for relaying: it serves sockets that are already open, and drains WebSockets too."""

import asyncio
import logging
import math
import socket
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn

from ledger.text import count
from proxy.log import log
from proxy.relay.codings import MAX_BODY
from proxy.server.app import App
from proxy.server.protocol import HttpProtocol
from proxy.settings import Settings
from proxy.team.tls import Tls

_POLL_SECONDS = 0.05


class HttpServer(uvicorn.Server):
    def __init__(self, app: App, settings: Settings, tls: Tls | None) -> None:
        super().__init__(_config(app, settings))
        self._app, self._drain_seconds, self._tls = app, settings.drain_seconds, tls

    @asynccontextmanager
    async def running(self, sockets: list[socket.socket]) -> AsyncIterator[None]:
        task = asyncio.create_task(self.serve(sockets))
        try:
            yield
        finally:
            self.should_exit = True
            await task

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `process.serve` handles signals, and the demo leaves them alone

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Only the first socket speaks TLS."""
        servers = []
        for index, listener in enumerate(sockets or []):
            self.config.ssl = self._tls.context if self._tls and not index else None
            await super().startup([listener])
            servers += self.servers
        self.servers = servers

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn waits for HTTP streams, but would close a WebSocket in the middle of a response."""
        deadline = time.monotonic() + self._drain_seconds
        for server in self.servers:
            server.close()
        if busy := self._app.busy:
            log.info("Stopping after %s. A second signal stops at once.", count(busy, "open request"))
        while self._app.busy_sockets and time.monotonic() < deadline and not self.force_exit:
            await asyncio.sleep(_POLL_SECONDS)
        self.config.timeout_graceful_shutdown = max(math.ceil(deadline - time.monotonic()), 0)
        await super().shutdown(sockets)
        # A request that was cut off still has to record its reply.
        if unfinished := set(self.server_state.tasks):
            await asyncio.wait(unfinished, timeout=0 if self.force_exit else 1)


def _config(app: App, settings: Settings) -> uvicorn.Config:
    # Both libraries log request paths, and a path may hold a key.
    for name in ("uvicorn.error", "websockets"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return uvicorn.Config(
        app,
        interface="asgi3",
        http=HttpProtocol,
        ws="websockets-sansio",
        ws_max_size=MAX_BODY,
        ws_ping_timeout=None,
        ws_per_message_deflate=False,
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=bool(settings.trusted_proxies),
        forwarded_allow_ips=settings.trusted_proxies,
        server_header=False,
        date_header=False,
        # Longer than any client keeps an idle connection, so it never closes one just as a request sets out.
        timeout_keep_alive=620,
    )
