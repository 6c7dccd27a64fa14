"""A view: the archived items that one request showed the model, and the pins among them.

Items are numbered in the order in which the session first saw them, so a view is a few runs of numbers
however long the history is.
"""

from collections.abc import Iterable
from itertools import chain, starmap
from typing import Any, Literal, TypeVar

from msgspec import Struct

T = TypeVar("T")
Series = TypeVar("Series", list[Any], tuple[Any, ...])

Runs = tuple[tuple[int, int], ...]
Spot = Literal[
    "developer",  # a developer message after the anchor
    "system",  # the end of the leading system text
    "user",  # the start of the anchor, which is a user message
    "user_after",  # a user message of its own after the anchor
    "reply",  # between two attempts at the reply to the anchor
]
START = -1
"""The anchor of a pin that follows no item."""


class Anchor(Struct, frozen=True, array_like=True):
    pin: int
    spot: Spot
    item: int


class View(Struct, frozen=True, omit_defaults=True):
    runs: Runs = ()
    anchors: tuple[Anchor, ...] = ()
    window: int = 0
    floor: int = 0
    """How many leading items the server holds or receives but no longer shows the model."""
    taken: int = 0
    """How many items the archive held at the time: replies to this view have higher numbers."""

    def numbers(self) -> list[int]:
        return list(chain.from_iterable(starmap(range, self.runs)))

    def pick(self, by_number: list[T]) -> list[T]:
        picked: list[T] = []
        for start, stop in self.runs:
            picked += by_number[start:stop]
        return picked


def first(runs: Runs, count: int) -> Runs:
    kept = []
    for start, stop in runs:
        if count <= 0:
            break
        kept.append((start, min(stop, start + count)))
        count -= stop - start
    return tuple(kept)


def extended(runs: Runs, numbers: Iterable[int]) -> Runs:
    grown = list(runs)
    for number in numbers:
        if grown and grown[-1][1] == number:
            grown[-1] = (grown[-1][0], number + 1)
        else:
            grown.append((number, number + 1))
    return tuple(grown)


def shared_prefix(old: Series, new: Series) -> int:
    """How many leading elements are equal. Slices are compared whole, which is far faster than a loop."""
    low, high = 0, min(len(old), len(new))
    if old == new[:high] if high == len(old) else old[:high] == new:
        return high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle)
    return low


class ViewCache:
    """Keeps the numbers and keys of the last view that was asked for, since the next nearly always extends it."""

    __slots__ = ("_keys", "_numbers", "_runs")

    def __init__(self) -> None:
        self._runs: Runs = ()
        self._numbers: list[int] = []
        self._keys: list[int] = []

    def of(self, view: View, keys: list[int]) -> tuple[list[int], list[int]]:
        """Callers must not change what they are given."""
        if view.runs is not self._runs:
            # The last run may have grown.
            same = len(self._runs) - 1
            if same < 0 or view.runs[:same] != self._runs[:same]:
                same, count = 0, 0
            else:
                count = len(self._numbers) - (self._runs[-1][1] - self._runs[-1][0])
            rest = View(view.runs[same:])
            self._numbers = self._numbers[:count] + rest.numbers()
            self._runs, self._keys = view.runs, self._keys[:count] + rest.pick(keys)
        return self._numbers, self._keys
