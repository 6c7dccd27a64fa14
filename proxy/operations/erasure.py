"""Erasing: one session for good, or the archives whose time is up."""

import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from typing_extensions import TypedDict

from ledger.errors import LedgerError, NotAllowed
from ledger.store import listing
from ledger.store.audit import erasure
from ledger.store.backups import DRAFT, forget_in_copy
from ledger.store.database import Database
from proxy.home import BEFORE_RESTORE, LEDGER, LOG, RESTORED
from proxy.operations import ADMINS, operation
from proxy.operations.access import Access
from proxy.operations.sessions import SessionSummary, summary

_DAY = 86400
# Release 0.1.0 logged an alert's message and a session's name, as text or as JSON.
_LEAD = rb"(?:ALERT \w+: |new session \(.*?\) named )"
_QUOTING = (
    re.compile(rb"^[\d:]{8}  (?:\S+  )?([0-9a-f]{8})  %b([^\r\n]*)" % _LEAD, re.MULTILINE),
    re.compile(rb'^{.*?"session": "([0-9a-f]{8})\w*", "message": "%b(.*)"}' % _LEAD, re.MULTILINE),
)


class Reach(TypedDict):
    sessions: list[SessionSummary]
    """The session, then its sub-agents, forks and side jobs."""
    kept: list[SessionSummary]
    """Relatives that stay, and hold some of the same words: its parent, and forks that were spared."""
    continued_by: list[SessionSummary]
    """Sessions that took one of them up. They stay, with their copies of its contract, notes and checkpoint."""
    promoted: list[int]
    """The bindings that were promoted from their entries, and stay in force."""


class Forgotten(Reach):
    scrubbed: bool
    """False if another reader kept the database's log from being emptied."""
    compacted: bool
    """False if fragments may be left in the database's free space, until `standfast db compact`."""
    unreached: list[str]
    """Files in the home folder that may still hold its words, and could not be cleared of them."""


class Expired(TypedDict):
    sessions: int
    scrubbed: bool


def _reach(found: erasure.Reach) -> Reach:
    return Reach(
        sessions=list(map(summary, found.going)),
        kept=list(map(summary, found.kept)),
        continued_by=list(map(summary, found.continued_by)),
        promoted=found.promoted,
    )


def _clear_home(access: Access, gone: list[str], keep_forks: bool) -> list[str]:
    """Clears the logs and the copies of the ledger. It goes on past a file that fails, and returns those."""
    home, database, unreached = access.home, access.database, []
    for paths, clear in (
        (sorted(home.glob(f"{LOG}*")), partial(_blank_quotes, database=database)),
        (_ledger_copies(home, database), partial(forget_in_copy, gone, keep_forks, access.actor)),
    ):
        for path in paths:
            try:
                clear(path)
            except (LedgerError, OSError):
                unreached.append(str(path.relative_to(home)))
    return unreached


@operation("GET", "/sessions/{session}/erasure")
def forget_preview(access: Access, session: str, keep_forks: bool = False) -> Reach:
    """What forgetting a session would erase, and what it would leave."""
    return _reach(erasure.reach(access.database, access.find(session), keep_forks))


@operation("DELETE", "/sessions/{session}")
def forget_session(access: Access, session: str, keep_forks: bool = False) -> Forgotten:
    """Erase a session for good, with the sub-agents, side jobs and forks that hold copies of its words."""
    erased = erasure.forget(access.database, access.find(session), keep_forks, access.actor)
    gone = [member.id for member in erased.going]
    # Compacting holds everyone up for a moment, which a member must not be able to do at will.
    compacted = access.role == "admin" and erasure.compact_if_quick(access.database)
    scrubbed, unreached = erasure.scrub(access.database), _clear_home(access, gone, keep_forks)
    return Forgotten(**_reach(erased), compacted=compacted, scrubbed=scrubbed, unreached=unreached)


@operation("POST", "/audit/expire", roles=ADMINS)
def expire_archives(access: Access, days: float) -> Expired:
    """Erase the archived bodies of every session that has been idle for so many days. The rest of it stays."""
    if not 0 <= days <= 1e6:
        raise NotAllowed("`days` must be from 0 to 1,000,000.")
    before = time.time() - days * _DAY
    due = erasure.expired(access.database, before)
    erased = sum(erasure.expire(access.database, session, before, access.actor) for session in due)
    return Expired(sessions=erased, scrubbed=erasure.scrub(access.database))


def _ledger_copies(home: Path, in_use: Database) -> Iterator[Path]:
    """The copies that `db restore` and `db move` leave, also when killed. Backups are not among them."""
    names = [f"{BEFORE_RESTORE}*.sqlite", f"{RESTORED}*.sqlite", f"{DRAFT}*/*.sqlite"]
    for name in names if in_use.local else [LEDGER, *names]:
        yield from sorted(home.glob(name))


def _blank_quotes(log: Path, database: Database) -> None:
    """Overwrite what the log quotes of any session that is gone. In place, since a server may be appending."""
    text = log.read_bytes()
    if quotes := [found for pattern in _QUOTING for found in pattern.finditer(text) if found[2].strip()]:
        present = {session[:8].encode() for session in listing.ids(database)}
        with log.open("r+b") as file:
            for found in quotes:
                if found[1] not in present:
                    file.seek(found.start(2))
                    file.write(b" " * len(found[2]))
