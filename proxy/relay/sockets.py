"""The sockets under httpx, in place of its default ones from anyio.

Those read only when asked to, so they lose a refusal that an upstream sends just before it hangs up on a large
upload. They also leave every word of a stream to h11, which is slow at it. docs/measurements.md has the figures.
"""

import asyncio
import re
import socket
import ssl
from contextlib import suppress
from typing import Any, Self, cast

import httpcore2
from aiohappyeyeballs import start_connection

_MOST_UNREAD = 1 << 18
"""Past this many bytes the upstream has to wait for the reader."""
_NEXT_ADDRESS_SECONDS = 0.25
_PROBE_SECONDS = 60
_REFUSAL = re.compile(rb"(?:HTTP/1\.1 100 [^\r]*\r\n\r\n)?HTTP/1\.[01] [45]")
_HEAD = re.compile(rb"HTTP/1\.1 200[^\r\n]*\r\n(?:[^\r\n]+\r\n)*\r\n")
_CHUNK_SIZE = re.compile(rb"(0*[1-9a-fA-F][0-9a-fA-F]{0,7})\r\n")


class Sockets(httpcore2.AsyncNetworkBackend):
    """It has no time limits, since `Upstream.send` sets one for all the steps of connecting."""

    async def connect_tcp(self, host: str, port: int, *_: object, **__: object) -> "Socket":
        loop = asyncio.get_running_loop()
        addresses = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        opened = await start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)
        # Routers forget a connection on which a model has been silent for some minutes.
        with suppress(OSError, AttributeError):
            opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _PROBE_SECONDS)
        return (await loop.create_connection(lambda: Socket(opened), sock=opened))[1]


class Socket(asyncio.Protocol, httpcore2.AsyncNetworkStream):
    """The event loop fills its buffer, and httpx reads from there."""

    _tcp: asyncio.Transport
    """Only this one is ever paused, so that no TLS layer is left holding data when the connection ends."""
    _transport: asyncio.Transport

    def __init__(self, opened: socket.socket) -> None:
        self._socket, self._unread = opened, bytearray()
        self._changed = asyncio.Event()
        self._writable, self._ended = True, False
        self._error: Exception | None = None
        self._unsent: list[bytes] = []
        self.joiner = ChunkJoiner()
        self.answered = False
        """Whether anything was read after the last write."""

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        self._flush()
        while not (self._unread or self._ended):
            await self._change()
        if self._error and not self._unread:
            raise self._error
        data, first = bytes(self._unread), not self.answered
        self._unread.clear()
        self.answered = True
        if len(data) > _MOST_UNREAD and not self._ended:
            self._tcp.resume_reading()
        return self.joiner.join(data, first=first)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self.answered = False
        while buffer:
            if self._ended or self._tcp.is_closing() or _REFUSAL.match(self._unread):
                raise httpcore2.WriteError  # httpx then reads what the upstream has said
            if self._writable:
                # A head and the parts of its body come one by one, and are worth sending in one system call.
                if not self._unsent:
                    asyncio.get_running_loop().call_soon(self._flush)
                self._unsent.append(buffer)
                return
            await self._change()

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        if unsent and not (self._ended or self._tcp.is_closing()):
            self._transport.writelines(unsent)

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> Self:
        if self._ended or self._unread:
            raise httpcore2.ConnectError
        loop = asyncio.get_running_loop()
        secured = await loop.start_tls(self._transport, self, ssl_context, server_hostname=server_hostname)
        self._transport = cast(asyncio.Transport, secured)
        return self

    async def aclose(self) -> None:
        # Not `close`, which would wait until an upstream that reads no more has taken what is left.
        self._tcp.abort()

    def get_extra_info(self, info: str) -> Any:
        return self._is_readable() if info == "is_readable" else self._transport.get_extra_info(info)

    def _is_readable(self) -> bool:
        """httpx drops a spare connection that is. A busy loop may not have heard yet that it was closed."""
        if self._unread or self._ended:
            return True
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._tcp = self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._unread += data
        if len(self._unread) > _MOST_UNREAD:
            self._tcp.pause_reading()
        self._changed.set()

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._ended:
            self._ended, self._error = True, exc
        self._changed.set()

    def pause_writing(self) -> None:
        self._writable = False

    def resume_writing(self) -> None:
        self._writable = True
        self._changed.set()


class SocksTrace:
    """Closes one request's connection to a SOCKS proxy if the greeting fails. httpx would leave it open."""

    _socket: Socket

    async def see(self, step: str, details: dict[str, Any]) -> None:
        if step == "socks.connect_tcp.complete":
            self._socket = details["return_value"]
        elif step == "socks.setup_socks5_connection.failed":
            await self._socket.aclose()


class ChunkJoiner:
    """Frames the HTTP chunks that arrived together as one. It holds nothing back, and judges nothing.

    At anything unusual it leaves the rest of the reply as it is.
    """

    def __init__(self) -> None:
        self._next: int | None = None
        """Where the next chunk starts in the bytes to come, if that is known."""
        self.saw_end = False

    def join(self, data: bytes, *, first: bool) -> bytes:
        if first:
            self.saw_end = False
            head = _HEAD.match(data)
            chunked = head and b"\r\ntransfer-encoding: chunked\r\n" in head[0].lower()
            self._next = head.end() if head and chunked else None
        if self._next is None:
            return data
        start = position = following = self._next
        parts = []
        while size := _CHUNK_SIZE.match(data, position):
            begin = size.end()
            end = begin + int(size[1], 16)
            following = end + 2
            if data[end:following] != b"\r\n":
                break
            parts.append(data[begin:end])
            position = following
        self._next = following - len(data) if following >= len(data) else None
        self.saw_end = data.startswith(b"0\r\n\r\n", position)
        if len(parts) < 2:
            return data
        body = b"".join(parts)
        return b"%b%x\r\n%b\r\n%b" % (data[:start], len(body), body, data[position:])
