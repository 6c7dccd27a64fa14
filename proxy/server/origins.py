"""Keeps web pages out of a relay that asks for no token.

A browser names the page in `Origin` on every POST and WebSocket. A page that has pointed its own name at this
machine leaves that name in `Host`. Neither header is the page's to choose.
"""

import ipaddress
from collections.abc import Mapping, Sequence
from contextlib import suppress

from proxy.addresses import INTERCEPTED, host_and_port, origin_of
from proxy.home import SetupError
from proxy.rejection import Rejection
from proxy.terminal import one_line

_LOCAL_SUFFIXES = (".localhost", ".internal")
_NO_ORIGIN = "null"


class OriginCheck:
    def __init__(self, allowed: Sequence[str], port: int) -> None:
        self._usual_hosts = frozenset((None, f"127.0.0.1:{port}", f"localhost:{port}", f"[::1]:{port}"))
        self._origins = {origin for entry in allowed for origin in _spellings(entry)}
        self._names = {host_and_port(origin)[0] for origin in self._origins - {_NO_ORIGIN}}

    def check(self, headers: Mapping[str, str]) -> None:
        if "origin" not in headers and headers.get("host") in self._usual_hosts:
            return
        host, origin = headers.get("host", "localhost"), headers.get("origin", "").strip().lower()
        name = _name(f"http://{host}")
        # Nobody can register these, so they lead here by the user's own doing, as from a container.
        if not (
            name in self._names
            or _address(name)
            or "." not in name
            or name.endswith((*_LOCAL_SUFFIXES, ".local"))
        ):
            what, entry = "requests for the host name", name
        elif origin and not (INTERCEPTED in headers and _address(name)) and not self._trusts(origin, name):
            what, entry = "the web page", origin
        else:
            return
        raise Rejection(
            403,
            "origin_not_allowed",
            f"standfast does not relay for {what} {one_line(entry, 100)}, since any site could then read your "
            "sessions. If it is yours, add it to the setting `allowed_origins`.",
        )

    def _trusts(self, origin: str, host: str) -> bool:
        if origin == _NO_ORIGIN:  # any page can make a frame that has none
            return origin in self._origins
        if not origin.startswith(("http:", "https:")):
            return True  # an installed app or extension
        name = _name(origin)
        address = _address(name)
        return (
            origin_of(origin) in self._origins
            or bool(address and (address.is_loopback or address.is_unspecified))
            or f".{name}".endswith(_LOCAL_SUFFIXES)
            # Some WebSocket libraries give the server's own address as theirs.
            or bool(address and name == host)
        )


def _spellings(entry: str) -> list[str]:
    if entry.strip().lower() == _NO_ORIGIN:
        return [_NO_ORIGIN]
    origins = (
        [origin_of(entry)] if "://" in entry else [origin_of(f"{s}://{entry}") for s in ("http", "https")]
    )
    if not all(origins):
        raise SetupError(
            f"Bad setting `allowed_origins`: {entry[:80]!r} is neither a web origin nor a host. "
            "Write it as https://chat.example.com or chat.example.com:3000."
        )
    return origins


def _name(url: str) -> str:
    """A URL's host name. One that cannot be read gets a name that is never trusted."""
    return host_and_port(origin)[0].removesuffix(".") if (origin := origin_of(url)) else "unreadable.invalid"


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(name)
    return None
