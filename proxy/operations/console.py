"""The way into the console, and the sign that tells an open page to look again."""

import secrets
import time

from typing_extensions import TypedDict

from ledger.store.team import console, users
from proxy.operations import operation, timestamp
from proxy.operations.access import Access
from proxy.team.tokens import hash_of

LINK_SECONDS = 300


class ConsoleLink(TypedDict):
    link: str
    """To follow the server's URL."""
    expires: str


# Auditors sign in too, and a link changes nothing that they audit.
@operation("POST", "/console-links", shows_sessions=False, stable=False, auditors=True)
def console_link(access: Access) -> ConsoleLink:
    """A link that signs the caller in to the console. It works once, within five minutes."""
    stamps = (
        hash_of(user.token_hash) for user in users.everyone(access.database) if user.name == access.name
    )
    secret, now = secrets.token_urlsafe(24), time.time()
    holder = console.Holder(access.name, next(stamps, ""))
    console.grant(access.database, "link", hash_of(secret), holder, now, LINK_SECONDS)
    return ConsoleLink(link=f"/_standfast/#link={secret}", expires=timestamp(now + LINK_SECONDS))


@operation("GET", "/pulse", shows_sessions=False, stable=False)
def pulse(access: Access, session: str = "") -> str:
    """A short text that changes when the session with this whole id does, or else any of the latest in reach."""
    return hash_of(repr(console.versions(access.database, access.user, session.replace("\0", ""))))[:16]
