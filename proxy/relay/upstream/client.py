"""Sends requests, on a spare connection where there is one."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from msgspec import Struct

from proxy.home import SetupError
from proxy.relay.codings import MAX_BODY
from proxy.relay.headers import RawHeaders
from proxy.relay.routing import Target
from proxy.relay.upstream.connection import SLICE, Buffer, Connection
from proxy.relay.upstream.dialling import CONNECT_SECONDS, Origin, dial, origin_at, proxy_for
from proxy.relay.upstream.response import Broken, Response

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

Body = list[Buffer] | AsyncIterator[bytes] | None
"""Parts that are all there, which are given a `content-length`, or a stream."""

_LARGEST_ANSWER = 1 << 20
_ORIGIN = re.compile(r"\w+://[^/?]*")
_PRINTABLE = bytes(range(0x21, 0x7F))
_HARMLESS_TWICE = ("GET", "HEAD", "OPTIONS", "PUT", "DELETE")


class Upstream:
    def __init__(self, ca: Path | None) -> None:
        self._ca = ca
        self._idle: dict[str, list[Connection]] = {}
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

    async def send(self, method: str, url: str, headers: RawHeaders, body: Body = None) -> Response:
        """Raises `OSError`. Only connecting has a time limit: a model may reason in silence for long."""
        origin, idle, head = self._prepare(method, url, headers)
        while True:
            spare = _spare(idle)
            connection = spare or await dial(origin, lambda: self.trust, idle)
            response = connection.request(*_framed(head, headers, body), head_only=method == "HEAD")
            try:
                return await response.started()
            except OSError:
                # The upstream may have let a spare connection go just now. A model request is never
                # sent twice for that: it may have been received, and would be paid for again.
                if not spare or response.heard or body is not None or method not in _HARMLESS_TWICE:
                    raise

    def begin(self, url: str, headers: RawHeaders, body: list[Buffer], most: int) -> "Begun | None":
        """Write the start of a POST at once, if a spare connection is at hand: at most `most` bytes of its body."""
        try:
            _, idle, head = self._prepare("POST", url, headers)
        except OSError:
            return None  # `send` will say why
        if most >= sum(map(len, body)) or not (connection := _spare(idle)):
            return None
        start, rest = _parted(body, min(most, SLICE))
        connection.transport.writelines([head + _length(body), *start])
        return Begun(connection, rest)

    def _prepare(self, method: str, url: str, headers: RawHeaders) -> tuple[Origin, list[Connection], bytes]:
        name = found[0] if (found := _ORIGIN.match(url)) else ""
        origin = origin_at(name)
        head = _head(method, origin, url[len(name) :].removeprefix("/"), headers)
        return origin, self._idle.setdefault(name, []), head

    async def post(
        self, url: str, headers: Mapping[str, str], json: bytes, *, seconds: float
    ) -> tuple[int, bytes]:
        """For standfast's own requests: the status and the body. `TimeoutError` is among the `OSError`s."""
        named = {"content-type": "application/json", "user-agent": "standfast", **headers}
        raw = [(name.encode(), value.encode()) for name, value in named.items()]
        async with asyncio.timeout(seconds):
            with await self.send("POST", url, raw, [json]) as response:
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
        for connection in [connection for idle in self._idle.values() for connection in idle]:
            connection.drop()
        await asyncio.sleep(0)  # in which their sockets are closed


class Begun(Struct, frozen=True):
    """A request whose end is held back, so that the upstream can do nothing with it yet."""

    connection: Connection
    rest: list[Buffer]

    def is_awaited(self) -> bool:
        """False if the upstream has answered or left already. Writing more could then cost us its answer."""
        return self.connection.is_quiet()

    def finish(self) -> Awaitable[Response]:
        return self.connection.request(*_paced([], self.rest)).started()

    def abandon(self) -> None:
        self.connection.drop()


def _spare(idle: list[Connection]) -> Connection | None:
    while idle:
        if (connection := idle.pop()).is_quiet():
            return connection
        connection.drop()
    return None


def _head(method: str, origin: Origin, path: str, headers: RawHeaders) -> bytes:
    """Without the header that frames the body, and the blank line."""
    target, lines = b"/" + path.encode(), b"".join([b"%b: %b\r\n" % header for header in headers])
    if target.translate(None, _PRINTABLE):
        target = quote(target, _PRINTABLE).encode()
    if not lines.count(b"\n") == lines.count(b"\r") == len(headers):
        raise Broken("a header for it holds a line break")
    if origin.login and not any(name == b"authorization" for name, _ in headers):
        lines += b"authorization: %b\r\n" % origin.login
    if origin.proxy and not origin.secure:
        target, lines = b"http://" + origin.authority + target, lines + origin.proxy_login
    return b"%b %b HTTP/1.1\r\nhost: %b\r\n%b" % (method.encode(), target, origin.authority, lines)


def _framed(
    head: bytes, headers: RawHeaders, body: Body
) -> tuple[Sequence[Buffer], AsyncIterator[Buffer] | None]:
    """What is written at once, and what follows."""
    if isinstance(body, list):
        return _paced([head + _length(body)], body)
    if body is None or any(name == b"content-length" for name, _ in headers):
        return [head + b"\r\n"], body
    return [head + b"transfer-encoding: chunked\r\n\r\n"], _chunks(body)


def _length(body: list[Buffer]) -> bytes:
    return b"content-length: %d\r\n\r\n" % sum(map(len, body))


def _paced(head: list[Buffer], body: list[Buffer]) -> tuple[list[Buffer], AsyncIterator[Buffer] | None]:
    return ([*head, *filter(len, body)], None) if sum(map(len, body)) <= SLICE else (head, _slices(body))


def _parted(body: list[Buffer], at: int) -> tuple[list[Buffer], list[Buffer]]:
    start: list[Buffer] = []
    rest: list[Buffer] = []
    for part in body:
        start.append(memoryview(part)[:at])
        rest.append(memoryview(part)[at:])
        at = max(at - len(part), 0)
    return [*filter(len, start)], rest


async def _slices(parts: Sequence[Buffer]) -> AsyncIterator[Buffer]:
    for part in parts:
        for start in range(0, len(part), SLICE):
            if start:
                await asyncio.sleep(0)  # an upstream that keeps up would leave no other turn for the streams
            yield memoryview(part)[start : start + SLICE]


async def _chunks(stream: AsyncIterator[bytes]) -> AsyncIterator[Buffer]:
    async for chunk in stream:
        if chunk:
            yield b"%x\r\n%b\r\n" % (len(chunk), chunk)
    yield b"0\r\n\r\n"
