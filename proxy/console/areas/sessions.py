"""The list of sessions, with its search."""

from typing import cast

from ledger.errors import NotAllowed, NotFound
from proxy.console.area import Area, Values, Visit, live, paged
from proxy.operations.listing import RELATIONS, SessionFilters
from proxy.operations.picture import session_health
from proxy.operations.sessions import totals

_SESSIONS = 25
_TYPED = ("search", "project", "user", "client", "model", "since", "until", "alert", "batch")

area = Area()


@area.page("/")
def sessions(visit: Visit) -> Values:
    query = {name: typed for name in _TYPED if (typed := visit[name].strip())}
    # A search is too costly to repeat with every request that passes.
    offset, values = visit.number("offset"), {} if "search" in query else live(visit)
    filters = cast(SessionFilters, query | {"zone": visit.zone})
    if filters.get("alert") == "any":
        filters |= {"alerts": True, "alert": ""}
    try:
        listed, problem = session_health(visit.access, _SESSIONS + 1, offset, **filters), ""
    except (NotAllowed, NotFound) as error:
        listed, problem = [], str(error)
    values |= {"query": query, "problem": problem, "totals": totals(visit.access), "relations": RELATIONS}
    return values | paged("sessions", listed, _SESSIONS, offset)
