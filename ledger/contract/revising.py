"""What a later statement does to an earlier entry, and how the two are then shown together."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from ledger.contract.tasks import conditions_of
from ledger.language.revising import Revision, Standing
from ledger.language.statements import LIKELY_FROM, Statement
from ledger.sessions.entry import Change, Entry, Status, Turn
from ledger.sessions.events import EntriesLinked, EntryChanged
from ledger.sessions.session import Session

_RETIRES: dict[str, tuple[Status, str]] = {
    "replace": ("superseded", "replaced"),
    "revoke": ("revoked", "revoked"),
}
_MOST_STANDING = 1000
_RECENT_TURNS = 3
_MOST_SHOWN = 2


class Wording(NamedTuple):
    """The words without which a listed rule would mislead."""

    earlier: tuple[Entry, ...] = ()
    """What it replaced, oldest first: "make that 300" says nothing alone."""
    later: tuple[Entry, ...] = ()
    """What may conflict with it, or makes an exception to it."""

    def around(self, entry: Entry, words: str, quote: Callable[[str], str]) -> str:
        if self.earlier:
            first, *changes = (f'"{quote(old.whole)}"' for old in self.earlier)
            later = " and then ".join([*changes[-_MOST_SHOWN:], f'"{words}"'])
            words = f"{first}, as changed by the later {later}"
        for other in self.later[-_MOST_SHOWN:]:
            how = "may conflict with" if other.id in entry.conflicts else "but see"
            words += f' ({how} the later "{quote(other.whole)}")'
        return words


def standing(session: Session, turn: Turn) -> tuple[Standing, ...]:
    """What the turn could revise. What a policy or an adopted file declares is not the chat's to retire."""
    entries = [
        entry
        for entry in session.contract.in_force()
        if entry.source in ("typed", "added")
        and not (entry.pasted or entry.doubtful or entry.once or turn.doubtful)
        and (entry.kind != "said" or entry.score >= LIKELY_FROM or turn.number - entry.turn <= _RECENT_TURNS)
    ]
    return tuple(
        Standing(entry.id, entry.whole, entry.score, max(turn.number - entry.turn, 1), entry.kind == "goal")
        for entry in entries[-_MOST_STANDING:]
    )


def inherited(session: Session, revisions: Iterable[Revision], said: Statement) -> Statement:
    """A statement that takes the place of a rule is one. One that may merely conflict gains no authority."""
    for revision in revisions:
        target = session.contract.entries[revision.target]
        if revision.how == "once" and said.score < LIKELY_FROM:
            said = replace(said, kind="said", once=True)
        elif revision.how not in ("once", "conflict"):
            # If it were cut from a full pin, the words that it changes would mislead.
            said = replace(said, score=max(said.score, target.score), once=False)
        if revision.how == "replace" and target.kind in ("rule", "acceptance") and said.kind == "said":
            said = replace(said, kind=target.kind)
        elif revision.how == "revoke" and not said.kind == target.kind == "goal":
            said = replace(said, kind="said")
    return said


def apply_revision(session: Session, revision: Revision, by: Entry, now: float, witness: str = "") -> None:
    target = session.contract.entries[revision.target]
    if not target.in_force or target.text == by.text:
        return

    def change(status: Status, reason: str) -> Change:
        return Change(status, reason + witness, now, by.turn, by.item, by.id)

    if revision.how in _RETIRES:
        status, verb = _RETIRES[revision.how]
        given_up = conditions_of(session, target) if revision.how == "revoke" else []
        for entry in (*session.contract.said_alike(target), *given_up):
            session.emit(EntryChanged(entry.id, change(status, f"{verb} by {by.id}")))
    elif revision.how == "conflict":
        session.emit(EntriesLinked(target.id, "conflict", change("active", f"may conflict with {by.id}")))
    else:
        reason = f"{by.id} makes an exception{' for once' if revision.how == 'once' else ''}"
        session.emit(EntriesLinked(target.id, "exception", change("active", reason)))


def wordings(session: Session) -> dict[str, Wording]:
    """For each entry in force that cannot stand alone."""
    replaced = {
        entry.history[-1].by: entry
        for entry in session.contract.entries.values()
        if entry.status == "superseded" and not entry.history[-1].unseen
    }
    found = {}
    for entry in session.contract.in_force():
        earlier = [entry]
        while old := replaced.pop(earlier[0].id, None):
            earlier.insert(0, old)
        others = (session.contract.entries.get(other) for other in (*entry.conflicts, *entry.exceptions))
        later = tuple(other for other in others if other and other.in_force)
        if len(earlier) > 1 or later:
            found[entry.id] = Wording(tuple(earlier[:-1]), later)
    return found
