"""Matches the items of a request with the items that the session has seen before."""

from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from ledger.prompt import FROM_MODEL, HISTORY, SUMMARIES, Prompt
from ledger.sessions.session import Session
from ledger.sessions.view import View, shared_prefix

NEW = -1
_PIN = attrgetter("pin")
_NOTHING_HELD = View()


class Alignment(Struct):
    base: int | None
    """Which of the session's recent views the request is compared with."""
    view: View
    old: list[int]
    """That view's items."""
    held: View
    """What the server puts ahead of a chained request."""
    offset: int
    """How many items the server holds. The request's own items start here."""
    numbers: list[int]
    """The number of each item that the model will see, or `NEW`."""
    shared: int
    """How many leading items are the view's."""
    rewritten: dict[int, int] = {}
    """Items of the view that the client has reworded in place, each with its position in `numbers`."""

    @property
    def extends(self) -> bool:
        return self.shared == len(self.old)

    @property
    def held_pins(self) -> frozenset[int]:
        return frozenset(map(_PIN, self.held.anchors))


def align(session: Session, prompt: Prompt) -> Alignment:
    held = _held(session, prompt) if prompt.previous or prompt.conversation else _NOTHING_HELD
    ahead = held.numbers() if held.runs else []
    keys = held.pick(session.archive.keys) + prompt.keys if ahead else prompt.keys
    base, shared = _closest_view(session, keys)
    view = View() if base is None else session.windows.views[base]
    old, _ = session.windows.view_cache.of(view, session.archive.keys)
    numbers = ahead + old[len(ahead) : shared]
    known = len(numbers)
    numbers += [NEW] * (len(keys) - known)
    alignment = Alignment(base, view, old, held, len(ahead), numbers, shared)
    if alignment.extends or ahead:
        _match_replies(session, view, keys, numbers, known)
    else:
        _match_anywhere(session, alignment, keys)
        _match_open_calls(session, prompt, alignment)
        _find_rewritten(session, prompt, alignment)
    return alignment


def _held(session: Session, prompt: Prompt) -> View:
    windows = session.windows
    if prompt.previous:
        # A reply that a crash kept from the ledger can only have answered the latest request.
        held = windows.held.get(prompt.previous, windows.view)
        pins = session.pins.by_number
        if all(anchor.pin in pins for anchor in held.anchors):
            return held
        # A chain taken up from long ago holds pins that are no longer in memory, so it gets a new one.
        return replace(held, anchors=tuple(anchor for anchor in held.anchors if anchor.pin in pins))
    return windows.last_held


def _closest_view(session: Session, keys: list[int]) -> tuple[int | None, int]:
    windows = session.windows
    if not windows.views:
        return None, 0
    current, shared_with_current = -1, 0
    # One name can cover several threads, such as an agent and its helper. Without a name, it is a fork.
    for index in range(current, current - len(windows.views), -1) if session.opened.named else (current,):
        _, old = windows.view_cache.of(windows.views[index], session.archive.keys)
        shared = shared_prefix(old, keys)
        if index == current:
            shared_with_current = shared
        if shared == len(old) and (
            index == current or "user" in windows.views[index].pick(session.archive.roles)
        ):
            return index, shared
    return current, shared_with_current


def _match_replies(session: Session, view: View, keys: list[int], numbers: list[int], start: int) -> None:
    """After the known history, only the model's own output can be known, and what a compaction has shown."""
    archive = session.archive
    used = set(numbers[max(start - 64, 0) : start])
    for position in range(start, len(keys)):
        number = archive.latest.get(keys[position], NEW)
        if number < view.taken or number in used:
            continue
        if archive.roles[number] in FROM_MODEL or number in archive.previewed:
            numbers[position] = number
            used.add(number)


