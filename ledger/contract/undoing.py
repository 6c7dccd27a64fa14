"""What becomes of the contract when user turns are taken back."""

from collections.abc import Collection

from msgspec.structs import replace

from ledger.contract.entry import NO_ITEM, Change, Entry
from ledger.sessions.events import EntryChanged
from ledger.sessions.session import Session


def undo(session: Session, turns: Collection[int], reason: str, now: float) -> None:
    """Retire what the turns said, and bring back what they retired."""
    for entry in list(session.entries.values()):
        said = (entry.item, *entry.restated)
        if entry.status != "undone" and all(number in turns for number in said):
            session.emit(EntryChanged(entry.id, Change("undone", reason, now, session.turns)))
        elif entry.status not in ("active", "undone") and entry.history[-1].item in turns:
            change = Change("active", "the turn that retired it was undone", now, session.turns)
            session.emit(EntryChanged(entry.id, change))


def redo(session: Session, present: set[int], now: float) -> None:
    for entry in list(session.entries.values()):
        if entry.status == "undone" and entry.item in present:
            session.emit(EntryChanged(entry.id, Change("active", "its turn came back", now, session.turns)))


def as_of(session: Session, last: int) -> tuple[Entry, ...]:
    """The contract as it stood when the archive ended with item `last`."""
    entries = []
    for entry in session.entries.values():
        if (entry.since - 1 if entry.item == NO_ITEM else entry.item) > last:
            continue
        history = tuple(change for change in entry.history if change.item <= last)
        status = history[-1].status if history else "active"
        restated = tuple(number for number in entry.restated if number <= last)
        entries.append(replace(entry, history=history, status=status, restated=restated))
    return tuple(entries)
