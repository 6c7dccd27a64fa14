"""Finds a request's earlier pins among the sessions in memory, for when the ledger is away."""

from collections.abc import Iterable
from itertools import takewhile

from msgspec.structs import replace

from ledger.prompt import Prompt
from ledger.sessions.alignment import NEW
from ledger.sessions.session import Session
from ledger.turns.request import Sight, glance


def recall(sessions: Iterable[Session], prompt: Prompt) -> tuple[Session, Sight] | None:
    """The session, and a sight whose anchors are the pins that this conversation has already been sent."""
    for session in () if prompt.chained else sessions:
        if not session.view.anchors or prompt.name not in (session.opened.name, session.id):
            continue
        sight = glance(session, prompt)
        accepted = tuple(anchor for anchor in sight.anchors if anchor.pin <= session.replied.pins)
        # With no ledger to ask, only the model's answer to these pins, after the same words, shows their owner.
        reached = max((session.pins[anchor.pin].since for anchor in accepted), default=0)
        known = takewhile(lambda number: number != NEW, sight.numbers)
        replied = any(
            number >= reached and session.roles[number] in ("assistant", "call") for number in known
        )
        if accepted and (prompt.name or replied):
            return session, replace(sight, anchors=accepted)
    return None
