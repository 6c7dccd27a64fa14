"""Content that is stored once for all the sessions of one user, and erased with the last of them.

The user's name is part of the key, so two users never share a row. A row lasts while it has a holder. The holder of
a whole text is a session. The holder of a part is the list that names it, so a session needs one row for any text.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ledger.pieces import digest_of
from ledger.store.database import Database, rows_among

JOINED = b"j"
"""The first byte of a list of parts. Their keys follow."""
_HELD_BY_IT_ALONE = (
    "key IN (SELECT key FROM shares AS own WHERE holder = ? AND "
    "NOT EXISTS (SELECT 1 FROM shares WHERE key = own.key AND holder != own.holder))"
)


class Share(NamedTuple):
    holder: str
    key: bytes
    data: bytes


def whole(user: str, holder: str, data: bytes) -> Share:
    return Share(holder, digest_of(digest_of(user.encode()) + data), data)


def joined(user: str, holder: str, parts: Sequence[bytes]) -> list[Share]:
    """The list comes first, so that parts which are stored over several transactions are never without a holder."""
    keyed = [whole(user, "", part) for part in parts]
    listed = whole(user, holder, JOINED + b"".join([part.key for part in keyed]))
    return [listed, *(part._replace(holder=listed.key.hex()) for part in keyed)]


def store(database: Database, shares: Sequence[Share]) -> None:
    database.run_many(
        "INSERT INTO shared_blobs VALUES (?, ?) ON CONFLICT DO NOTHING", [s[1:] for s in shares]
    )
    database.run_many("INSERT INTO shares VALUES (?, ?) ON CONFLICT DO NOTHING", [s[:2] for s in shares])


def fetch(database: Database, keys: Sequence[bytes]) -> dict[bytes, bytes]:
    rows = rows_among(database, "SELECT key, data FROM shared_blobs WHERE key IN ({})", keys)
    return {bytes(key): data for key, data in rows}


def release(database: Database, holder: str) -> None:
    """Within `writing`: end a holder's shares, and erase the rows that have no other holder."""
    sql = f"SELECT key FROM shared_blobs WHERE {_HELD_BY_IT_ALONE} AND substr(data, 1, 1) = ?"
    lists = database.rows(sql, (holder, JOINED))
    database.run(f"DELETE FROM shared_blobs WHERE {_HELD_BY_IT_ALONE}", (holder,))
    database.run("DELETE FROM shares WHERE holder = ?", (holder,))
    for (key,) in lists:
        release(database, key.hex())
