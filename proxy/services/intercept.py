"""Opens the forward proxy of `serve --intercept-port`."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from functools import partial
from urllib.parse import urlsplit

from proxy.home import SetupError
from proxy.log import Quiet, log
from proxy.server.app import App


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    port = app.settings.intercept_port
    with nullcontext() if port is None else _intercepting(app, port):
        yield


@contextmanager
def _intercepting(app: App, port: int) -> Iterator[None]:
    from proxy.intercept import require_mitmproxy

    require_mitmproxy()

    from proxy.addresses import admit
    from proxy.intercept.engine import forward_proxy
    from proxy.intercept.handover import Handover, distrust_message
    from proxy.intercept.scope import authority_for, model_hosts
    from proxy.server.listening import listen
    from proxy.team.identity import identify

    settings, loop = app.settings, asyncio.get_running_loop()
    listen(settings.host, port, "--intercept-port").close()
    _refuse_loops(app, port)
    hosts = model_hosts(settings)
    authority = authority_for(settings.home, hosts)
    quiet = Quiet(60)

    def distrusted(host: str) -> None:
        if quiet.is_over(host):
            log.warning("%s", distrust_message(host))

    def check_token(token: str) -> asyncio.Future[object]:
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(identify(app, token), loop))

    tls = app.tls
    handover = Handover(
        hosts,
        app.url,
        partial(admit, settings.home),
        distrusted,
        check_token if settings.team else None,
        certificate=(lambda: tls.pem) if tls else None,
    )
    with forward_proxy(handover, authority.folder, settings.host, port) as bound:
        host = (tls and urlsplit(app.public_url).hostname) or settings.host
        log.info(
            "Intercepting %s: set HTTPS_PROXY=%s://%s%s:%d and trust %s (see `standfast certs trust`).",
            ", ".join(hosts.names),
            "https" if tls else "http",
            "you:TOKEN@" if settings.team else "",
            f"[{host}]" if ":" in host else host,
            bound,
            authority.certificate,
        )
        if settings.team and not tls:
            log.warning(
                "Tokens reach the forward proxy in the clear. `tls_hosts` or `tls_cert` gives it TLS."
            )
        yield


def _refuse_loops(app: App, port: int) -> None:
    from urllib.request import getproxies_environment

    from proxy.addresses import origin_of
    from proxy.server.loops import leads_to, refuse_loops

    refuse_loops(app.router, app.settings.host, port)
    for scheme, url in getproxies_environment().items():
        origin = origin_of(url if "://" in url else f"http://{url}")
        if scheme != "no" and origin and leads_to(origin, app.settings.host, port):
            raise SetupError(
                f"{scheme.upper()}_PROXY names this proxy's own --intercept-port, so requests would go round for "
                "ever. Unset it for `standfast serve`; it is meant for the agent."
            )
