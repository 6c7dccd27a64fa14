"""The way out, for the relay and for standfast's own requests: httpx for HTTP, websockets for WebSocket.

Requests go straight to httpx's transport. Its client would add headers, keep cookies and decode replies.
"""

import asyncio
import os
import re
import socket
import ssl
from base64 import b64encode
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, cast
from urllib.parse import quote

import httpx2

from proxy.network import CONNECT_SECONDS, proxy_for, trust
from proxy.relay.codings import MAX_BODY
from proxy.relay.headers import RawHeaders
from proxy.relay.routing import Target, shown
from proxy.relay.sockets import Socket, Sockets, SocksTrace

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

Body = list[bytes | memoryview] | AsyncIterator[bytes] | None
"""Parts that are all there, which are given a `content-length`, or a stream."""

_LARGEST_ANSWER = 1 << 20
_SLICE = 1 << 20
"""The most that is written at once. Encrypting more would hold up every stream."""
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=60)
_URL = re.compile(r"([^/]*(?://[^/?]*)?)/?(.*)", re.DOTALL)
_PRINTABLE = bytes(range(0x21, 0x7F))
_HARMLESS_TWICE = ("GET", "HEAD", "OPTIONS", "PUT", "DELETE")
_REMEDIES = {
    ssl.SSLCertVerificationError: "If it has a private CA, set `upstream_ca` to that CA's certificate.",
    ssl.SSLError: "Check whether it speaks https or http.",
    socket.gaierror: "Check `upstream` and the network.",
    Exception: "Check that it is running and that `upstream` names it.",
}


class Broken(ConnectionError):
    """The message says why, and holds nothing from a URL or a header."""


class _Unanswered(Broken):
    """The connection ended, or was out of step, before the reply began."""


MAYBE_RECEIVED = (_Unanswered, ConnectionResetError)
"""The faults of a connection that was made."""


class _Origin(NamedTuple):
    url: httpx2.URL
    transport: httpx2.AsyncHTTPTransport
    by_socks: bool


