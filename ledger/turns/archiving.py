"""Gives new items their numbers."""

from collections.abc import Collection, Sequence
from operator import attrgetter

from ledger.prompt import Item
from ledger.sessions.events import Archived
from ledger.sessions.marks import telling_phrases
from ledger.sessions.session import Session

_KEY, _ROLE = attrgetter("key"), attrgetter("role")
_PHRASES = {"user": 3, "assistant": 2}


def archive(
    session: Session, items: Sequence[Item], *, repeats: Collection[int] = (), previewed: bool = False
) -> range:
    """`repeats` are the keys of those that take an older item's place, and so add nothing to the window."""
    numbers = range(len(session.keys), len(session.keys) + len(items))
    if not items:
        return numbers
    phrases, weight = {}, 0
    for number, item in zip(numbers, items, strict=True):
        # Only the growth of a window is read from this, so an estimate will do.
        if item.key not in repeats:
            weight += len(item.text) if item.text.isascii() else 2 * len(item.text)
        for phrase in telling_phrases(item.text, _PHRASES[item.role]) if item.role in _PHRASES else ():
            if phrase not in session.phrases:
                phrases[phrase] = number
    session.emit(Archived(tuple(map(_KEY, items)), tuple(map(_ROLE, items)), weight // 4, phrases, previewed))
    session.pending_items += zip(numbers, items, strict=True)
    session.pending_marks += phrases
    return numbers
