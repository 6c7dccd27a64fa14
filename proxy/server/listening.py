"""Where the server listens, who could reach it there, and by which URL."""

import errno
import ipaddress
import socket

from proxy.home import SetupError
from proxy.settings import Settings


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


def is_free(host: str, port: int) -> bool:
    try:
        listen(host, port).close()
    except SetupError:
        return False
    return True


def check_reach(settings: Settings, listener: socket.socket) -> None:
    if settings.team:
        return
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


def check_proxies(settings: Settings) -> None:
    for proxy in settings.trusted_proxies:
        try:
            ipaddress.ip_network(proxy)
        except ValueError as error:
            raise SetupError(
                f"Bad setting `trusted_proxies`: {proxy} is no address, and no network such as 10.0.0.0/8."
            ) from error


def _url(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return _url("http", {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)


def public_url(settings: Settings, listener: socket.socket, *, tls: bool) -> str:
    if settings.public_url:
        return settings.public_url.rstrip("/").removesuffix("/v1")
    host, port = listener.getsockname()[:2]
    if settings.tls_hosts:
        host = settings.tls_hosts[0]
    elif ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return _url("https" if tls else "http", host, port)
