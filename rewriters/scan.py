"""Finds where things stand in a JSON body, in bytes, so that it can be changed without being rewritten.

msgspec validates the text and measures each value; only the commas and keys between values are walked here.
"""

import re
from codecs import BOM_UTF8
from itertools import accumulate
from typing import Any, TypeVar

from msgspec import DecodeError, Raw, Struct, json

from ledger.caching import memoised

T = TypeVar("T")
Span = tuple[int, int]

MAX_DEPTH = 200
MAX_ELEMENTS = 100_000
MAX_VALUES = 2_000_000

_MEMBERS, _ELEMENTS = json.Decoder(dict[str, Raw]), json.Decoder(list[Raw])
_VALUE: json.Decoder[Any] = json.Decoder(float_hook=float)
_KEY = re.compile(rb'\s*+[{,]\s*+"(?:[^"\\]++|\\.)*+"\s*+:\s*+')
_COMMA = re.compile(rb"\s*+[\[,]\s*+")
_CLOSE = re.compile(rb"\s*+}\s*+")
_SURROGATE = re.compile(rb"\\(?:\\|u(?i:d[89ab][\da-f]{2})\\u(?i:d[c-f][\da-f]{2})|u(?i:d[89a-f][\da-f]{2}))")
_STRING = re.compile(rb'"[^"]*+"')
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'"[]{},')
_STEP = [(byte in b"[{") - (byte in b"]}") for byte in range(256)]
_SLICE = 1 << 21
"""A call on bytes holds the GIL, so a large body is taken in slices where it can be."""


class Unreadable(Exception):
    """The message says why, and holds nothing from the body."""


class Scan(Struct):
    """A JSON object, with the elements of one of its arrays."""

    body: bytes
    fields: dict[str, Span]
    starts: list[int] = []
    ends: list[int] = []
    envelope: str = ""
    """The field that holds the request itself, if one does. Its members count among `fields`."""

    def raw(self, name: str) -> bytes:
        start, end = self.fields.get(name, (0, 0))
        return self.body[start:end]

    def repeats(self, earlier: "Scan", names: tuple[str, ...]) -> bool:
        """Whether these fields are as in a body whose first element, and all before it, this one shares."""
        for name in names:
            span = self.fields.get(name)
            shared = span == earlier.fields.get(name) and (not span or span[1] <= self.starts[0])
            if not shared and self.raw(name) != earlier.raw(name):
                return False
        return True

    def field(self, name: str) -> Any:
        return decode(self.raw(name)) if name in self.fields else None

    def element(self, index: int) -> Any:
        return decode(self.body[self.starts[index] : self.ends[index]])


def decode(data: bytes | str) -> Any:
    return decode_with(_VALUE, data.encode(errors="replace") if isinstance(data, str) else data)


def decode_with(decoder: json.Decoder[T], data: bytes | memoryview) -> T:
    try:
        try:
            return decoder.decode(data)
        except DecodeError:
            # JavaScript clients cut text between the halves of a pair. The stand-in has the same length.
            return decoder.decode(_SURROGATE.sub(lambda m: rb"\ufffd" if len(m[0]) == 6 else m[0], data))
    except RecursionError as error:
        raise Unreadable(f"it nests deeper than {MAX_DEPTH} levels") from error
    except (DecodeError, UnicodeDecodeError) as error:
        raise Unreadable("it is not the JSON object that this API takes") from error


def members(data: bytes, base: int = 0) -> dict[str, Span]:
    """The span of each value of an object that stands at `base` in some larger text."""
    spans, position = {}, 0
    for name, raw in decode_with(_MEMBERS, data).items():
        key = _KEY.match(data, position)
        if not key:
            raise Unreadable("it gives one key twice")
        position = key.end() + len(raw)
        spans[name] = (base + key.end(), base + position)
    if spans and not _CLOSE.fullmatch(data, position):
        raise Unreadable("it gives one key twice")
    return spans


def elements(data: bytes | memoryview, base: int = 0) -> list[Span]:
    raws = decode_with(_ELEMENTS, data)
    if len(raws) > MAX_ELEMENTS:
        raise Unreadable(f"it holds more than {MAX_ELEMENTS:,} items")
    spans, position = [], 0
    for raw in raws:
        comma = _COMMA.match(data, position)
        assert comma
        position = comma.end() + len(raw)
        spans.append((base + comma.end(), base + position))
    return spans


