"""Keeps a sub-agent's copy of the contract in step with its parent's. Nothing flows the other way."""

from msgspec.structs import replace

from ledger.sessions.entry import NO_ITEM, Entry
from ledger.sessions.events import EntriesLinked, EntryAdded, EntryChanged, EntryRelabelled, Noticed
from ledger.sessions.session import Session


def follow(child: Session, parent: Session) -> None:
    for entry in parent.contract.entries.values():
        copy = child.contract.entries.get(entry.id)
        if copy is None:
            if is_handed_down(entry):
                child.emit(EntryAdded(copy_of(entry, len(child.archive.keys))))
        elif entry.history:
            _catch_up(child, copy, entry)


def is_handed_down(entry: Entry) -> bool:
    """What was retired is still a part of its turn, and "make that 300" says nothing without it."""
    return entry.in_force or (entry.source == "typed" and entry.status != "undone")


def copy_of(entry: Entry, since: int) -> Entry:
    """For a session that has none of its parent's items."""
    history = tuple(replace(change, item=NO_ITEM) for change in entry.history)
    return replace(entry, item=NO_ITEM, restated=(), since=since, request=0, history=history)


def _catch_up(child: Session, copy: Entry, entry: Entry) -> None:
    if (copy.kind, copy.passing) != (entry.kind, entry.passing):
        change = replace(entry.history[-1], item=NO_ITEM)
        child.emit(
            EntryRelabelled(
                entry.id, entry.kind, entry.score, entry.passing, change, entry.labelled_by, entry.guard
            )
        )
        if entry.kind == "said" and copy.kind in ("rule", "acceptance"):
            child.emit(Noticed(f"{entry.id} is not a standing rule or condition after all."))
    for other in (*entry.conflicts, *entry.exceptions):
        if other not in copy.conflicts and other not in copy.exceptions:
            change = replace(next(c for c in entry.history if c.by == other), item=NO_ITEM)
            child.emit(
                EntriesLinked(entry.id, "conflict" if other in entry.conflicts else "exception", change)
            )
    if copy.guard_off != entry.guard_off and (switch := entry.guard_switch):
        child.emit(EntryChanged(entry.id, replace(switch, item=NO_ITEM, status=copy.status)))
    if copy.status != entry.status:
        child.emit(EntryChanged(entry.id, replace(entry.history[-1], item=NO_ITEM, unseen=True)))
