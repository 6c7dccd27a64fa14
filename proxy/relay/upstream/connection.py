"""One connection to an upstream. It carries one request at a time, and rests between them."""

import asyncio
import socket
from collections.abc import AsyncIterator, Sequence
from typing import cast

from proxy.relay.upstream.response import Broken, Response

Buffer = bytes | memoryview

IDLE_SECONDS = 60
SLICE = 1 << 20
"""The most that is written at once. Encrypting more would hold up every stream."""


class Connection(asyncio.Protocol):
    """Between requests it is in `idle`, the list of its origin's spare connections."""

    transport: asyncio.Transport
    outermost: asyncio.Transport
    """The same, or in a tunnel the one to the proxy. Only it is paused, so that no TLS within holds data back."""

    def __init__(self, opened: socket.socket, idle: list["Connection"]) -> None:
        self._socket, self._idle = opened, idle
        self._response: Response | None = None
        self._upload: asyncio.Task[None] | None = None
        self._expiry: asyncio.TimerHandle | None = None
        self._writable = asyncio.Event()
        self._writable.set()

    def is_quiet(self) -> bool:
        """Whether a spare one can be used. A busy loop may not have heard yet that the upstream closed it."""
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def request(
        self, start: Sequence[Buffer], rest: AsyncIterator[Buffer] | None = None, *, head_only: bool = False
    ) -> Response:
        """`rest` is written while the response is read, since a refusal need not wait for the whole body."""
        if self.transport.is_closing():
            raise Broken("it closed the connection without a valid reply")
        if start:
            self.transport.writelines(start)
        if self._expiry:
            self._expiry.cancel()
        self._response = Response(self, head_only=head_only)
        self._upload = asyncio.create_task(self._write(rest, self._response)) if rest else None
        return self._response

    async def _write(self, parts: AsyncIterator[Buffer], response: Response) -> None:
        try:
            async for part in parts:
                await self._writable.wait()
                if self.transport.is_closing():
                    return
                self.transport.write(part)
            self._upload = None
        except Exception:
            # Its source has failed, and half a body must not pass for a whole one.
            response.lost(Broken("the request was cut short"))

    def pause(self) -> None:
        self.outermost.pause_reading()

    def resume(self) -> None:
        if not self.transport.is_closing():
            self.outermost.resume_reading()

    def release(self, *, reusable: bool) -> None:
        self._response, transport = None, self.transport
        if reusable and not (self._upload or transport.is_closing() or transport.get_write_buffer_size()):
            self._idle.append(self)
            self._expiry = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.drop)
        else:
            self.drop()

    def drop(self) -> None:
        if self in self._idle:
            self._idle.remove(self)
        for waiting in (self._upload, self._expiry):
            if waiting:
                waiting.cancel()
        # Not `close`, which would wait until an upstream that reads no more has taken what is left.
        self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = self.outermost = cast(asyncio.Transport, transport)
        if limit := getattr(transport, "set_read_buffer_limits", None):
            # Paused TLS would read on to the connection's end, where uvloop drops what it has yet to decrypt.
            limit(high=1, low=0)

    def data_received(self, data: bytes) -> None:
        if self._response:
            self._response.feed(data)
        else:
            self.drop()

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._response:
            self._response.lost(exc if exc is None or isinstance(exc, OSError) else Broken("it broke off"))
        else:
            self.drop()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()
