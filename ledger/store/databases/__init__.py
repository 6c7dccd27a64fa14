"""The two implementations of `Database`: SQLite, and PostgreSQL for teams."""

from pathlib import Path

from ledger.store.database import Database
from ledger.store.databases.sqlite import SQLite


def connect(where: Path | str) -> Database:
    if isinstance(where, Path):
        return SQLite(where)
    from ledger.store.databases.postgres.database import PostgreSQL

    return PostgreSQL(where)
