"""Each page is a function from a visit to the values of the template that has its name."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec import DecodeError, json

from ledger.errors import NotAllowed, NotFound
from ledger.store.content.requests import Side
from proxy.console import shaping
from proxy.operations import history as archive
from proxy.operations.access import Access
from proxy.operations.console import pulse, session_health, session_picture
from proxy.operations.contract import evidence_items, preview_pin, why_entry
from proxy.operations.policy import show_policy
from proxy.operations.recovery import list_checkpoints, list_notes
from proxy.operations.requests import (
    list_requests,
    masked_body,
    request_body,
    request_conversation,
    show_request,
)
from proxy.operations.sessions import arranged, show_session, totals
from proxy.operations.survival import audit_at
from proxy.operations.users import access_log, team_overview

Values = dict[str, Any]
Choice = TypeVar("Choice", bound=str)

_SESSIONS, _ROWS, _CHECKPOINTS = 25, 50, 10
_MOST_DIGITS = 15
_MOST_SHOWN = 200_000
"""Characters of one message or body. A browser slows to a crawl on megabytes of text."""
_SIDES: tuple[Side, ...] = ("client", "upstream", "reply")


@dataclass(frozen=True, slots=True)
class Visit:
    """What a page or a form is given."""

    access: Access
    path: str
    values: Mapping[str, str]
    """From the path, the query and the form."""
    zone: str
    """The browser's time zone."""

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "")

    def number(self, name: str) -> int:
        text = self[name].strip() or "0"
        if not text.isdecimal() or len(text) > _MOST_DIGITS:
            raise NotAllowed(f"`{name}` must be a whole number.")
        return int(text)

    def choice(self, name: str, choices: tuple[Choice, ...]) -> Choice:
        """The first choice is the default."""
        for choice in choices:
            if self[name] in (choice, ""):
                return choice
        raise NotAllowed(f"`{name}` must be one of {', '.join(choices)}.")


Page = Callable[[Visit], Values]


def _live(visit: Visit, session: str = "") -> Values:
    """Call it before the page's data is read, so that a change between the two is never missed."""
    return {"watch": session, "pulse": pulse(visit.access, session)}


def _session(visit: Visit, wanted: str = "") -> tuple[str, Values]:
    found = visit.access.find(wanted or visit["session"]).id
    live, report = _live(visit, found), show_session(visit.access, found)
    return found, live | {"session": report, "contract": arranged(report)}


def _paged(name: str, rows: list[Any], size: int, offset: int) -> Values:
    """The caller asks for one row more than a page, which tells whether another page follows."""
    return {name: rows[:size], "size": size, "offset": offset, "more": len(rows) > size}


def sessions(visit: Visit) -> Values:
    offset, live = visit.number("offset"), _live(visit)
    listed = session_health(visit.access, _SESSIONS + 1, offset)
    return live | _paged("sessions", listed, _SESSIONS, offset) | {"totals": totals(visit.access)}


def overview(visit: Visit) -> Values:
    session, values = _session(visit)
    picture = session_picture(visit.access, session, visit.number("until") or None)
    proofs = evidence_items(visit.access, session)
    drawn = shaping.overview(values["session"], picture, everything=bool(visit["all"]))
    return values | drawn | {"proofs": proofs}


def contract(visit: Visit) -> Values:
    session, values = _session(visit)
    pin = preview_pin(visit.access, session)
    return values | {"pin": pin, "proofs": evidence_items(visit.access, session)}


def entry(visit: Visit) -> Values:
    session, values = _session(visit)
    why = why_entry(visit.access, session, visit["entry"])
    return values | {"why": why, "proofs": evidence_items(visit.access, session)}


def requests(visit: Visit) -> Values:
    session, values = _session(visit)
    offset = visit.number("offset")
    last = values["session"]["requests"] - offset
    first = max(last - _ROWS - 1, 0)
    listed = list_requests(visit.access, session, last - first, first) if last > 0 else []
    return values | _paged("requests", listed[::-1], _ROWS, offset)


