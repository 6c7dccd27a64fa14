"""Finds what a turn's statements do to the entries that stand, and does it."""

from collections.abc import Iterable, Iterator, Sequence

from ledger.contract.edits import enter
from ledger.contract.entry import Change, Entry, Kind, Status
from ledger.contract.interpreting.naming import is_handed_over
from ledger.language.reading import read_turn
from ledger.language.revisions.finding import Revision, Standing, revise
from ledger.sessions.events import EntriesLinked, EntryChanged
from ledger.sessions.session import Session

RETIRES: dict[str, Status] = {"replace": "superseded", "narrow": "superseded", "revoke": "revoked"}
_REASONS = {"replace": "replaced", "narrow": "narrowed", "revoke": "revoked"}
_MOST_STANDING = 1000
_KEPT = ("source", "context", "question", "score", "once", "doubtful", "item", "restated", "turn", "window")


def revisions_of(
    session: Session, earlier: Iterable[Entry], said: Sequence[tuple[str, str]]
) -> list[Revision]:
    """`said` holds the turn's statements, each as its lead-in and its text."""

    def standing() -> Iterator[Standing]:
        """Most turns change nothing, and never ask for these."""
        # What a policy or an adopted file declares is not the chat's to retire.
        for e in [entry for entry in earlier if entry.source in ("typed", "added")][-_MOST_STANDING:]:
            yield Standing(e.id, e.text, e.kind, max(session.turns - e.turn, 1), e.context)

    return [
        revision
        for revision in revise(standing(), [as_meant(*statement) for statement in said])
        if not _restates(session.entries[revision.target], *said[revision.by], revision)
    ]


def as_meant(lead: str, text: str) -> str:
    """A statement with the lead-in that says how to take it; nothing, if it is only text to work on."""
    if is_handed_over(lead):
        return ""
    # Any other context is the statement before, which speaks for itself.
    return f"{lead} {text}" if lead.endswith((":", "：")) else text


def _restates(entry: Entry, lead: str, text: str, revision: Revision) -> bool:
    # "Drop these rules:" may list them word for word.
    return entry.text == text and (entry.context == lead or revision.how != "revoke")


def inherited(
    session: Session, revisions: Iterable[Revision], kind: Kind, score: float
) -> tuple[Kind, float, bool]:
    """A revising statement's kind and score, and whether it must be pinned.

    "Make that 8,000" says little alone, but it takes the place of a rule. One that merely may conflict with a
    rule stands beside it, and gains none of its authority.
    """
    lasts = False
    for revision in revisions:
        target = session.entries[revision.target]
        if revision.how in ("revoke", "once") or target.passing:
            continue
        lasts, score = True, max(score, target.score)
        if kind == "said" and revision.how != "conflict":
            kind = target.kind
    return kind, score, lasts


def _is_one_off(text: str) -> bool:
    return [said.passing for said in read_turn(text).statements] == [True]


def apply_revision(
    session: Session, revision: Revision, by: Entry, item: int, now: float, *, witness: str = ""
) -> None:
    target = session.entries[revision.target]
    if status := RETIRES.get(revision.how):
        reason = f"{_REASONS[revision.how]} by {by.id}{witness}"
        session.emit(EntryChanged(target.id, Change(status, reason, now, by.turn, item, by.id)))
        kept = {name: getattr(target, name) for name in _KEPT}
        for rest in () if target.passing else revision.remains:
            cut = Change(
                "active", f"what remains of {target.id}", now, by.turn, item, by.id, cause="remainder"
            )
            # "Revert that" lasted only by the words beside it, and must not run twice.
            passing = target.kind == "said" and _is_one_off(rest)
            enter(session, target.kind, rest, now, history=(cut,), passing=passing, **kept)
    elif revision.how == "conflict":
        change = Change("active", f"may conflict with {by.id}{witness}", now, by.turn, item, by.id)
        session.emit(EntriesLinked(target.id, "conflict", change))
    else:
        reason = f"{by.id} makes an exception{' for once' if revision.how == 'once' else ''}{witness}"
        session.emit(
            EntriesLinked(target.id, "exception", Change("active", reason, now, by.turn, item, by.id))
        )
