"""Finds the session behind a call to one of standfast's tools, without asking the model.

A wrong guess would show one conversation to another, so a doubt ends in a refusal.
"""

import time
from collections.abc import Mapping
from itertools import islice
from typing import Any

from msgspec import DecodeError, json

from ledger.errors import NotAllowed, NotFound
from ledger.recovery.history import names_tool
from ledger.sessions.marks import name_mark
from ledger.sessions.session import Session
from ledger.store import index, listing
from ledger.store.content import archive
from ledger.store.database import Database
from ledger.store.loading import load

PATIENCE_SECONDS = 3.0
"""A client may start a tool before the reply that calls it has ended, and so before the ledger has it."""
_POLL_SECONDS = 0.05
_RECENT_SECONDS = 3600
_MOST_SESSIONS = 64
_LAST_ITEMS = 64


def by_thread(database: Database, user: str, thread: str) -> str:
    if found := index.marked(database, user, [name_mark("thread", thread)]):
        return found[0]
    raise NotFound(
        "standfast has relayed no request of this thread. Tell the user that the client's model traffic "
        "must go through the same standfast as this tool."
    )


def by_open_call(database: Database, user: str, tool: str, arguments: Mapping[str, Any]) -> str:
    """The one session whose model has just made this very call, and has not had its result."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        latest = listing.sessions(database, user, limit=_MOST_SESSIONS)
        recent = [listed for listed in latest if listed.updated / 1000 > time.time() - _RECENT_SECONDS]
        # Looked at first: a reply that ends in between is then among the calls below.
        streaming = [listed.id for listed in recent if _awaits_reply(database, listed)]
        callers = [listed.id for listed in recent if _has_open(database, listed.id, tool, arguments)]
        if len(callers) > 1:
            raise NotAllowed(
                "Another session has the same call open, so standfast cannot tell which is yours. "
                "Call again, with `purpose` set to a few words of your own."
            )
        # While another model that has this tool is still speaking, the call may be that one's.
        doubt = bool(callers) and any(_offers(load(database, s), tool) for s in streaming if s not in callers)
        late = time.monotonic() > deadline
        if callers and (not doubt or (late and arguments)):
            return callers[0]
        if late:
            raise NotFound(
                "standfast cannot tell which session is calling. Call the tool directly, not from a script, "
                "with `purpose` set to a few words of your own. If that fails too, tell the user that the "
                "client's model traffic must go through the same standfast as this tool."
            )
        time.sleep(_POLL_SECONDS)


def _awaits_reply(database: Database, listed: listing.Listed) -> bool:
    sql = "SELECT 1 FROM records WHERE session = ? AND kind = 'reply' AND ref = ? LIMIT 1"
    return not database.rows(sql, (listed.id, listed.requests))


def _offers(session: Session, tool: str) -> bool:
    return any(names_tool(part, tool) for part in session.windows.scaffold)


def _has_open(database: Database, session_id: str, tool: str, arguments: Mapping[str, Any]) -> bool:
    alike = {
        archived.item.number
        for archived in islice(archive.backwards(database, session_id), _LAST_ITEMS)
        if names_tool(archived.item.tool, tool) and _same(archive.text(database, archived), arguments)
    }
    if not alike:
        return False
    session = load(database, session_id)
    # A call that a later request left unanswered was abandoned.
    return any(
        call.item in alike and call.item >= session.windows.view.taken for call in session.work.calls.values()
    )


def _same(written: str, arguments: Mapping[str, Any]) -> bool:
    try:
        given = json.decode(written.strip() or "{}", type=dict[str, Any])
    except (DecodeError, RecursionError):
        return False
    return _set(given) == _set(arguments)


def _set(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}
