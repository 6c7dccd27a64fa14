"""What a request carries of the contract, and what a new pin must add to that."""

from msgspec import Struct
from msgspec.structs import replace

from ledger.carried import WAYS, Carried
from ledger.checkpoint import Checkpoint
from ledger.contract.amending import amended
from ledger.contract.entry import Entry
from ledger.language.terms import terms
from ledger.sessions.events import BudgetCut, PinKind
from ledger.sessions.session import Session
from ledger.turns.request import Sight, checkpoint_of

SMALLEST_BUDGET = 400
_RELEVANCE = 0.5
_MOST_COMPARED = 4000
_USUAL_LENGTH = 100
"""Added to each length, so that a long remark must earn its room and a scrap does not win by being short."""


class Draft(Struct, frozen=True):
    """What a pin should say. Rendering keeps as much of it as the budget allows, from the top."""

    kind: PinKind
    entries: tuple[Entry, ...] = ()
    """Policy, rules and acceptance, goals, then the workflow of adopted files."""
    checkpoint: Checkpoint = Checkpoint()
    said: tuple[Entry, ...] = ()
    """By rank and by relevance to the current turn, for the room that each takes."""
    asked: tuple[Entry, ...] = ()
    """The turn that the agent is still working on, where the window has lost it."""
    retired: tuple[Entry, ...] = ()
    notices: tuple[str, ...] = ()
    replaces: bool = False
    """It takes the place of the earlier pins."""
    for_subagent: bool = False
    amended: dict[str, str] = {}
    """The earlier words that an entry changes, where it makes no sense without them."""


class _Visible(Struct, frozen=True):
    items: set[int]
    stated: dict[str, bool]
    """The entries that visible pins name, each with whether the last word on it is that it holds."""
    omitted: set[str]

    def carried(self, entry: Entry) -> Carried:
        if self.stated.get(entry.id) is False:
            return "absent"
        return "native" if entry.said_in(self.items) else "pinned" if entry.id in self.stated else "absent"


def _visible(session: Session, sight: Sight) -> _Visible:
    view = session.view
    items = set(sight.numbers[view.floor :])
    stated: dict[str, bool] = {}
    omitted: set[str] = set()
    for anchor in view.anchors:
        if anchor.spot == "system" or not view.floor or anchor.item in items:
            pin = session.pins[anchor.pin]
            stated |= dict.fromkeys(pin.entries, True) | dict.fromkeys(pin.retired, False)
            omitted.update(pin.omitted)
    return _Visible(items, stated, omitted)


def carried(session: Session, sight: Sight) -> str:
    """One letter for each entry of the session, in order, which is how a request's record keeps it."""
    visible = _visible(session, sight)
    return "".join([visible.carried(e)[0] if e.in_force else "-" for e in session.entries.values()])


def carried_by_id(session: Session, letters: str) -> dict[str, Carried]:
    return {
        name: WAYS[letter] for name, letter in zip(session.entries, letters, strict=False) if letter != "-"
    }


def draft(session: Session, sight: Sight, reminder_tokens: int) -> Draft | None:
    """The pin that this turn needs, if it needs one."""
    wanted = _draft(session, sight, reminder_tokens)
    if not wanted:
        return None
    return replace(wanted, amended=amended(session)) if session.pins_on else _team_part(wanted)


def _team_part(whole: Draft) -> Draft | None:
    """Switching pins off is the user's choice, and the team's rules are not theirs to switch off."""
    entries, retired = (tuple(e for e in group if e.from_team) for group in (whole.entries, whole.retired))
    if not entries and not retired:
        return None
    return Draft(whole.kind, entries, retired=retired, for_subagent=whole.for_subagent)


def _draft(session: Session, sight: Sight, reminder_tokens: int) -> Draft | None:
    visible = _visible(session, sight)
    in_force, missing, misleading = [], [], []
    for entry in session.entries.values():
        if not (session.pins_on or entry.from_team):
            continue
        if entry.in_force:
            in_force.append(entry)
            if visible.carried(entry) == "absent" and entry.id not in visible.omitted:
                missing.append(entry)
        elif _misleads(entry, visible):
            misleading.append(entry)
    retired, notices = tuple(misleading), tuple(session.notices) if session.pins_on else ()

    # Where the opening has changed anyway, one whole pin serves better than a pile of deltas.
    anew = sight.fresh_start and bool(missing or retired)
    if session.owes_window_pin or anew:
        return window_draft(session, sight, retired, replaces=sight.fresh_start)
    if missing or retired or notices:
        entries, said = _ordered(missing, sight.typed)
        return Draft(
            "delta", entries, said=said, retired=retired, notices=notices, for_subagent=_is_subagent(session)
        )
    if reminder_tokens and session.tokens - session.tokens_at_rules >= reminder_tokens and sight.settled:
        rules = [e for e in in_force if e.kind in ("rule", "acceptance") and e.item not in sight.numbers[-1:]]
        if rules and session.windows[-1].cause != "sliding":
            return Draft("reminder", _ordered(rules, "")[0], for_subagent=_is_subagent(session))
    return None


