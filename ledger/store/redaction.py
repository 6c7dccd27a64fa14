"""Keeps the agent's work out of events, which outlive the archive and are all that `hashes` mode keeps.

A reply that was turned back and a call that was stopped are the agent's words too, so they expire with the archive. An
event cannot lose a part and still verify. So each has a record of its own, and is put back into its event on loading.
"""

from collections.abc import Callable, Sequence

from msgspec import json
from msgspec.structs import replace

from ledger.evidence.stored import Proof
from ledger.sessions.events import (
    OBJECTIONS,
    CallStopped,
    Event,
    EvidenceWeighed,
    GateRetry,
    Inherited,
    Observed,
    Pin,
    Pinned,
    Replied,
    TookUp,
    WindowOpened,
)
from ledger.sessions.session import Session
from ledger.store.database import Database

EXPIRING = ATTEMPT, STOPPED = "attempt", "stopped"
"""The kinds of record that retention erases."""


class RedactedSession(Session):
    """A session in `hashes` mode. It never learns of files, commands or plans, so no pin can hold them."""

    __slots__ = ()

    def emit(self, event: Event) -> None:
        if isinstance(event, Observed):
            event = Observed(event.call_id, running=event.running, outcomes=event.outcomes)
        elif isinstance(event, TookUp):
            event = TookUp(event.session)
        super().emit(event)


def redacted(event: Event, *, keeps_content: bool) -> Event:
    """The event as it is stored. What it loses is needed only for minutes, and stays in memory."""
    match event:
        case EvidenceWeighed() if event.proof.running:
            return replace(event, proof=_redacted_proof(event.proof, keeps_content))
        case Inherited():
            entries = tuple(
                replace(entry, proof=_redacted_proof(entry.proof, keeps_content)) for entry in event.entries
            )
            return replace(event, entries=entries)
        case Replied() if not keeps_content:
            return replace(event, question="")
        case WindowOpened() if not keeps_content:
            return replace(event, checkpoint=replace(event.checkpoint, question=""))
    return event


def _redacted_proof(proof: Proof, keeps_content: bool) -> Proof:
    """Drop what a running check has printed so far and, in `hashes` mode, its command too."""
    running = (
        replace(run, started=replace(run.started, result=replace(run.started.result, closing="")))
        for run in proof.running
    )
    return replace(proof, running=tuple(running) if keeps_content else ())


def split_attempts(events: Sequence[Event]) -> tuple[list[Event], dict[tuple[str, int], object]]:
    """The events without what expires, and that by the kind and `ref` of its record."""
    attempts: dict[tuple[str, int], object] = {}

    def without_retry(pin: Pin) -> Pin:
        if pin.retry:
            attempts[ATTEMPT, pin.number] = pin.retry
        return replace(pin, retry=None)

    def without(event: Event) -> Event:
        if isinstance(event, CallStopped) and event.call:
            attempts[STOPPED, event.number] = event
            return replace(event, call="")
        return _with_objections(event, without_retry)

    return list(map(without, events)), attempts


def has_attempts(events: str) -> bool:
    """A quick look at stored events, which may say yes wrongly."""
    return '"gate"' in events or '"kind":"guard"' in events or '"CallStopped"' in events


def restore_attempts(database: Database, session: str, event: Event) -> Event:
    def kept(kind: str, number: int) -> str | None:
        sql = "SELECT body FROM records WHERE session = ? AND ref = ? AND kind = ? ORDER BY seq DESC LIMIT 1"
        return next((row[0] for row in database.rows(sql, (session, number, kind))), None)

    def whole(pin: Pin) -> Pin:
        body = kept(ATTEMPT, pin.number)
        return replace(pin, retry=json.decode(body, type=GateRetry)) if body else pin

    if isinstance(event, CallStopped) and event.keys and (body := kept(STOPPED, event.number)):
        return json.decode(body, type=CallStopped)
    return _with_objections(event, whole)


def erase_attempts(database: Database, session: str) -> None:
    sql = "UPDATE records SET body = NULL WHERE session = ? AND kind IN (?, ?) AND body IS NOT NULL"
    database.run(sql, (session, *EXPIRING))


def _with_objections(event: Event, change: Callable[[Pin], Pin]) -> Event:
    if isinstance(event, Pinned) and event.pin.kind in OBJECTIONS:
        return replace(event, pin=change(event.pin))
    if isinstance(event, Inherited):
        return replace(
            event, pins=tuple(change(pin) if pin.kind in OBJECTIONS else pin for pin in event.pins)
        )
    return event
