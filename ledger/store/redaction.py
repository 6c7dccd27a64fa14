"""Keeps the agent's work out of events, which outlive the archive and are all that `hashes` mode keeps.

A reply that the gate turned back is the agent's words too, so it expires with the archive. An event cannot lose a
part and still verify. So each such attempt has a record of its own, and is put back into its pin on loading.
"""

from collections.abc import Callable, Sequence

from msgspec import json
from msgspec.structs import replace

from ledger.evidence.stored import Proof
from ledger.sessions.events import (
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

ATTEMPT = "attempt"
_KEPT = f"kind = '{ATTEMPT}' AND body IS NOT NULL"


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


def split_attempts(events: Sequence[Event]) -> tuple[list[Event], dict[int, GateRetry]]:
    """The events without their attempts, and the attempts by the number of their pin."""
    attempts = {}

    def without(pin: Pin) -> Pin:
        if pin.retry:
            attempts[pin.number] = pin.retry
        return replace(pin, retry=None)

    return [_with_gate_pins(event, without) for event in events], attempts


def restore_attempts(database: Database, session: str, event: Event) -> Event:
    def whole(pin: Pin) -> Pin:
        sql = f"SELECT body FROM records WHERE session = ? AND ref = ? AND {_KEPT} ORDER BY seq DESC LIMIT 1"
        rows = database.rows(sql, (session, pin.number))
        return replace(pin, retry=json.decode(rows[0][0], type=GateRetry)) if rows else pin

    return _with_gate_pins(event, whole)


def erase_attempts(database: Database, session: str) -> None:
    database.run(f"UPDATE records SET body = NULL WHERE session = ? AND {_KEPT}", (session,))


def _with_gate_pins(event: Event, change: Callable[[Pin], Pin]) -> Event:
    if isinstance(event, Pinned) and event.pin.kind == "gate":
        return replace(event, pin=change(event.pin))
    if isinstance(event, Inherited):
        return replace(event, pins=tuple(change(pin) if pin.kind == "gate" else pin for pin in event.pins))
    return event
