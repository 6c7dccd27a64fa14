"""Keeps old tool output compressed. It is most of a remembered request, and is seldom read again."""

import sys

from msgspec.structs import astuple, replace

from ledger.prompt import Item

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_WORTH_PACKING = range(1 << 10, 1 << 18)
"""A longer text would hold up the event loop."""


class _Packed(Item, frozen=True, gc=False, kw_only=True):
    """`replace` cannot give it another text."""

    data: bytes = b""

    @property  # type: ignore[misc]
    def text(self) -> str:
        return zstd.decompress(self.data).decode()


def packed(item: Item) -> Item:
    """An item that reads the same, and takes less memory if it is a long result."""
    if item.role != "result" or isinstance(item, _Packed) or len(item.text) not in _WORTH_PACKING:
        return item
    return _Packed(*astuple(replace(item, text="")), data=zstd.compress(item.text.encode(), 1))
