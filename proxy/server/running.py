"""Starts and stops the server."""

import asyncio
import gc
import logging
import math
import signal
import socket
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager, suppress

import uvicorn

from ledger.language.claims import claims_completion
from ledger.language.encoder import encoder
from proxy.home import generated_token, make_home, open_database
from proxy.log import Json, log, printing
from proxy.pipeline.pipeline import Pipeline
from proxy.pipeline.transactions import TransactionRunner
from proxy.relay.codings import MAX_BODY
from proxy.relay.routing import Router
from proxy.relay.upstream import Upstream
from proxy.server.app import App
from proxy.server.listening import check_proxies, check_reach, listen, local_url, public_url
from proxy.server.loops import refuse_loops
from proxy.server.origins import OriginCheck
from proxy.server.tuning import tune
from proxy.server.wiring import wired
from proxy.settings import Settings
from proxy.team.tls import Tls
from proxy.terminal import count

_POLL_SECONDS = 0.05


class _Server(uvicorn.Server):
    def __init__(self, app: App) -> None:
        super().__init__(_config(app))
        self._app = app

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `serve` decides what a signal means, and the demo takes none

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Only the first socket speaks TLS."""
        servers = []
        for index, listener in enumerate(sockets or []):
            self.config.ssl = self._app.tls.context if self._app.tls and not index else None
            await super().startup([listener])
            servers += self.servers
        self.servers = servers

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn waits for HTTP streams, but would close a WebSocket in the middle of a response."""
        visits, deadline = self._app.visits, time.monotonic() + self._app.settings.drain_seconds
        for server in self.servers:
            server.close()
        if busy := sum(visit.in_turn for visit in visits):
            log.info("Stopping after %s. A second signal stops at once.", count(busy, "open request"))
        while any(v.socket and v.in_turn for v in visits) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
            if self.force_exit:
                break
        self.config.timeout_graceful_shutdown = max(math.ceil(deadline - time.monotonic()), 0)
        await super().shutdown(sockets)
        # What was cut off still has its reply to record.
        if unfinished := set(self.server_state.tasks):
            await asyncio.wait(unfinished, timeout=0 if self.force_exit else 1)


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[tuple[App, uvicorn.Server]]:
    """The proxy, ready for requests. Leaving the block drains the streams that are still open."""
    home = make_home(settings.home)
    with ExitStack() as sockets:
        listeners = [sockets.enter_context(closing(listen(settings.host, settings.port)))]
        check_reach(settings, listeners[0])
        check_proxies(settings)
        router = Router(settings)
        host, port = listeners[0].getsockname()[:2]
        refuse_loops(router, host, port)
        pages = OriginCheck(settings.allowed_origins, port)
        tls = Tls(settings) if settings.tls_cert or settings.tls_key or settings.tls_hosts else None
        if tls:
            # The certificate names the machine as others know it, so its own commands get a way in of their own.
            listeners.append(sockets.enter_context(closing(listen("127.0.0.1", 0))))
        upstream = Upstream(settings.upstream_ca)
        token = settings.admin_token.get_secret_value() if settings.admin_token else generated_token(home)
        transactions = TransactionRunner(
            lambda: open_database(home, settings.database), keeps_content=settings.archive == "full"
        )
        app = App(
            settings,
            Pipeline(settings, transactions),
            upstream,
            router,
            pages,
            local_url(listeners[-1]),
            token,
        )
        app.tls, app.public_url = tls, public_url(settings, listeners[0], tls=bool(tls))
        # The readers load their tables on first use, which no request should wait for.
        with suppress(OSError, RuntimeError):  # a damaged model costs the labels, and each turn says so
            encoder()
        claims_completion("Warmed up.")
        try:
            async with wired(app):
                server = _Server(app)
                task = asyncio.create_task(server.serve(listeners))
                try:
                    yield app, server
                finally:
                    server.should_exit = True
                    await task
        finally:
            await upstream.close()
            transactions.close()


def _config(app: App) -> uvicorn.Config:
    # Both libraries log request paths, and a path may hold a key.
    for name in ("uvicorn.error", "websockets", "aiohttp"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return uvicorn.Config(
        app,
        interface="asgi3",
        http="httptools",
        ws="websockets-sansio",
        ws_max_size=MAX_BODY,
        ws_ping_timeout=None,
        ws_per_message_deflate=False,
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=bool(app.settings.trusted_proxies),
        forwarded_allow_ips=app.settings.trusted_proxies,
        server_header=False,
        date_header=False,
        # Longer than any client keeps an idle connection, so it never closes one just as a request sets out.
        timeout_keep_alive=620,
    )


def serve(settings: Settings, ready: Callable[[App], None]) -> None:
    """Run until a signal. The first one drains open streams; a second stops at once."""

    async def run() -> None:
        stopping, loop = asyncio.Event(), asyncio.get_running_loop()
        async with serving(settings) as (app, server):

            def stop(*_: object) -> None:
                server.force_exit = stopping.is_set()
                loop.call_soon_threadsafe(stopping.set)

            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, stop)
            ready(app)
            gc.freeze()
            await stopping.wait()

    tune()
    factory: Callable[[], asyncio.AbstractEventLoop] | None = None
    with suppress(ImportError):
        import uvloop

        factory = uvloop.new_event_loop
    formatter = Json() if settings.log_format == "json" else None
    with printing(formatter), asyncio.Runner(loop_factory=factory) as runner:
        runner.run(run())
