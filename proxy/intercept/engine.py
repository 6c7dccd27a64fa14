"""Runs mitmproxy on a thread and an event loop of its own, so that its handshakes hold up no stream."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mitmproxy.addons import core, next_layer, proxyserver, tlsconfig
from mitmproxy.master import Master
from mitmproxy.options import Options

from proxy.addresses import admit, netloc
from proxy.home import SetupError
from proxy.intercept.addon import Addon
from proxy.intercept.scope import Handover, authority_for, distrust_message, model_hosts
from proxy.log import Throttle, log
from proxy.settings import Settings
from proxy.team.identity import Authenticator
from proxy.team.tls import Tls

_IDLE_SECONDS = 24 * 3600


@contextmanager
def intercepting(
    settings: Settings, port: int, url: str, public_url: str, auth: Authenticator, tls: Tls | None
) -> Iterator[None]:
    """Open the forward proxy of `serve --intercept-port`, in front of the listener at `url`."""
    hosts, loop, throttle = model_hosts(settings), asyncio.get_running_loop(), Throttle(60)
    authority = authority_for(settings.home, hosts)

    def distrusted(host: str) -> None:
        if throttle.allows(host):
            log.warning("%s", distrust_message(host))

    def check_token(token: str) -> asyncio.Future[object]:
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(auth.identify(token), loop))

    handover = Handover(
        hosts,
        url,
        partial(admit, settings.home),
        distrusted,
        check_token if settings.team else None,
        certificate=(lambda: tls.pem) if tls else None,
    )
    with forward_proxy(handover, authority.folder, settings.host, port) as bound:
        host = (tls and urlsplit(public_url).hostname) or settings.host
        log.info(
            "Intercepting %s: set HTTPS_PROXY=%s://%s%s and trust %s (see `standfast certs trust`).",
            ", ".join(hosts.names),
            "https" if tls else "http",
            "you:TOKEN@" if settings.team else "",
            netloc(host, bound),
            authority.certificate,
        )
        if settings.team and not tls:
            log.warning(
                "Tokens reach the forward proxy in the clear. `tls_hosts` or `tls_cert` gives it TLS."
            )
        yield


@contextmanager
def forward_proxy(handover: Handover, authority: Path, host: str, port: int) -> Iterator[int]:
    """Yield the port that it listens on. mitmproxy's state is global, so a process has one at a time."""
    # Its log holds URLs, and a URL may hold a key.
    logging.getLogger("mitmproxy").setLevel(logging.CRITICAL)
    started: Future[tuple[int, Callable[[], None]]] = Future()

    async def serve() -> None:
        asyncio.get_running_loop().set_exception_handler(_unless_cancelled)
        master, servers = Master(Options()), proxyserver.Proxyserver()
        master.addons.add(
            core.Core(), servers, next_layer.NextLayer(), tlsconfig.TlsConfig(), Addon(handover)
        )
        master.options.update(
            listen_host=host,
            listen_port=port,
            confdir=os.fspath(authority),
            upstream_cert=False,
            connection_strategy="lazy",
            http2=False,
            websocket=False,
            tcp_timeout=_IDLE_SECONDS,
            ssl_verify_upstream_trusted_ca=handover.ca and os.fspath(handover.ca),
        )
        if not await servers.setup_servers():
            raise SetupError(f"Cannot listen on {host} port {port}. Choose another with --intercept-port.")
        await master.running()
        started.set_result((servers.listen_addrs()[0][1], master.shutdown))
        await master.should_exit.wait()
        await servers.servers.update([])
        await master.done()

    def run() -> None:
        try:
            asyncio.run(serve())
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=run, name="intercept", daemon=True)
    thread.start()
    bound, stop = started.result()
    try:
        yield bound
    finally:
        stop()
        thread.join(5)


def _unless_cancelled(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Early releases of Python 3.12 print a traceback for each connection that is open at the end."""
    if not isinstance(context.get("exception"), asyncio.CancelledError):
        loop.default_exception_handler(context)
