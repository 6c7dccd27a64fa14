"""The replies that the gate turned back, which its pins replay.

They are the agent's words, so they go with the archive. An event cannot lose a part and still verify, so each is
kept in a record of its own, and put back into its pin when the session is loaded.
"""

from collections.abc import Callable, Sequence

from msgspec import json
from msgspec.structs import replace

from ledger.sessions.events import Detour, Event, Inherited, Pin, Pinned
from ledger.store.databases.database import Database

KIND = "attempt"
_KEPT = f"kind = '{KIND}' AND body IS NOT NULL"


def set_apart(events: Sequence[Event]) -> tuple[list[Event], dict[int, Detour]]:
    """The events without the attempts, and those by the number of their pin."""
    attempts = {}

    def without(pin: Pin) -> Pin:
        if pin.detour:
            attempts[pin.number] = pin.detour
        return replace(pin, detour=None)

    return [_with_gate_pins(event, without) for event in events], attempts


def put_back(database: Database, session: str, event: Event) -> Event:
    def whole(pin: Pin) -> Pin:
        sql = f"SELECT body FROM records WHERE session = ? AND ref = ? AND {_KEPT} ORDER BY seq DESC LIMIT 1"
        rows = database.rows(sql, (session, pin.number))
        return replace(pin, detour=json.decode(rows[0][0], type=Detour)) if rows else pin

    return _with_gate_pins(event, whole)


def erase(database: Database, session: str) -> None:
    database.run(f"UPDATE records SET body = NULL WHERE session = ? AND {_KEPT}", (session,))


def _with_gate_pins(event: Event, change: Callable[[Pin], Pin]) -> Event:
    if isinstance(event, Pinned) and event.pin.kind == "gate":
        return replace(event, pin=change(event.pin))
    if isinstance(event, Inherited):
        return replace(event, pins=tuple(change(pin) if pin.kind == "gate" else pin for pin in event.pins))
    return event
