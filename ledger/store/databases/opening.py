"""Opens whichever database the settings name."""

from pathlib import Path

from ledger.store.databases.database import Database
from ledger.store.databases.sqlite import SQLite


def connect(where: Path | str) -> Database:
    if isinstance(where, Path):
        return SQLite(where)
    from ledger.store.databases.postgres.database import PostgreSQL

    return PostgreSQL(where)
