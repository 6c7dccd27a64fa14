"""What a request carries of the contract, and what a new pin must add to that."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from ledger.contract.quoting import Quoted, Wording, latest_request, turns_of, was_answered, wordings
from ledger.contract.reviewing import review
from ledger.contract.teaching import catch_up
from ledger.language.terms import terms
from ledger.prompt import fingerprint
from ledger.sessions.checkpoint import Checkpoint
from ledger.sessions.entry import Carried, Entry
from ledger.sessions.events import BudgetCut, PinKind
from ledger.sessions.session import Session
from ledger.sessions.view import View
from ledger.text import count
from ledger.turns.request import checkpoint_of
from ledger.turns.request_view import RequestView

SMALLEST_BUDGET = 400
_MOST_COMPARED = 4000


class Draft(Struct, frozen=True):
    """What a pin should say. Rendering keeps as much of it as the budget allows."""

    kind: PinKind
    entries: tuple[Entry, ...] = ()
    """What is listed with its id, in the order in which it gets room."""
    turns: tuple[Quoted, ...] = ()
    latest: int | None = None
    """The turn with which the latest request begins."""
    answered: bool | None = None
    """Whether the agent had replied to the last of the turns."""
    topic: frozenset[str] = frozenset()
    """The terms of what the user has just typed. In a full pin, what shares them ranks higher."""
    checkpoint: Checkpoint = Checkpoint()
    retired: tuple[Entry, ...] = ()
    notices: tuple[str, ...] = ()
    replaces: bool = False
    """It takes the place of the earlier pins."""
    for_subagent: bool = False
    wordings: dict[str, Wording] = {}


class _Visible(Struct, frozen=True):
    items: set[int]
    stated: dict[str, bool]
    """The entries that visible pins name, each with whether the last word on it is that it holds."""
    omitted: set[str]

    def carried(self, entry: Entry) -> Carried:
        if self.stated.get(entry.id) is False:
            return "absent"
        return "native" if entry.said_in(self.items) else "pinned" if entry.id in self.stated else "absent"


def _visible(session: Session, view: View, numbers: list[int]) -> _Visible:
    items = set(numbers[view.floor :])
    stated: dict[str, bool] = {}
    omitted: set[str] = set()
    for anchor in view.anchors:
        if anchor.spot == "system" or not view.floor or anchor.item in items:
            pin = session.pins.by_number[anchor.pin]
            stated |= dict.fromkeys(pin.entries, True) | dict.fromkeys(pin.retired, False)
            omitted.update(pin.omitted)
    return _Visible(items, stated, omitted)


def carried(session: Session, view: View, numbers: list[int]) -> str:
    """One letter for each entry of the session, in order, which is how a request's record keeps it."""
    visible = _visible(session, view, numbers)
    return "".join([visible.carried(e)[0] if e.in_force else "-" for e in session.contract.entries.values()])


def alert_absent(session: Session, letters: str, now: float) -> None:
    """Tell the user of the entries that a turn did not carry, unless they have been told in this window."""
    absent = tuple(
        name
        for name, how in session.contract.carried_by_id(letters, session.requests).items()
        if how == "absent"
    )
    last = next((alert for alert in reversed(session.alerts) if alert.kind == "absent"), None)
    window = session.windows.opened[-1]
    # Once a sliding client's pin is full, every turn pushes one more remark out of it.
    news = {
        name for name in absent if window.cause != "sliding" or session.contract.entries[name].kind != "said"
    }
    if last and news <= set(last.entries) and (last.at >= window.at or window.cause == "sliding"):
        return
    # A full pin leaves out hundreds of remarks, and a missing rule must not be lost among them.
    absent = tuple(sorted(absent, key=lambda name: session.contract.entries[name].kind == "said"))
    named = [name for name in absent if session.contract.entries[name].kind != "said"]
    others = len(absent) - len(named)
    if named:
        listed = " ".join(named[:12]) + (" …" if len(named) > 12 else "")
        message = f"The model cannot see {count(len(named), 'requirement')} in force: {listed}"
        message += f", nor {count(others, 'other statement')}." if others else "."
    else:
        message = (
            f"The model cannot see {count(others, 'statement')}, but no rule, condition or goal is missing."
        )
    why = f"`standfast contract why {absent[0]}` says why."
    session.alert("absent", f"{message} {why}", now, absent)


