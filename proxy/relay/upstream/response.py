"""One HTTP response, read as it arrives."""

import asyncio
from collections.abc import Callable
from typing import Protocol, Self

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from proxy.relay.headers import RawHeaders

_MOST_UNREAD = 1 << 18
"""Past this many bytes the upstream has to wait for the reader. It is also the limit of a response's head."""


class Broken(ConnectionError):
    """The message says why, and holds nothing from a URL or a header."""


class Source(Protocol):
    def pause(self) -> None: ...

    def resume(self) -> None: ...

    def release(self, *, reusable: bool) -> None: ...


class Response:
    """Its source feeds it, and the `on_` methods are the parser's. Close it, or use it in `with`."""

    def __init__(self, source: Source, *, head_only: bool) -> None:
        self.status = 0
        self.headers: RawHeaders = []
        """In order, with names in lower case."""
        self.delimited = True
        """Without a length or chunks, an upstream that dies looks like one that has finished."""
        self.heard = False
        self._source: Source | None = source
        self._head_only, self._complete, self._reusable = head_only, False, False
        self._error: OSError | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._chunks: list[bytes] = []
        self._unread = 0
        # A stream has a chunk for each word, so no Python runs for one.
        self.on_body: Callable[[bytes], None] = self._chunks.append
        self._parser: HttpResponseParser | None = HttpResponseParser(self)
        # What browsers and the SDKs put up with. None of it makes a response's end ambiguous.
        self._parser.set_dangerous_leniencies(
            lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )

    def header(self, name: bytes) -> str:
        for found, value in self.headers:
            if found == name:
                return value.decode("latin-1")
        return ""

    @property
    def ended(self) -> bool:
        """All of it has arrived, and has been read."""
        return self._complete and not self._chunks

    async def started(self) -> Self:
        """Once its head has come. Whatever ends the wait sooner closes it."""
        try:
            while not self.status:
                await self._more()
        except BaseException:
            self.close()
            raise
        return self

    async def read(self) -> bytes:
        """What has arrived since the last call; nothing at the end. A break is raised after all that preceded it."""
        while not (self._chunks or self._complete):
            await self._more()
        data = b"".join(self._chunks)
        self._chunks.clear()
        if self._unread > _MOST_UNREAD and self._source:
            self._source.resume()
        self._unread = 0
        return data

    async def gather(self, most: int) -> bytes:
        """The body, up to the chunk that passes `most` bytes. `ended` says whether that was all."""
        body = bytearray()
        while len(body) <= most and (chunk := await self.read()):
            body += chunk
        return bytes(body)

    def close(self) -> None:
        source, self._source, self._parser = self._source, None, None
        if source:
            if self._unread > _MOST_UNREAD:
                source.resume()
            source.release(reusable=self._complete and self._reusable)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def feed(self, data: bytes) -> None:
        assert self._parser and self._source
        self.heard = True
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            self._reusable = False
            self.lost(Broken("its reply was not valid HTTP"))
            return
        self._unread += len(data)
        if self._complete:
            self.close()
        elif self._unread > _MOST_UNREAD and self._chunks:
            self._source.pause()
        elif self._unread > _MOST_UNREAD:
            self.lost(Broken(f"its reply had over {_MOST_UNREAD >> 10} KiB of headers"))
        self._wake()

    def lost(self, error: OSError | None) -> None:
        """Nothing more will come. Without an error, the upstream has closed the connection in good order."""
        self._complete |= not (self.delimited or error)
        self._error = error or Broken("it closed the connection without a valid reply")
        self.close()
        self._wake()

    def on_message_begin(self) -> None:
        if self._complete:
            # Kept for the next request, it would answer someone else's.
            raise Broken("it sent a reply that nobody asked for")

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:  # else a trailer, which belongs to this hop
            self.headers.append((name.lower(), value.rstrip(b" \t")))

    def on_headers_complete(self) -> None:
        assert self._parser
        status = self._parser.get_status_code()
        if status < 200:
            self.headers = []
            return
        self.status, self._complete = status, self._head_only
        # The parser cannot be told that no body follows, so it would misread the next response.
        self._reusable = self._parser.should_keep_alive() and not self._head_only
        self.delimited = "chunked" in self.header(b"transfer-encoding").lower() or bool(
            self.header(b"content-length")
        )

    def on_message_complete(self) -> None:
        self._complete = bool(self.status)

    async def _more(self) -> None:
        if self._error:
            raise self._error
        self._waiter = asyncio.get_running_loop().create_future()
        await self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
