"""Decides a turn's new pin: what it says, where it goes, and how long it may be."""

from msgspec import Struct
from msgspec.structs import replace

from ledger.sessions.events import Anchored, Pin, Pinned
from ledger.sessions.session import Session
from ledger.sessions.view import Anchor, Spot
from ledger.turns.drafts import SMALLEST_BUDGET, Draft, draft, is_outdated, progress, shrink_if_looping
from ledger.turns.request_view import RequestView
from rewriters.dialects.dialect import Carrier
from rewriters.pins.render import Counter, estimate, render
from rewriters.pins.spots import choose
from rewriters.request import Request

_WINDOW_SHARE = 8


class Pinning(Struct, frozen=True):
    """How pins are made for one request."""

    carrier: Carrier
    budget: int
    reminder_tokens: int = 0
    context_window: int | None = None
    count: Counter | None = None
    """The tokenizer, once it has loaded."""
    refused: frozenset[Spot] = frozenset()
    """What this upstream and model have refused in other sessions."""

    def budget_for(self, session: Session) -> int:
        share = max(self.context_window // _WINDOW_SHARE, SMALLEST_BUDGET) if self.context_window else None
        return min(limit for limit in (self.budget, session.pins.budget, share) if limit is not None)


class Offer(Struct, frozen=True):
    """A pin that the upstream has not accepted yet, with what it takes to take it back."""

    anchor: Anchor
    draft: Draft | None
    before: tuple[Anchor, ...]
    tokens: int = 0
    """Its size, if it is new."""


def plan(
    session: Session, request: Request, request_view: RequestView, pinning: Pinning, now: float
) -> Offer | None:
    shrink_if_looping(session)
    if outdated := is_outdated(session, request_view.numbers):
        session.emit(Anchored(session.windows.view.anchors, owes=True))
    wanted = draft(session, request_view, pinning.reminder_tokens)
    if wanted:
        wanted = replace(wanted, replaces=True) if outdated else wanted
        return offer(session, request, request_view, wanted, pinning, now)
    # The client is trying again with a pin that has never been through.
    anchors = session.windows.view.anchors
    if (
        anchors
        and anchors[-1].spot != "reply"
        and anchors[-1].pin > session.windows.replied.pins
        and anchors[-1].pin not in request_view.held
    ):
        return Offer(anchors[-1], None, anchors[:-1])
    return None


def offer(
    session: Session, request: Request, request_view: RequestView, wanted: Draft, pinning: Pinning, now: float
) -> Offer | None:
    before = session.windows.view.anchors
    refused = {*session.pins.refused, *pinning.refused}
    placed = choose(request, request_view, pinning.carrier, refused, whole=wanted.kind == "window")
    if not placed:
        return None
    number = session.pins.made + 1
    rendered = render(
        wanted,
        number,
        session.id,
        session.windows.number,
        pinning.budget_for(session),
        pinning.count or estimate,
    )
    kept = () if wanted.replaces else before
    if not rendered:
        session.emit(Anchored(kept, owes=False))
        return None
    pin = Pin(
        number,
        wanted.kind,
        rendered.text,
        rendered.tokens,
        session.windows.number,
        now,
        len(session.archive.keys),
        pinning.count is None,
        rendered.entries,
        rendered.retired,
        rendered.omitted,
        rendered.notices,
        rendered.checkpoint,
        progress=progress(session, request_view.numbers, rendered.entries, whole=wanted.kind == "window"),
    )
    anchor = Anchor(number, *placed)
    session.emit(Pinned(pin))
    session.emit(Anchored((*kept, anchor)))
    return Offer(anchor, wanted, before, pin.tokens)
