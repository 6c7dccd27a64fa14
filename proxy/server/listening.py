"""Where the server listens, who could reach it there, and whether a request could loop back to it."""

import errno
import ipaddress
import os
import socket
from contextlib import suppress
from urllib.request import getproxies_environment

from proxy.addresses import host_and_port, netloc, origin_of
from proxy.home import SetupError
from proxy.leases import LISTENER
from proxy.relay.routing import Router, shown
from proxy.settings import Settings


def listen(host: str, port: int, flag: str = "--port") -> socket.socket:
    if inherited := os.environ.pop(LISTENER, ""):
        return socket.socket(fileno=int(inherited))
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


def is_free(host: str, port: int) -> bool:
    try:
        listen(host, port).close()
    except SetupError:
        return False
    return True


def is_listening(url: str) -> bool:
    """Only a refusal counts against it, since a busy server may be slow to answer."""
    try:
        socket.create_connection(host_and_port(url), 1).close()
    except OSError as error:
        return not isinstance(error, ConnectionRefusedError)
    return True


def check_exposure(settings: Settings, listener: socket.socket) -> None:
    """Refuse a set-up that would open the proxy to others without tokens."""
    if settings.team:
        return _check_trusted_proxies(settings)
    if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        raise SetupError(
            f"Anyone who can reach {settings.host} could use this proxy and steer your sessions. "
            "Use 127.0.0.1, or add --team so that every request needs a token."
        )
    if settings.trusted_proxies:
        raise SetupError(
            "Behind a reverse proxy, anyone could use this proxy. Add --team, which needs tokens."
        )
    keys = {"`upstream_key`": settings.upstream_key}
    keys |= {f"The `key` of [upstreams.{name}]": named.key for name, named in settings.upstreams.items()}
    if unused := next((name for name, key in keys.items() if key), None):
        raise SetupError(f"{unused} is sent only by a team's server. Add --team, or give your agent the key.")
    return None


def _check_trusted_proxies(settings: Settings) -> None:
    for proxy in settings.trusted_proxies:
        try:
            ipaddress.ip_network(proxy)
        except ValueError as error:
            raise SetupError(
                f"Bad setting `trusted_proxies`: {proxy} is no address, and no network such as 10.0.0.0/8."
            ) from error


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return "http://" + netloc({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)


def public_url(settings: Settings, listener: socket.socket, *, tls: bool) -> str:
    if settings.public_url:
        return settings.public_url.rstrip("/").removesuffix("/v1")
    host, port = listener.getsockname()[:2]
    if settings.tls_hosts:
        host = settings.tls_hosts[0]
    elif ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"{'https' if tls else 'http'}://{netloc(host, port)}"


def refuse_loops(router: Router, host: str, port: int) -> None:
    """Refuse an upstream that is the proxy itself, which would relay each request for ever."""
    for provider in router.providers.values():
        if leads_to(provider.url, host, port):
            raise looping(provider.url)


def check_intercept_port(router: Router, host: str, port: int) -> None:
    listen(host, port, "--intercept-port").close()
    refuse_loops(router, host, port)
    for scheme, url in getproxies_environment().items():
        origin = origin_of(url if "://" in url else f"http://{url}")
        if scheme != "no" and origin and leads_to(origin, host, port):
            raise SetupError(
                f"{scheme.upper()}_PROXY names this proxy's own --intercept-port, so requests would go round for "
                "ever. Unset it for `standfast serve`; it is meant for the agent."
            )


def looping(url: str) -> SetupError:
    return SetupError(
        f"The upstream {shown(url)} is this proxy itself. Set --upstream, or the `url` of the named upstream, "
        "to the model API, such as https://api.openai.com/v1."
    )


def leads_to(url: str, host: str, port: int) -> bool:
    """Whether a URL reaches the socket that listens on this address."""
    name, its_port = host_and_port(url)
    if its_port != port:
        return False
    with suppress(OSError):
        ours = {ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(host, port)}
        everywhere = any(address.is_unspecified for address in ours)
        for family, _, _, _, address in socket.getaddrinfo(name, port, type=socket.SOCK_STREAM):
            found = ipaddress.ip_address(address[0])
            if found in ours or found.is_unspecified or (everywhere and _is_local(family, str(found))):
                return True
    return False


def _is_local(family: int, address: str) -> bool:
    with suppress(OSError), socket.socket(family) as probe:
        probe.bind((address, 0))
        return True
    return False
