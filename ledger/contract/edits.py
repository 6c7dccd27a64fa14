"""The changes that a person makes to a contract on purpose: from the chat, the CLI, the API or the console."""

from collections.abc import Iterable
from typing import Any, Literal

from ledger.contract.tasks import begin_task
from ledger.errors import NotAllowed, NotFound
from ledger.guards.rules import guard_for, hold_for
from ledger.language.masking import MASK, mask, unmask
from ledger.sessions.entry import LIKELY_FROM, NO_ITEM, SURE, Change, Entry, Kind, Status, who
from ledger.sessions.events import Attested, EntryAdded, EntryChanged, EntryRelabelled, Noticed
from ledger.sessions.session import Session
from ledger.text import comparable
from ledger.words import STATUSES

MAX_ENTRY_CHARACTERS = 4000
_BINDING = ("rule", "acceptance")
_DISMISSED = 0.1
"""The score of a dismissed statement, so that a full pin gives its room to what may still bind."""
_MOST_TOLD, _TOLD_CHARACTERS = 12, 200


def enter(session: Session, kind: Kind, text: str, now: float, **fields: Any) -> Entry:
    """Add an entry under the next free id of its kind. An id outlives a change of kind."""
    letter = fields.pop("letter", "P" if fields.get("source") in ("policy", "adopted") else kind[0].upper())
    number = 1 + next(
        (int(taken[1:]) for taken in reversed(session.contract.entries) if taken[0] == letter), 0
    )
    # "Add the field without touching migrations/" is a goal, and forbids as much as a rule.
    if "guard" not in fields:
        whole, guessed = f"{fields.get('context', '')} {text}".strip(), fields.get("labelled_by") == "encoder"
        fields["guard"] = None if kind == "said" else guard_for(whole, guessed=guessed)
        if guessed and not (fields["guard"] or fields.get("pasted") or fields.get("doubtful")):
            fields["guard"] = hold_for(whole)
    where: dict[str, Any] = {
        "since": len(session.archive.keys),
        "turn": session.contract.turns,
        "window": session.windows.number,
    }
    entry = Entry(f"{letter}{number}", kind, text, now, **(where | fields))
    session.emit(EntryAdded(entry))
    return entry


def find(session: Session, entry_id: str) -> Entry:
    entry = session.contract.entries.get(entry_id.strip(" []").upper())
    if entry is None:
        raise NotFound(
            f"Session {session.id} has no rule {entry_id[:40]}. `standfast contract show` lists the ids."
        )
    return entry


def add(session: Session, text: str, now: float, kind: Kind = "rule", item: int = NO_ITEM) -> Entry:
    check_owned(session)
    text = checked(text)
    same = next(iter(_saying(session, text, kind)), None)
    if same and same.source == "typed" and kind in _BINDING:
        return confirm(session, [same.id], now, item)[0]
    return same or _enter_added(session, kind, text, now, item=item)


def _saying(session: Session, text: str, kind: Kind) -> list[Entry]:
    """The user's own entries of a kind that say the same."""
    return [
        entry
        for entry in session.contract.in_force()
        if entry.kind == kind
        and (
            entry.source == "added"
            or entry.is_kept
            or (entry.source == "typed" and kind in _BINDING and not entry.question)
        )
        and says_same(mask(entry.whole) if MASK in text else entry.whole, text)
    ]


def says_same(one: str, other: str) -> bool:
    """Letter case counts only where a guard reads it."""
    return one == other or (bare(one) == bare(other) and guard_for(one) == guard_for(other))


def bare(text: str) -> str:
    return comparable(text).rstrip(".!。！")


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
        raise NotAllowed(f"{old.id} is {STATUSES[old.status]}. Restore it first, or add a new rule.")
    if text is None and kind in (None, old.kind) and not old.passing:
        raise NotAllowed(f"Give {old.id} new words or another kind.")
    kept = {} if text else {"context": old.context, "question": old.question}
    text, kind = checked(old.text if text is None else unmask(text, old.whole)), kind or old.kind
    same = (entry for entry in _saying(session, text, kind) if bare(entry.whole) != bare(old.whole))
    new = next(same, None) or _enter_added(session, kind, text, now, **kept)
    _set(session, old, "superseded", f"edited into {new.id}", now, by=new.id)
    return new


def drop(session: Session, entry_id: str, now: float, item: int = NO_ITEM, actor: str = "") -> Entry:
    entry = _editable(session, entry_id)
    if entry.status != "active":
        raise NotAllowed(f"{entry.id} is already {STATUSES[entry.status]}.")
    return _set(session, entry, "revoked", f"dropped by {who(actor)}", now, item, actor=actor)


