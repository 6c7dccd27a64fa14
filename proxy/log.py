"""The server's log, as text or JSON."""

import json
import logging
import queue
import sys
import traceback
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler, QueueListener
from pathlib import Path

from cachetools import TTLCache

from ledger.errors import StandfastError
from ledger.language.masking import MASK
from proxy.home import TOKEN_PATTERN
from proxy.terminal import timestamp

log = logging.getLogger("standfast")

_MOST_WAITING = 10_000
_MOST_SUBJECTS = 1000


def describe(error: Exception) -> str:
    """An error's cause. The text of an unexpected error is left out, because it may quote a request."""
    if isinstance(error, StandfastError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" in {Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else ""
    return f"standfast hit a bug ({type(error).__name__}{place}). Please report it."


def notify(listeners: Iterable[Callable[..., None]], *news: object) -> None:
    """Call each listener. One that fails is logged, and stops neither the others nor the request."""
    for listener in listeners:
        try:
            listener(*news)
        except Exception as error:
            log.error("%s", describe(error))


class Throttle:
    """Lets a line through once in so many seconds, so that a flood of one fault does not bury the log."""

    def __init__(self, seconds: float) -> None:
        self._recent: TTLCache[Hashable, None] = TTLCache(_MOST_SUBJECTS, seconds)

    def allows(self, subject: Hashable = None) -> bool:
        if subject in self._recent:
            return False
        self._recent[subject] = None
        return True

    def reset(self) -> None:
        self._recent.clear()


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        about = (getattr(record, "user", ""), getattr(record, "session", "")[:8])
        return "  ".join(filter(None, (self.formatTime(record, "%H:%M:%S"), *about, _message(record))))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": timestamp(record.created), "level": record.levelname.lower()}
        line |= {key: value for key in ("event", "user", "session") if (value := getattr(record, key, ""))}
        return json.dumps({**line, "message": _message(record), **getattr(record, "fields", {})})


def _message(record: logging.LogRecord) -> str:
    return TOKEN_PATTERN.sub(MASK, record.getMessage())


class _DroppingHandler(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


@contextmanager
def printing(formatter: logging.Formatter | None = None) -> Iterator[None]:
    """Print the log from a thread of its own, so that a paused terminal holds up no request."""
    waiting: queue.Queue[logging.LogRecord] = queue.Queue(_MOST_WAITING)
    output, handler = logging.StreamHandler(sys.stdout), _DroppingHandler(waiting)
    output.setFormatter(formatter or TextFormatter())
    listener = QueueListener(waiting, output)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    listener.start()
    try:
        yield
    finally:
        log.removeHandler(handler)
        if not waiting.full():
            listener.stop()