def draft(session: Session, request_view: RequestView, reminder_tokens: int) -> Draft | None:
    """The pin that this turn needs, if it needs one."""
    wanted = _draft(session, request_view, reminder_tokens)
    contract = session.contract
    if wanted and contract.unread and any(e.source in ("typed", "added") for e in contract.in_force()):
        # What was just typed may change a rule, or be the latest request.
        catch_up(session)
        wanted = _draft(session, request_view, reminder_tokens)
    if not wanted:
        return None
    return replace(wanted, wordings=wordings(session)) if session.pins.on else _team_part(wanted)


def _team_part(whole: Draft) -> Draft | None:
    """Switching pins off is the user's choice, and the team's rules are not theirs to switch off."""
    entries, retired = (tuple(e for e in group if e.from_team) for group in (whole.entries, whole.retired))
    if not entries and not retired:
        return None
    return Draft(whole.kind, entries, retired=retired, for_subagent=whole.for_subagent)


def _draft(session: Session, request_view: RequestView, reminder_tokens: int) -> Draft | None:
    visible = _visible(session, session.windows.view, request_view.numbers)
    in_force, missing, misleading = [], [], []
    for entry in session.contract.entries.values():
        if not (session.pins.on or entry.from_team):
            continue
        if entry.in_force:
            in_force.append(entry)
            if visible.carried(entry) == "absent" and entry.id not in visible.omitted:
                missing.append(entry)
        elif _misleads(entry, visible):
            misleading.append(entry)
    retired, notices = tuple(misleading), tuple(session.pins.notices) if session.pins.on else ()

    # Where the opening has changed anyway, one whole pin serves better than a pile of deltas.
    # Behind a client that slides its middle, each delta would grow to a budget of its own.
    anew = (request_view.fresh_start or session.windows.just_slid) and bool(missing or retired)
    if session.pins.owes_window_pin or anew:
        return _window_draft(session, request_view, retired, replaces=request_view.fresh_start or anew)
    if missing or retired or notices:
        lost = {entry.turn for entry in missing if not _is_listed(session, entry) or not entry.history}
        turns = tuple(turn for turn in turns_of(session, visible.items) if turn.number in lost)
        listed = _listed(session, missing)
        return Draft(
            "delta", listed, turns, retired=retired, notices=notices, for_subagent=_is_subagent(session)
        )
    grown = session.archive.tokens - session.pins.tokens_at_rules
    if reminder_tokens and grown >= reminder_tokens and request_view.settled:
        ending = request_view.numbers[-1:]
        rules = [e for e in in_force if e.kind in ("rule", "acceptance") and e.item not in ending]
        if rules and session.windows.opened[-1].cause != "sliding":
            return Draft("reminder", _listed(session, rules), for_subagent=_is_subagent(session))
    return None


def _window_draft(
    session: Session, request_view: RequestView, retired: tuple[Entry, ...], *, replaces: bool
) -> Draft:
    present = set(request_view.numbers[session.windows.view.floor :])
    # The message that ends the request speaks for itself.
    ending = set(request_view.numbers[-1:]) if request_view.typed else set()
    whole = _whole_draft(
        session, [entry for entry in session.contract.in_force() if not entry.said_in(ending)], present
    )
    if replaces:
        retired = tuple(entry for entry in retired if entry.said_in(present))
    topic = terms(request_view.typed[:_MOST_COMPARED])
    checkpoint = whole.checkpoint if session.windows.number else Checkpoint()
    return replace(whole, checkpoint=checkpoint, retired=retired, replaces=replaces, topic=topic)


def next_window_draft(session: Session, now: float) -> Draft:
    """What the pin would say if the context were emptied now. The session must be a copy, loaded to be read."""
    review(session, now)
    return replace(_whole_draft(session, session.contract.in_force(), set()), wordings=wordings(session))


