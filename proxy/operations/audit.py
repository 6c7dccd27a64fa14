"""Requests across sessions: filtered, listed, searched and followed."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal, Unpack

from typing_extensions import TypedDict

from ledger.errors import NotAllowed
from ledger.recovery.outcomes import OutcomeName
from ledger.store import records
from ledger.store.audit import queries
from ledger.store.audit.grep import Grep, looking_for
from ledger.store.audit.queries import Selection
from ledger.store.content.requests import Logged
from proxy.operations import operation, page
from proxy.operations.access import Access, Forbidden
from proxy.operations.requests import RequestReport, reply_to, request_report
from proxy.times import Edge, read_time, zone_named

KindFilter = Literal["", "turn", "compaction", "side", "extractor"]
CarriedFilter = Literal["", "native", "pinned", "absent"]
OutcomeFilter = Literal["", OutcomeName]
Where = Literal["client", "pin", "reply"]

_LONGEST_STRING = 2000
_STRETCH = 2000
"""How many records of the chain one call of `tail` looks at."""


class Scope(TypedDict, total=False):
    """Whose requests, and from when. Each key is a parameter of the operation that takes it."""

    session: str
    user: str
    since: str
    until: str
    zone: str


class Filters(Scope, total=False):
    kind: KindFilter
    model: str
    client: str
    window: int | None
    carried: CarriedFilter
    failed: bool
    outcome: OutcomeFilter


def selection(access: Access, filters: Scope) -> Selection:
    others: dict[str, Any] = dict(filters)
    session, user, since, until, zone = (others.pop(name, "") for name in Scope.__annotations__)
    edges: dict[str, tuple[str, Edge]] = {"since": (since, "start"), "until": (until, "end")}
    times: dict[str, Any] = {
        name: int(read_time(typed, zone_named(zone), edge=edge).timestamp() * 1000)
        for name, (typed, edge) in edges.items()
        if typed
    }
    if since and until and times["since"] > times["until"]:
        raise NotAllowed("`since` is later than `until`. Swap them.")
    if user and access.user not in (None, user):
        raise Forbidden("You can see only your own requests. Ask an auditor or an admin.")
    if not user.isprintable():
        raise NotAllowed("That is not a user's name. `standfast users list` shows them.")
    if not session:
        access.note_look_at_everyone()
    return Selection(user or access.user, access.find(session).id if session else "", **others | times)


def _latest_first(access: Access, filters: Scope, before: int) -> Iterator[Logged]:
    wanted, past = selection(access, filters), access.request(before) if before else None
    return queries.select(access.database, wanted, latest_first=True, past=past)


def reports(access: Access, found: Iterable[Logged]) -> Iterator[tuple[Logged, RequestReport]]:
    for session, logged in queries.with_contracts(found, access.read):
        yield logged, request_report(session, logged)


class Log(TypedDict):
    requests: list[RequestReport]
    next: int | None
    """The `before` that gives the next page."""


class GrepHit(TypedDict):
    request: RequestReport
    where: list[Where]
    excerpt: str


class Hits(TypedDict):
    hits: list[GrepHit]
    next: int | None
    searched: int
    unsearchable: int
    """Requests whose bodies are not kept."""


class Tail(TypedDict):
    requests: list[RequestReport]
    next: int
    """The `after` for the next call."""


@operation("GET", "/audit/requests")
def audit_log(access: Access, *, limit: int = 50, before: int = 0, **filters: Unpack[Filters]) -> Log:
    """Requests of every session in reach, latest first. `carried` keeps those that carried some entry that way."""
    page(limit, 0)
    found = list(islice(_latest_first(access, filters, before), limit + 1))
    return Log(
        requests=[report for _, report in reports(access, found[:limit])],
        next=found[limit - 1].id if len(found) > limit else None,
    )


@operation("GET", "/audit/grep")
def audit_grep(
    access: Access,
    text: str,
    *,
    ignore_case: bool = False,
    raw: bool = False,
    limit: int = 50,
    before: int = 0,
    **scope: Unpack[Scope],
) -> Hits:
    """The requests that held a string, latest first: in what the client sent, in a pin, or in the reply.

    The string is taken literally, and found however JSON has escaped it. Excerpts are masked unless `raw`.
    """
    page(limit, 0)
    if not 0 < len(text) <= _LONGEST_STRING:
        raise NotAllowed(f"Give a string of 1 to {_LONGEST_STRING} characters to look for.")
    look = looking_for(text, ignore_case=ignore_case, raw=raw)
    grep, result = Grep(access.database, look), Hits(hits=[], next=None, searched=0, unsearchable=0)
    found: list[Logged] = []
    excerpts: dict[int, dict[Where, str]] = {}
    for logged in _latest_first(access, scope, before):
        if len(found) == limit:
            result["next"] = found[-1].id
            break
        if logged.content != "kept":
            result["unsearchable"] += 1
            continue
        result["searched"] += 1
        places: dict[Where, str] = {
            "client": grep.in_body(logged),
            "pin": grep.in_pins(logged),
            "reply": grep.in_text(_replied(access, logged)),
        }
        if any(places.values()):
            found.append(logged)
            excerpts[logged.id] = {where: excerpt for where, excerpt in places.items() if excerpt}
    for logged, report in reports(access, found):
        places = excerpts[logged.id]
        result["hits"].append(
            GrepHit(request=report, where=list(places), excerpt=next(iter(places.values())))
        )
    return result


def _replied(access: Access, logged: Logged) -> str:
    """What the model said, in one piece, since a stream may cut it at any letter."""
    if not logged.reply or logged.reply.hashed:
        return ""
    reply = reply_to(access, logged)
    return "\n".join([*(item.text for item in reply.items), reply.error])


@operation("GET", "/audit/tail")
def audit_tail(access: Access, after: int | None = None, session: str = "", user: str = "") -> Tail:
    """The requests that have ended since the last call, oldest first. Without `after`, only where to start."""
    wanted, last = selection(access, Scope(session=session, user=user)), records.head(access.database)[0]
    after = last if after is None else min(max(after, 0), last)
    stop = min(last, after + _STRETCH)
    found = queries.ended(access.database, wanted, after, stop)
    return Tail(requests=[report for _, report in reports(access, found)], next=stop)
