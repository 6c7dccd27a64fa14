"""The default database: one SQLite file in the home folder."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from ledger.errors import LedgerBusy, LedgerError
from ledger.store.database import WAIT_MILLISECONDS, Row, placeholders, quoted
from ledger.store.migrations import SCHEMA, check_not_newer, migrate

QUICK_TO_COMPACT = 64 << 20

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = NORMAL",  # loses nothing when the process is killed, and spares each commit a flush
    "wal_autocheckpoint = 20000",  # a last resort: `tidy` does it where no request has to wait
    "journal_size_limit = 16777216",
    "secure_delete = ON",
)
_TYPES = {"bytes": "BLOB", "serial": "INTEGER PRIMARY KEY", "compact": "WITHOUT ROWID"}
_FAULTS = (sqlite3.Error, UnicodeError, OverflowError)
_REMEDIES = {
    "SQLITE_FULL": "Free some disk space.",
    "SQLITE_CORRUPT": "Restore it from a backup, or move it away to start an empty one.",
    "SQLITE_NOTADB": "Restore it from a backup, or move it away to start an empty one.",
    "SQLITE_READONLY": "Check its permissions, or set STANDFAST_HOME to another folder.",
    "SQLITE_CANTOPEN": "Check its permissions, or set STANDFAST_HOME to another folder.",
    "SQLITE_BUSY": "Another program holds it; close that one.",
}


class SQLite:
    local = True

    def __init__(self, path: Path) -> None:
        self.path, self.where = path, str(path)
        self._waits, self._version = True, -1
        try:
            # SQLite gives its side files the mode of this one.
            if not path.exists():
                path.touch(0o600)
            self._inode = path.stat().st_ino
            self._connection = sqlite3.connect(
                path, timeout=WAIT_MILLISECONDS / 1000, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise self._explain(error) from error
        try:
            for pragma in _PRAGMAS:
                self.rows(f"PRAGMA {pragma}")
            check_not_newer(self, found := self.rows("PRAGMA user_version")[0][0])
            migrate(self, _TYPES)
            if found != SCHEMA:
                self.run(f"PRAGMA user_version = {SCHEMA}")
        except LedgerError:
            self.close()
            raise

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except _FAULTS as error:
            raise self._explain(error) from error

    def run(self, sql: str, parameters: Sequence[object] = ()) -> None:
        try:
            self._connection.execute(sql, parameters).close()
        except _FAULTS as error:
            raise self._explain(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            self._connection.executemany(sql, rows)
        except _FAULTS as error:
            raise self._explain(error) from error

    def writing(self, *, wait: bool = True) -> AbstractContextManager[None]:
        self._check_present()
        if wait != self._waits:
            self.run(f"PRAGMA busy_timeout = {WAIT_MILLISECONDS if wait else 0}")
            self._waits = wait
        return _Transaction(self, self._connection, "BEGIN IMMEDIATE")

    def changed_elsewhere(self) -> bool:
        before, self._version = self._version, int(self.rows("PRAGMA data_version")[0][0])
        return self._version != before

    @contextmanager
    def reading(self) -> Iterator[None]:
        with _Transaction(self, self._connection, "BEGIN"):
            self.rows("SELECT 1 FROM migrations")  # the first read takes the snapshot
            yield

    def tables(self) -> dict[str, list[str]]:
        sql = (
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY rowid"
        )
        return {
            table: [column for (column,) in self.rows("SELECT name FROM pragma_table_info(?)", (table,))]
            for (table,) in self.rows(sql)
        }

    def scan(self, table: str, columns: Sequence[str]) -> Iterator[Row]:
        try:
            yield from self._connection.execute(f"SELECT {quoted(*columns)} FROM {quoted(table)}")
        except _FAULTS as error:
            raise self._explain(error) from error

    def refill(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        self.run(f"DELETE FROM {quoted(table)}")
        self.run_many(
            f"INSERT INTO {quoted(table)} ({quoted(*columns)}) VALUES ({placeholders(columns)})", rows
        )

    def tidy(self, *, erase: bool = False) -> None:
        busy, _, _ = self.rows(f"PRAGMA wal_checkpoint({'TRUNCATE' if erase else 'PASSIVE'})")[0]
        if busy and erase:
            raise LedgerBusy(
                f"The ledger at {self.where} is in use, so its log may still hold erased text. Try again."
            )

    def compact(self, *, if_quick: bool = False) -> bool:
        # `secure_delete` misses the copies of rows that an earlier deletion left behind as it moved them.
        size = self.rows("PRAGMA page_count")[0][0] * self.rows("PRAGMA page_size")[0][0]
        quick = size <= QUICK_TO_COMPACT
        if quick or not if_quick:
            self.run(f"PRAGMA temp_store = {'MEMORY' if quick else 'FILE'}")
            self.run("VACUUM")
        return quick or not if_quick

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._connection.close()

    def _check_present(self) -> None:
        # SQLite would go on writing to a deleted file without a word.
        try:
            present = os.stat(self.where).st_ino == self._inode
        except OSError:
            present = False
        if not present:
            raise LedgerError(f"The ledger at {self.where} was deleted or replaced while in use.")

    def _explain(self, error: Exception) -> LedgerError:
        if isinstance(error, UnicodeError):
            return LedgerError(f"The ledger at {self.where} cannot hold text that is not valid Unicode.")
        name = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        name = "SQLITE_CANTOPEN" if isinstance(error, OSError) else name
        cause = getattr(error, "strerror", None) or error
        kind = LedgerBusy if name == "SQLITE_BUSY" else LedgerError
        return kind(f"The ledger at {self.where} cannot be used: {cause}. {_REMEDIES.get(name, '')}".strip())


class _Transaction(Struct):
    database: SQLite
    connection: sqlite3.Connection
    begin: str

    def __enter__(self) -> None:
        self.database.run(self.begin)

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self.database.run("COMMIT")
                return
        except LedgerError:
            self._roll_back()
            raise
        self._roll_back()

    def _roll_back(self) -> None:
        with suppress(sqlite3.Error):
            self.connection.rollback()
