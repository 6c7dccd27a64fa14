"""Prometheus metrics. They are plain numbers until a scrape, so an unwatched server loads no library."""

import asyncio
import threading
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import accumulate
from typing import TYPE_CHECKING

from ledger.errors import LedgerError
from ledger.prompt import Reply
from ledger.sessions import events as ev
from ledger.sessions.entry import WAYS
from ledger.sessions.session import Session
from ledger.store.audit import queries
from ledger.store.database import Database
from proxy.pipeline.attempt import Attempt, UpstreamReply

if TYPE_CHECKING:
    from prometheus_client import Metric

CONTENT_TYPE = b"text/plain; version=0.0.4; charset=utf-8"

_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_MOST_WAITING = 100_000
# name: (description, labels)
_COUNTERS = {
    "requests": ("Model requests that have ended.", ("dialect", "transport", "kind", "status")),
    "rejections": ("Requests that standfast itself answered with an error.", ("status",)),
    "tokens": ("Tokens, as the upstream reported them.", ("type",)),
    "sessions": ("Sessions opened.", ("relation",)),
    "windows": ("Windows opened after a session's first.", ("cause",)),
    "pins": ("New pins.", ("kind",)),
    "entries_carried": ("Entries in force, counted on each turn, by how it carried them.", ("window", "how")),
    "claims": ("Claims of being done.", ("verdict",)),
    "alerts": ("Alerts raised in sessions.", ("kind",)),
    "ledger_errors": ("Times that the ledger failed a request.", ()),
}


class Metrics:
    def __init__(self, connect: Callable[[], Database]) -> None:
        self.open_requests = 0
        self._connect, self._lock = connect, threading.Lock()
        self._degraded = False
        self._counts: dict[str, Counter[tuple[str, ...]]] = {name: Counter() for name in _COUNTERS}
        self._added, self._added_sum = [0] * (len(_BOUNDS) + 1), 0.0
        self._turns: deque[int] = deque(maxlen=_MOST_WAITING)
        # A series that appears only with its first event hides that event from rate().
        for how in WAYS.values():
            self._counts["entries_carried"].update({("first", how): 0, ("later", how): 0})
        self._counts["claims"].update({("supported",): 0, ("unsupported",): 0, ("unchecked",): 0})

    async def tally(self) -> None:
        with suppress(LedgerError):  # the pipeline has already reported it
            await asyncio.to_thread(self._tally_carried)

    def _tally_carried(self) -> None:
        """Survival is read from the requests' own records, as the audit reads it."""
        if not self._turns:
            return
        with closing(self._connect()) as database:
            with self._lock:
                ids = [self._turns.popleft() for _ in range(len(self._turns))]
            for window, letters in queries.carried_by(database, ids):
                for letter, how in WAYS.items():
                    self._count_carried(window, how, letters.count(letter))

    def _count_carried(self, window: int, how: str, entries: int) -> None:
        self.count("entries_carried", "later" if window else "first", how, by=entries)

    def text(self, ledger_errors: int, degraded: bool) -> bytes:
        from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

        self._counts["ledger_errors"][()], self._degraded = ledger_errors, degraded
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        return generate_latest(registry)

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

        with self._lock:
            counts = {name: dict(counted) for name, counted in self._counts.items()}
            buckets = list(zip([*map(str, _BOUNDS), "+Inf"], accumulate(self._added), strict=True))
        for name, (description, labels) in _COUNTERS.items():
            family = CounterMetricFamily(f"standfast_{name}", description, labels=labels)
            for values, number in sorted(counts[name].items()):
                family.add_metric(values, number)
            yield family
        yield HistogramMetricFamily(
            "standfast_added_latency_seconds", "How long a request was held.", buckets, self._added_sum
        )
        yield GaugeMetricFamily(
            "standfast_open_requests", "Requests and WebSockets open.", self.open_requests
        )
        yield GaugeMetricFamily("standfast_degraded", "1 while the health check says so.", self._degraded)

    def count(self, name: str, *labels: str, by: int = 1) -> None:
        with self._lock:
            self._counts[name][labels] += by

    def settled(self, attempt: Attempt, upstream_reply: UpstreamReply, reply: Reply) -> None:
        client = attempt.client
        self.count(
            "requests", client.dialect.name, client.transport, attempt.kind, str(upstream_reply.status)
        )
        for name in ("input", "cached", "output"):
            self.count("tokens", name, by=getattr(reply.usage, name))
        if upstream_reply.forwarded and not attempt.repeats:
            added = upstream_reply.forwarded - client.arrived
            self._added[bisect_left(_BOUNDS, added)] += 1
            self._added_sum += added
        if attempt.id and attempt.kind == "turn":
            self._turns.append(attempt.id)

    def committed(self, session: Session, events: Sequence[ev.Event]) -> None:
        kinds = set(map(type, events))
        read_late = ev.TurnRead in kinds and ev.TurnTyped not in kinds
        for event in events:
            match event:
                # The request's record was written before its turn became entries, so it lacks them.
                case ev.EntryAdded() if read_late:
                    self._count_carried(session.windows.number, "native", 1)
                case ev.SessionOpened():
                    self.count("sessions", event.relation)
                case ev.WindowOpened():
                    self.count("windows", event.cause)
                case ev.Pinned():
                    self.count("pins", event.pin.kind)
                case ev.Claimed():
                    self.count("claims", event.verdict)
                case ev.Alerted():
                    self.count("alerts", event.kind)
