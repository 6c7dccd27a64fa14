"""Takes a turn request into its session: the window that it stands in, and what its new items teach."""

from itertools import takewhile

from msgspec.structs import replace

from ledger.contract.reviewing import review
from ledger.contract.teaching import catch_up, teach
from ledger.contract.undoing import redo, undo
from ledger.evidence.observation import Observation
from ledger.prompt import FROM_MODEL, HISTORY, Item, Prompt
from ledger.sessions.alignment import NEW, Alignment, align
from ledger.sessions.boundaries import Shift, first_shift, shift
from ledger.sessions.checkpoint import Checkpoint
from ledger.sessions.events import Anchored, ScaffoldSeen, Viewed, WindowOpened
from ledger.sessions.linking import Directory
from ledger.sessions.rewording import unstamped
from ledger.sessions.session import Session
from ledger.sessions.view import START, Anchor, extended, first, shared_prefix
from ledger.turns.attribution import attribute
from ledger.turns.repeats import NOT_THE_USERS, Repeat, demote, find_repeats, take_repeat
from ledger.turns.request_view import RequestView, read_only_view
from ledger.turns.tools import Tools, take_call, take_result, take_unanswered, weigh_evidence

_MISSED_WORDS = (
    "Words of yours may have been missed. Message {} has text that is marked as yours, but a file or a tool could "
    "have written the same, so it was not kept. If you typed a rule there, add it with `standfast contract add`."
)
_CALL_LOOKBACK = 64
_FEW_TURNS = 2
_OPENING = 16
"""A request's history begins within this many items."""


def take_turn(session: Session, prompt: Prompt, tools: Tools, now: float) -> RequestView:
    archive = session.archive
    alignment = align(session, prompt)
    begun = any(session.windows.turn_counts)
    reworded = not prompt.chained and (not alignment.extends if begun else bool(archive.keys))
    repeats = find_repeats(session, prompt, alignment, tools) if reworded else {}
    # The first request of a fork or a sub-agent opens its first window, whatever it leaves behind.
    moved = shift(session, prompt, alignment) if begun else first_shift(session, prompt, alignment)
    numbers = alignment.numbers
    unanswered: tuple[Observation, ...] = ()
    if moved.cause:
        unanswered = _take_unanswered(session, prompt, alignment, tools)
        _open_window(session, prompt, moved, now)
    _see_scaffold(session, prompt)
    if not alignment.extends:
        _retire_abandoned(session, alignment, moved, now)

    fresh = [position for position in range(alignment.shared, len(numbers)) if numbers[position] == NEW]
    items = attribute(session, prompt, alignment, moved, fresh)
    archived = session.add_items(items, repeats=[prompt.keys[position] for position in repeats])
    for position, number in zip(fresh, archived, strict=True):
        numbers[position] = number
    anchors = _surviving_anchors(session, alignment, moved)
    # A compaction request may have been the first to hold the message that ends this one.
    waited = (
        bool(archive.previewed and prompt.items)
        and numbers[-1] == session.contract.turn_item in archive.previewed
    )
    accepted = min(alignment.shared, len(numbers))
    while accepted and numbers[accepted - 1] >= session.windows.replied.accepted:
        accepted -= 1
    _view(session, prompt, alignment, moved, anchors)

    typed, observations = _learn(session, prompt, alignment, fresh, items, repeats, tools, now)
    opens_anew = accepted < _OPENING and not alignment.offset
    fresh_start = opens_anew and HISTORY.isdisjoint(map(archive.roles.__getitem__, numbers[:accepted]))
    return RequestView(
        numbers,
        alignment.offset,
        alignment.held_pins,
        anchors,
        fresh_start=fresh_start,
        settled=accepted,
        typed=prompt.items[-1].text if waited else typed,
        observations=unanswered + observations,
    )


def reads_at_length(session: Session, prompt: Prompt) -> bool:
    """Whether the reader has many turns to read for this request: an unseen history, or an old ledger's."""
    if session.contract.unreviewed and not align(session, prompt).extends:
        return True
    unseen = takewhile(lambda item: item.key not in session.archive.latest, reversed(prompt.items))
    return sum(item.role == "user" for item in unseen) > _FEW_TURNS


def ends_in_words(prompt: Prompt) -> bool:
    """Whether the user has spoken since the model last did."""
    since = takewhile(lambda item: item.role not in FROM_MODEL, reversed(prompt.items))
    return any(item.role == "user" or item.doubtful or item.answer for item in since)


