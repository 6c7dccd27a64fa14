"""Chained records of who looked at whose sessions, and of who changed the users.

They belong to no session, so erasing one leaves the record of who had read it. A record's owner is the person
it is about, and its `ref` is a mark of its body, by which a repeat is found.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct, json

from ledger.sessions.marks import name_mark
from ledger.store.database import Database
from ledger.store.records import Chain

ACCESS, USER = "access", "user"
QUIET_SECONDS = 600
"""A page that polls makes one record in this time, and not hundreds."""
_FIRST_BATCH, _LARGEST_BATCH = 200, 50_000


class Act(Struct, frozen=True, omit_defaults=True):
    by: str
    action: str
    session: str = ""
    digest: str = ""
    """Of what was handed out, where the chain has to vouch for that."""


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


def note_handed_out(database: Database, act: Act, now: float) -> int:
    """Give the id of the record of this act. It is made once, so that a head which is kept later can cover it."""
    mark = name_mark(ACCESS, f"{act.by} {act.action} {act.digest}")
    sql = "SELECT seq FROM records WHERE session = '' AND kind = ? AND ref = ?"
    with database.writing():
        if not database.rows(sql, (ACCESS, mark)):
            _append(database, ACCESS, "", mark, act, now)
        return int(database.rows(sql, (ACCESS, mark))[0][0])


def note_user_change(database: Database, by: str, action: str, user: str, now: float) -> None:
    """Call it within the transaction that makes the change."""
    _append(database, USER, user, 0, Act(by, action), now)


def noted(
    database: Database, user: str | None, since: float | None = None, until: float | None = None
) -> Iterator[AccessRecord]:
    """Latest first, read a batch at a time. With a `user`, only what is about them."""
    tests = {
        "owner = ?": user,
        "time >= ?": since and int(since * 1000),
        "time <= ?": until and int(until * 1000),
    }
    given = {test: value for test, value in tests.items() if value is not None}
    sql = (
        "SELECT seq, kind, owner, time, body FROM records WHERE session = '' AND kind IN (?, ?) "
        f"AND body IS NOT NULL AND {' AND '.join([*given, 'seq < ?'])} ORDER BY seq DESC LIMIT ?"
    )
    before, size = 2**62, _FIRST_BATCH
    while rows := database.rows(sql, (ACCESS, USER, *given.values(), before, size)):
        for seq, kind, owner, time, body in rows:
            yield AccessRecord(seq, kind, owner, time / 1000, json.decode(body, type=Act))
        before, size = rows[-1][0], min(4 * size, _LARGEST_BATCH)


def _append(database: Database, kind: str, user: str, ref: int, act: Act, now: float) -> None:
    chain = Chain(database, now)
    chain.append(kind, "", user, ref, act)
    chain.flush()