class Upstream:
    def __init__(self, ca: Path | None) -> None:
        self._ca = ca
        self._origins: dict[str, _Origin] = {}
        if ca:
            _ = self._trust  # a bad file should stop the start, not the first request

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return trust(self._ca, role="`upstream_ca`")

    async def send(self, method: str, url: str, headers: RawHeaders, body: Body = None) -> "Response":
        """Raises `OSError`. Only connecting has a time limit: a model may reason in silence for long."""
        try:
            return await self._send(method, url, headers, body)
        except MAYBE_RECEIVED:
            # The upstream may have let a spare connection go just now. A model request is never
            # sent twice for that: it may have been received, and would be paid for again.
            if body is not None or method not in _HARMLESS_TWICE:
                raise
        return await self._send(method, url, headers, body)

    async def _send(self, method: str, url: str, headers: RawHeaders, body: Body) -> "Response":
        name, path = cast(re.Match[str], _URL.match(url)).groups()
        origin, transport, by_socks = self._origins.get(name) or self._add(name)
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as connecting:
                request = httpx2.Request(
                    method,
                    origin,
                    headers=_framed(origin, headers, body),
                    stream=_Upload(body, connected=lambda: connecting.reschedule(None)),
                    # As a part of the URL, the path would be normalised.
                    extensions={"target": quote(f"/{path}", _PRINTABLE).encode()},
                )
                if by_socks:
                    request.extensions = {**request.extensions, "trace": SocksTrace().see}
                reply = await transport.handle_async_request(request)
        except httpx2.TransportError as error:
            raise _broken(error) from error
        if not reply.extensions["network_stream"].answered:
            # It was left over from an earlier request, which may have been someone else's.
            await reply.aclose()
            raise _Unanswered("it sent a reply that nobody asked for")
        return Response(reply)

    def _add(self, name: str) -> _Origin:
        try:
            origin, proxy = httpx2.URL(name), proxy_for(name)
        except (httpx2.InvalidURL, KeyError, ValueError) as error:
            raise Broken("it has no http:// or https:// address") from error
        try:
            way = httpx2.Proxy(proxy, ssl_context=self._trust_for(proxy)) if proxy else None
        except (httpx2.InvalidURL, ValueError) as error:
            raise Broken("its proxy has no http://, https:// or socks5:// address") from error
        # Plain HTTP gets an empty context, since loading the system's store takes time and memory.
        context = self._trust_for(name) or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        transport = httpx2.AsyncHTTPTransport(verify=context, proxy=way, limits=_LIMITS)
        transport._pool._network_backend = Sockets()  # httpx does not pass this argument of its pool on
        self._origins[name] = _Origin(origin, transport, bool(proxy and proxy.startswith("socks")))
        return self._origins[name]

    def _trust_for(self, url: str | None) -> ssl.SSLContext | None:
        return self._trust if url and url.lower().startswith("https:") else None

    async def post(
        self, url: str, headers: Mapping[str, str], json: bytes, *, seconds: float
    ) -> tuple[int, bytes]:
        """For standfast's own requests: the status and the body. `TimeoutError` is among the `OSError`s."""
        named = {"content-type": "application/json", "user-agent": "standfast", **headers}
        raw = [(name.encode(), value.encode()) for name, value in named.items()]
        async with asyncio.timeout(seconds), await self.send("POST", url, raw, [json]) as response:
            body = await response.gather(_LARGEST_ANSWER)
        if len(body) > _LARGEST_ANSWER:
            raise Broken(f"its reply was over {_LARGEST_ANSWER >> 20} MiB")
        return response.status, body

    async def open_socket(
        self, target: Target, headers: RawHeaders, subprotocols: list[str]
    ) -> "ClientConnection":
        from websockets.asyncio.client import connect
        from websockets.typing import Subprotocol

        class Connect(connect):
            def process_redirect(self, exc: Exception) -> Exception:
                return exc  # a redirect is the client's to follow

        proxy = proxy_for(target.url)
        proxy_trust = self._trust_for(proxy)
        return await Connect(
            "ws" + target.url.removeprefix("http"),
            additional_headers=[(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers],
            subprotocols=[Subprotocol(name) for name in subprotocols] or None,
            user_agent_header=None,
            proxy=proxy,
            ssl=self._trust_for(target.url),
            open_timeout=CONNECT_SECONDS,
            ping_timeout=None,
            close_timeout=2,
            max_size=MAX_BODY,
            **({"proxy_ssl": proxy_trust} if proxy_trust else {}),  # type: ignore[arg-type]
        )

    async def close(self) -> None:
        for origin in self._origins.values():
            await origin.transport.aclose()
        await asyncio.sleep(0)  # the loop closes their sockets on its next turn


def _framed(origin: httpx2.URL, headers: RawHeaders, body: Body) -> RawHeaders:
    """The given headers in their order, and those of this hop around them."""
    framed, given = [(b"host", origin.netloc), *headers], dict(headers)
    if origin.userinfo and b"authorization" not in given:
        framed.append(
            (b"authorization", b"Basic " + b64encode(f"{origin.username}:{origin.password}".encode()))
        )
    if isinstance(body, list):
        framed.append((b"content-length", b"%d" % sum(map(len, body))))
    elif body is not None and b"content-length" not in given:
        framed.append((b"transfer-encoding", b"chunked"))
    return framed


class _Upload(httpx2.AsyncByteStream):
    """A request's body. httpx asks for it once it has a connection, even if there is none to send."""

    def __init__(self, body: Body, connected: Callable[[], None]) -> None:
        self._body, self._connected = body, connected

    async def __aiter__(self) -> AsyncIterator[bytes]:
        self._connected()
        # httpx keeps the request until the reply has ended, and the bytes need not stay so long.
        body, self._body = self._body, None
        if isinstance(body, list) and sum(map(len, body)) <= _SLICE:
            yield b"".join(body)  # each part would be copied anyway, and take its own way through h11
        elif isinstance(body, list):
            for part in body:
                for start in range(0, len(part), _SLICE):
                    if start:
                        await asyncio.sleep(0)  # an upstream that keeps up would leave the streams no turn
                    yield bytes(part[start : start + _SLICE])
        elif body is not None:
            try:
                async for chunk in body:
                    if chunk:
                        yield chunk
            except Exception as error:
                raise Broken("the request was cut short") from error


class Response:
    """A reply as it arrives, not decoded. Use it in `async with`, or call `aclose`."""

    def __init__(self, reply: httpx2.Response) -> None:
        self.status = reply.status_code
        self.headers: RawHeaders = [(name.lower(), value) for name, value in reply.headers.raw]
        """In order, with names in lower case."""
        if chunked := bool(self.header(b"transfer-encoding")):
            # The chunks decide where it ends, so a length beside them would mislead the client.
            self.headers = [header for header in self.headers if header[0] != b"content-length"]
        length = self.header(b"content-length")
        self.delimited = chunked or bool(length)
        """Without a length or chunks, an upstream that dies looks like one that has finished."""
        self.ended = False
        """All of it has been read. With a length, that is always known along with the last bytes."""
        self._unread = int(length) if length else None
        self._stream = cast(httpx2.AsyncByteStream, reply.stream)
        self._chunks = cast(AsyncGenerator[bytes], aiter(self._stream))
        self._socket: Socket = reply.extensions["network_stream"]
        self._interrupted = False

    def header(self, name: bytes) -> str:
        for found, value in self.headers:
            if found == name:
                return value.decode("latin-1")
        return ""

    async def read(self) -> bytes:
        """What has arrived since the last call; nothing at the end. A break is raised after all that preceded it."""
        # A generator that has raised, or was cancelled, goes on as if it had come to its end.
        if self._interrupted:
            raise Broken("its reply broke off")
        self._interrupted = True
        try:
            data = await anext(self._chunks, b"")
            if self._unread is not None:
                self._unread -= len(data)
            if last := self._unread == 0 or self._socket.joiner.saw_end:
                # This waits for nothing, and httpx reuses a connection only once it has seen the end.
                data += b"".join([chunk async for chunk in self._chunks])
        except httpx2.TransportError as error:
            raise Broken("its reply broke off") from error
        self._interrupted, self.ended = False, last or not data
        return data

    async def gather(self, most: int) -> bytes:
        """The body, up to the chunk that passes `most` bytes. `ended` says whether that was all."""
        body = bytearray()
        while len(body) <= most and (chunk := await self.read()):
            body += chunk
        return bytes(body)

    async def aclose(self) -> None:
        self._interrupted = not self.ended
        await self._stream.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _broken(error: httpx2.TransportError) -> Broken:
    """httpx's own text is never passed on: it may hold a header, and so a key."""
    if isinstance(error, httpx2.LocalProtocolError):
        return Broken("a header for it holds a line break, or is otherwise not valid HTTP")
    if isinstance(error, httpx2.ProxyError):
        status = re.match(r"\d{3}\b", str(error))
        return Broken(f"the proxy on the way {f'answered {status[0]}' if status else 'refused'}")
    if isinstance(error, httpx2.RemoteProtocolError) and "disconnected" not in str(error):
        return Broken("its reply was not valid HTTP")
    return _Unanswered("it closed the connection without a valid reply")


def cause_of(error: Exception) -> str:
    """A library's own text is never used: it may hold the URL, and so a key."""
    if isinstance(error, Broken):
        return str(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message})"
    if isinstance(error, ssl.SSLError):
        return "the TLS handshake failed"
    if isinstance(error, socket.gaierror):
        return "its name was not found"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    if isinstance(error, TimeoutError):
        return f"it did not accept a connection in {CONNECT_SECONDS} seconds"
    return "the connection failed before there was a valid reply"


def explain(error: Exception, target: Target) -> str:
    """Why an upstream could not be reached, and what to do about it."""
    remedy = next(remedy for kind, remedy in _REMEDIES.items() if isinstance(error, kind))
    if proxy := proxy_for(target.url):
        remedy += f" The request went through the proxy {shown(proxy)} (see HTTPS_PROXY and NO_PROXY)."
    return f"standfast could not reach the upstream {target.name}: {cause_of(error)}. {remedy}"
