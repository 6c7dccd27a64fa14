"""The changes that a person makes to a contract on purpose: from the chat, the CLI, the API or the console."""

from typing import Any

from ledger.contract.entry import NO_ITEM, Change, Entry, Kind, Status
from ledger.contract.tasks import begin_task
from ledger.errors import NotAllowed, NotFound
from ledger.evidence.guards import guard_for
from ledger.sessions.events import Attested, EntryAdded, EntryChanged
from ledger.sessions.session import Session

MAX_ENTRY_CHARACTERS = 4000


def enter(session: Session, kind: Kind, text: str, now: float, **fields: Any) -> Entry:
    """Add an entry under the next free id of its kind. An id outlives a change of kind."""
    letter = "P" if fields.get("source") in ("policy", "adopted") else kind[0].upper()
    number = 1 + next((int(taken[1:]) for taken in reversed(session.entries) if taken[0] == letter), 0)
    # "Add the field without touching migrations/" is a goal, and forbids as much as a rule.
    if kind != "said" and "guard" not in fields:
        fields["guard"] = guard_for(f"{fields.get('context', '')} {text}".strip())
    where: dict[str, Any] = {"since": len(session.keys), "turn": session.turns, "window": session.window}
    entry = Entry(f"{letter}{number}", kind, text, now, **(where | fields))
    session.emit(EntryAdded(entry))
    return entry


def find(session: Session, entry_id: str) -> Entry:
    entry = session.entries.get(entry_id.strip(" []").upper())
    if entry is None:
        raise NotFound(
            f"Session {session.id} has no entry {entry_id[:40]}. `standfast contract show` lists its entries."
        )
    return entry


def add(session: Session, text: str, now: float, kind: Kind = "rule", item: int = NO_ITEM) -> Entry:
    check_owned(session)
    text = _checked(text)
    same = (e for e in session.in_force() if (e.text, e.kind, e.source) == (text, kind, "added"))
    return next(same, None) or _enter_added(session, kind, text, now, item=item)


def _enter_added(session: Session, kind: Kind, text: str, now: float, **fields: Any) -> Entry:
    entry = enter(session, kind, text, now, source="added", **fields)
    if kind == "goal":
        begin_task(session, entry, now)
    return entry


def edit(
    session: Session, entry_id: str, now: float, text: str | None = None, kind: Kind | None = None
) -> Entry:
    """No entry is overwritten: a new one supersedes it."""
    old = _editable(session, entry_id)
    if old.status != "active":
        raise NotAllowed(f"{old.id} is {old.status}. Restore it first, or add a new entry.")
    if text is None and kind in (None, old.kind) and not old.passing:
        raise NotAllowed(f"Give {old.id} new words or another kind.")
    kept = {} if text else {"context": old.context, "question": old.question}
    new = _enter_added(session, kind or old.kind, _checked(old.text if text is None else text), now, **kept)
    _set(session, old, "superseded", f"edited into {new.id}", now, by=new.id)
    return new


def drop(session: Session, entry_id: str, now: float, item: int = NO_ITEM) -> Entry:
    entry = _editable(session, entry_id)
    if entry.status != "active":
        raise NotAllowed(f"{entry.id} is already {entry.status}.")
    return _set(session, entry, "revoked", "dropped by the user", now, item=item)


def restore(session: Session, entry_id: str, now: float, item: int = NO_ITEM) -> Entry:
    entry = _editable(session, entry_id)
    if entry.undeclared:
        raise NotAllowed(
            f"{entry.id} is no longer declared. Adopt its file again, or add its words as a new entry."
        )
    if entry.passing or (entry.status, entry.kind, entry.source) == ("active", "said", "typed"):
        if entry.status != "active":
            _set(session, entry, "active", "restored by the user", now, item=item)
        return edit(session, entry.id, now, kind="rule")
    if entry.status == "active":
        raise NotAllowed(f"{entry.id} is already in force.")
    return _set(session, entry, "active", "restored by the user", now, item=item)


def attest(session: Session, entry_id: str, item: int, who: str, now: float) -> Entry:
    """Cite an archived item as the proof of a condition."""
    entry = find(session, entry_id)
    if entry.kind != "acceptance" or not entry.in_force:
        raise NotAllowed(f"{entry.id} is no acceptance condition in force, so it needs no evidence.")
    if not 0 <= item < len(session.keys):
        raise NotFound(f"Session {session.id} has no item {item}. Search its history for the item's id.")
    session.emit(
        Attested(entry.id, item, Change("active", f"attested by {who} with item {item}", now, session.turns))
    )
    return session.entries[entry.id]


def _set(
    session: Session, entry: Entry, status: Status, reason: str, now: float, item: int = NO_ITEM, by: str = ""
) -> Entry:
    change = Change(
        status, reason, now, session.turns, item, by, True, "restored" if status == "active" else ""
    )
    for one in session.said_alike(entry):
        session.emit(EntryChanged(one.id, change))
    return session.entries[entry.id]


def _checked(text: str) -> str:
    text = text.encode(errors="replace").decode().strip()
    if not text:
        raise NotAllowed("An entry needs some text.")
    if len(text) > MAX_ENTRY_CHARACTERS:
        raise NotAllowed(
            f"An entry holds at most {MAX_ENTRY_CHARACTERS:,} characters. Split it into several."
        )
    return text


def check_owned(session: Session) -> None:
    if session.opened.relation == "subagent" and session.opened.parent:
        raise NotAllowed(
            f"A sub-agent follows its parent's contract. Change session {session.opened.parent}."
        )


def _editable(session: Session, entry_id: str) -> Entry:
    check_owned(session)
    entry = find(session, entry_id)
    if entry.source == "policy":
        raise NotAllowed(f"{entry.id} is declared as {entry.origin}. {_remedy(entry)}")
    return entry


def _remedy(entry: Entry) -> str:
    if entry.from_team:
        return "Only an admin can change the team's policy."
    binding = entry.origin.declarer.binding if entry.origin else 0
    return (
        f"`standfast adopt --remove {binding}` withdraws it." if binding else "Change it in your policy file."
    )
