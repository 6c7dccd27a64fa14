"""Ties rows that live outside the chain to it: each change to one appends a record with the row's digest.

A seal holds no text, so a rule that is withdrawn or forgotten is really gone.
"""

import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import json

from ledger.pieces import digest_of
from ledger.store.database import Database
from ledger.store.records import Chain


class Sealed(NamedTuple):
    """A table whose rows are sealed."""

    kind: str
    """The kind of its seals' records."""
    table: str
    key: str
    columns: str
    label: str
    """What people call a row, with {} for its key."""
    filed_by: Literal["ref", "owner"] = "ref"
    """The column of a seal that holds the row's key: `ref` for a number, `owner` for a name."""

    @property
    def seals(self) -> str:
        return f"records WHERE session = '' AND kind = '{self.kind}'"


POLICIES = Sealed(
    "policy", "team_policies", "version", "actor, time, text, rules", "version {} of the team's policy"
)
BINDINGS = Sealed("binding", "bindings", "id", "revision, owner, session, body", "binding {}")
USERS = Sealed("account", "users", "name", "role, token_hash, created, issued, revoked", "user {}", "owner")


def seal(database: Database, sealed: Sealed, key: int | str, owner: str = "") -> None:
    """Call it in the transaction that changed the row, before anything else is appended there."""
    # It is read back, since a database may store text otherwise than it was given.
    (row,) = database.rows(f"SELECT {sealed.columns} FROM {sealed.table} WHERE {sealed.key} = ?", (key,))
    chain = Chain(database, time.time())
    chain.append(sealed.kind, "", owner, key if isinstance(key, int) else 0, _body(row))
    chain.flush()


def intact(database: Database, sealed: Sealed, key: int | str) -> bool:
    """Whether a row is as its latest seal says. One query reads both, so no writer comes between them."""
    sql = (
        f"SELECT (SELECT body FROM {sealed.seals} AND {sealed.filed_by} = ? ORDER BY seq DESC LIMIT 1), "
        f"{sealed.columns} FROM {sealed.table} WHERE {sealed.key} = ?"
    )
    return any(body == json.encode(_body(row)).decode() for body, *row in database.rows(sql, (key, key)))


def _body(row: Sequence[object]) -> dict[str, str]:
    return {"row": digest_of(json.encode(row)).hex()}
