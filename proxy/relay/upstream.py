"""Connections to the upstream: proxies, trust, and why one failed."""

import os
import socket
import ssl
from collections.abc import AsyncIterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from yarl import URL

from proxy.home import SetupError
from proxy.relay.codings import MAX_BODY
from proxy.relay.headers import RawHeaders, as_text
from proxy.relay.routing import Target, shown

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

BROKEN = (aiohttp.ClientError, OSError, aiohttp.http.HttpProcessingError)
CONNECT_SECONDS = 15
_LONGEST_HEADER = 1 << 16


@lru_cache(maxsize=64)
def proxy_for(scheme: str, name: str) -> str | None:
    proxies = getproxies_environment()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass_environment(name, proxies):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


class Upstream:
    def __init__(self, ca: Path | None) -> None:
        self._ca = ca
        if ca:
            _ = self.trust  # a bad file should stop the start, not the first request

    @cached_property
    def trust(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        paths = ssl.get_default_verify_paths()
        if not (paths.cafile or paths.capath):
            import certifi

            context.load_verify_locations(certifi.where())
        try:
            if self._ca:
                context.load_verify_locations(self._ca)
        except OSError as error:
            cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise SetupError(f"Cannot use {self._ca} as `upstream_ca`: {cause}.") from error
        return context

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        # No read timeout: a model may reason in silence for as long as its client cares to wait.
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=60),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            auto_decompress=False,
            max_field_size=_LONGEST_HEADER,
        )

    async def send(
        self, method: str, target: Target, headers: RawHeaders, body: bytes | AsyncIterator[bytes] | None
    ) -> aiohttp.ClientResponse:
        url = URL(target.url, encoded=True)
        if url.user and any(name == b"authorization" for name, _ in headers):
            url = url.with_user(None)
        return await self._session.request(
            method,
            url,
            headers=as_text(headers),
            data=body,
            allow_redirects=False,
            proxy=proxy_for(url.scheme, target.name),
            ssl=self.trust if url.scheme == "https" else True,
        )

    async def open_socket(
        self, target: Target, headers: RawHeaders, subprotocols: list[str]
    ) -> "ClientConnection":
        from websockets.asyncio.client import connect
        from websockets.typing import Subprotocol

        class Connect(connect):
            def process_redirect(self, exc: Exception) -> Exception:
                return exc  # a redirect is the client's to follow

        scheme = urlsplit(target.url).scheme
        return await Connect(
            "ws" + target.url.removeprefix("http"),
            additional_headers=[(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers],
            subprotocols=[Subprotocol(name) for name in subprotocols] or None,
            user_agent_header=None,
            proxy=proxy_for(scheme, target.name),
            ssl=self.trust if scheme == "https" else None,
            open_timeout=CONNECT_SECONDS,
            ping_timeout=None,
            close_timeout=2,
            max_size=MAX_BODY,
        )

    async def close(self) -> None:
        if "_session" in self.__dict__:
            await self._session.close()


def before_the_break(response: aiohttp.ClientResponse) -> bytes:
    """aiohttp raises ahead of what it has already received, and that is the client's too."""
    return response.content._read_nowait(-1)


def is_delimited(response: aiohttp.ClientResponse) -> bool:
    """Without a length or chunks, an upstream that dies looks like one that has finished."""
    return "content-length" in response.headers or "transfer-encoding" in response.headers


def explain(error: BaseException, target: Target) -> str:
    """Cause and remedy. An exception's own text is never used: it may hold the URL, and so a key."""
    cause = getattr(error, "certificate_error", None) or getattr(error, "os_error", None) or error
    remedy = "Check that it is running and that `upstream` names it."
    if isinstance(cause, ssl.SSLCertVerificationError):
        reason = f"its certificate is not trusted ({cause.verify_message})"
        remedy = "If it has a private CA, set `upstream_ca` to that CA's certificate."
    elif isinstance(cause, ssl.SSLError):
        reason, remedy = "the TLS handshake failed", "Check whether it speaks https or http."
    elif isinstance(cause, TimeoutError):
        reason = f"it did not accept a connection in {CONNECT_SECONDS} seconds"
    elif isinstance(cause, socket.gaierror):
        reason, remedy = "its name was not found", "Check `upstream` and the network."
    elif isinstance(cause, OSError) and cause.errno:
        reason = os.strerror(cause.errno).lower()
    else:
        reason = "it closed the connection without a valid reply"
    if proxy := proxy_for(urlsplit(target.url).scheme, target.name):
        remedy += f" The request went through the proxy {shown(proxy)} (see HTTPS_PROXY and NO_PROXY)."
    return f"standfast could not reach the upstream {target.name}: {reason}. {remedy}"
