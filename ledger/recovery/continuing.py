"""A new session takes up an old one: its contract, its notes, its record of work and its history."""

from collections.abc import Iterator
from typing import Literal

from ledger.contract import control
from ledger.contract.edits import bare, enter
from ledger.contract.quoting import quotable, turns_of, was_answered
from ledger.contract.reviewing import review
from ledger.language.masking import clipped
from ledger.prompt import Prompt
from ledger.recovery.notes import describe
from ledger.sessions import events as ev
from ledger.sessions.checkpoint import WorkRecord
from ledger.sessions.entry import LIKELY_FROM, TEAM, USER, Change
from ledger.sessions.pins import MAX_NOTICES
from ledger.sessions.session import Session
from ledger.turns.request import checkpoint_of

_FEW_TURNS = 2
_LONGEST_TITLE = 80
_KEPT = (
    "context",
    "question",
    "score",
    "doubtful",
    "guard",
    "passing",
    "labelled_by",
    "before",
    "pasted",
    "cut",
    "excerpt",
)


def asked_for(session: Session, prompt: Prompt, *, typed: bool) -> Iterator[tuple[str, bool]]:
    """Each session that a header or a typed line asks to continue, and whether less than its id will do."""
    if session.opened.relation == "subagent":
        return
    # A client sends its headers with every request, and a fork has what its parent took up.
    if prompt.continues and not session.archive.taken_up and sum(session.windows.turn_counts) == 1:
        yield prompt.continues, True
    for _, item in session.pending_items if typed else ():
        if item.role == "user" and not item.doubtful:
            lines = control.split(item.text)[0]
            yield from ((line.argument, prompt.is_own_agent) for line in lines if line.verb == "continue")


def is_throwaway(session: Session) -> bool:
    """A quick question or a greeting: it had a turn or two, changed no file, and left no rule or note of its own."""
    entries = (entry for entry in session.contract.in_force() if not entry.origin)
    return not (
        session.contract.turns > _FEW_TURNS
        or session.work.record.files
        or session.work.notes
        or any(entry.kind != "goal" and entry.score >= LIKELY_FROM for entry in entries)
    )


def take_up(session: Session, old: Session, now: float, *, confirm: bool) -> None:
    """Evidence starts open: nobody saw what changed between the two sessions."""
    if old.id == session.id or old.id in session.archive.taken_up:
        return
    _copy_entries(session, old, now)
    review(session, now)
    for earlier in old.archive.taken_up:
        if earlier not in (session.id, *session.archive.taken_up):
            session.emit(ev.TookUp(earlier))
    session.emit(ev.TookUp(old.id, WorkRecord(old.work.record.files, steps=old.work.record.steps)))
    for name, versions in old.work.notes.items():
        if name not in session.work.notes:
            session.emit(ev.NoteWritten(versions[-1]))
    session.emit(ev.Anchored(session.windows.view.anchors, owes=True))
    notice = f"This session continues session {old.id}, whose history standfast's tools can search."
    if confirm:
        notice += f" Tell the user once, in a few words, that you are continuing {_named(old)}."
    session.emit(ev.Noticed(notice))
    for line in describe(checkpoint_of(old), old.id)[: MAX_NOTICES - 2]:
        session.emit(ev.Noticed(f"From the agent's own record of that session: {line}"))


def _named(old: Session) -> str:
    """Words that the user has dropped do not come back as a title."""
    title = old.contract.title
    if any(entry.text == title and quotable(entry) for entry in old.contract.entries.values()):
        return f'the session titled "{clipped(title, _LONGEST_TITLE)}"'
    return "that session"


def _copy_entries(session: Session, old: Session, now: float) -> None:
    present = {bare(entry.whole) for entry in session.contract.in_force() if entry.kind != "said"}
    # A policy or a kept rule reaches the new session by itself. What was retired is still a part of its turn.
    wanted = [
        e
        for e in old.contract.entries.values()
        if (quotable(e) if e.source == "typed" else e.in_force)
        and not (e.declared_by(TEAM) or e.declared_by(USER) or e.is_kept or bare(e.whole) in present)
    ]
    answered = {turn.number: was_answered(old, turn) for turn in turns_of(old, set())[-1:]}
    copies = {}
    for entry in wanted:
        reason = f"taken over from {entry.id} of session {old.id}"
        history = (Change("active", reason, now, cause="guard-off" if entry.guard_off else ""),)
        kept = {name: getattr(entry, name) for name in _KEPT}
        kept["source"] = "added" if entry.source == "policy" else entry.source
        if entry.source == "typed":
            # The letters of the ids decide the title.
            kept |= {"letter": entry.id[0], "answered": answered.get(entry.turn)}
        # They are numbered before the first turn, so that they stay in order and ahead of what is said here.
        turn = entry.turn - old.contract.turns
        copies[entry.id] = enter(session, entry.kind, entry.text, now, history=history, turn=turn, **kept)
    for entry in (entry for entry in wanted if entry.status != "active" or entry.once):
        # A permission for once was given for another moment.
        by = copies.get(entry.history[-1].by) if entry.history else None
        status = "done" if entry.status == "active" else entry.status
        change = Change(status, f"{status} in session {old.id}", now, by=by.id if by else "")
        session.emit(ev.EntryChanged(copies[entry.id].id, change))
    for entry in wanted:
        for other in (other for other in (*entry.conflicts, *entry.exceptions) if other in copies):
            change = Change("active", f"linked to {copies[other].id}, as before", now, by=copies[other].id)
            how: Literal["conflict", "exception"] = "conflict" if other in entry.conflicts else "exception"
            session.emit(ev.EntriesLinked(copies[entry.id].id, how, change))
