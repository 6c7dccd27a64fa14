"""The list of sessions."""

from proxy.console.area import Area, Values, Visit, live, paged
from proxy.operations.picture import session_health
from proxy.operations.sessions import totals

_SESSIONS = 25

area = Area()


@area.page("/")
def sessions(visit: Visit) -> Values:
    offset, values = visit.number("offset"), live(visit)
    listed = session_health(visit.access, _SESSIONS + 1, offset)
    return values | paged("sessions", listed, _SESSIONS, offset) | {"totals": totals(visit.access)}
