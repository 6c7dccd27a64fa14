"""Chooses where a new pin goes: as late as is legal, and never inside what the upstream has already seen."""

from bisect import bisect_left
from collections.abc import Collection

from ledger.sessions.view import START, Spot
from ledger.turns.request_view import RequestView
from rewriters.dialects.dialect import Carrier
from rewriters.request import Request

# A carrier never falls back to a role with more authority than the one that was asked for.
_ORDER: dict[Carrier, tuple[Spot, ...]] = {
    "developer": ("developer", "system", "user", "user_after"),
    "system": ("system", "user", "user_after"),
    "user": ("user", "user_after"),
}


def choose(
    request: Request, request_view: RequestView, carrier: Carrier, refused: Collection[Spot], *, whole: bool
) -> tuple[Spot, int] | None:
    """The spot and the anchor, or None if the pin has to wait. `whole` is a pin that opens a window."""
    if not request.has_conversation:
        return None
    for spot in _ORDER[carrier]:
        if spot in refused:
            continue
        if spot == "system":
            # `instructions` do not travel down a chain, so only a user who asked for it gets them there.
            fits = (
                whole
                and request_view.fresh_start
                and (carrier == "system" or not request.dialect.instructions)
            )
            # Where they do travel down it, the server refuses new ones.
            fits = fits and (request.dialect.resends_instructions or not request.prompt.chained)
            anchor = START if fits and _holds_text(request) else None
        else:
            anchor = _late_anchor(request, request_view, spot)
        if anchor is not None:
            return spot, anchor
    return None


def _holds_text(request: Request) -> bool:
    """Whether the system field can take text. Any other value goes upstream unchanged, to be refused there."""
    opening = request.scan.raw(request.dialect.instructions)[:1]
    return request.dialect.has_system_carrier and opening in (b"", b'"', b"[", b"n")


def _late_anchor(request: Request, request_view: RequestView, spot: Spot) -> int | None:
    items, numbers, offset = request.prompt.items, request_view.numbers, request_view.offset
    prefilled = request.prefilled
    last = (bisect_left(request.owners, len(request.scan.ends) - 1) if prefilled else len(items)) - 1
    if spot != "developer":
        while last > 0 and items[last].role == "system":
            last -= 1
    if last >= 0 and items[last].role == "call":
        return None  # nothing may come between a call and its output
    if not prefilled and request.dialect.takes_only_results(request.scan):
        return None
    new = last >= 0 and offset + last >= request_view.settled
    if prefilled and not new:
        return None
    after = numbers[offset + last] if offset + last >= 0 else START

    if spot == "user":
        is_message = (
            new and items[last].role in ("user", "context", "summary") and _role(request, last) == "user"
        )
        return after if is_message else None
    if request.bare:
        return None
    if spot == "user_after":
        return after
    if not request.dialect.has_developer_role:
        return None
    if new and items[last].role == "user":
        return numbers[offset + last - 1] if offset + last else START
    return after


def _role(request: Request, index: int) -> object:
    return "user" if request.bare else request.element(request.owners[index]).get("role")
