"""Content codings: gzip, deflate, br and zstd, with a bound on what any of them may expand to."""

import sys
import zlib
from typing import Any

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BODY = 128 << 20
_KNOWN = ("gzip", "x-gzip", "deflate", "br", "zstd")
_MOST_LAYERS = 3
_SLICE = 4096


class TooLarge(Exception):
    pass


class Undecodable(Exception):
    pass


def _names(header: str) -> list[str]:
    return [name for name in header.lower().replace(",", " ").split() if name != "identity"]


def codings_of(header: str) -> list[str]:
    """In the order in which they were applied."""
    codings = _names(header)
    if len(codings) > _MOST_LAYERS or any(name not in _KNOWN for name in codings):
        raise Undecodable("its content encoding is not gzip, deflate, br or zstd")
    return codings


class _Layer:
    def __init__(self, coding: str, limit: int) -> None:
        self._coding, self._room = coding, limit
        self._state: Any = None

    @property
    def finished(self) -> bool:
        return bool(self._state and (self._state.is_finished() if self._coding == "br" else self._state.eof))

    def feed(self, data: bytes) -> bytes:
        parts, position = [], 0
        while position < len(data):
            # A gzip or zstd body may be several members. The end of each copies all that was given after it.
            given = data[position : position + _SLICE] if position else data
            position += len(given)
            if self._state is None or self.finished:
                self._state = self._start(given)
            if self._coding == "br":
                part = self._state.process(given, output_buffer_limit=self._room + 1)
            else:
                part = self._state.decompress(given, self._room + 1)
                position -= len(self._state.unused_data) if self._state.eof else 0
            self._room -= len(part)
            if self._room < 0:
                raise TooLarge
            parts.append(part)
        return b"".join(parts)

    def _start(self, data: bytes) -> Any:
        if self._coding == "br":
            return brotli.Decompressor()
        if self._coding == "zstd":
            return zstd.ZstdDecompressor()
        # "deflate" is sent both with and without the zlib header that it is meant to have.
        bare = self._coding == "deflate" and data[0] & 0x0F != zlib.DEFLATED
        return zlib.decompressobj(-zlib.MAX_WBITS if bare else 32 + zlib.MAX_WBITS)


class Decoder:
    def __init__(self, header: str, limit: int = MAX_BODY) -> None:
        self._layers = [_Layer(coding, limit) for coding in reversed(codings_of(header))]

    def feed(self, data: bytes, *, last: bool = False) -> bytes:
        try:
            for layer in self._layers:
                data = layer.feed(data)
        except (zlib.error, zstd.ZstdError, brotli.error) as error:
            raise Undecodable("it is not encoded as its content-encoding header says") from error
        if last and not all(layer.finished for layer in self._layers):
            raise Undecodable("its compressed data is cut short")
        return data


def reply_decoder(header: str, limit: int = MAX_BODY) -> Decoder | None:
    """Clients skip a name that is no coding, such as `utf-8` or `none`, so a reply is read the same way."""
    named = [name for name in _names(header) if name in _KNOWN]
    return Decoder(",".join(named), limit) if 0 < len(named) <= _MOST_LAYERS else None


def decode(data: bytes, header: str, limit: int = MAX_BODY) -> bytes:
    return Decoder(header, limit).feed(data, last=True)


def encode(data: bytes, header: str) -> bytes:
    """At the quickest level: a request is waiting."""
    for coding in codings_of(header):
        if coding == "br":
            data = brotli.compress(data, quality=1)
        elif coding == "zstd":
            data = zstd.compress(data, 1)
        else:
            data = zlib.compress(data, 1, zlib.MAX_WBITS + (0 if coding == "deflate" else 16))
    return data
