"""Opens a connection to an origin, directly or through the machine's proxy."""

import asyncio
import socket
import ssl
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import cast
from urllib.parse import unquote_to_bytes, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from aiohappyeyeballs import start_connection

from proxy.relay.upstream.connection import Connection
from proxy.relay.upstream.response import Broken

CONNECT_SECONDS = 15
_PORTS = {"http": 80, "https": 443}
_NEXT_ADDRESS_SECONDS = 0.25
_PROBE_SECONDS = 60


@lru_cache(maxsize=64)
def proxy_for(scheme: str, name: str) -> str | None:
    proxies = getproxies_environment()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass_environment(name, proxies):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@dataclass(frozen=True, slots=True)
class Origin:
    secure: bool
    host: str
    port: int
    authority: bytes
    """As the `host` header gives it."""
    login: bytes
    """The URL's user and password, as the value of a header."""
    proxy: "Origin | None" = None

    @property
    def tunnel_end(self) -> bytes:
        return self.authority.removesuffix(b":%d" % self.port) + b":%d" % self.port

    @property
    def proxy_login(self) -> bytes:
        """A line for a request's head, if the proxy needs one."""
        return b"proxy-authorization: %b\r\n" % self.proxy.login if self.proxy and self.proxy.login else b""


@lru_cache(maxsize=64)
def origin_at(url: str, *, direct: bool = False) -> Origin:
    try:
        parts = urlsplit(url)
        usual, host = _PORTS[parts.scheme], (parts.hostname or "").encode("idna").decode()
        port = parts.port or usual
    except (KeyError, ValueError) as error:
        raise Broken(f"{'its proxy' if direct else 'it'} has no http:// or https:// address") from error
    authority = (f"[{host}]" if ":" in host else host) + (f":{port}" if port != usual else "")
    login = b":".join(unquote_to_bytes(part or "") for part in (parts.username, parts.password))
    proxy = None if direct else proxy_for(parts.scheme, parts.netloc.rpartition("@")[2])
    return Origin(
        parts.scheme == "https",
        host,
        port,
        authority.encode(),
        b"Basic " + b64encode(login) if "@" in parts.netloc else b"",
        origin_at(proxy, direct=True) if proxy else None,
    )


async def dial(origin: Origin, trust: Callable[[], ssl.SSLContext], idle: list[Connection]) -> Connection:
    loop, first = asyncio.get_running_loop(), origin.proxy or origin
    async with asyncio.timeout(CONNECT_SECONDS):
        addresses = await loop.getaddrinfo(first.host, first.port, type=socket.SOCK_STREAM)
        opened = await start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)
        _keep_alive(opened)
        tunnels = origin.proxy and origin.secure
        _, connection = await loop.create_connection(
            lambda: _Tunnel(opened, []) if tunnels else Connection(opened, idle),
            sock=opened,
            ssl=trust() if first.secure else None,
            server_hostname=first.host.rstrip(".") if first.secure else None,
        )
        if not isinstance(connection, _Tunnel):
            return connection
        try:
            return await connection.open(origin, trust(), Connection(opened, idle))
        except BaseException:
            connection.drop()
            raise


class _Tunnel(Connection):
    """A connection to a proxy, until it has been asked to lead to the origin."""

    async def open(self, origin: Origin, trust: ssl.SSLContext, inside: Connection) -> Connection:
        end = origin.tunnel_end
        head = b"CONNECT %b HTTP/1.1\r\nhost: %b\r\n%b\r\n" % (end, end, origin.proxy_login)
        response = self.request([head], head_only=True)
        await response.started()
        if response.status >= 300:
            raise Broken(f"the proxy on the way answered {response.status}")
        if self.transport.is_closing():
            raise Broken("the proxy on the way closed the connection")
        secured = await asyncio.get_running_loop().start_tls(
            self.transport, inside, trust, server_hostname=origin.host.rstrip(".")
        )
        inside.connection_made(cast(asyncio.Transport, secured))
        inside.outermost = self.transport
        return inside

    def release(self, *, reusable: bool) -> None:
        self._response = None


def _keep_alive(opened: socket.socket) -> None:
    """Routers forget a connection on which a model has been silent for some minutes."""
    with suppress(OSError, AttributeError):
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _PROBE_SECONDS)
