"""The contract: change it, ask why an entry stands as it does, and see the next pin."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from typing_extensions import TypedDict

from ledger.contract import edits
from ledger.errors import NotAllowed, NotFound
from ledger.language.masking import mask
from ledger.recovery import diagnosis
from ledger.sessions.entry import NO_ITEM, Carried, Entry, Kind
from ledger.sessions.events import PinsSwitched
from ledger.sessions.session import Session
from ledger.store.content import archive
from ledger.turns.drafts import next_window_draft
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.operations.declaring import as_at_next_turn
from proxy.operations.sessions import EntryReport, entry_reports, last_answered
from proxy.presence import settings_in_use
from rewriters.pins.plan import Pinning
from rewriters.pins.render import Rendered, render

_EXCERPT = 300
_SEARCHED = 1 << 16
_BUDGETS = range(200, 1_000_001)


class TurnReport(TypedDict):
    item_id: int
    text: str


class WhyReport(TypedDict):
    session: str
    entry: EntryReport
    provenance: str
    carried: Carried | None
    reason: str
    pins: list[int]
    in_next_pin: bool
    turns: list[TurnReport]


class PinPreview(TypedDict):
    session: str
    text: str
    tokens: int
    budget: int
    entries: list[str]
    omitted: list[str]
    pins_on: bool


class PinSwitch(TypedDict):
    session: str
    pins_on: bool


@operation("POST", "/sessions/{session}/entries")
def add_entry(access: Access, session: str, text: str, kind: Kind = "rule") -> EntryReport:
    """Add an entry in the user's own words. If they are in force already, the answer is that entry."""
    with access.change(session, adds_words=True) as (found, now):
        return _report(found, edits.add(found, text, now, kind))


@operation("PATCH", "/sessions/{session}/entries/{entry}")
def edit_entry(
    access: Access,
    session: str,
    entry: str,
    text: str | None = None,
    kind: Kind | None = None,
    restore: bool = False,
) -> EntryReport:
    """Reword an entry or change its kind. The answer is the new entry that supersedes it.

    With `restore`, an entry that is no longer in force is first restored. Both happen, or neither.
    """
    with access.change(session, adds_words=True) as (found, now):
        if restore and edits.find(found, entry).status != "active":
            edits.restore(found, entry, now)
        return _report(found, edits.edit(found, entry, now, text, kind))


@operation("POST", "/sessions/{session}/entries/{entry}/drop")
def drop_entry(access: Access, session: str, entry: str) -> EntryReport:
    """Take an entry out of force. The model is told with the next request."""
    return drop_entries(access, session, [entry])[0]


@operation("POST", "/sessions/{session}/entries/{entry}/restore")
def restore_entry(access: Access, session: str, entry: str) -> EntryReport:
    """Put a retired entry back in force in place of its other wordings, or confirm a statement that is only quoted."""
    return restore_entries(access, session, [entry])[0]


@operation("POST", "/sessions/{session}/drop")
def drop_entries(access: Access, session: str, entries: list[str]) -> list[EntryReport]:
    """Take several entries out of force. All change, or none."""
    with access.change(session) as (found, now):
        return _change_each(found, entries, partial(edits.drop, now=now, actor=access.admin_in(found)))


@operation("POST", "/sessions/{session}/restore")
def restore_entries(access: Access, session: str, entries: list[str]) -> list[EntryReport]:
    """Restore several entries. All change, or none."""
    with access.change(session) as (found, now):
        if any(edits.restoring_confirms(edits.find(found, entry)) for entry in entries):
            access.require_own(found.user)
        restored = _change_each(found, entries, partial(edits.restore, now=now, actor=access.admin_in(found)))
        for entry in restored:
            if entry["status"] != "active":
                raise NotAllowed(
                    f"{entry['id']} and {entry['history'][-1]['by']} word the same rule. Choose one."
                )
        return restored


def _change_each(
    session: Session, ids: list[str], change: Callable[[Session, str], Entry]
) -> list[EntryReport]:
    entries = {entry.id: entry for entry in (edits.find(session, name) for name in ids)}
    if not entries:
        raise NotAllowed("Name at least one rule by its id.")
    held = session.contract.entries
    # Words that were typed twice change together, so an entry may be done before its turn comes.
    changed = [change(session, e.id).id if held[e.id].status == e.status else e.id for e in entries.values()]
    return entry_reports(session, [held[name] for name in changed])


@operation("POST", "/sessions/{session}/confirm")
def confirm_entries(access: Access, session: str, entries: list[str]) -> list[EntryReport]:
    """Make rules of typed statements, or vouch for the reader's rules and conditions. All change, or none."""
    with access.change(session, adds_words=True) as (found, now):
        return entry_reports(found, edits.confirm(found, entries, now))


