"""Ties rows that live outside the chain to it: each change to one appends a record with the row's digest.

A seal holds no text, so a rule that is withdrawn or forgotten is really gone.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import json

from ledger.pieces import digest_of
from ledger.store.databases.database import Database
from ledger.store.records import Chain


class Sealed(NamedTuple):
    kind: str
    """Of its seals, whose `ref` is the row's key."""
    table: str
    key: str
    columns: str
    label: str
    """What people call a row, with {} for its key."""

    @property
    def seals(self) -> str:
        return f"records WHERE session = '' AND kind = '{self.kind}'"


POLICIES = Sealed(
    "policy", "team_policies", "version", "actor, time, text, rules", "version {} of the team's policy"
)
BINDINGS = Sealed("binding", "bindings", "id", "revision, owner, session, body", "binding {}")


def seal(database: Database, sealed: Sealed, key: int, owner: str = "") -> None:
    """Call it in the transaction that changed the row, before anything else is appended there."""
    # It is read back, since a database may store text otherwise than it was given.
    (row,) = database.rows(f"SELECT {sealed.columns} FROM {sealed.table} WHERE {sealed.key} = ?", (key,))
    chain = Chain(database, time.time())
    chain.append(sealed.kind, "", owner, key, _body(row))
    chain.flush()


def intact(database: Database, sealed: Sealed, key: int) -> bool:
    """Whether a row is as its latest seal says. One query reads both, so no writer comes between them."""
    sql = (
        f"SELECT (SELECT body FROM {sealed.seals} AND ref = ? ORDER BY seq DESC LIMIT 1), {sealed.columns} "
        f"FROM {sealed.table} WHERE {sealed.key} = ?"
    )
    return any(body == json.encode(_body(row)).decode() for body, *row in database.rows(sql, (key, key)))


def _body(row: Sequence[object]) -> dict[str, str]:
    return {"row": digest_of(json.encode(row)).hex()}
