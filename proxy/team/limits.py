"""Each user's share of the server: requests a minute, and requests at once."""

import math
from collections import Counter

from proxy.rejection import Rejection


class Limits:
    """A limit of zero means no limit."""

    def __init__(self, per_minute: int, at_once: int) -> None:
        self._per_minute, self._at_once = per_minute, at_once
        self._open: Counter[str] = Counter()
        self._allowance: dict[str, tuple[float, float]] = {}

    def enter(self, user: str, now: float) -> None:
        if self._at_once and self._open[user] >= self._at_once:
            raise _too_many(f"{self._at_once} requests open at once (`concurrency_limit`)", 1)
        self.spend(user, now)
        self._open[user] += 1

    def leave(self, user: str) -> None:
        self._open[user] -= 1

    def spend(self, user: str, now: float) -> None:
        """The allowance refills evenly, up to one minute's worth."""
        if not self._per_minute:
            return
        left, then = self._allowance.get(user, (self._per_minute, now))
        left = min(left + (now - then) * self._per_minute / 60, self._per_minute)
        if left < 1:
            wait = math.ceil((1 - left) * 60 / self._per_minute)
            raise _too_many(f"{self._per_minute} requests a minute (`rate_limit`)", wait)
        self._allowance[user] = (left - 1, now)


def _too_many(limit: str, wait: int) -> Rejection:
    message = f"standfast allows each user {limit}. Try again in {wait} s."
    return Rejection(429, "rate_limit_exceeded", message, [(b"retry-after", b"%d" % wait)])