@operation("POST", "/sessions/{session}/dismiss")
def dismiss_entries(access: Access, session: str, entries: list[str]) -> list[EntryReport]:
    """Say that typed statements are no rules. They stay quoted, and make no guard. All change, or none."""
    with access.change(session) as (found, now):
        return entry_reports(found, edits.dismiss(found, entries, now, actor=access.admin_in(found)))


@operation("POST", "/sessions/{session}/entries/{entry}/attest")
def attest_entry(access: Access, session: str, entry: str, item_id: int) -> EntryReport:
    """Cite an archived item as the proof of an acceptance condition."""
    with access.change(session) as (found, now):
        return _report(found, edits.attest(found, entry, item_id, access.author(found.user), now))


@operation("PUT", "/sessions/{session}/pins")
def switch_pins(access: Access, session: str, on: bool) -> PinSwitch:
    """Stop or resume new pins in one session. Earlier pins are still replayed, and team rules still pinned."""
    with access.change(session) as (found, now):
        if found.pins.on != on:
            found.emit(PinsSwitched(on, now, access.admin_in(found)))
        return PinSwitch(session=found.id, pins_on=on)


@operation("GET", "/sessions/{session}/entries/{entry}")
def why_entry(access: Access, session: str, entry: str) -> WhyReport:
    """Where an entry came from, the turn behind each change to it, and why it was or was not pinned."""
    found = access.read(session)
    asked = edits.find(found, entry)
    ways, unanswered = last_answered(access, found)
    carried = ways.get(asked.id)
    reason = diagnosis.pinning(found, asked, carried)
    causes = {change.item: found.contract.entries.get(change.by) for change in asked.history}
    causes[asked.item] = asked
    return WhyReport(
        session=found.id,
        entry=_report(found, asked),
        provenance=diagnosis.provenance(asked),
        carried=carried,
        reason=f"{unanswered} As of the last answered turn: {reason}" if unanswered else reason,
        pins=[pin.number for pin in found.pins.by_number.values() if asked.id in pin.entries],
        in_next_pin=asked.id in _next_pin(as_at_next_turn(access, found.id), _budget(access, found)).entries,
        turns=[
            TurnReport(item_id=item, text=_excerpt(access, found, item, cause.text if cause else ""))
            for item, cause in sorted(causes.items())
            if item != NO_ITEM
        ],
    )


@operation("GET", "/sessions/{session}/pin")
def preview_pin(access: Access, session: str, budget: int | None = None) -> PinPreview:
    """The pin that would open the next window, if the context were compacted now. Tokens are estimated."""
    if budget is not None and budget not in _BUDGETS:
        raise NotAllowed(f"`budget` must be from {_BUDGETS[0]} to {_BUDGETS[-1]:,} tokens.")
    found = as_at_next_turn(access, session)
    budget = budget or _budget(access, found)
    pin = _next_pin(found, budget)
    return PinPreview(
        session=found.id,
        text=pin.text,
        tokens=pin.tokens,
        budget=budget,
        entries=list(pin.entries),
        omitted=list(pin.omitted),
        pins_on=found.pins.on,
    )


def _report(session: Session, entry: Entry) -> EntryReport:
    return entry_reports(session, [entry])[0]


def _next_pin(session: Session, budget: int) -> Rendered:
    draft = next_window_draft(session, session.updated)
    pin = render(draft, session.pins.made + 1, session.id, session.windows.number + 1, budget)
    return pin or Rendered("", 0, (), (), ())


def _budget(access: Access, session: Session) -> int:
    chosen = access.settings or settings_in_use(access.home, "pin_budget", "context_window")
    return Pinning("user", chosen.pin_budget, context_window=chosen.context_window).budget_for(session)


def _excerpt(access: Access, session: Session, item: int, words: str) -> str:
    """The part of a turn around some words, or the words alone where the archive keeps no text."""
    turn, words = "", mask(words)
    with suppress(NotFound):
        turn = mask(archive.text(access.database, archive.find(access.database, session, item), 0, _SEARCHED))
    at = turn.find(words)
    if at < 0:
        return words
    start = max(at - _EXCERPT // 3, 0)
    stop = max(start + _EXCERPT, at + len(words))
    return f"{'…' * (start > 0)}{turn[start:stop]}{'…' * (stop < len(turn))}"


@operation("GET", "/sessions/{session}/evidence")
def evidence_items(access: Access, session: str) -> dict[str, int]:
    """For each condition with evidence, the archived item behind it: the run, the later edit, or the citation."""
    return {
        entry.id: entry.attested if entry.evidence == "attested" else entry.proof.item
        for entry in access.read(session).contract.entries.values()
        if entry.evidence != "open"
    }
