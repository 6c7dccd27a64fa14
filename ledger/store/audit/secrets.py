"""Finds the alerts about credentials, each with the request that it is about."""

from collections.abc import Iterator

from ledger.sessions.events import Alerted, Secret
from ledger.store.audit.erasure import descendants
from ledger.store.audit.queries import Selection
from ledger.store.content import requests
from ledger.store.database import Database
from ledger.store.records import EVENTS


def alerted(database: Database, selection: Selection) -> Iterator[tuple[requests.Logged, Secret]]:
    """Latest first, from the sessions at work since the selection's start. A session includes its sub-agents."""
    tests = {"updated >= ?": selection.since, "owner = ?": selection.user}
    given = {test: value for test, value in tests.items() if value is not None}
    named = selection.session
    family = [named, *(one.id for one in descendants(database, named, forks=False))] if named else []
    among = [f"id IN ({', '.join('?' * len(family))})"] * bool(family)
    sql = (
        "SELECT session, body FROM records WHERE kind = 'events' AND body LIKE ? AND session IN "
        f"(SELECT id FROM sessions WHERE alerts > 0 AND {' AND '.join([*given, *among])}) ORDER BY seq DESC"
    )
    for session, body in database.rows(sql, ('%"secrets":[%', *given.values(), *family)):
        for event in EVENTS.decode(body):
            if isinstance(event, Alerted) and event.secrets:
                for logged in requests.up_to(database, session, event.request, 1):
                    yield from ((logged, secret) for secret in event.secrets)


def first_request_since(database: Database, session: str, time: float) -> int | None:
    sql = "SELECT MIN(seq) FROM records WHERE session = ? AND kind = 'request' AND time >= ?"
    found: int | None = database.rows(sql, (session, round(time * 1000)))[0][0]
    return found
