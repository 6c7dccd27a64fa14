"""Opens whichever database the settings name."""

from pathlib import Path

from ledger.errors import LedgerError
from ledger.store.database import Database
from ledger.store.sqlite import SQLite


def connect(where: Path | str) -> Database:
    if isinstance(where, Path):
        return SQLite(where)
    raise LedgerError("`database_url` names a kind of database that this release does not support.")
