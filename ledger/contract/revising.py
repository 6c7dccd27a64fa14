"""What a later statement does to an earlier entry, and how the two are then shown together."""

from collections.abc import Iterable
from dataclasses import replace

from ledger.contract.tasks import conditions_of
from ledger.language.revising import Revision, Standing
from ledger.language.statements import Statement
from ledger.sessions.entry import LIKELY_FROM, Change, Entry, Status, Turn
from ledger.sessions.events import EntriesLinked, EntryChanged
from ledger.sessions.session import Session

_RETIRES: dict[str, tuple[Status, str]] = {
    "replace": ("superseded", "replaced"),
    "revoke": ("revoked", "revoked"),
}
_MOST_STANDING = 1000
_RECENT_TURNS = 3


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