def take_compaction(session: Session, prompt: Prompt, tools: Tools, now: float) -> RequestView:
    """Learn from a compaction request. In the middle of a turn, it alone holds the latest results and words."""
    request_view = read_only_view(session, prompt)
    if session.opened.relation == "side" or (session.opened.parent and not session.windows.views):
        return request_view
    history = _without_request_for_summary(prompt)
    alignment = align(session, history)
    fresh = _since_last_turn(session, history, alignment)
    items = attribute(session, history, alignment, Shift(), fresh)
    for position, number in zip(fresh, session.add_items(items, previewed=True), strict=True):
        alignment.numbers[position] = number
    _, observations = _learn(session, history, alignment, fresh, items, {}, tools, now)
    return replace(request_view, observations=observations)


def _without_request_for_summary(prompt: Prompt) -> Prompt:
    end = len(prompt.items)
    while end and prompt.items[end - 1].role == "system":
        end -= 1
    if end and not prompt.compacts and prompt.items[end - 1].role in ("user", "context", "summary"):
        end -= 1
    return replace(prompt, items=prompt.items[:end], keys=prompt.keys[:end])


def _since_last_turn(session: Session, history: Prompt, alignment: Alignment) -> list[int]:
    """The positions of what has happened since the last turn request."""
    numbers, offset = alignment.numbers, alignment.offset
    new = [position for position in range(offset, len(numbers)) if numbers[position] == NEW]
    if not session.windows.views:
        # Without a reply among them, the messages are a flattened history and the words around it.
        return new if any(item.role in FROM_MODEL for item in history.items) else []
    known = (p for p in reversed(range(len(numbers))) if numbers[p] != NEW)
    last = next((position for position in known if session.archive.roles[numbers[position]] in HISTORY), None)
    if last is not None and (numbers[last] >= alignment.view.taken or numbers[last] in alignment.old[-1:]):
        return [position for position in new if position > last]
    # Whatever else the request is, a result that names an open call answers it.
    results = (position for position in new if history.items[position - offset].role == "result")
    return [
        position for position in results if history.items[position - offset].call_id in session.work.calls
    ]


def _take_unanswered(
    session: Session, prompt: Prompt, alignment: Alignment, tools: Tools
) -> tuple[Observation, ...]:
    """The last reply's calls, where their results are lost: flattened into a transcript, or never sent."""
    waiting = [call for call in session.work.calls.values() if call.item >= alignment.view.taken]
    answered = {item.call_id for item in prompt.items if item.role == "result"} if waiting else ()
    return tuple(take_unanswered(session, call, tools) for call in waiting if call.call_id not in answered)


def take_steering(session: Session, prompt: Prompt, now: float) -> tuple[int, ...]:
    """Words typed while a response is running. They join no view until the server has used them."""
    typed = [item for item in prompt.items if item.role == "user"]
    numbers = session.add_items(typed)
    if typed:
        catch_up(session)  # the record of this message must tell of the entries that the steered turn brought
    if session.opened.relation != "subagent":
        for item, number in zip(typed, numbers, strict=True):
            teach(session, unstamped(item.text, session.windows.stamps), number, now)
    return tuple(numbers)


def forget_gate_retries(session: Session, item: int, *, only_last: bool = False) -> None:
    """Unanchor the gate's pins whose reply never reached the client's history, or was erased by retention."""
    anchors, pins = session.windows.view.anchors, session.pins.by_number
    gone = [a for a in anchors if a.spot == "reply" and (a.item == item or not pins[a.pin].retry)]
    gone = gone[-1:] if only_last else gone
    if gone:
        session.emit(Anchored(tuple(anchor for anchor in anchors if anchor not in gone)))


def share_edits(directory: Directory, session: Session, request_view: RequestView) -> None:
    """A sub-agent's checks prove nothing for its parent, but its edits make the parent's evidence stale."""
    edits = [seen for seen in request_view.observations if seen.action.edits or seen.action.writes]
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
    number = session.windows.number + 1
    # A sliding client opens a window with each request; its pin reads the record as it stands.
    checkpoint = Checkpoint() if moved.cause == "sliding" else checkpoint_of(session)
    session.emit(WindowOpened(number, moved.cause, now, len(session.archive.keys), checkpoint))
    review(session, now)
    missing = [name for name in session.windows.scaffold if name not in prompt.scaffold]
    if missing and not prompt.chained and moved.cause != "sliding":
        session.alert(
            "scaffold", f"Window {number} lacks what the last one had: {', '.join(missing[:10])}.", now
        )


def checkpoint_of(session: Session) -> Checkpoint:
    notes = sorted((versions[-1] for versions in session.work.notes.values()), key=lambda note: note.at)
    return Checkpoint(
        session.work.record, session.contract.question, tuple(notes[-5:]), dict(session.windows.scaffold)
    )


