"""A table of weights by feature name, packed so that it loads at once and stays small in memory."""

import struct
import sys
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self
from zlib import crc32

_HEADER = struct.Struct("<IId")


def _key(feature: str) -> int:
    return crc32(feature.encode("utf-8", "replace"))


def _little_endian(keys: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        keys.byteswap()
    return keys


@dataclass(frozen=True, slots=True)
class Weights:
    """Sorted hashes of the names, and for each a row of `width` signed bytes in units of `step`."""

    keys: "array[int]"
    rows: "array[int]"
    width: int
    step: float

    @classmethod
    def of(cls, rows: Mapping[str, Sequence[float]]) -> Self:
        by_key = sorted({_key(feature): row for feature, row in rows.items()}.items())
        step = max(abs(weight) for _, row in by_key for weight in row) / 127
        packed = array("b", (round(weight / step) for _, row in by_key for weight in row))
        return cls(array("I", (key for key, _ in by_key)), packed, len(by_key[0][1]), step)

    @classmethod
    def unpack(cls, data: bytes, offset: int) -> tuple[Self, int]:
        """The table at `offset`, and the offset of the next."""
        count, width, step = _HEADER.unpack_from(data, offset)
        keys_at = offset + _HEADER.size
        rows_at = keys_at + 4 * count
        end = rows_at + width * count
        keys = _little_endian(array("I", data[keys_at:rows_at]))
        return cls(keys, array("b", data[rows_at:end]), width, step), end

    def pack(self) -> bytes:
        keys = _little_endian(array("I", self.keys))
        return _HEADER.pack(len(keys), self.width, self.step) + keys.tobytes() + self.rows.tobytes()

    def __contains__(self, feature: object) -> bool:
        key = _key(str(feature))
        return self.keys[bisect_left(self.keys, key, 0, len(self.keys) - 1)] == key

    def total(self, features: Iterable[str], scale: float = 1.0) -> list[float]:
        """The sum of the features' rows. An unknown feature counts for nothing."""
        keys, width, last = self.keys, self.width, len(self.keys) - 1
        found = array("b")
        for key in map(_key, features):
            row = bisect_left(keys, key, 0, last)
            if keys[row] == key:
                found += self.rows[row * width : (row + 1) * width]
        return [sum(found[column::width]) * self.step * scale for column in range(width)]