def restore(session: Session, entry_id: str, now: float, item: int = NO_ITEM, actor: str = "") -> Entry:
    entry = _editable(session, entry_id)
    if entry.undeclared:
        raise NotAllowed(
            f"{entry.id} is no longer declared. Adopt its file or keep it again, or add its words as a new rule."
        )
    if entry.status != "active":
        reason = f"replaced by {entry.id}, which {who(actor)} restored"
        for other in _other_wordings(session, entry):
            # Retiring one wording retires its quoted copies too.
            if session.contract.entries[other.id].in_force:
                _set(session, other, "superseded", reason, now, item, entry.id, actor)
        _set(session, entry, "active", f"restored by {who(actor)}", now, item, actor=actor)
    elif not restoring_confirms(entry):
        raise NotAllowed(f"{entry.id} is already in force.")
    if restoring_confirms(entry):
        return confirm(session, [entry.id], now, item)[0]
    return session.contract.entries[entry.id]


def _other_wordings(session: Session, entry: Entry) -> list[Entry]:
    """The entries that this one was reworded from or into, at any remove, and those that say the same."""
    held = session.contract.entries
    entries = list(held.values())

    def rewords(change: Change) -> bool:
        """An entry that was there before a change by hand is no new wording: it was restored, or said the same."""
        by = held.get(change.by) if change.status == "superseded" else None
        return by is not None and not (change.unseen and by.at < change.at)

    successors = {one.id: {change.by for change in one.history if rewords(change)} for one in entries}
    line = {entry.id}
    for one in reversed(entries):
        if successors[one.id] & line:
            line.add(one.id)
    for one in entries:
        if one.id in line:
            line |= successors[one.id]
    reworded = [one for one in entries if one.id in line and one.id != entry.id]
    return reworded + _saying(session, entry.whole, entry.kind)


def switch_guards(
    session: Session, entry_ids: Iterable[str], now: float, item: int = NO_ITEM, *, on: bool, actor: str = ""
) -> list[Entry]:
    """Stop or resume checking calls against entries. Their words stay in force. All change, or none."""
    check_owned(session)
    entries = {entry.id: entry for entry in (find(session, name) for name in entry_ids)}
    if not entries:
        raise NotAllowed("Name at least one rule by its id.")
    for entry in entries.values():
        if session.is_imposed(entry):
            raise NotAllowed(f"{entry.id} is declared as {entry.origin}. Only an admin can change its guard.")
        if not entry.in_force:
            raise NotAllowed(f"{entry.id} is not in force, so no call is checked against it.")
        if not (entry.guard and entry.guard.bans):
            raise NotAllowed(f"{entry.id} has no guard: no tool call can be checked against it.")
    changed = [entry for entry in entries.values() if entry.guard_off == on]
    for entry in changed:
        reason = f"guard switched {'on' if on else 'off'} by {who(actor)}"
        cause: Literal["guard-on", "guard-off"] = "guard-on" if on else "guard-off"
        change = Change("active", reason, now, session.contract.turns, item, cause=cause, actor=actor)
        session.emit(EntryChanged(entry.id, change))
    if not on:
        # The model may have been told that such calls are stopped, and would not try again.
        _tell(
            session,
            f"These words still hold, but {who(actor)} no longer has your calls checked against them",
            changed,
        )
    return [session.contract.entries[name] for name in entries]


def restoring_confirms(entry: Entry) -> bool:
    """It is quoted already, so all that `restore` can add is to make it a rule."""
    return entry.passing or (entry.status, entry.kind, entry.source) == ("active", "said", "typed")


def confirm(session: Session, entry_ids: Iterable[str], now: float, item: int = NO_ITEM) -> list[Entry]:
    """Each becomes a rule, or stays a condition, and keeps its id and its place in its turn."""
    entries = _judgeable(session, entry_ids)
    # It would still be used up with its turn, so a new entry has to carry its words.
    lasting = {e.id: edit(session, e.id, now, kind="rule").id for e in entries if e.once and e.kind == "said"}
    raised = [entry for entry in entries if entry.kind not in _BINDING and entry.id not in lasting]
    for entry in (entry for entry in entries if entry.id not in lasting):
        # An id keeps the letter of its first kind, so a dismissed condition comes back as one.
        first: Kind = "acceptance" if entry.id[0] == "A" else "rule"
        kind = entry.kind if entry.kind in _BINDING else first
        _judge(session, entry, kind, max(entry.score, SURE), "confirmed", now, item)
    _tell(session, "The user has confirmed that these words of theirs still hold", raised)
    return [session.contract.entries[lasting.get(entry.id, entry.id)] for entry in entries]


def dismiss(
    session: Session, entry_ids: Iterable[str], now: float, item: int = NO_ITEM, actor: str = ""
) -> list[Entry]:
    """Each is only quoted from now on: it is not listed, makes no guard and is not suggested again."""
    entries = _judgeable(session, entry_ids)
    pinned = {
        name for anchor in session.windows.view.anchors for name in session.pins.by_number[anchor.pin].entries
    }
    listed = [e for e in entries if e.kind in _BINDING and (e.id in pinned or e.labelled_by == "user")]
    for entry in entries:
        _judge(session, entry, "said", min(entry.score, _DISMISSED), "dismissed", now, item, actor)
    says = (
        f"{who(actor)} says that these words of the user's"
        if actor
        else "The user says that these words of theirs"
    )
    _tell(session, f"{says} are no standing rule or condition", listed)
    return [session.contract.entries[entry.id] for entry in entries]


