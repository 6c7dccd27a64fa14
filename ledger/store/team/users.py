"""A team's users, and the provider's objects that each one owns under a shared key.

Only a token's hash and a mark of an object's id are kept. Every change to a user is chained and sealed.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ledger.errors import NotAllowed, NotFound
from ledger.store.database import Database, rows_among
from ledger.store.seals import USERS, seal
from ledger.store.team import access_records

Role = Literal["member", "auditor", "admin"]

_COLUMNS = "name, role, token_hash, created, issued, revoked"


class User(NamedTuple):
    name: str
    role: Role
    token_hash: str
    created: int
    """Milliseconds since the epoch, like the two below."""
    issued: int
    revoked: int
    """Zero while the token is good."""


class Activity(NamedTuple):
    sessions: int = 0
    requests: int = 0
    alerts: int = 0
    updated: int = 0


def everyone(database: Database) -> list[User]:
    return [User(*row) for row in database.rows(f"SELECT {_COLUMNS} FROM users ORDER BY name")]


def exist(database: Database) -> bool:
    return bool(database.rows("SELECT 1 FROM users LIMIT 1"))


def add(database: Database, name: str, role: Role, token_hash: str, by: str, now: float) -> User:
    user = User(name, role, token_hash, int(now * 1000), int(now * 1000), 0)
    with database.writing():
        if database.rows("SELECT 1 FROM users WHERE name = ?", (name,)):
            raise NotAllowed(
                f"There is already a user {name}. `standfast users rotate {name}` gives them a new token."
            )
        database.run(f"INSERT INTO users ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", user)
        _record_change(database, by, f"add {role}", name, now)
    return user


def rotate(
    database: Database, name: str, role: Role | None, token_hash: str, by: str, now: float, *, reinstate: bool
) -> tuple[User, bool]:
    """The user, and whether they had been revoked."""
    with database.writing():
        old = _named(database, name)
        if old.revoked and not reinstate:
            raise NotAllowed(
                f"{name} is revoked, and a new token would let them back in. Nothing was changed."
            )
        user = old._replace(role=role or old.role, token_hash=token_hash, issued=int(now * 1000), revoked=0)
        _save(database, user, by)
        _record_change(database, by, f"{'reinstate' if old.revoked else 'rotate'} {user.role}", name, now)
    return user, bool(old.revoked)


def revoke(database: Database, name: str, by: str, now: float) -> User:
    with database.writing():
        user = _named(database, name)
        if not user.revoked:
            _save(database, user := user._replace(revoked=int(now * 1000)), by)
            _record_change(database, by, "revoke", name, now)
    return user


def activity(database: Database) -> dict[str, Activity]:
    rows = database.rows(
        "SELECT owner, SUM(CASE WHEN relation = 'side' THEN 0 ELSE 1 END), SUM(requests), SUM(alerts), "
        "MAX(updated) FROM sessions GROUP BY owner"
    )
    return {owner: Activity(*map(int, counts)) for owner, *counts in rows}


def _named(database: Database, name: str) -> User:
    rows = database.rows(f"SELECT {_COLUMNS} FROM users WHERE name = ?", (name,))
    if not rows:
        raise NotFound(f"There is no user {name}. `standfast users list` shows them.")
    return User(*rows[0])


def _record_change(database: Database, by: str, action: str, name: str, now: float) -> None:
    access_records.note_user_change(database, by, action, name, now)
    seal(database, USERS, name, name)


def _save(database: Database, user: User, by: str) -> None:
    """No user may leave the team without an admin. Whoever holds the admin token is no user, and can add one."""
    after = {one.name: one for one in everyone(database)} | {user.name: user}
    if by in after and not any(one.role == "admin" and not one.revoked for one in after.values()):
        raise NotAllowed(f"{user.name} is the team's last admin. Make somebody else an admin first.")
    database.run(
        "UPDATE users SET role = ?, token_hash = ?, issued = ?, revoked = ? WHERE name = ?",
        (user.role, user.token_hash, user.issued, user.revoked, user.name),
    )


def owners(database: Database, marks: Sequence[int]) -> list[tuple[int, str]]:
    """Who owns the objects with these marks. A mark has several owners where a server hands out the same id again."""
    return list(rows_among(database, "SELECT mark, owner FROM holdings WHERE mark IN ({})", marks))


def hold(database: Database, held: Sequence[tuple[int, str]]) -> None:
    database.run_many("INSERT INTO holdings VALUES (?, ?) ON CONFLICT DO NOTHING", held)
