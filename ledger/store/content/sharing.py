"""Content that is stored once for all the sessions of one user, and erased with the last of them.

The user's name is part of the key, so two users never share a row.
"""

from collections.abc import Sequence

from ledger.pieces import digest_of
from ledger.store.databases.database import Database, placeholders


def key_of(user: str, data: bytes) -> bytes:
    return digest_of(digest_of(user.encode()) + data)


def share(database: Database, session: str, by_key: dict[bytes, bytes]) -> None:
    database.run_many("INSERT INTO shared_blobs VALUES (?, ?) ON CONFLICT DO NOTHING", by_key.items())
    rows = [(session, key) for key in by_key]
    database.run_many("INSERT INTO shares VALUES (?, ?) ON CONFLICT DO NOTHING", rows)


def fetch(database: Database, keys: Sequence[bytes]) -> dict[bytes, bytes]:
    sql = f"SELECT key, data FROM shared_blobs WHERE key IN ({placeholders(keys)})"
    return {bytes(key): data for key, data in database.rows(sql, keys)} if keys else {}


def release(database: Database, session: str) -> None:
    """Within `writing`: end the session's shares, and erase what no other session has a share in."""
    database.run(
        "DELETE FROM shared_blobs WHERE key IN (SELECT key FROM shares AS own WHERE session = ? AND "
        "NOT EXISTS (SELECT 1 FROM shares WHERE key = own.key AND session != own.session))",
        (session,),
    )
    database.run("DELETE FROM shares WHERE session = ?", (session,))
