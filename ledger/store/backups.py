"""Copies a whole ledger from one database to another. A backup is a SQLite ledger, whatever it was taken from.

Tables are read from the catalogue, so one that is added later cannot be overlooked.
"""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import xxhash

from ledger.errors import LedgerError, NotAllowed
from ledger.store import listing, records
from ledger.store.audit import erasure
from ledger.store.audit.verification import Fault, Verification
from ledger.store.database import Database, Row, quoted
from ledger.store.databases.sqlite import SQLite

DRAFT = ".standfast-draft-"
_SIDE_FILES = ("-wal", "-shm")


@dataclass(frozen=True, slots=True)
class Copied:
    rows: dict[str, int]
    head: tuple[int, bytes]
    left_out: list[str]
    """Tables that are no part of a ledger."""


class _Tally:
    """A count and a checksum of rows, in whatever order they come."""

    def __init__(self) -> None:
        self.count = self.checksum = 0

    def counting(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            hashed = xxhash.xxh3_128()
            for value in row:
                data = value if isinstance(value, bytes) else str(value).replace("\0", "\ufffd").encode()
                hashed.update(b"%d " % len(data))
                hashed.update(data)
            self.count, self.checksum = self.count + 1, self.checksum + hashed.intdigest()
            yield row


def copy(source: Database, target: Database, *, replace: bool = False) -> Copied:
    """The source as of one moment, while it stays in use. The target gets all of it or nothing."""
    with source.reading(), target.writing():
        if not replace and not is_empty(target):
            raise NotAllowed(f"There is already a ledger at {target.where}, and two chains cannot be joined.")
        tables, known, rows = _tables(source), _tables(target), {}
        for table in (name for name in tables if name in known):
            read, written = _Tally(), _Tally()
            target.refill(table, tables[table], read.counting(source.scan(table, tables[table])))
            rows[table] = sum(1 for _ in written.counting(target.scan(table, tables[table])))
            if (read.count, read.checksum) != (written.count, written.checksum):
                raise LedgerError(
                    f"The table {table} read back otherwise from {target.where}. Nothing was kept."
                )
        return Copied(rows, records.head(target), [name for name in tables if name not in known])


def is_empty(database: Database) -> bool:
    return not any(database.rows(f"SELECT 1 FROM {quoted(table)} LIMIT 1") for table in _tables(database))


def fault_in(database: Database) -> str:
    """What `audit verify` would find, if anything."""
    try:
        for _ in Verification(database).steps():
            pass
    except Fault as fault:
        return str(fault)
    return ""


def back_up(source: Database, path: Path) -> tuple[Copied, str]:
    """Write one file, whole or not at all. A broken chain is kept as it is, and its fault returned."""
    if os.path.lexists(path):
        raise NotAllowed(f"{path} exists already. Give the backup another name.")
    with _draft(path.parent) as draft:
        with closing(SQLite(draft)) as target:
            target.rows("PRAGMA journal_mode = DELETE")  # a log would double the disk space
            copied, fault = copy(source, target), fault_in(target)
        draft.rename(path)
    return copied, fault


@contextmanager
def opened_backup(path: Path, scratch: Path) -> Iterator[SQLite]:
    """A verified copy in this release's schema. The backup itself is only read."""
    with _draft(scratch) as draft:
        try:
            with path.open("rb"):
                pass  # for the reason, which SQLite would not give
            with _read_only(path) as backup:
                backup.execute("SELECT 1 FROM migrations, records LIMIT 1")
                draft.touch(0o600)
                with closing(sqlite3.connect(draft)) as copied:
                    backup.backup(copied)
        except OSError as error:
            raise NotAllowed(f"Cannot read {path}: {error.strerror}.") from error
        except sqlite3.Error as error:
            raise NotAllowed(f"{path} is not a whole backup from `standfast db backup`: {error}.") from error
        try:
            database = SQLite(draft)
        except LedgerError as error:
            raise type(error)(str(error).replace(str(draft), str(path))) from error
        with closing(database):
            database.where = str(path)
            if fault := fault_in(database):
                raise NotAllowed(f"The chain in {path} is broken, so nothing was changed. {fault}")
            yield database


def forget_in_copy(gone: list[str], keep_forks: bool, by: str, path: Path) -> None:
    """Erase from a copy of the ledger the sessions that were forgotten in the ledger itself."""
    if _sessions_in(path).isdisjoint(gone):
        return
    with closing(SQLite(path)) as copy:
        for session in gone:
            for found in listing.by_id(copy, session):
                erasure.forget(copy, found, keep_forks, by)
        copy.compact()
        copy.tidy(erase=True)


def _sessions_in(path: Path) -> set[str]:
    """Those of a SQLite ledger, which is only read, so an older one is not brought up to date."""
    try:
        with _read_only(path) as ledger:
            return {session for (session,) in ledger.execute("SELECT id FROM sessions")}
    except sqlite3.Error as error:
        raise LedgerError(f"Cannot read {path}: {error}.") from error


def move_file(path: Path, to: Path) -> None:
    """Rename a SQLite ledger with its log, which may hold its latest commits."""
    try:
        for suffix in ("", *_SIDE_FILES):
            if os.path.exists(f"{path}{suffix}"):
                os.replace(f"{path}{suffix}", f"{to}{suffix}")
    except OSError as error:
        raise LedgerError(f"Cannot move {path} to {to}: {error.strerror}.") from error


def _read_only(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True))


def _tables(database: Database) -> dict[str, list[str]]:
    return {table: columns for table, columns in database.tables().items() if table != "migrations"}


@contextmanager
def _draft(folder: Path) -> Iterator[Path]:
    try:
        scratch = tempfile.mkdtemp(prefix=DRAFT, dir=folder)
    except OSError as error:
        raise NotAllowed(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        yield Path(scratch, "ledger.sqlite")
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
