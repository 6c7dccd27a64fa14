"""The list of sessions."""

from ledger.store import listing
from proxy.operations import MAX_PAGE, operation, page
from proxy.operations.access import Access
from proxy.operations.sessions import SessionSummary, summary


@operation("GET", "/sessions")
def list_sessions(
    access: Access, limit: int = MAX_PAGE, offset: int = 0, side: bool = False
) -> list[SessionSummary]:
    """Sessions, latest first. `side` adds the side jobs, such as titles, that belong to no session."""
    return [
        summary(listed)
        for listed in listing.sessions(access.database, access.user, side=side, **page(limit, offset))
    ]
