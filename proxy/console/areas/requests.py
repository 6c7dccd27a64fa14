"""A session's requests, and what one of them held."""

from contextlib import suppress
from itertools import groupby
from typing import Any

from msgspec import DecodeError, json

from ledger.errors import NotFound
from ledger.store.content.requests import Side
from proxy.console.area import MOST_SHOWN, ROWS, Area, Values, Visit, about_session, paged
from proxy.operations.comparison import PIN_STATES, USES, compare_requests
from proxy.operations.requests import (
    Message,
    list_requests,
    masked_body,
    request_body,
    request_conversation,
    show_request,
)

_OPENING, _CLOSING = 3, 20
_SIDES: tuple[Side, ...] = ("client", "upstream", "reply")

area = Area()


@area.page("/sessions/{session}/requests")
def requests(visit: Visit) -> Values:
    session, values = about_session(visit)
    offset = visit.number("offset")
    last = values["session"]["requests"] - offset
    first = max(last - ROWS - 1, 0)
    listed = list_requests(visit.access, session, last - first, first) if last > 0 else []
    return values | paged("requests", listed[::-1], ROWS, offset)


@area.page("/requests/{request}")
def inspector(visit: Visit) -> Values:
    request = show_request(visit.access, visit.number("request"))
    session, values = about_session(visit, request["session"])
    number, view = request["number"], visit.choice("view", ("conversation", *_SIDES))
    near = {r["number"]: r["id"] for r in list_requests(visit.access, session, 3, max(number - 2, 0))}
    values |= {"request": request, "before": near.get(number - 1), "after": near.get(number + 1)}
    values |= {"view": view, "conversation": None, "missing": "", "most_shown": MOST_SHOWN}
    values |= {"changes": None, "uses": USES, "pin_states": PIN_STATES}
    if request["state"] != "open" and values["after"]:
        del values["pulse"]  # Nothing here will change, and a long conversation is costly to read again.
    try:
        if view != "conversation":
            return values | _readable(masked_body(visit.access, request["id"], visit.choice("view", _SIDES)))
        conversation = request_conversation(visit.access, request["id"])
    except NotFound as error:
        return values | {"missing": str(error)}
    against = visit.number("against") or None
    values["changes"] = compare_requests(visit.access, request["id"], against)
    groups = _folded(conversation["messages"], everything=bool(visit["all"]))
    return values | {"conversation": conversation, "groups": groups}


@area.download("/requests/{request}/body")
def exact_body(visit: Visit) -> bytes:
    return request_body(visit.access, visit.number("request"), visit.choice("view", _SIDES))


def _readable(body: bytes) -> Values:
    with suppress(DecodeError, RecursionError, UnicodeDecodeError):
        body = json.format(body) if len(body) <= 4 * MOST_SHOWN else body
    text = body[: 4 * MOST_SHOWN].decode(errors="replace")
    return {"raw": text[:MOST_SHOWN], "cut": len(text) > MOST_SHOWN}


def _folded(messages: list[Message], *, everything: bool) -> list[dict[str, Any]]:
    """A long conversation shows its ends, its pins and the user's words, and folds the work between."""

    def shown(pair: tuple[int, Message]) -> bool:
        index, message = pair
        in_the_middle = _OPENING <= index < len(messages) - _CLOSING
        return everything or message["role"] in ("pin", "user") or not in_the_middle

    groups = [(wanted, [m for _, m in pairs]) for wanted, pairs in groupby(enumerate(messages), shown)]
    return [{"shown": wanted or len(group) < _OPENING, "messages": group} for wanted, group in groups]
