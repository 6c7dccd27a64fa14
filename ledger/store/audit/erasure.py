"""Erases a session, or its archive, and chains a record that accounts for the gap."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from ledger.caching import forget_memos
from ledger.errors import LedgerBusy, LedgerError
from ledger.store import declarations, listing, redaction
from ledger.store.audit.grep import Grep
from ledger.store.audit.queries import entries_of
from ledger.store.content import requests, sharing
from ledger.store.database import Database, quoted
from ledger.store.listing import Listed
from ledger.store.records import Chain, Erasure

_EMPTIED = ("records", "bindings")
"""Tables whose rows must stay, with their bodies taken out."""
_SIDE_JOB_LEAD = 600_000
"""Milliseconds by which a side job, such as a title, may come before its session's first turn."""
_TELLING_BYTES = 12
_SCRUB_TRIES = 5
_PAGE = 200


def descendants(database: Database, session_id: str, *, forks: bool = True) -> Iterator[Listed]:
    """The sub-agents and forks that began with a copy of the session's contract, and theirs."""
    waiting = [session_id]
    while waiting:
        for child in listing.children(database, waiting.pop()):
            if forks or child.relation != "fork":
                waiting.append(child.id)
                yield child


def side_jobs(database: Database, session: Listed) -> Iterator[Listed]:
    """The owner's side jobs that could be placed in no session, and quote this one's words."""
    said = [entry.text for entry in entries_of(database, session.id) if entry.source == "typed"]
    telling = [text for text in said if len(text.encode()) >= _TELLING_BYTES]
    grep = Grep(database, lambda piece: next((text for text in telling if text in piece), ""))
    for job in listing.side_jobs(database, session.user, session.created - _SIDE_JOB_LEAD) if telling else ():
        sent = requests.of_session(database, job.id, limit=job.requests)
        if job.id != session.id and any(map(grep.in_body, sent)):
            yield job


def continuations(database: Database, session: Listed) -> list[Listed]:
    """The sessions that took this one up, and so hold a copy of its contract and notes."""
    return listing.with_event(database, session.user, session.created, f'"TookUp","session":"{session.id}"')


class Reach(NamedTuple):
    """What forgetting a session erases, and where some of its words stay."""

    going: list[Listed]
    kept: list[Listed]
    continued_by: list[Listed]
    promoted: list[int]


def reach(database: Database, session: Listed, keep_forks: bool) -> Reach:
    family = [session, *descendants(database, session.id, forks=not keep_forks)]
    jobs = (job for member in family for job in side_jobs(database, member))
    going = {member.id: member for member in (*family, *jobs)}
    spared = [fork for fork in descendants(database, session.id) if fork.id not in going]
    later = {one.id: one for member in family for one in continuations(database, member)}
    bindings = declarations.bindings(database, session.user)
    return Reach(
        going=list(going.values()),
        kept=spared + listing.by_id(database, session.parent),
        continued_by=[one for one in later.values() if one.id not in going],
        promoted=[binding.id for binding in bindings if binding.promoted_from in going],
    )


def forget(database: Database, session: Listed, keep_forks: bool, by: str) -> Reach:
    """Erase a session and those that hold copies of its words. Call `scrub` afterwards."""
    found = reach(database, session, keep_forks)
    with database.writing():
        # The search for side jobs is too slow to hold the lock for, but a sub-agent may have started during it.
        late = descendants(database, session.id, forks=not keep_forks)
        going = {member.id: member for member in (*found.going, *late)}
        for member in going.values():
            _erase(database, member, by)
    return found._replace(going=list(going.values()))


def _erase(database: Database, session: Listed, by: str) -> None:
    forget_memos()
    declarations.forget_session(database, session.id)
    sharing.release(database, session.id)
    # From the catalogue, so that a table added later cannot be overlooked.
    for table, columns in database.tables().items():
        if "session" in columns and table not in _EMPTIED:
            database.run(f"DELETE FROM {quoted(table)} WHERE session = ?", (session.id,))
    database.run("UPDATE records SET body = NULL WHERE session = ? AND kind != 'erasure'", (session.id,))
    _record_erasure(database, session, Erasure("session", by))
    database.run("DELETE FROM sessions WHERE id = ?", (session.id,))


def expired(database: Database, before: float) -> Iterator[Listed]:
    """Sessions that have an archive, and whose last request came before that time."""
    cutoff, after = int(before * 1000), ""
    while page := listing.idle_with_content(database, cutoff, after, _PAGE):
        yield from (session for session in page if _idle(database, session.id, cutoff))
        after = page[-1].id


def expire(database: Database, session: Listed, before: float, by: str) -> bool:
    """Erase its archive, unless it was used again meanwhile. Call `scrub` afterwards."""
    with database.writing():
        if not listing.has_content(database, session.id) or not _idle(
            database, session.id, int(before * 1000)
        ):
            return False
        for table in ("blobs", "session_words"):
            database.run(f"DELETE FROM {table} WHERE session = ?", (session.id,))
        sharing.release(database, session.id)
        redaction.erase_attempts(database, session.id)
        _record_erasure(database, session, Erasure("content", by))
        # A server then drops its copy, and with it its belief that the pieces are stored already.
        database.run("UPDATE sessions SET erasures = erasures + 1 WHERE id = ?", (session.id,))
    return True


def compact_if_quick(database: Database) -> bool:
    """Call it before `scrub` where not even a fragment may stay."""
    try:
        return database.compact(if_quick=True)
    except LedgerError:  # it is busy, or the disk has no room for a second copy
        return False


def scrub(database: Database) -> bool:
    """Take what was erased out of the database's files. False if a reader would not let go of its log."""
    for _ in range(_SCRUB_TRIES):
        try:
            database.tidy(erase=True)
        except LedgerBusy:
            time.sleep(0.2)
        else:
            return True
    return False


def _idle(database: Database, session_id: str, cutoff: int) -> bool:
    # A fork or a sub-agent reads its inherited history from its ancestors' archives.
    rows = database.rows("SELECT 1 FROM sessions WHERE id = ? AND updated < ?", (session_id, cutoff))
    return bool(rows) and all(child.updated < cutoff for child in descendants(database, session_id))


def _record_erasure(database: Database, session: Listed, erasure: Erasure) -> None:
    sql = "SELECT COUNT(*) FROM records WHERE session = ? AND kind = 'erasure'"
    chain = Chain(database, time.time())
    chain.append("erasure", session.id, session.user, database.rows(sql, (session.id,))[0][0] + 1, erasure)
    chain.flush()