def _judgeable(session: Session, entry_ids: Iterable[str]) -> list[Entry]:
    """All are checked before any changes, since the chat has no transaction to roll back."""
    entries = {entry.id: entry for entry in (_editable(session, name) for name in entry_ids)}
    if not entries:
        raise NotAllowed("Name at least one rule by its id.")
    for entry in entries.values():
        if entry.status != "active":
            raise NotAllowed(f"{entry.id} is {STATUSES[entry.status]}. Restore it first.")
        if entry.source != "typed":
            raise NotAllowed(
                f"{entry.id} was {'kept' if entry.is_kept else entry.source} on purpose, so there is nothing "
                "to confirm or dismiss. "
                f"`standfast contract drop {entry.id}` takes it out of force."
            )
    return list(entries.values())


def _judge(
    session: Session,
    entry: Entry,
    kind: Kind,
    score: float,
    verb: str,
    now: float,
    item: int,
    actor: str = "",
) -> None:
    if (entry.kind, entry.labelled_by) != (kind, "user"):
        change = Change("active", f"{verb} by {who(actor)}", now, session.contract.turns, item, actor=actor)
        guard = None if kind == "said" else guard_for(entry.whole)
        session.emit(EntryRelabelled(entry.id, kind, score, False, change, "user", guard))


def _tell(session: Session, news: str, entries: list[Entry]) -> None:
    """A new label changes no words, so no pin would follow without a notice. A session holds only a few."""

    def words(entry: Entry) -> str:
        whole = mask(entry.whole)
        return whole if len(whole) <= _TOLD_CHARACTERS else f"{whole[:_TOLD_CHARACTERS]}…"

    for start in range(0, len(entries), _MOST_TOLD):
        named = "; ".join(f'[{entry.id}] "{words(entry)}"' for entry in entries[start : start + _MOST_TOLD])
        session.emit(Noticed(f"{news}: {named}"))


def likely_rules(session: Session) -> list[Entry]:
    """What may be a rule and is not listed as one, for the user to judge. The likeliest come first."""
    if _follows_parent(session):
        return []
    in_force = session.contract.in_force()
    settled = {e.whole for e in in_force if e.kind in _BINDING or e.labelled_by == "user"}
    # Words that were typed again are suggested once, where they stood last.
    likely = {
        entry.whole: entry
        for entry in in_force
        if entry.source == "typed"
        and entry.score >= LIKELY_FROM
        and not (entry.pasted or entry.doubtful or entry.once or entry.whole in settled)
    }
    return sorted(likely.values(), key=lambda entry: (-entry.score, -entry.turn))


def attest(session: Session, entry_id: str, item: int, author: str, now: float) -> Entry:
    """Cite an archived item as the proof of a condition."""
    entry = find(session, entry_id)
    if entry.kind != "acceptance" or not entry.in_force:
        raise NotAllowed(f"{entry.id} is no finish condition in force, so it needs no evidence.")
    if not 0 <= item < len(session.archive.keys):
        raise NotFound(
            f"Session {session.id} has no message {item}. `standfast history search` finds its number."
        )
    session.emit(
        Attested(
            entry.id,
            item,
            Change(
                "active", f"message {item} was cited as its proof by {author}", now, session.contract.turns
            ),
        )
    )
    return session.contract.entries[entry.id]


def _set(
    session: Session,
    entry: Entry,
    status: Status,
    reason: str,
    now: float,
    item: int = NO_ITEM,
    by: str = "",
    actor: str = "",
) -> Entry:
    cause: Literal["", "restored"] = "restored" if status == "active" else ""
    change = Change(status, reason, now, session.contract.turns, item, by, True, cause, actor=actor)
    for one in session.contract.said_alike(entry):
        session.emit(EntryChanged(one.id, change))
    return session.contract.entries[entry.id]


def checked(text: str) -> str:
    text = text.encode(errors="replace").decode().strip()
    if not text:
        raise NotAllowed("A rule needs some text.")
    if len(text) > MAX_ENTRY_CHARACTERS:
        raise NotAllowed(f"A rule holds at most {MAX_ENTRY_CHARACTERS:,} characters. Split it into several.")
    return text


def _follows_parent(session: Session) -> bool:
    return session.opened.relation == "subagent" and bool(session.opened.parent)


def check_owned(session: Session) -> None:
    if _follows_parent(session):
        raise NotAllowed(f"A sub-agent follows its parent's rules. Change session {session.opened.parent}.")


def _editable(session: Session, entry_id: str) -> Entry:
    check_owned(session)
    entry = find(session, entry_id)
    if entry.source == "policy" and not entry.is_kept:
        raise NotAllowed(f"{entry.id} is declared as {entry.origin}. {_remedy(session, entry)}")
    return entry


def _remedy(session: Session, entry: Entry) -> str:
    if session.is_imposed(entry):
        return "Only an admin can change the team's policy."
    binding = entry.origin.declarer.binding if entry.origin else 0
    return (
        f"`standfast adopt --remove {binding}` withdraws it." if binding else "Change it in your policy file."
    )