def _match_anywhere(session: Session, alignment: Alignment, keys: list[int]) -> None:
    """Heckel's method: items that occur once are fixed points, and matches spread to their neighbours."""
    archive = session.archive
    numbers, old = alignment.numbers, alignment.old
    used = set(numbers[: alignment.shared])
    after = dict(zip(old, [*old[1:], alignment.view.taken], strict=True))
    before = {later: earlier for earlier, later in after.items()}

    def take(position: int, number: int) -> None:
        fits = 0 <= number < len(archive.keys) and archive.keys[number] == keys[position]
        if fits and numbers[position] == NEW and number not in used:
            numbers[position] = number
            used.add(number)

    rest = range(alignment.shared, len(keys))
    for position in rest:
        if keys[position] not in archive.repeated:
            take(position, archive.latest.get(keys[position], NEW))
    # A history that is changed in place still has the last reply just after it, however often that was said.
    if len(old) < len(keys) - 1 and alignment.view.taken < len(archive.keys):
        take(len(old), alignment.view.taken)
    _unmatch_repeated_ending(session, numbers, after, used)
    for position in reversed(rest[:-1]):
        if (later := numbers[position + 1]) != NEW:
            take(position, before.get(later, later - 1))
    for position in rest:
        if position and (earlier := numbers[position - 1]) != NEW:
            take(position, after.get(earlier, earlier + 1))

    # The rest have keys that occur more than once. Before the request's last item any copy will do, the view's first.
    copies: dict[int, list[int]] = {}
    for number in old:
        if number not in used:
            copies.setdefault(archive.keys[number], []).append(number)
    unanswered = old and old[-1] >= session.windows.replied.accepted
    for position in reversed(rest):
        if numbers[position] != NEW:
            continue
        if position < len(keys) - 1:
            spare = copies.get(keys[position])
            take(position, spare.pop() if spare else archive.latest.get(keys[position], NEW))
        elif unanswered:
            take(position, old[-1])


def _unmatch_repeated_ending(
    session: Session, numbers: list[int], after: dict[int, int], used: set[int]
) -> None:
    """A last message that was answered before, and stands in a new place, has been typed again."""
    last = numbers[-1] if numbers else NEW
    if last == NEW or session.archive.roles[last] != "user" or last >= session.windows.replied.accepted:
        return
    earlier = numbers[-2] if len(numbers) > 1 else NEW
    if earlier == NEW or after.get(earlier, earlier + 1) != last:
        numbers[-1] = NEW
        used.discard(last)


def _match_open_calls(session: Session, prompt: Prompt, alignment: Alignment) -> None:
    """Where ids repeat, a last call and its result may look like earlier ones. They are the ones that are awaited."""
    numbers, replied = alignment.numbers, False
    for position in reversed(range(alignment.shared, len(numbers))):
        item = prompt.items[position]
        if replied and item.role not in FROM_MODEL:
            return
        replied = item.role in FROM_MODEL
        call = session.work.calls.get(item.call_id)
        if call and NEW < numbers[position] < alignment.view.taken <= call.item:
            numbers[position] = call.item if replied and call.item not in numbers else NEW


def _find_rewritten(session: Session, prompt: Prompt, alignment: Alignment) -> None:
    """A new item between the neighbours of a missing one, in the same role, is that item reworded."""
    numbers, old = alignment.numbers, alignment.old
    present = set(numbers)
    places = {number: index for index, number in enumerate(old)}
    for position in range(alignment.shared, len(numbers) - 1):
        earlier = numbers[position - 1] if position else None
        if numbers[position] != NEW or (earlier is not None and earlier not in places):
            continue
        index = 0 if earlier is None else places[earlier] + 1
        if (
            index == len(old)
            or old[index] in present
            or prompt.items[position].role != session.archive.roles[old[index]]
        ):
            continue
        later = numbers[position + 1]
        follows = later == old[index + 1] if index + 1 < len(old) else later >= alignment.view.taken
        if follows and session.archive.roles[old[index]] in ("user", "assistant", "context"):
            alignment.rewritten[old[index]] = position


def last_kept(session: Session, alignment: Alignment, *, strict: bool = False) -> int | None:
    """The latest item of the session's history that the request surely holds, if it holds any.

    If `strict`, a row of repeated items counts only where it follows a sure one.
    """
    archive = session.archive
    sure = max(alignment.shared, alignment.offset)
    kept: list[int] = []
    for position, number in enumerate(alignment.numbers):
        if number == NEW or archive.roles[number] not in HISTORY:
            continue
        # A repeated item may have been matched with a later copy.
        follows = position > 0 and alignment.numbers[position - 1] == number - 1
        if follows and strict and archive.roles[number - 1] in HISTORY:
            follows = kept[-1:] == [number - 1]
        if position < sure or follows or archive.keys[number] not in archive.repeated:
            kept.append(number)
    # An old message that was reworded has a late number, which says nothing about what came in between.
    summaries = [number for number in kept if archive.roles[number] in SUMMARIES]
    return max([*kept[-1:], *summaries], default=None)
