"""Decides whether a pin made the upstream refuse a request, and takes it back if so."""

import re
from typing import Literal

from msgspec import Struct, json

from ledger.sessions.events import Anchored, BudgetCut, Noticed, Pinned, SpotsRefused
from ledger.sessions.session import Session
from ledger.sessions.view import Anchor, Spot
from ledger.turns.drafts import SMALLEST_BUDGET
from rewriters.pins.plan import Offer
from rewriters.values import parsed

Cause = Literal["length", "place", "unknown"]
"""A pin changes only how long a request is, and which roles stand where."""

# The first match decides, so the surest signs come first. None is a cause that no pin has a part in.
_SIGNS: tuple[tuple[Cause | None, str], ...] = (
    (
        "length",
        r"context[ _](?:length|window|size|limit|overflow)|(?:prompt|input)[ _](?:length|token count)",
    ),
    # A validator quotes the messages that it refuses, and their words are not its reason.
    ("place", r"""["']role\\*["']: ?\\*["']"""),
    (None, r"credit|billing|balance|quota|payment|subscription|(?:usage|spend\w*|rate)[ _]limit|api[ _]key"),
    (None, r"content[ _]?(?:filter|management)|policy|moderation|flagged|safety|inappropriate|\brisk\b"),
    (None, r"download|fetch|余额|欠费|敏感|tool_call_id"),
    ("place", r"\broles?\b|\bdeveloper\b|system message|alternate|chat template|jinja|unknown variant"),
    ("place", r"function (?:call|response) turn"),
    ("place", r"(?:parameter|argument|field)\W+(?:instructions|system)\b"),
    (
        None,
        r"image|\b(?:audio|pdf|files?|url|schema|signature)\b|\btools[\[.]|tool_choice|not found|not exist",
    ),
    (None, r"\bmax_(?:completion_|output_)?tokens\W+(?:is|must|\d)|temperature|top_p|invalid model"),
    (None, r"(?:unknown|unsupported|unrecognized|missing) (?:\w+ )?(?:parameter|argument|field)"),
    (None, r'"param": ?"(?!messages|input|instructions|system|prompt)\w'),
    (None, r"invalid '(?:tools|[^']*(?:id|name))'"),
    (None, r"deadline|timed? ?out|took too|(?:capacity|retries)(?: is)? exceeded|please wait|concurren"),
    (
        "length",
        r"too[ _](?:long|large|big|many tokens)|exceed|token limit|reduce the length|超长|过长|超[过出]",
    ),
    ("length", r"max(?:imum)? (?:\w{1,20} ){0,2}(?:tokens|length)|tokens.{0,40}must (?:be|have)"),
)
_QUOTED_PIN = re.compile(r"<standfast pin=.*?(?:</standfast>|$)", re.DOTALL)


class Refusal(Struct, frozen=True):
    """A pin that may be why the upstream refused a request."""

    offer: Offer
    cause: Cause


class PinsBefore(Struct, frozen=True):
    """A session's pins before any was taken back."""

    anchors: tuple[Anchor, ...]
    refused: tuple[Spot, ...]
    budget: int | None

    @classmethod
    def of(cls, session: Session) -> "PinsBefore":
        return cls(session.windows.view.anchors, session.pins.refused, session.pins.budget)

    def restore(self, session: Session) -> None:
        """The request failed without the pin too, so the pin was not the cause."""
        session.emit(Pinned(session.pins.by_number[self.anchors[-1].pin]))
        session.emit(Anchored(self.anchors, owes=False))
        session.emit(SpotsRefused(self.refused))
        session.emit(BudgetCut(self.budget))


def cause_of(status: int, error: str) -> Cause | None:
    """How a pin may have caused a failure. One within a stream comes under status 200."""
    if status == 413:
        return "length"
    if status not in (200, 400, 404, 422, 500):
        return None
    if body := parsed(error):
        error = json.encode(body).decode()  # it may have spelled its words in escapes
    error = _QUOTED_PIN.sub("", error)
    matching = (cause for cause, sign in _SIGNS if re.search(sign, error, re.IGNORECASE))
    return next(matching, "unknown" if status in (400, 422) else None)


def withdraw(session: Session, refusal: Refusal) -> bool:
    """Take a pin back and note what to do differently. True if another pin is worth trying at once."""
    anchor = refusal.offer.anchor
    pin = session.pins.by_number[anchor.pin]
    session.emit(Anchored(refusal.offer.before, owes=pin.kind == "window" or None))
    for notice in pin.notices:
        session.emit(Noticed(notice))
    if refusal.cause == "length":
        # A reminder that does not fit shows a full window, which says nothing of the next window's pin.
        shrinks = pin.tokens > SMALLEST_BUDGET and pin.kind != "reminder"
        if shrinks:
            session.emit(BudgetCut(max(pin.tokens // 3, SMALLEST_BUDGET)))
        return shrinks
    # An error that gives no reason may have been a passing one, so it never costs the last carrier.
    if refusal.cause == "place" or anchor.spot in ("developer", "system"):
        session.emit(SpotsRefused((*session.pins.refused, anchor.spot)))
    return refusal.cause == "place"