def inspector(visit: Visit) -> Values:
    request = show_request(visit.access, visit.number("request"))
    session, values = _session(visit, request["session"])
    number, view = request["number"], visit.choice("view", ("conversation", *_SIDES))
    near = {r["number"]: r["id"] for r in list_requests(visit.access, session, 3, max(number - 2, 0))}
    values |= {"request": request, "before": near.get(number - 1), "after": near.get(number + 1)}
    values |= {"view": view, "conversation": None, "missing": "", "most_shown": _MOST_SHOWN}
    if request["state"] != "open" and values["after"]:
        del values["pulse"]  # Nothing here will change, and a long conversation is costly to read again.
    try:
        if view != "conversation":
            return values | _readable(masked_body(visit.access, request["id"], visit.choice("view", _SIDES)))
        conversation = request_conversation(visit.access, request["id"])
    except NotFound as error:
        return values | {"missing": str(error)}
    groups = shaping.folded(conversation["messages"], everything=bool(visit["all"]))
    return values | {"conversation": conversation, "groups": groups}


def exact_body(visit: Visit) -> bytes:
    return request_body(visit.access, visit.number("request"), visit.choice("view", _SIDES))


def _readable(body: bytes) -> Values:
    with suppress(DecodeError, RecursionError, UnicodeDecodeError):
        body = json.format(body) if len(body) <= 4 * _MOST_SHOWN else body
    text = body[: 4 * _MOST_SHOWN].decode(errors="replace")
    return {"raw": text[:_MOST_SHOWN], "cut": len(text) > _MOST_SHOWN}


def history(visit: Visit) -> Values:
    session, values = _session(visit)
    offset, words, problem = visit.number("offset"), visit["q"].strip(), ""
    within: Values = {"window": visit.number("window") if visit["window"] else None, "offset": offset}
    try:
        if words:
            hits = archive.search_history(visit.access, session, words, limit=_ROWS + 1, **within)
        else:
            hits = archive.list_items(visit.access, session, limit=_ROWS + 1, **within)
    except (NotAllowed, NotFound) as error:
        hits, problem = [], str(error)
    marked = [{**hit, "parts": shaping.highlighted(hit["excerpt"], words)} for hit in hits]
    return values | _paged("hits", marked, _ROWS, offset) | {"problem": problem}


def item(visit: Visit) -> Values:
    session, values = _session(visit)
    start = visit.number("offset")
    found = archive.read_item(visit.access, session, visit["item"], start, start + _MOST_SHOWN, raw=False)
    paging = {"size": _MOST_SHOWN, "offset": start, "more": found["stop"] < found["characters"]}
    last = archive.list_windows(visit.access, session)[-1]
    values |= {"before": None, "after": None}
    if isinstance(number := found["item_id"], int):
        values["before"] = number - 1 if number else None
        values["after"] = number + 1 if number + 1 < last["first_item"] + last["items"] else None
    return values | paging | {"item": found, "pieces": shaping.highlighted(found["text"], visit["q"])}


def notes(visit: Visit) -> Values:
    session, values = _session(visit)
    offset = visit.number("offset")
    checkpoints = list_checkpoints(visit.access, session)[::-1][offset:]
    values |= _paged("checkpoints", checkpoints, _CHECKPOINTS, offset)
    return values | {"notes": list_notes(visit.access, session)}


def audit(visit: Visit) -> Values:
    if not visit["time"]:
        return {"answer": None, "problem": ""}
    try:
        answer = audit_at(visit.access, visit["time"], visit["rule"], visit["session"].strip(), visit.zone)
    except (NotAllowed, NotFound) as error:
        return {"answer": None, "problem": str(error)}
    return {"answer": answer, "problem": ""}


def team(visit: Visit) -> Values:
    offset, values = visit.number("offset"), _live(visit)
    values |= {"overview": team_overview(visit.access), "policy": show_policy(visit.access)}
    return values | _paged("log", access_log(visit.access, _SESSIONS + 1, offset), _SESSIONS, offset)


PAGES: dict[str, Page] = {
    "/": sessions,
    "/sessions/{session}": overview,
    "/sessions/{session}/contract": contract,
    "/sessions/{session}/entries/{entry}": entry,
    "/sessions/{session}/requests": requests,
    "/sessions/{session}/history": history,
    "/sessions/{session}/history/{item}": item,
    "/sessions/{session}/notes": notes,
    "/requests/{request}": inspector,
    "/audit": audit,
    "/team": team,
}
