"""The list of sessions, and finding one in it."""

from typing import Any, Literal, Unpack, cast

from typing_extensions import TypedDict

from ledger.language.masking import mask
from ledger.store import listing
from ledger.store.audit.queries import Selection
from ledger.store.finding import query
from ledger.store.finding.titles import titles
from proxy.operations import MAX_PAGE, operation, page
from proxy.operations.access import Access
from proxy.operations.sessions import SessionSummary, summary

RELATIONS = {"main": "", "fork": "fork of", "subagent": "sub-agent of", "side": "side job"}
"""How a list says what a session is, ahead of its parent's id."""


class SessionFilters(TypedDict, total=False):
    search: str
    project: str
    user: str
    client: str
    model: str
    since: str
    until: str
    zone: str
    alerts: bool
    alert: str
    batch: str


class Match(TypedDict):
    role: Literal["user", "assistant"]
    item_id: int | None
    excerpt: str
    parts: list[str]
    """The excerpt again, cut so that every second part is a match."""


class FoundSession(SessionSummary):
    repository: str
    """The folder that names its project. `project` is its working folder."""
    about: str
    """Its title or, in a `retitled` list, one that tells it from the others."""
    batch: int
    """How many sessions it stands for."""
    match: Match | None


@operation("GET", "/sessions")
def list_sessions(
    access: Access,
    limit: int = MAX_PAGE,
    offset: int = 0,
    side: bool = False,
    folded: bool = False,
    retitled: bool = False,
    **filters: Unpack[SessionFilters],
) -> list[FoundSession]:
    """Sessions, latest first. `side` adds the side jobs, such as titles, that belong to no session.

    `search` keeps those in which the user or the agent said all its words, and first lists those that have them
    side by side. `alerts` keeps those with any alert, and `alert` those with one of that kind. A `folded` list shows
    only the latest of a batch of one-request sessions. With its id as `batch`, the list is of that batch.
    In a `retitled` list, `about` tells apart the sessions whose titles do not.
    """
    paging, database = page(limit, offset), access.database
    if not (folded or retitled or any(filters.values())):
        return [_found(listed) for listed in listing.sessions(database, access.user, side=side, **paging)]
    scope: dict[str, Any] = dict(filters)
    words, batch = query.words_of(scope.pop("search", "")), scope.pop("batch", "")
    own = {name: scope.pop(name) for name in ("project", "alerts", "alert") if name in scope}
    hits = query.hits(database, query.Search(_among(access, scope), words, side=side, **own))
    if batch:
        member = access.find(batch).id
        common = next((hit.batch for hit in hits if hit.id == member), None)
        hits = [hit for hit in hits if hit.id == member or (common and hit.batch == common)]
    groups = query.batches(hits) if folded and not batch else [[hit] for hit in hits]
    # A session may have been forgotten a moment ago.
    shown = [(g, one) for g in groups[offset : offset + limit] for one in listing.by_id(database, g[0].id)]
    about = titles(database, [listed for _, listed in shown]) if retitled else {}
    return [
        _found(
            listed, about.get(listed.id, ""), len(group), _match(access, group[0], words) if words else None
        )
        for group, listed in shown
    ]


def _among(access: Access, scope: dict[str, Any]) -> Selection:
    if not any(scope.values()):
        return Selection(access.user)
    # This loads the dialects, which a plain `standfast sessions` does without.
    from proxy.operations.audit import selection

    return selection(access, cast(Any, scope))


def _found(
    listed: listing.Listed, about: str = "", batch: int = 1, match: Match | None = None
) -> FoundSession:
    return FoundSession(
        **summary(listed),
        repository=listed.root or listed.project,
        about=about or mask(listed.title or listed.name),
        batch=batch,
        match=match,
    )


def _match(access: Access, hit: query.Hit, words: tuple[str, ...]) -> Match | None:
    if not (best := query.best_match(access.database, hit, words)):
        return None
    message, parts = best
    return Match(role=message.speaker, item_id=message.item, excerpt="".join(parts), parts=parts)
