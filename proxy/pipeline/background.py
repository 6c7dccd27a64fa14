"""Keeps the exchanges whose responses go on in the background, until a client fetches their output."""

from proxy.pipeline.attempt import Attempt

MOST_BYTES = 32 << 20
_BYTES_PER_EXCHANGE = 4096


def _size(exchange: Attempt) -> int:
    return _BYTES_PER_EXCHANGE + (exchange.request.size if exchange.request else 0)


class Background:
    def __init__(self) -> None:
        self._waiting: dict[tuple[str, str], Attempt] = {}
        self._bytes = 0

    def get(self, user: str, response: str) -> Attempt | None:
        return self._waiting.get((user, response))

    def add(self, exchange: Attempt) -> None:
        self.remove(exchange)
        self._waiting[exchange.client.user, exchange.response] = exchange
        self._bytes += _size(exchange)
        while self._bytes > MOST_BYTES:
            self.remove(next(iter(self._waiting.values())))

    def remove(self, exchange: Attempt) -> None:
        if gone := self._waiting.pop((exchange.client.user, exchange.response), None):
            self._bytes -= _size(gone)