def window_draft(
    session: Session, sight: Sight, retired: tuple[Entry, ...] = (), *, replaces: bool = False
) -> Draft:
    present = set(sight.numbers[session.view.floor :])
    # The message that ends the request speaks for itself.
    ending = set(sight.numbers[-1:]) if sight.typed else set()
    wanted = [e for e in session.in_force() if not e.said_in(present if e.kind == "said" else ending)]
    entries, said = _ordered(wanted, sight.typed)
    unanswered = session.turn_open and session.turn_item not in present and not _is_subagent(session)
    current = [e for e in session.entries.values() if e.status == "active" and e.said_in({session.turn_item})]
    asked = tuple(entry for entry in current if unanswered and entry.kind == "said" and not entry.doubtful)
    said = tuple(entry for entry in said if entry not in asked)
    checkpoint = checkpoint_of(session) if session.window else Checkpoint()
    if replaces:
        retired = tuple(entry for entry in retired if entry.said_in(present))
    return Draft(
        "window",
        entries,
        checkpoint,
        said,
        asked,
        retired,
        tuple(session.notices),
        replaces,
        _is_subagent(session),
    )


def next_window_draft(session: Session) -> Draft:
    """What the pin would say if the context were emptied now."""
    entries, said = _ordered(session.in_force(), "")
    notices = tuple(session.notices)
    return Draft(
        "window",
        entries,
        checkpoint_of(session),
        said,
        notices=notices,
        for_subagent=_is_subagent(session),
        amended=amended(session),
    )


def _is_subagent(session: Session) -> bool:
    return session.opened.relation == "subagent"


def _misleads(entry: Entry, visible: _Visible) -> bool:
    """Whether the model can see a retired entry, and nothing that retires it."""
    if entry.status == "active":
        return False
    if entry.id in visible.stated:
        return visible.stated[entry.id]
    change = entry.history[-1]
    hidden = change.unseen or (
        change.status in ("superseded", "revoked") and change.item not in visible.items
    )
    return hidden and not entry.passing and entry.said_in(visible.items)


def _ordered(entries: list[Entry], typed: str) -> tuple[tuple[Entry, ...], tuple[Entry, ...]]:
    """The standing entries and the merely said ones, each in the order in which they get room."""
    standing = [entry for entry in entries if entry.kind != "said"]
    standing.sort(key=_precedence)
    said = [entry for entry in entries if entry.kind == "said"]
    topic = terms(typed[:_MOST_COMPARED]) if said else frozenset()

    def weight(entry: Entry) -> float:
        own = terms(f"{entry.question} {entry.text}") if topic else frozenset()
        worth = entry.score + (_RELEVANCE * len(own & topic) / len(own) if own else 0.0)
        return worth / (_USUAL_LENGTH + len(entry.context) + len(entry.text))

    return tuple(standing), tuple(sorted(said, key=lambda entry: (weight(entry), entry.turn), reverse=True))


def _precedence(entry: Entry) -> tuple[int, float]:
    if entry.source == "policy":
        return 0, not entry.from_team
    if entry.source == "adopted":
        return 3, 0
    return (2, -entry.turn) if entry.kind == "goal" else (1, -entry.score)


def shrink_if_looping(session: Session) -> None:
    """Halve the budget when windows close after one request and the pin is a large part of each."""
    last = session.pins.get(session.pins_made)
    recent = session.windows[-3:]
    if (
        not last
        or not session.owes_window_pin
        or len(recent) < 3
        or session.turns_per_window[-3:] != [1, 1, 1]
    ):
        return
    crowded = last.tokens > 2 * SMALLEST_BUDGET and 3 * last.tokens >= session.replied.input_tokens
    if crowded and all(window.cause in ("summary", "compaction", "empty") for window in recent):
        session.emit(BudgetCut(last.tokens // 2))