def scan(
    body: bytes, array: str, earlier: Scan | None = None, shared: int = 0, envelopes: tuple[str, ...] = ()
) -> Scan:
    """Scan a body. If its bytes up to the end of element `shared` are those of `earlier`, only the rest is read."""
    if earlier and shared:
        opening = b'{"%b":[0' % array.encode()
        if earlier.envelope:
            opening = b'{"%b":%b' % (earlier.envelope.encode(), opening)
        base = earlier.ends[shared - 1] - len(opening)
        text = opening + body[earlier.ends[shared - 1] :]
    else:
        base, text = 0, b"   " + body[3:] if body.startswith(BOM_UTF8) else body
    if len(text) > 2 * MAX_VALUES and _has_too_many_values(text):
        raise Unreadable(f"it holds more than {MAX_VALUES:,} values")
    fields, envelope = members(text, base), ""
    if envelopes and array not in fields:
        fields, envelope = _opened(text, base, fields, envelopes)
    start, end = fields.get(array, (base, base))
    listed = text[start - base : start - base + 1] == b"["
    spans = elements(memoryview(text)[start - base : end - base], start) if listed else []
    for name, (first, last) in fields.items():
        if last - first > MAX_DEPTH and (name != array or not listed):
            _check_depth(text[first - base : last - base], 1)
    for first, last in spans:
        if last - first > MAX_DEPTH:
            _check_depth(text[first - base : last - base], 2)
    if not (earlier and shared):
        return Scan(body, fields, [span[0] for span in spans], [span[1] for span in spans], envelope)

    array_start = earlier.fields[array][0]
    ahead = {name: span for name, span in earlier.fields.items() if span[0] < array_start}
    if not ahead.keys().isdisjoint(fields) or envelope != earlier.envelope:
        raise Unreadable("it gives one key twice")
    starts, ends = earlier.starts[:shared], earlier.ends[:shared]
    for first, last in spans[1:]:
        starts.append(first)
        ends.append(last)
    if len(ends) > MAX_ELEMENTS:
        raise Unreadable(f"it holds more than {MAX_ELEMENTS:,} items")
    return Scan(body, ahead | fields | {array: (array_start, end)}, starts, ends, envelope)


def _opened(
    text: bytes, base: int, fields: dict[str, Span], envelopes: tuple[str, ...]
) -> tuple[dict[str, Span], str]:
    """The fields with an envelope's members in its place, and that envelope's name."""
    for name, (start, end) in fields.items():
        if name in envelopes and text.startswith(b"{", start - base):
            inner = members(text[start - base : end - base], start)
            if not inner.keys().isdisjoint(fields):
                raise Unreadable("it gives one key twice")
            return {other: span for other, span in fields.items() if other != name} | inner, name
    return fields, ""


def shared_elements(earlier: Scan, body: bytes) -> int:
    """How many of an earlier body's elements open this one, byte for byte, with all that precedes them."""
    old, ends = memoryview(earlier.body), earlier.ends
    low, high = 0, len(ends)
    middle = high  # nearly always all of them
    while low < high:
        start = ends[low - 1] if low else 0
        if body.startswith(old[start : ends[middle - 1]], start):
            low = middle
        else:
            high = middle - 1
        middle = (low + high + 1) // 2
    # A number could go on in the new body; anything else that ended has ended.
    return low if low and earlier.body[ends[low - 1] - 1] in b'}]"' else 0


def _has_too_many_values(text: bytes) -> bool:
    commas = sum(text.count(b",", start, start + _SLICE) for start in range(0, len(text), _SLICE))
    return commas > MAX_VALUES and _skeleton(text).count(b",") > MAX_VALUES


def _skeleton(text: bytes) -> bytes:
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    return _STRING.sub(b"", unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b""))


def _depth(text: bytes) -> int:
    return max(accumulate(map(_STEP.__getitem__, _skeleton(text))), default=0)


# The same tool definitions come with every request.
_remembered_depth = memoised(2 << 20, weight=1)(_depth)


def _check_depth(text: bytes, above: int) -> None:
    if text.count(b"[") + text.count(b"{") + above <= MAX_DEPTH:
        return
    depth = _remembered_depth(text) if above == 1 else _depth(text)
    if above + depth > MAX_DEPTH:
        raise Unreadable(f"it nests deeper than {MAX_DEPTH} levels")
