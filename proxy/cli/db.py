"""`standfast db`. These commands open the database itself, so they run on the server's machine."""

import os
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ledger.errors import LedgerError, NotAllowed, NotFound
from ledger.store import backups
from ledger.store.database import Database
from ledger.store.databases.sqlite import SQLite
from proxy.home import (
    BEFORE_RESTORE,
    CONFIG,
    LEDGER,
    RESTORED,
    database_url,
    home_path,
    make_home,
    open_database,
)
from proxy.presence import find_server
from proxy.terminal import inert

app = Typer(
    help="Back up, restore, move or compact the ledger that this machine's settings name.",
    no_args_is_help=True,
)


@app.command()
def backup(
    to: Annotated[str, Argument(help="A new file, or a folder for one that is named by the time.")],
) -> None:
    """Write the whole ledger to one file, while the server keeps running."""
    home, path = home_path(), _path(to)
    if os.path.isdir(path) or to.endswith(os.sep):
        path /= f"standfast-{_now()}.sqlite"
    with closing(_open_existing(home)) as database:
        copied, fault = backups.back_up(database, path)
    if fault:
        raise LedgerError(f"The backup is in {path}, but the ledger's chain is broken. {fault}")
    _report(f"Backed up {database.where} to {path}.", copied)


@app.command()
def restore(
    file: Annotated[str, Argument(help="A file from `standfast db backup`, of either database.")],
    replace: Annotated[
        bool, Option("--replace", help="Replace a ledger that is not empty. A copy of it is kept.")
    ] = False,
) -> None:
    """Check a backup and make it the ledger. Stop the server first."""
    home, path = make_home(home_path()), _path(file)
    url, aside = database_url(home), home / f"{BEFORE_RESTORE}{_now()}.sqlite"
    _require_stopped(home)
    with backups.opened_backup(path, home) as source:
        if not replace and _occupied(home, url):
            raise NotAllowed(
                "There is a ledger here already. Add --replace to put the backup in its place; "
                "a copy of it is then kept in the home folder."
            )
        copied = _restore_server(source, url, aside) if url else _restore_file(source, home, aside)
    _report(f"Restored {path}.", copied)
    if aside.exists():
        _say(f"What it replaced is in {aside}. Delete that when you no longer need it.")
        _say("Revoke again any token, and forget again any session, that you removed after the backup.")


@app.command()
def move(
    url: Annotated[
        str,
        Argument(
            help="An empty PostgreSQL database. Other accounts can see an argument, so prefer `database_url`."
        ),
    ] = "",
) -> None:
    """Copy the home folder's SQLite ledger into PostgreSQL, chain and all. Stop the server first."""
    home = home_path()
    configured = database_url(home)
    if not (url := url or configured):
        raise NotAllowed(
            f"There is nowhere to move to. Set `database_url` in {home / CONFIG}, or STANDFAST_DATABASE_URL, "
            "to postgresql://USER:PASSWORD@HOST:5432/DATABASE."
        )
    _require_sqlite(home)
    _require_stopped(home)
    with closing(SQLite(home / LEDGER)) as source, closing(open_database(home, url)) as target:
        if fault := backups.fault_in(source):
            raise NotAllowed(f"The chain in {source.where} is broken, so nothing was moved. {fault}")
        copied = backups.copy(source, target)
    _report(f"Moved {source.where} to {target.where}.", copied)
    if url != configured:
        _say(
            f"Set `database_url` in {home / CONFIG}, or STANDFAST_DATABASE_URL, before you start the server."
        )
    _say("The SQLite file stays as it was, and retention no longer reaches it. Delete it once all is well.")


@app.command()
def compact() -> None:
    """Rewrite the ledger without its free space, where erased words may linger. Stop the server first."""
    home = home_path()
    _require_stopped(home)
    with closing(_open_existing(home)) as database:
        database.compact()
        database.tidy(erase=True)
    _say(f"Compacted {database.where}.")


def _restore_file(source: Database, home: Path, aside: Path) -> backups.Copied:
    # The old file need not even open: a damaged ledger is the usual reason to restore.
    fresh = home / f"{RESTORED}{_now()}.sqlite"
    copied, _ = backups.back_up(source, fresh)
    backups.move_file(home / LEDGER, aside)
    backups.move_file(fresh, home / LEDGER)
    return copied


def _restore_server(source: Database, url: str, aside: Path) -> backups.Copied:
    from ledger.store.databases.postgres.database import PostgreSQL

    with closing(PostgreSQL(url)) as target:
        # A replica would go on from the sessions in its memory, which the backup does not match.
        if target.others_connected():
            raise NotAllowed(f"Another standfast is connected to {target.where}. Stop every replica first.")
        if occupied := not backups.is_empty(target):
            backups.back_up(target, aside)
        return backups.copy(source, target, replace=occupied)


def _occupied(home: Path, url: str) -> bool:
    if url:
        with closing(open_database(home, url)) as database:
            return not backups.is_empty(database)
    if not (home / LEDGER).exists():
        return False
    with suppress(LedgerError), closing(SQLite(home / LEDGER)) as database:
        return not backups.is_empty(database)
    return True


def _open_existing(home: Path) -> Database:
    if not (url := database_url(home)):
        _require_sqlite(home)
    return open_database(home, url)


def _require_sqlite(home: Path) -> None:
    if not os.path.exists(home / LEDGER):
        raise NotFound(
            f"There is no ledger at {home / LEDGER}. Set STANDFAST_HOME to the server's home folder."
        )


def _require_stopped(home: Path) -> None:
    if server := find_server(home):
        raise NotAllowed(f"standfast is running at {server.url}, as process {server.pid}. Stop it first.")


def _path(given: str) -> Path:
    if "://" in given:  # it may hold a password, so it is not repeated
        raise NotAllowed("This takes a file, not a URL. The `database_url` setting names the database.")
    return Path(os.path.expanduser(given))


def _now() -> str:
    return datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")


def _say(line: str) -> None:
    print(inert(line))


def _report(done: str, copied: backups.Copied) -> None:
    _say(done)
    _say("Rows: " + ", ".join(f"{table} {count:,}" for table, count in copied.rows.items()) + ".")
    if copied.left_out:
        _say(f"Left out, as no part of a ledger: {', '.join(copied.left_out)}.")
    _say(f"The chain is whole, and its head is {copied.head[0]}:{copied.head[1].hex()}.")
