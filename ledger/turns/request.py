"""Takes a turn request into its session: the window that it stands in, and what its new items teach."""

from msgspec import Struct
from msgspec.structs import replace

from ledger.checkpoint import Checkpoint
from ledger.contract.entry import Change
from ledger.contract.teaching import teach
from ledger.contract.undoing import redo, undo
from ledger.evidence.observation import Observation
from ledger.prompt import HISTORY, Item, Prompt
from ledger.sessions.alignment import NEW, Alignment, align
from ledger.sessions.events import Anchored, EntryRelabelled, ScaffoldSeen, Viewed, WindowOpened
from ledger.sessions.linking import Directory
from ledger.sessions.session import Session
from ledger.sessions.view import START, Anchor, extended, first, shared_prefix
from ledger.sessions.windows import Shift, shift
from ledger.turns.archiving import archive
from ledger.turns.attribution import attribute
from ledger.turns.tools import Tools, take_call, take_result, weigh_evidence

_CALL_LOOKBACK = 64
_OPENING = 16
"""Items among which a request's history would have begun."""


class Sight(Struct, frozen=True):
    """What the model will see of one request."""

    numbers: list[int]
    offset: int = 0
    """How many leading items the server holds already."""
    held: frozenset[int] = frozenset()
    """The pins among those."""
    anchors: tuple[Anchor, ...] = ()
    fresh_start: bool = False
    """No earlier request shares this one's opening, so no cache is lost by changing it."""
    settled: int = 0
    """How many leading items the upstream has accepted as they stand."""
    typed: str = ""
    """What the user has just typed."""
    observations: tuple[Observation, ...] = ()


def take_turn(session: Session, prompt: Prompt, tools: Tools, now: float) -> Sight:
    alignment = align(session, prompt)
    # The first request of a fork or a sub-agent opens its first window, whatever it leaves behind.
    moved = shift(session, prompt, alignment) if any(session.turns_per_window) else Shift()
    numbers = alignment.numbers
    if moved.cause:
        _open_window(session, prompt, moved, now)
    _see_scaffold(session, prompt)
    if not alignment.extends:
        _retire_abandoned(session, alignment, moved, now)

    fresh = [position for position in range(alignment.shared, len(numbers)) if numbers[position] == NEW]
    items = attribute(session, prompt, alignment, moved, fresh)
    for position, number in zip(fresh, archive(session, items), strict=True):
        numbers[position] = number
    anchors = _surviving_anchors(alignment, moved)
    accepted = min(alignment.shared, len(numbers))
    while accepted and numbers[accepted - 1] >= session.replied.accepted:
        accepted -= 1
    _view(session, prompt, alignment, moved, anchors)

    typed, observations = _learn(session, prompt, alignment, fresh, items, tools, now)
    opens_anew = accepted < _OPENING and not alignment.offset
    return Sight(
        numbers,
        alignment.offset,
        alignment.held_pins,
        anchors,
        fresh_start=opens_anew and HISTORY.isdisjoint(map(session.roles.__getitem__, numbers[:accepted])),
        settled=accepted,
        typed=typed,
        observations=observations,
    )


def take_steering(session: Session, prompt: Prompt, now: float) -> tuple[int, ...]:
    """Words typed while a response is running. They join no view until the server has used them."""
    typed = [item for item in prompt.items if item.role == "user"]
    numbers = archive(session, typed)
    if session.opened.relation != "subagent":
        for item, number in zip(typed, numbers, strict=True):
            teach(session, item.text, number, now)
    return tuple(numbers)


def glance(session: Session, prompt: Prompt) -> Sight:
    """The earlier pins that belong in a request which teaches nothing, such as a compaction."""
    alignment = align(session, prompt)
    common = alignment.numbers[: max(alignment.shared, alignment.offset)]
    if not any(session.roles[number] != "system" for number in common):
        return Sight(alignment.numbers, alignment.offset)
    inside = {START, *common}
    return Sight(
        alignment.numbers,
        alignment.offset,
        alignment.held_pins,
        tuple(anchor for anchor in alignment.view.anchors if anchor.item in inside),
    )


def forget_detours(session: Session, item: int, *, only_last: bool = False) -> None:
    """The reply that these pins stood in never reached the client's history, or retention has erased it."""
    anchors = session.view.anchors
    gone = [a for a in anchors if a.spot == "reply" and (a.item == item or not session.pins[a.pin].detour)]
    gone = gone[-1:] if only_last else gone
    if gone:
        session.emit(Anchored(tuple(anchor for anchor in anchors if anchor not in gone)))


def share_edits(directory: Directory, session: Session, sight: Sight) -> None:
    """A sub-agent's checks prove nothing for its parent, but its edits make the parent's evidence stale."""
    edits = [seen for seen in sight.observations if seen.action.edits or seen.action.writes]
    while (
        edits
        and session.opened.relation == "subagent"
        and (parent := directory.session(session.opened.parent))
    ):
        for observation in edits:
            weigh_evidence(parent, observation, only_stale=True)
        session = parent


