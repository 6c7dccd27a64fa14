"""Starts and stops the server."""

import asyncio
import errno
import gc
import ipaddress
import logging
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress

import uvicorn

from ledger.language.claims import claims_completion
from ledger.language.reading import read_turn
from proxy import journal
from proxy.app import App
from proxy.features import all_running
from proxy.home import SetupError, generated_token, make_home, open_database
from proxy.pipeline.desk import Desk
from proxy.pipeline.pipeline import Pipeline
from proxy.relay.codings import MAX_BODY
from proxy.relay.routing import Router, refuse_loop
from proxy.relay.upstream import Upstream
from proxy.settings import Settings
from proxy.team.roster import Roster

DRAIN_SECONDS = 30


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `serve` decides what a signal means, and the demo takes none


def listen(host: str, port: int, flag: str = "--port") -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(
                f"Port {port} on {host} is in use. Stop what holds it, or choose another with {flag}."
            ) from error
        raise SetupError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Check --host and {flag}."
        ) from error


def _check_reach(settings: Settings, listener: socket.socket) -> None:
    if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        raise SetupError(
            f"Anyone who can reach {settings.host} could use this proxy and steer your sessions. Use 127.0.0.1."
        )


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[tuple[App, uvicorn.Server]]:
    """The proxy, ready for requests. Leaving the block drains the streams that are still open."""
    home = make_home(settings.home)
    with closing(listen(settings.host, settings.port)) as listener:
        _check_reach(settings, listener)
        refuse_loop(settings.upstream, listener)
        upstream = Upstream(settings.upstream_ca)
        token = settings.admin_token.get_secret_value() if settings.admin_token else generated_token(home)
        desk = Desk(lambda: open_database(home, settings.database), keeps_content=settings.archive == "full")
        desk.listeners.append(journal.report)
        host, port = listener.getsockname()[:2]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        app = App(settings, Pipeline(settings, desk), upstream, Router(settings), url, token)
        if settings.team:
            app.roster = Roster(app.connect, settings.token_grace_seconds)
        server = _Server(_config(app))
        # The readers load their weights on first use, which no request should wait for.
        read_turn("Warm up.")
        claims_completion("Warmed up.")
        try:
            async with all_running(app):
                task = asyncio.create_task(server.serve([listener]))
                try:
                    yield app, server
                finally:
                    server.should_exit = True
                    await task
        finally:
            await upstream.close()
            desk.close()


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
        proxy_headers=False,
        server_header=False,
        date_header=False,
        # Longer than any client keeps an idle connection, so it never closes one just as a request sets out.
        timeout_keep_alive=620,
        timeout_graceful_shutdown=DRAIN_SECONDS,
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

    # Heavy work runs on threads, and streams should get their turn between its steps.
    sys.setswitchinterval(0.001)
    factory: Callable[[], asyncio.AbstractEventLoop] | None = None
    with suppress(ImportError):
        import uvloop

        factory = uvloop.new_event_loop
    with journal.printing(), asyncio.Runner(loop_factory=factory) as runner:
        runner.run(run())
