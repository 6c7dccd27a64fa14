"""Content that is stored once for all the sessions of one user, and erased with the last of them.

The user's name is part of the key, so two users never share a row. A row lasts while anything has a share in it. That
is a session, or for a part the list that names it, so that a session pays one share for a text of any length.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ledger.pieces import digest_of
from ledger.store.database import Database, placeholders

JOINED = b"j"
"""The first byte of a list of parts. Their keys follow."""
_AT_ONCE = 500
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
    found: dict[bytes, bytes] = {}
    for start in range(0, len(keys), _AT_ONCE):
        some = keys[start : start + _AT_ONCE]
        sql = f"SELECT key, data FROM shared_blobs WHERE key IN ({placeholders(some)})"
        found |= {bytes(key): data for key, data in database.rows(sql, some)}
    return found


def release(database: Database, holder: str) -> None:
    """Within `writing`: end its shares, and erase what nothing else has a share in."""
    sql = f"SELECT key FROM shared_blobs WHERE {_HELD_BY_IT_ALONE} AND substr(data, 1, 1) = ?"
    lists = database.rows(sql, (holder, JOINED))
    database.run(f"DELETE FROM shared_blobs WHERE {_HELD_BY_IT_ALONE}", (holder,))
    database.run("DELETE FROM shares WHERE holder = ?", (holder,))
    for (key,) in lists:
        release(database, key.hex())
