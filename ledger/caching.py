"""Remembers what pure functions of text have returned, within a budget of bytes."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_ENTRY_BYTES = 200
_LARGEST_SHARE = 4
"""What would take more than one such part of the budget is computed each time."""


class _Memo(dict[Any, Any]):
    __slots__ = ("budget", "compute", "spent", "weight")

    def __init__(self, function: Callable[..., Any], single: bool, budget: int, weight: int) -> None:
        self.compute: Callable[[Any], Any] = function if single else lambda arguments: function(*arguments)
        self.budget, self.weight, self.spent = budget, weight, 0

    def __missing__(self, key: Any) -> Any:
        value = self.compute(key)
        size = _ENTRY_BYTES + self.weight * _length(key)
        if size * _LARGEST_SHARE <= self.budget:
            # Starting afresh keeps a hit free of bookkeeping, and what is in use is soon back.
            if self.spent + size > self.budget:
                self.clear()
            self[key] = value
            self.spent += size
        return value

    def clear(self) -> None:
        super().clear()
        self.spent = 0


def _length(key: object) -> int:
    if isinstance(key, str):
        return len(key) if key.isascii() else len(key.encode(errors="replace"))
    if isinstance(key, tuple):
        return sum(map(_length, key))
    return len(key) if isinstance(key, bytes) else 0


_memos: list[_Memo] = []


def memoised(budget: int, *, weight: int) -> Callable[[F], F]:
    """`weight` is the bytes that argument and result take together at most, for each byte of argument.

    Arguments go by position. With a single one, a hit is a plain dictionary lookup.
    """

    def decorate(function: F) -> F:
        single = function.__code__.co_argcount == 1
        memo = _Memo(function, single, budget, weight)
        _memos.append(memo)
        return cast(F, memo.__getitem__ if single else lambda *arguments: memo[arguments])

    return decorate


def forget_memos() -> None:
    """They hold people's words, which must not outlast an erasure."""
    for memo in _memos:
        memo.clear()
