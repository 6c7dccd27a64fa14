"""Gives new items their numbers."""

from collections.abc import Sequence

from ledger.prompt import Item
from ledger.sessions.events import Archived
from ledger.sessions.marks import telling_phrases
from ledger.sessions.session import Session

_PHRASES = {"user": 3, "assistant": 2}


def archive(session: Session, items: Sequence[Item]) -> range:
    numbers = range(len(session.keys), len(session.keys) + len(items))
    if not items:
        return numbers
    phrases = {
        phrase: number
        for number, item in zip(numbers, items, strict=True)
        if item.role in _PHRASES
        for phrase in telling_phrases(item.text, _PHRASES[item.role])
        if phrase not in session.phrases
    }
    # Only the growth of a window is read from this, so an estimate will do.
    tokens = sum(len(item.text) if item.text.isascii() else 2 * len(item.text) for item in items) // 4
    session.emit(Archived(tuple(i.key for i in items), tuple(i.role for i in items), tokens, phrases))
    session.pending_items += zip(numbers, items, strict=True)
    session.pending_marks += phrases
    return numbers