def _open_window(session: Session, prompt: Prompt, moved: Shift, now: float) -> None:
    assert moved.cause
    number = session.window + 1
    # A sliding client opens a window with each request; its pin reads the record as it stands.
    checkpoint = Checkpoint() if moved.cause == "sliding" else checkpoint_of(session)
    session.emit(WindowOpened(number, moved.cause, now, len(session.keys), checkpoint))
    missing = [name for name in session.scaffold if name not in prompt.scaffold]
    if missing and not prompt.chained and moved.cause != "sliding":
        session.alert(
            "scaffold", f"Window {number} lacks what the last one had: {', '.join(missing[:10])}.", now
        )


def checkpoint_of(session: Session) -> Checkpoint:
    notes = sorted((versions[-1] for versions in session.notes.values()), key=lambda note: note.at)
    return Checkpoint(session.work, session.question, tuple(notes[-5:]), dict(session.scaffold))


def _see_scaffold(session: Session, prompt: Prompt) -> None:
    if prompt.scaffold == session.scaffold:
        return
    changed = {name: key for name, key in prompt.scaffold.items() if session.scaffold.get(name) != key}
    gone = () if prompt.chained else tuple(name for name in session.scaffold if name not in prompt.scaffold)
    if changed or gone:
        session.emit(ScaffoldSeen(changed, gone))


def _retire_abandoned(session: Session, alignment: Alignment, moved: Shift, now: float) -> None:
    present = set(alignment.numbers)
    if moved.scripted:
        _disown(session, moved.scripted, now)
    if moved.branch is not None:
        abandoned = {number for number in range(moved.branch + 1, len(session.keys)) if number not in present}
        undo(session, abandoned, "its turn was undone", now)
    redo(session, present, now)


def _disown(session: Session, turns: tuple[int, ...], now: float) -> None:
    reason = "the client wrote it, not the user"
    for entry in list(session.entries.values()):
        if entry.kind != "said" and all(number in turns for number in (entry.item, *entry.restated)):
            change = Change(entry.status, reason, now, session.turns)
            session.emit(EntryRelabelled(entry.id, "said", entry.score, entry.passing, change))
    undo(session, turns, reason, now)


def _surviving_anchors(alignment: Alignment, moved: Shift) -> tuple[Anchor, ...]:
    anchors = alignment.view.anchors
    if alignment.offset:
        # The server has its own pins. Of the view's, those of a failed attempt at this delta are sent again.
        held = alignment.held.anchors
        sent = {START, *alignment.numbers[alignment.offset - 1 : alignment.shared]}
        pins = {anchor.pin for anchor in held}
        if moved.cause in ("compaction", "truncation"):  # the server no longer shows them
            held = tuple(anchor for anchor in held if anchor.spot == "system")
        return (*held, *(anchor for anchor in anchors if anchor.pin not in pins and anchor.item in sent))
    if alignment.extends and moved.cause != "empty":
        return anchors
    if moved.cause not in (None, "sliding") and not alignment.extends:
        return ()
    numbers = alignment.numbers
    present = {START, *numbers}
    anchors = tuple(
        replace(anchor, item=numbers[alignment.rewritten[anchor.item]])
        if anchor.item in alignment.rewritten
        else anchor
        for anchor in anchors
    )
    return tuple(anchor for anchor in anchors if anchor.item in present)


def _view(
    session: Session, prompt: Prompt, alignment: Alignment, moved: Shift, anchors: tuple[Anchor, ...]
) -> None:
    view = alignment.view
    common = shared_prefix(alignment.old, alignment.numbers)
    unchanged = view.runs if common == len(alignment.old) else first(view.runs, common)
    runs = extended(unchanged, alignment.numbers[common:])
    kept = shared_prefix(view.runs, runs)
    # A history that shares nothing with the last may be a second thread under the same name.
    replaces = moved.cause != "empty" or prompt.thread.window is not None
    changed = None if anchors == view.anchors else anchors
    session.emit(
        Viewed(alignment.base, kept, runs[kept:], changed, moved.floor, replaces, prompt.thread.window)
    )


def _learn(
    session: Session,
    prompt: Prompt,
    alignment: Alignment,
    fresh: list[int],
    items: list[Item],
    tools: Tools,
    now: float,
) -> tuple[str, tuple[Observation, ...]]:
    typed, observations = "", []
    # A sub-agent's user is its parent agent.
    hears_user = session.opened.relation != "subagent"
    for position, item in zip(fresh, items, strict=True):
        number = alignment.numbers[position]
        if item.role == "user" and hears_user:
            typed = item.text
            teach(session, item.text, number, now, question=item.question, doubtful=item.doubtful)
        elif item.role == "context" and item.doubtful and hears_user:
            teach(session, item.text, number, now, doubtful=True)
        elif item.role == "call":
            take_call(session, item, number, tools, now)
        elif item.role == "result":
            call = session.calls.get(item.call_id)
            arguments = _arguments(prompt.items, position - alignment.offset)
            if observation := take_result(session, item, number, arguments, tools):
                observations.append(observation)
            if item.answer and call and call.tool == item.tool and hears_user:
                asked = item.question or tools.question(tools.archived(session, call.item))
                teach(session, item.answer, number, now, question=asked)
    return typed, tuple(observations)


def _arguments(items: list[Item], result: int) -> str | None:
    """Those of a result's call, if the request holds that close by."""
    for index in range(result - 1, max(result - _CALL_LOOKBACK, 0) - 1, -1):
        if items[index].call_id == items[result].call_id and items[index].role == "call":
            return items[index].text
    return None
