"""What left the machine: the credentials that went upstream, without their values."""

from collections.abc import Iterator
from itertools import islice
from typing import Unpack

from typing_extensions import TypedDict

from ledger.errors import NotAllowed
from ledger.sessions.events import Secret
from ledger.store.audit.secrets import alerted, first_request_since
from ledger.store.content import archive, requests, search
from ledger.store.content.requests import Logged
from proxy.operations import operation, page
from proxy.operations.access import Access
from proxy.operations.audit import Scope, selection
from proxy.terminal import timestamp


class SecretReport(TypedDict):
    kind: str
    name: str
    """The variable or field that held it, if one did."""
    source: str
    item_id: int | None
    session: str
    user: str
    request: int
    """The id of the first request of the session that held it."""
    time: str
    upstream: str


class Secrets(TypedDict):
    secrets: list[SecretReport]
    more: bool


@operation("GET", "/audit/secrets")
def list_secrets(
    access: Access, *, search_history: bool = False, limit: int = 200, offset: int = 0, **scope: Unpack[Scope]
) -> Secrets:
    """What looked like a credential and went upstream, latest first, once for each session. No value is given.

    `search_history` reads one session's stored history now, for a session that was not searched as it ran.
    """
    page(limit, offset)
    wanted = selection(access, scope)
    if search_history and not wanted.session:
        raise NotAllowed("Searching the history takes time, so it needs a session. Name one.")
    sent = alerted(access.database, wanted)
    if search_history:
        # The earliest sighting of each comes last, and so stays.
        both = sorted([*sent, *_in_history(access, wanted.session)], key=lambda pair: -pair[0].id)
        first = {secret.key: (logged, secret) for logged, secret in both}
        sent = iter(sorted(first.values(), key=lambda pair: -pair[0].id))
    within = (pair for pair in sent if wanted.since <= pair[0].time * 1000 <= wanted.until)
    found = list(islice(within, offset, offset + limit + 1))
    return Secrets(secrets=[_report(*pair) for pair in found[:limit]], more=len(found) > limit)


def _in_history(access: Access, session_id: str) -> Iterator[tuple[Logged, Secret]]:
    from ledger.prompt import item
    from ledger.turns.secrets import SEARCHED, STRETCH, found_in
    from proxy.services.secrets import secrets_of

    database, session = access.database, access.read(session_id)
    search.check_kept(database, session.id)
    own = archive.items(database, session, session.archive.inherited)
    for archived, chunks in search.contents(database, (a for a in own if a.item.role in SEARCHED)):
        text = "".join(chunks)
        found = [one for start in range(0, len(text), STRETCH) for one in found_in(text, start)]
        if found and (request := first_request_since(database, session.id, archived.time)):
            for secret in secrets_of(
                database, session, item(archived.item.role), archived.item.number, found
            ):
                yield requests.one(database, request), secret


def _report(logged: Logged, secret: Secret) -> SecretReport:
    return SecretReport(
        kind=secret.kind,
        name=secret.name,
        source=secret.source,
        item_id=secret.item if secret.item >= 0 else None,
        session=logged.session,
        user=logged.user,
        request=logged.id,
        time=timestamp(logged.time),
        upstream=logged.request.upstream,
    )
