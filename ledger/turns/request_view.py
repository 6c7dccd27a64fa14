"""What the model will see of one request, and how that is found without changing a session."""

from collections.abc import Iterable
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from ledger.evidence.observation import Observation
from ledger.prompt import FROM_MODEL, Prompt
from ledger.sessions.alignment import NEW, align, last_kept
from ledger.sessions.session import Session
from ledger.sessions.view import START, Anchor


class RequestView(Struct, frozen=True):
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


def read_only_view(session: Session, prompt: Prompt) -> RequestView:
    """The earlier pins that belong in a request which teaches nothing, such as a compaction."""
    alignment = align(session, prompt)
    common = alignment.numbers[: max(alignment.shared, alignment.offset)]
    if not any(session.archive.roles[number] != "system" for number in common):
        return RequestView(alignment.numbers, alignment.offset)
    inside = {START, *common}
    anchors = tuple(anchor for anchor in alignment.view.anchors if anchor.item in inside)
    if anchors and prompt.anonymous and not alignment.extends:
        # A twin shares the opening, and must not get a pin that was made after the two parted.
        last = last_kept(session, alignment) or 0
        seen = max(last, *common) + 1
        anchors = tuple(anchor for anchor in anchors if session.pins.by_number[anchor.pin].since <= seen)
    return RequestView(alignment.numbers, alignment.offset, alignment.held_pins, anchors)


def recall(sessions: Iterable[Session], prompt: Prompt) -> tuple[Session, RequestView] | None:
    """While the database is away, find the request's session in memory, with the pins that it was sent before."""
    for session in () if prompt.chained else sessions:
        if not session.windows.view.anchors or prompt.name not in (session.opened.name, session.id):
            continue
        request_view = read_only_view(session, prompt)
        accepted = tuple(
            anchor for anchor in request_view.anchors if anchor.pin <= session.windows.replied.pins
        )
        # With no ledger to ask, only the model's answer to these pins, after the same words, shows their owner.
        reached = max((session.pins.by_number[anchor.pin].since for anchor in accepted), default=0)
        known = takewhile(lambda number: number != NEW, request_view.numbers)
        replied = any(
            number >= reached and session.archive.roles[number] in ("assistant", "call") for number in known
        )
        if accepted and (prompt.name or replied):
            return session, replace(request_view, anchors=accepted)
    return None


def recall_guarded(sessions: Iterable[Session], prompt: Prompt) -> tuple[Session, RequestView] | None:
    """Likewise a session with guards, which may have had no pin yet. The request must go on from its latest one."""
    for session in sessions:
        if not session.contract.guarded or prompt.name not in (session.opened.name, session.id):
            continue
        alignment = align(session, prompt)
        roles = (session.archive.roles[number] for number in alignment.numbers if number != NEW)
        if prompt.previous:
            goes_on = prompt.previous in session.windows.held
        else:
            is_own = bool(prompt.name) or not (prompt.chained or FROM_MODEL.isdisjoint(roles))
            goes_on = is_own and alignment.extends and bool(alignment.old)
        if goes_on:
            return session, RequestView(alignment.numbers, alignment.offset)
    return None


def has_new_words(prompt: Prompt, request_view: RequestView) -> bool:
    """Whether the user has typed something that the session does not hold."""
    numbered = zip(prompt.items, request_view.numbers[request_view.offset :], strict=True)
    return any(
        number == NEW and (item.role == "user" or item.doubtful or item.answer) for item, number in numbered
    )
