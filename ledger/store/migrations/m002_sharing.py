"""Content that a user's sessions share, and seals on the users. It reads no table that grows with use.

It also stands for the kinds of record, events and fields that came with it, which an older release would misread.
"""

from msgspec import json

from ledger.store.database import Database
from ledger.store.seals import USERS, seal

STATEMENTS = (
    # See content/sharing.py for these two.
    "CREATE TABLE shared_blobs (key {bytes} PRIMARY KEY, data {bytes} NOT NULL)",
    "CREATE TABLE shares (holder TEXT NOT NULL, key {bytes} NOT NULL, PRIMARY KEY (holder, key)) {compact}",
    "CREATE INDEX shares_by_key ON shares (key)",
)


def finish(database: Database) -> None:
    """Seal each user who is as the chain last said. Any other stays unsealed, for `audit verify` to name."""
    sql = "SELECT owner, body FROM records WHERE session = '' AND kind = 'user' ORDER BY seq"
    last: dict[str, str | None] = dict(database.rows(sql))
    for name, role, revoked in database.rows("SELECT name, role, revoked FROM users ORDER BY name"):
        actions = ["revoke"] if revoked else [f"add {role}", f"rotate {role}"]
        if any(f'"action":{json.encode(action).decode()}' in (last.get(name) or "") for action in actions):
            seal(database, USERS, name, name)