def _see_scaffold(session: Session, prompt: Prompt) -> None:
    windows = session.windows
    if prompt.scaffold == windows.scaffold:
        return
    changed = {name: key for name, key in prompt.scaffold.items() if windows.scaffold.get(name) != key}
    gone = () if prompt.chained else tuple(name for name in windows.scaffold if name not in prompt.scaffold)
    if changed or gone:
        session.emit(ScaffoldSeen(changed, gone))


def _retire_abandoned(session: Session, alignment: Alignment, moved: Shift, now: float) -> None:
    present = set(alignment.numbers)
    if moved.scripted:
        _retract_scripted(session, moved.scripted, now)
    if moved.branch is not None:
        abandoned = set(range(moved.branch + 1, len(session.archive.keys))).difference(
            present, alignment.rewritten
        )
        undo(session, abandoned, "its turn was undone", now)
    redo(session, present, now)


def _retract_scripted(session: Session, turns: tuple[int, ...], now: float) -> None:
    for entry in list(session.contract.entries.values()):
        if all(number in turns for number in (entry.item, *entry.restated)):
            demote(session, entry, now)
    undo(session, turns, NOT_THE_USERS, now)


def _surviving_anchors(session: Session, alignment: Alignment, moved: Shift) -> tuple[Anchor, ...]:
    anchors = alignment.view.anchors
    if alignment.offset:
        # The server has its own pins. Of the view's, those of a failed attempt at this delta are sent again.
        held = alignment.held.anchors
        # So are those of a history that comes whole behind a warm-up, even if its opening has changed.
        sent = {START, *alignment.numbers[alignment.offset - 1 : alignment.shared if moved.cause else None]}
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
    if moved.cause is None and moved.branch is None:
        anchors = tuple(
            _past_note(session, alignment, anchor, present)
            if anchor.item not in present
            and (session.archive.roles[anchor.item] == "context" or anchor.item in moved.scripted)
            else anchor
            for anchor in anchors
        )
    return tuple(anchor for anchor in anchors if anchor.item in present)


def _past_note(session: Session, alignment: Alignment, anchor: Anchor, present: set[int]) -> Anchor:
    """A pin beside a note that the client sent only once stays, with the item before that note."""
    if anchor.spot == "reply" or anchor.item not in alignment.old:
        return anchor
    earlier = alignment.old[: alignment.old.index(anchor.item)]
    item = next((number for number in reversed(earlier) if number in present), START)
    if item != START and session.archive.roles[item] == "call":
        return anchor
    own_message = anchor.spot == "user" and (item == START or session.archive.roles[item] != "user")
    return Anchor(anchor.pin, "user_after" if own_message else anchor.spot, item)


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
    repeats: dict[int, Repeat],
    tools: Tools,
    now: float,
) -> tuple[str, tuple[Observation, ...]]:
    typed, observations = "", []
    # A sub-agent's user is its parent agent.
    hears_user = session.opened.relation != "subagent"
    end = len(alignment.numbers)
    places = {alignment.numbers[position]: position for position in range(fresh[0] if fresh else end, end)}
    for position, item in zip(fresh, items, strict=True):
        number = alignment.numbers[position]
        if position in repeats and not take_repeat(session, repeats[position], item.text, number, now):
            continue
        if item.role in ("call", "result"):
            catch_up(session)
        if item.role == "user" and hears_user:
            typed = unstamped(item.text, session.windows.stamps)
            teach(session, typed, number, now, question=item.question, doubtful=item.doubtful)
        elif item.role == "context" and item.doubtful and hears_user:
            teach(session, item.text, number, now, doubtful=True)
        elif item.role == "call":
            take_call(session, item, number, prompt.guard_modes, tools, now)
        elif item.role == "result":
            call = session.work.calls.get(item.call_id)
            if call and places.get(call.item, -1) >= position:
                continue  # it is the result of an earlier call that asked the same
            arguments = _arguments(prompt.items, position - alignment.offset)
            if observation := take_result(session, item, number, arguments, tools):
                observations.append(observation)
            if item.answer and call and call.tool == item.tool and hears_user:
                asked = item.question or tools.question(tools.archived(session, call.item))
                teach(
                    session,
                    item.answer,
                    number,
                    now,
                    question=asked,
                    doubtful=item.doubtful,
                    typed=item.typed,
                )
                typed = item.answer if item.typed else typed
            elif item.doubtful and hears_user:
                session.alert("missed_words", _MISSED_WORDS.format(number), now)
    return typed, tuple(observations)


def _arguments(items: list[Item], result: int) -> str | None:
    """The arguments of a result's call, if the request holds that call close by."""
    for index in range(result - 1, max(result - _CALL_LOOKBACK, 0) - 1, -1):
        if items[index].call_id == items[result].call_id and items[index].role == "call":
            return items[index].text
    return None
