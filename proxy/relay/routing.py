"""Decides where a request goes."""

import ipaddress
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from proxy.home import SetupError
from proxy.settings import Settings
from rewriters.dialects.dialect import Carrier, Dialect


@dataclass(frozen=True, slots=True)
class Target:
    url: str
    """With the query, so it is never logged or stored."""
    host: str
    name: str
    """Host and port, for people."""
    carrier: Carrier | None = None
    """None leaves it to the dialect."""
    key: str = field(default="", repr=False)
    """The provider's key that the server holds for this upstream, and for no other."""

    def carrier_for(self, dialect: Dialect) -> Carrier:
        return self.carrier or dialect.default_carrier(self.host)


def shown(url: str) -> str:
    """A URL without the parts that may hold a credential."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


class Router:
    def __init__(self, settings: Settings) -> None:
        self._upstream = urlsplit(settings.upstream)
        self._carrier = None if settings.carrier == "auto" else settings.carrier
        self._key = settings.upstream_key.get_secret_value() if settings.upstream_key else ""

    def route(self, path: str, query: str, headers: Mapping[str, str]) -> Target:
        """`/v1/*` goes under the upstream's path; any other path goes to its origin as it is."""
        upstream = self._upstream
        if path == "/v1" or path.startswith("/v1/"):
            path = (upstream.path.rstrip("/") or "/v1") + path.removeprefix("/v1")
        query = "&".join(filter(None, (upstream.query, query)))
        url = f"{upstream.scheme}://{upstream.netloc}{path}{'?' if query else ''}{query}"
        return Target(url, upstream.hostname or "", upstream.netloc.rpartition("@")[2], self._carrier, self._key)


def refuse_loop(url: str, listener: socket.socket) -> None:
    """An upstream that is the proxy itself would relay each request for ever."""
    parts = urlsplit(url)
    host, port = listener.getsockname()[:2]
    if (parts.port or (443 if parts.scheme == "https" else 80)) != port:
        return
    with suppress(OSError):
        for family, _, _, _, address in socket.getaddrinfo(parts.hostname, port, type=socket.SOCK_STREAM):
            found = ipaddress.ip_address(address[0])
            everywhere = ipaddress.ip_address(host).is_unspecified
            if str(found) == host or found.is_unspecified or (everywhere and _is_local(family, str(found))):
                raise SetupError(
                    f"The upstream {shown(url)} is this proxy itself. Set --upstream to the model API, "
                    "such as https://api.openai.com/v1."
                )


def _is_local(family: int, address: str) -> bool:
    with suppress(OSError), socket.socket(family) as probe:
        probe.bind((address, 0))
        return True
    return False
