"""The server's log: one readable line for each event that matters."""

import logging
import queue
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler, QueueListener

from ledger.sessions import events as ev
from ledger.sessions.session import Session
from proxy.terminal import count, one_line

log = logging.getLogger("standfast")

CAUSES: dict[ev.Cause, str] = {
    "start": "the session began",
    "summary": "the history was replaced by a summary",
    "compaction": "the server compacted the history",
    "empty": "the history was dropped",
    "sliding": "the oldest messages slid out",
    "truncation": "the server dropped the oldest messages",
}
_MOST_IDS = 8
_MOST_WAITING = 10_000


def report(session: Session, events: Sequence[ev.Event]) -> None:
    for event in events:
        if line := _line(session, event):
            level = logging.WARNING if isinstance(event, ev.Alerted) else logging.INFO
            log.log(level, "%s", line, extra={"session": session.id, "event": type(event).__name__})


def _line(session: Session, event: ev.Event) -> str | None:
    match event:
        case ev.SessionOpened(relation="main"):
            return f"new session ({event.client})" + (
                f' named "{one_line(event.name, 40)}"' if event.name else ""
            )
        case ev.SessionOpened(relation="fork" | "subagent"):
            kind = "fork" if event.relation == "fork" else "sub-agent"
            return f"new {kind} of {event.parent[:8] or 'an unknown session'}"
        # A sliding client opens a window with every request; once is news.
        case ev.WindowOpened() if (
            event.cause != "sliding" or session.windows[event.number - 1].cause != "sliding"
        ):
            return f"window {event.number}: {CAUSES[event.cause]}"
        case ev.Pinned(pin=pin):
            more = f" and {len(pin.entries) - _MOST_IDS} more" if len(pin.entries) > _MOST_IDS else ""
            what = [
                " ".join(sorted(pin.entries[:_MOST_IDS])) + more,
                f"{' '.join(pin.retired)} retired" if pin.retired else "",
            ]
            size = "~" * pin.estimated + count(pin.tokens, "token")
            return f"pinned {', '.join(filter(None, what)) or 'a note'} ({pin.kind} pin, {size})"
        case ev.PinsSwitched():
            return f"pins switched {'on' if event.on else 'off'}"
        case ev.Alerted():
            return f"ALERT {event.kind}: {one_line(event.message, 400)}"
    return None


class Readable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        session = getattr(record, "session", "")[:8]
        return (
            f"{self.formatTime(record, '%H:%M:%S')}  {session + '  ' if session else ''}{record.getMessage()}"
        )


class _Dropping(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


@contextmanager
def printing(formatter: logging.Formatter | None = None) -> Iterator[None]:
    """Print the log from a thread of its own, so that a paused terminal holds up no request."""
    waiting: queue.Queue[logging.LogRecord] = queue.Queue(_MOST_WAITING)
    output, handler = logging.StreamHandler(sys.stdout), _Dropping(waiting)
    output.setFormatter(formatter or Readable())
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
