"""The files beside the ledger in which standfast itself may have left a session's words."""

import re
from collections.abc import Iterator
from pathlib import Path

from ledger.store import listing
from ledger.store.databases.backups import DRAFT
from ledger.store.databases.database import Database
from proxy.home import BEFORE_RESTORE, LEDGER, LOG, RESTORED

# Release 0.1.0 logged an alert's message and a session's name, as text or as JSON.
_LEAD = rb"(?:ALERT \w+: |new session \(.*?\) named )"
_QUOTING = (
    re.compile(rb"^[\d:]{8}  (?:\S+  )?([0-9a-f]{8})  %b([^\r\n]*)" % _LEAD, re.MULTILINE),
    re.compile(rb'^{.*?"session": "([0-9a-f]{8})\w*", "message": "%b(.*)"}' % _LEAD, re.MULTILINE),
)


def ledger_copies(home: Path, in_use: Database) -> Iterator[Path]:
    """What `db restore` and `db move` leave, also when they are killed. A backup is its owner's to delete."""
    names = [f"{BEFORE_RESTORE}*.sqlite", f"{RESTORED}*.sqlite", f"{DRAFT}*/*.sqlite"]
    for name in names if in_use.local else [LEDGER, *names]:
        yield from sorted(home.glob(name))


def logs(home: Path) -> list[Path]:
    return sorted(home.glob(f"{LOG}*"))


def blank_quotes(log: Path, database: Database) -> None:
    """Overwrite what the log quotes of any session that is gone. In place, since a server may be appending."""
    text = log.read_bytes()
    if quotes := [found for pattern in _QUOTING for found in pattern.finditer(text) if found[2].strip()]:
        present = {session[:8].encode() for session in listing.ids(database)}
        with log.open("r+b") as file:
            for found in quotes:
                if found[1] not in present:
                    file.seek(found.start(2))
                    file.write(b" " * len(found[2]))
