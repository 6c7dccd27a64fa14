"""Remembers what pure functions of text have returned, within a budget of bytes."""

from collections.abc import Callable
from operator import itemgetter
from threading import Lock
from typing import Any, TypeVar, cast

from cachetools import FIFOCache

F = TypeVar("F", bound=Callable[..., Any])

ENTRY_BYTES = 500
"""What a remembered call takes besides its text."""
_LARGEST_SHARE = 4
"""A call that would take more than a quarter of the budget is computed each time."""

_LOCK = Lock()
_caches: list[FIFOCache[Any, tuple[Any, int]]] = []


def memoised(budget: int, *, weight: int) -> Callable[[F], F]:
    """Arguments go by position. For each of their bytes, they and the result take at most `weight` bytes."""

    def decorate(function: F) -> F:
        _caches.append(cache := FIFOCache[Any, tuple[Any, int]](budget, getsizeof=itemgetter(1)))

        def remembered(*arguments: Any) -> Any:
            # Reading a FIFO cache changes nothing, so a hit needs no lock. `cachetools.cached` would take one.
            try:
                return cache[arguments][0]
            except KeyError:
                pass
            result, size = function(*arguments), ENTRY_BYTES + weight * _length(arguments)
            if size * _LARGEST_SHARE <= budget:
                with _LOCK:
                    cache[arguments] = result, size
            return result

        return cast(F, remembered)

    return decorate


def forget_memos() -> None:
    """The caches hold people's words, which must not outlast an erasure."""
    with _LOCK:
        for cache in _caches:
            cache.clear()


def _length(value: object) -> int:
    if isinstance(value, str):
        return len(value) if value.isascii() else len(value.encode(errors="replace"))
    if isinstance(value, tuple):
        return sum(map(_length, value))
    return len(value) if isinstance(value, bytes) else 0
