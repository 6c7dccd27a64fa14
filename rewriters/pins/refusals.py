"""What to do when the upstream refuses a request that carries a pin."""

import re
from dataclasses import dataclass

from ledger.sessions.events import Anchored, BudgetCut, Noticed, Pinned, SpotsRefused
from ledger.sessions.session import Session
from ledger.sessions.view import Anchor, Spot
from ledger.turns.drafts import SMALLEST_BUDGET
from rewriters.pins.plan import Offer

_TOO_LONG = re.compile(
    r"(?i)context[ _](?:length|window|size|limit)|too[ _](?:long|large|many tokens)"
    r"|maximum (?:\w{1,20} ){0,2}(?:tokens|length)|token limit"
)
_ABOUT_ROLES = re.compile(
    r"(?i)\broles?\b|developer|system message|alternate|chat template|jinja|unknown variant"
)
# On a thread, the unfinished work that allows nothing but results is not in the request to be seen.
_ABOUT_OPEN_CALLS = re.compile(r"tool_result\b")


@dataclass(frozen=True, slots=True)
class Standing:
    """A session's pins before any was taken back."""

    anchors: tuple[Anchor, ...]
    refused: tuple[Spot, ...]
    budget: int | None


def about_roles(status: int, error: str) -> bool:
    return status in (400, 404, 422, 500) and bool(_ABOUT_ROLES.search(error))


def worth_trying_without(status: int, error: str) -> bool:
    """Servers word their refusals in too many ways to list, and trying again tells for sure."""
    return status in (400, 413, 422) or about_roles(status, error)


def withdraw(session: Session, refused: Offer, error: str) -> bool:
    """Take a pin back and note what to do differently. False if no other pin would fare better."""
    pin = session.pins.by_number[refused.anchor.pin]
    session.emit(Anchored(refused.before, owes=pin.kind == "window" or None))
    for notice in pin.notices:
        session.emit(Noticed(notice))
    if _ABOUT_OPEN_CALLS.search(error) and not _ABOUT_ROLES.search(error):
        return False  # the moment was wrong, not the spot
    if not _TOO_LONG.search(error):
        session.emit(SpotsRefused((*session.pins.refused, refused.anchor.spot)))
        return True
    if pin.tokens > SMALLEST_BUDGET:
        session.emit(BudgetCut(max(pin.tokens // 3, SMALLEST_BUDGET)))
    return pin.tokens > SMALLEST_BUDGET


def reinstate(session: Session, standing: Standing) -> None:
    """The request failed without the pin too, so the pin was not the cause."""
    session.emit(Pinned(session.pins.by_number[standing.anchors[-1].pin]))
    session.emit(Anchored(standing.anchors, owes=False))
    session.emit(SpotsRefused(standing.refused))
    session.emit(BudgetCut(standing.budget))
