"""What becomes of the contract when user turns are taken back."""

from collections.abc import Collection
from itertools import pairwise, takewhile

from msgspec.structs import asdict, replace

from ledger.sessions.entry import NO_ITEM, Change, Entry, Label, Status
from ledger.sessions.events import EntryChanged, EntryRelabelled
from ledger.sessions.session import Session

_LINKS = ("conflicts", "exceptions")


def undo(session: Session, turns: Collection[int], reason: str, now: float) -> None:
    """Retire what the turns said, and bring back what they retired or relabelled."""
    for entry in list(session.contract.entries.values()):
        taken_back = entry.cut_by in turns or all(n in turns for n in (entry.item, *entry.restated))
        if entry.status != "undone" and taken_back:
            _rewind(session, entry, "undone", reason, now)
        elif entry.status not in ("active", "undone") and entry.history[-1].item in turns:
            _rewind(session, entry, "active", "the turn that retired it was undone", now)
    for entry in session.contract.in_force():
        if label := _label_before(entry, turns):
            reason = "the turn that relabelled it was undone"
            _relabel(
                session, entry, label, Change("active", reason, now, session.contract.turns, cause="rewound")
            )
        # A guard that is off for no reason that the user can still see would be a surprise.
        if (switch := entry.guard_switch) and entry.guard_off and switch.item in turns:
            reason = "the turn that switched its guard off was undone"
            change = Change("active", reason, now, session.contract.turns, cause="guard-on")
            session.emit(EntryChanged(entry.id, change))


def redo(session: Session, present: set[int], now: float) -> None:
    """Turns that were undone have come back: so does what they said, and what they retired goes again."""
    for entry in [entry for entry in session.contract.entries.values() if entry.history]:
        back = entry.status == "undone" and (
            entry.said_in(present) if entry.cut_by is None else entry.cut_by in present
        )
        if (back or entry.status == "active") and (retirement := _retirement(entry, present)):
            session.emit(EntryChanged(entry.id, replace(retirement, at=now)))
        elif back:
            _rewind(session, entry, "active", "its turn came back", now)
    for entry in session.contract.in_force():
        labels = [change for change in reversed(entry.history) if change.was]
        for later, change in pairwise(labels) if labels and labels[0].cause == "rewound" else ():
            if later.was and later.cause == "rewound" and change.item in present:
                _relabel(session, entry, later.was, replace(change, at=now))
                break


def _label_before(entry: Entry, turns: Collection[int]) -> Label | None:
    """The label that it had, if these turns gave it its latest ones."""
    labels = (change for change in reversed(entry.history) if change.was)
    given = list(takewhile(lambda change: change.item in turns, labels))
    return given[-1].was if given else None


def _relabel(session: Session, entry: Entry, label: Label, change: Change) -> None:
    kind, score, by, guard = label.kind, label.score, label.labelled_by, label.guard
    session.emit(EntryRelabelled(entry.id, kind, score, entry.passing, change, by, guard))


def _rewind(session: Session, entry: Entry, status: Status, reason: str, now: float) -> None:
    session.emit(EntryChanged(entry.id, Change(status, reason, now, session.contract.turns, cause="rewound")))


def _retirement(entry: Entry, present: set[int]) -> Change | None:
    """The change that only a rewind has lifted, if its turn is there or it needed none."""
    rewound = False
    for change in reversed(entry.history):
        if change.cause == "restored":
            break
        rewound |= change.cause == "rewound"
        stands = change.item in present or change.item == NO_ITEM
        if rewound and stands and change.status not in ("active", "undone"):
            return change
    return None


def as_of(session: Session, last: int) -> tuple[Entry, ...]:
    """The contract as it stood when the archive ended with item `last`."""
    entries = []
    for entry in session.contract.entries.values():
        if max(entry.since - 1 if entry.item == NO_ITEM else entry.item, entry.cut_by or NO_ITEM) > last:
            continue
        history = tuple(change for change in entry.history if change.item <= last)
        status = history[-1].status if history else "active"
        restated = tuple(number for number in entry.restated if number <= last)
        by = {change.by for change in history}
        links = {name: tuple(filter(by.__contains__, getattr(entry, name))) for name in _LINKS}
        if label := _label_before(entry, range(last + 1, len(session.archive.keys))):
            entry = replace(entry, **asdict(label))
        entries.append(replace(entry, history=history, status=status, restated=restated, **links))
    return tuple(entries)
