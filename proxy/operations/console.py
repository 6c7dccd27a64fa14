"""What only the console needs: its sign-in link and its pulse."""

import secrets
import time
from typing import get_args

from typing_extensions import TypedDict

from ledger.store import declarations, listing, records
from ledger.store.team import sign_ins, users
from ledger.store.team.users import Role
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.pipeline.hooks.files import POLICY, stamp
from proxy.team.identity import hash_of
from proxy.terminal import timestamp

LINK_SECONDS = 300


class ConsoleLink(TypedDict):
    link: str
    """The path, which goes after the server's URL."""
    expires: str


# Auditors sign in too, and a link changes nothing that they audit.
@operation("POST", "/console-links", roles=get_args(Role), shows_sessions=False, stable=False)
def console_link(access: Access) -> ConsoleLink:
    """A link that signs the caller in to the console. It works once, within five minutes."""
    stamps = (
        hash_of(user.token_hash) for user in users.everyone(access.database) if user.name == access.name
    )
    secret, now = secrets.token_urlsafe(24), time.time()
    holder = sign_ins.Holder(access.name, next(stamps, ""))
    sign_ins.grant(access.database, "link", hash_of(secret), holder, now, LINK_SECONDS)
    return ConsoleLink(link=f"/_standfast/#link={secret}", expires=timestamp(now + LINK_SECONDS))


@operation("GET", "/pulse", shows_sessions=False, stable=False)
def pulse(access: Access, session: str = "") -> str:
    """A short text that changes with the rules that are declared, and with the session that has this whole id.

    Without a session, it changes with any of the latest in reach, and with the users and the access log.
    """
    database, chosen = access.database, access.settings
    marks = (
        listing.versions(database, access.user, session.replace("\0", "")),
        declarations.revision(database),
        chosen and stamp(str(chosen.policy or chosen.home / POLICY)),
        access.user is None and not session and records.head(database),
    )
    return hash_of(repr(marks))[:16]
