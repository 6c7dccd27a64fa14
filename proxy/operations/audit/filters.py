"""Turns a caller's filters into a selection within their reach, and its requests into reports."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from typing_extensions import TypedDict

from ledger.errors import NotAllowed, NotFound
from ledger.sessions.session import Session
from ledger.store.audit.selecting import Selection
from ledger.store.content.requests import Logged
from proxy.operations.access import Access, Forbidden
from proxy.operations.sessions.requests import RequestReport, request_report
from proxy.times import Edge, read_time, zone_named

KindFilter = Literal["", "turn", "compaction", "side", "extractor"]
CarriedFilter = Literal["", "native", "pinned", "absent"]

_MOST_SESSIONS = 256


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


def reports(access: Access, found: Iterable[Logged]) -> Iterator[tuple[Logged, RequestReport]]:
    """Each request with its report. A session is read once, however many of them it has."""
    contracts: OrderedDict[str, Session] = OrderedDict()
    for logged in found:
        contract = contracts.pop(logged.session, None)
        if contract is None or contract.requests < logged.number:
            try:
                whole = access.read(logged.session)
            except NotFound:
                continue  # forgotten a moment ago
            contract = Session(whole.id, requests=whole.requests, entries=whole.entries)
        contracts[logged.session] = contract
        if len(contracts) > _MOST_SESSIONS:
            contracts.popitem(last=False)
        yield logged, request_report(contract, logged)