def _whole_draft(session: Session, entries: list[Entry], present: set[int]) -> Draft:
    turns = turns_of(session, present)
    latest = None if _is_subagent(session) else latest_request(session, turns)
    return Draft(
        "window",
        _listed(session, entries),
        tuple(turns),
        latest,
        None if latest is None else was_answered(session, turns[-1]),
        checkpoint=checkpoint_of(session),
        notices=tuple(session.pins.notices),
        for_subagent=_is_subagent(session),
    )


def _is_subagent(session: Session) -> bool:
    return session.opened.relation == "subagent"


def _misleads(entry: Entry, visible: _Visible) -> bool:
    """Whether the model can see a retired entry, and nothing that retires it."""
    if entry.status == "active":
        return False
    change = entry.history[-1]
    if entry.id in visible.stated:
        # A quotation asserted nothing, so the turn that changes it is enough.
        unexplained = change.unseen or change.status == "undone" or entry.kind in ("rule", "acceptance")
        return visible.stated[entry.id] and (unexplained or _retired_unseen(entry, visible))
    return (
        (change.unseen or _retired_unseen(entry, visible))
        and not entry.passing
        and entry.said_in(visible.items)
    )


def _retired_unseen(entry: Entry, visible: _Visible) -> bool:
    change = entry.history[-1]
    shown = change.item in visible.items or change.by in visible.stated
    return change.status in ("superseded", "revoked") and not shown


def _is_listed(session: Session, entry: Entry) -> bool:
    """Whether a pin lists the entry by id. Any other stands only in its turn, as does a typed goal."""
    if entry.source != "typed" or entry.kind in ("rule", "acceptance"):
        return True
    return entry.kind == "goal" and _is_subagent(session)


def _listed(session: Session, entries: list[Entry]) -> tuple[Entry, ...]:
    return tuple(sorted((entry for entry in entries if _is_listed(session, entry)), key=_precedence))


def _precedence(entry: Entry) -> tuple[int, float]:
    if entry.source == "policy":
        return 0, not entry.from_team
    if entry.source == "adopted":
        return 3, 0
    return (1, -entry.score) if entry.kind in ("rule", "acceptance") else (2, -entry.turn)


def shrink_if_looping(session: Session) -> None:
    """Halve the budget when windows close after one request and the pin is a large part of each."""
    pins, windows = session.pins, session.windows
    last, recent = pins.by_number.get(pins.made), windows.opened[-3:]
    if not last or not pins.owes_window_pin or windows.turn_counts[-3:] != [1, 1, 1]:
        return
    crowded = last.tokens > 2 * SMALLEST_BUDGET and 3 * last.tokens >= windows.replied.input_tokens
    if crowded and all(window.cause in ("summary", "compaction", "empty") for window in recent):
        session.emit(BudgetCut(last.tokens // 2))


def progress(session: Session, shown: list[int], entries: Collection[str], *, whole: bool) -> int:
    """A fingerprint of what a pin of these entries says about the work. A `whole` pin has the checkpoint too."""
    facts = [
        f"{name} {entry.evidence}" for name, entry in session.contract.conditions.items() if name in entries
    ]
    if whole:
        work = session.work.record
        facts += (f"{run.command} {run.outcome} {run.stale}" for run in work.checks)
        facts += (step.text for step in work.steps)
        facts += sorted(work.files)
        facts += (f"{name} {versions[-1].at}" for name, versions in session.work.notes.items())
        if session.contract.turn_open and session.contract.turn_item not in shown:
            facts.append(f"at work on {session.contract.turn_item}")
    return fingerprint("\n".join(facts)) if facts else 0


def is_outdated(session: Session, shown: list[int]) -> bool:
    """Whether history has just slid away from under a pin that the work has moved on from.

    Within a window the model sees whatever happened after a pin. A sliding client drops that and keeps the pin.
    """
    if not (session.windows.just_slid and session.pins.on):
        return False
    pins = (session.pins.by_number[a.pin] for a in session.windows.view.anchors if a.spot != "reply")
    return any(
        pin.progress != progress(session, shown, pin.entries, whole=pin.kind == "window") for pin in pins
    )
