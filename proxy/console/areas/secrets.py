"""The credentials that went upstream."""

from proxy.console.area import ROWS, Area, Values, Visit, live
from proxy.operations.secrets import list_secrets

area = Area()


@area.page("/secrets")
def secrets(visit: Visit) -> Values:
    values, offset = live(visit), visit.number("offset")
    session = visit["session"] and visit.access.find(visit["session"]).id
    found = list_secrets(
        visit.access, search_history=bool(visit["search_history"]), limit=ROWS, offset=offset, session=session
    )
    return values | dict(found) | {"size": ROWS, "offset": offset, "chosen": session}
