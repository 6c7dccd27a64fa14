"""Keeps a sub-agent's copy of the contract in step with its parent's. Nothing flows the other way."""

from msgspec.structs import replace

from ledger.contract.entry import NO_ITEM
from ledger.sessions.events import EntryAdded, EntryChanged, EntryRelabelled
from ledger.sessions.session import Session


def follow(child: Session, parent: Session) -> None:
    for entry in parent.entries.values():
        copy = child.entries.get(entry.id)
        if copy is None:
            if entry.in_force:
                child.emit(EntryAdded(replace(entry, item=NO_ITEM, restated=(), since=len(child.keys))))
        elif copy.status != entry.status:
            child.emit(EntryChanged(entry.id, replace(entry.history[-1], item=NO_ITEM, unseen=True)))
        elif (copy.kind, copy.passing) != (entry.kind, entry.passing):
            change = replace(entry.history[-1], item=NO_ITEM)
            child.emit(EntryRelabelled(entry.id, entry.kind, entry.score, entry.passing, change))
