"""Chained records of who looked at whose sessions, and of who changed the users.

They belong to no session, so erasing one leaves the record of who had read it. A record's owner is the person
it is about, and its `ref` is a mark of its body, by which a repeat is found.
"""

from typing import NamedTuple

from msgspec import Struct, json

from ledger.sessions.marks import name_mark
from ledger.store.database import Database
from ledger.store.records import Chain

ACCESS, USER = "access", "user"
QUIET_SECONDS = 600
"""A page that polls makes one record in this time, and not hundreds."""


class Act(Struct, frozen=True, omit_defaults=True):
    by: str
    action: str
    session: str = ""


class AccessRecord(NamedTuple):
    id: int
    kind: str
    user: str
    time: float
    act: Act


def note_access(database: Database, by: str, action: str, user: str, session: str, now: float) -> None:
    """Record that someone read a session. With no `user` and no `session`, they read across all users."""
    mark = name_mark(ACCESS, f"{by} {action} {session}")
    sql = "SELECT 1 FROM records WHERE session = '' AND kind = ? AND ref = ? AND time BETWEEN ? AND ? LIMIT 1"
    if not database.rows(sql, (ACCESS, mark, int((now - QUIET_SECONDS) * 1000), int((now + 1) * 1000))):
        with database.writing():
            _append(database, ACCESS, user, mark, Act(by, action, session), now)


def note_user_change(database: Database, by: str, action: str, user: str, now: float) -> None:
    """Call it within the transaction that makes the change."""
    _append(database, USER, user, 0, Act(by, action), now)


def noted(database: Database, user: str | None, *, limit: int, offset: int) -> list[AccessRecord]:
    """Latest first. With a `user`, only what is about them."""
    where, parameters = ("", ()) if user is None else ("AND owner = ?", (user,))
    rows = database.rows(
        "SELECT seq, kind, owner, time, body FROM records WHERE session = '' AND kind IN (?, ?) "
        f"AND body IS NOT NULL {where} ORDER BY seq DESC LIMIT ? OFFSET ?",
        (ACCESS, USER, *parameters, limit, offset),
    )
    return [
        AccessRecord(seq, kind, owner, time / 1000, json.decode(body, type=Act))
        for seq, kind, owner, time, body in rows
    ]


def _append(database: Database, kind: str, user: str, ref: int, act: Act, now: float) -> None:
    chain = Chain(database, now)
    chain.append(kind, "", user, ref, act)
    chain.flush()
