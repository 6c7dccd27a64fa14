"""A new session takes up an old one: its contract, its notes, its record of work and its history."""

from typing import Literal

from ledger.checkpoint import Work
from ledger.contract.edits import enter
from ledger.contract.entry import TEAM, USER, Change, Entry
from ledger.contract.interpreting.revising import apply_revision, inherited, revisions_of
from ledger.recovery.describing import describe
from ledger.sessions import events as ev
from ledger.sessions.session import MAX_NOTICES, Session
from ledger.turns.request import checkpoint_of

_KEPT = ("context", "question", "score", "doubtful", "guard")


def take_up(session: Session, old: Session, now: float) -> None:
    """Evidence starts open: nobody saw what changed between the two sessions."""
    if old.id == session.id or old.id in session.taken_up:
        return
    just_said = [e for e in session.entries.values() if e.turn == session.turns and e.status == "active"]
    copies = _copy_entries(session, old, now)
    _revise(session, copies, [e for e in just_said if e.source == "typed" and not e.doubtful], now)
    for earlier in old.taken_up:
        if earlier not in (session.id, *session.taken_up):
            session.emit(ev.TookUp(earlier))
    session.emit(ev.TookUp(old.id, Work(old.work.files, steps=old.work.steps)))
    for name, versions in old.notes.items():
        if name not in session.notes:
            session.emit(ev.NoteWritten(versions[-1]))
    session.emit(ev.Anchored(session.view.anchors, owes=True))
    session.emit(
        ev.Noticed(f"This session continues session {old.id}, whose history standfast's tools can search.")
    )
    for line in describe(checkpoint_of(old), old.id)[: MAX_NOTICES - 2]:
        session.emit(ev.Noticed(f"From the agent's own record of that session: {line}"))


def _copy_entries(session: Session, old: Session, now: float) -> list[Entry]:
    # A policy reaches the new session by itself, and a permission for once was given for another moment.
    present = {(entry.text, entry.context) for entry in session.in_force()}
    wanted = [
        e
        for e in old.in_force()
        if not (e.declared_by(TEAM) or e.declared_by(USER) or e.once) and (e.text, e.context) not in present
    ]
    copies = {}
    for entry in wanted:
        history = (Change("active", f"taken over from {entry.id} of session {old.id}", now),)
        kept = {name: getattr(entry, name) for name in _KEPT}
        kept["source"] = "added" if entry.source == "policy" else entry.source
        # Turns before the first, so that they stay in order and ahead of what is said here.
        turn = entry.turn - old.turns
        copies[entry.id] = enter(session, entry.kind, entry.text, now, history=history, turn=turn, **kept)
    for entry in wanted:
        for other in (other for other in (*entry.conflicts, *entry.exceptions) if other in copies):
            change = Change("active", f"linked to {copies[other].id}, as before", now, by=copies[other].id)
            how: Literal["conflict", "exception"] = "conflict" if other in entry.conflicts else "exception"
            session.emit(ev.EntriesLinked(copies[entry.id].id, how, change))
    return list(copies.values())


def _revise(session: Session, copies: list[Entry], said: list[Entry], now: float) -> None:
    """The message that continues a session may change its rules in the same breath."""
    for revision in revisions_of(session, copies, [(entry.context, entry.text) for entry in said]):
        by = said[revision.by]
        kind, score, lasts = inherited(session, [revision], by.kind, by.score)
        if lasts:
            change = Change("active", f"revises {revision.target}", now, session.turns)
            session.emit(ev.EntryRelabelled(by.id, kind, score, False, change))
        apply_revision(session, revision, by, by.item, now)
