"""Who has looked at whom."""

from typing_extensions import TypedDict

from ledger.store.team import oversight
from proxy.operations import operation, page, timestamp
from proxy.operations.access import OPERATOR, Access


class AccessReport(TypedDict):
    id: int
    time: str
    kind: str
    """`access` for a look at sessions, `user` for a change of users."""
    by: str
    action: str
    user: str | None
    """Whom it was about, or None for everyone."""
    session: str | None


@operation("GET", "/access-log", shows_sessions=False)
def access_log(access: Access, limit: int = 100, offset: int = 0) -> list[AccessReport]:
    """Who read whose sessions and who changed the users, latest first. A member sees what is about them."""
    return [
        AccessReport(
            id=noted.id,
            time=timestamp(noted.time),
            kind=noted.kind,
            by=noted.act.by,
            action=noted.act.action,
            user=noted.user or (OPERATOR if noted.act.session else None),
            session=noted.act.session or None,
        )
        for noted in oversight.noted(access.database, access.user, **page(limit, offset))
    ]
