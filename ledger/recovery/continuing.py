"""A new session takes up an old one: its contract, its notes, its record of work and its history."""

import re
from typing import Literal

from ledger.checkpoint import describe
from ledger.contract import control
from ledger.contract.edits import enter
from ledger.contract.entry import TEAM, Change, Entry
from ledger.contract.revising import apply_revision, inherited, revisions_of
from ledger.recovery.pointers import SCHEME
from ledger.sessions import events as ev
from ledger.sessions.session import MAX_NOTICES, Session
from ledger.turns.request import checkpoint_of

_LINE = re.compile(
    r"[\"`]?standfast ?[:：] {0,4}continue[ :：]{1,4}([^\s\"`]{1,200}?)[.。!]?[\"`]?", re.IGNORECASE
)
_POLICIES = (f"{TEAM}/", "user/")
_END = 600
_EDGE = 3
_KEPT = ("context", "question", "score", "doubtful", "guard")


def asked_in_turn(text: str) -> tuple[str, str] | None:
    """The line and the session that it names. As with every control line, one inside a paste gives no order."""
    if "standfast" not in f"{text[:_END]}{text[-_END:]}".lower():
        return None
    lines = text.strip().splitlines()
    for index in (*range(min(len(lines), _EDGE)), *range(max(len(lines) - _EDGE, _EDGE), len(lines))):
        if match := _LINE.fullmatch(lines[index].strip()):
            # A line that `control` knows is put in its place, so that both follow one rule about pastes.
            probe = [*lines[:index], f"standfast: keep {match[1]}", *lines[index + 1 :]]
            if control.Control("keep", match[1]) in control.split("\n".join(probe))[0]:
                return match[0].strip('"`'), match[1]
    return None


def continued(session: Session) -> list[str]:
    """The sessions that this one has taken up, latest first."""
    links = (e.origin for e in reversed(session.entries.values()) if e.source == "added" and e.passing)
    return [origin.removeprefix(SCHEME) for origin in links if origin.startswith(SCHEME)]


def spend_line(session: Session, line: str, item: int, now: float) -> None:
    """The line is an order to standfast, so nothing of it stays in force."""
    for entry in [e for e in session.entries.values() if e.item == item and e.status == "active"]:
        own = entry.text.strip('"`')
        whole = own in line
        if not (whole or line in own or line in entry.context):
            continue
        change = Change("done", "an order to standfast", now, session.turns, item)
        session.emit(ev.EntryRelabelled(entry.id, "said", 0, True, change))
        session.emit(ev.EntryChanged(entry.id, change))
        # It may have been read as part of a sentence, or as the lead-in of a list.
        if not whole and (rest := entry.text.replace(line, "").strip()):
            same = {name: getattr(entry, name) for name in ("score", "passing", "once", "item")}
            enter(session, entry.kind, rest, now, context=entry.context.replace(line, "").strip(), **same)


def take_up(session: Session, old: Session, now: float) -> None:
    """Evidence starts open: nobody saw what changed between the two sessions."""
    if old.id == session.id or old.id in continued(session):
        return
    just_said = [e for e in session.entries.values() if e.turn == session.turns and e.status == "active"]
    copies = _copy_entries(session, old, now)
    _revise(session, copies, [e for e in just_said if e.source == "typed" and not e.doubtful], now)
    for earlier in (*reversed(continued(old)), old.id):
        if earlier not in (session.id, *continued(session)):
            link = {"source": "added", "status": "done", "passing": True, "origin": SCHEME + earlier}
            history = (Change("done", "its history is within reach", now, session.turns),)
            enter(session, "said", f"Continue session {earlier}.", now, history=history, **link)
    for name, versions in old.notes.items():
        if name not in session.notes:
            session.emit(ev.NoteWritten(versions[-1]))
    session.emit(ev.Observed("", old.work.files, plan=session.work.steps or old.work.steps))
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
        if not e.origin.startswith(_POLICIES) and not e.once and (e.text, e.context) not in present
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
