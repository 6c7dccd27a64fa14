"""Finds the archived item that proves what an agent quotes, or says why none does."""

from itertools import islice

from ledger.errors import NotAllowed
from ledger.prompt import item
from ledger.recovery import attesting
from ledger.recovery.history import TOOLS, names_tool
from ledger.sessions.entry import Entry
from ledger.sessions.session import Session
from ledger.store.content import archive, search
from ledger.store.content.archive import Archived
from ledger.store.database import Database
from ledger.turns.tools import Tools

_MOST_TRIED = 8
_MOST_READ = 1 << 20
_QUOTING_ONLY = tuple(tool for tool in TOOLS if tool != "write_note")
"""Their calls may hold a quote without the agent having written it anywhere."""


def proof(
    database: Database, tools: Tools, session: Session, entry: Entry, quote: str, cited: Archived | None
) -> int:
    """The number of the item that proves a condition: the one that is cited, or else one of the latest few."""
    latest = (one for one in archive.latest_first(database, session) if one.item.role in ("result", "user"))
    matches = search.matches(database, [cited] if cited else latest, [search.term(quote)])
    faults = []
    for match in islice((match for match in matches if cited or not match.is_echo), _MOST_TRIED):
        number = match.archived.item.number
        if not (fault := _fault(database, tools, session, entry, match, quote)):
            return number
        faults.append(f"Item {number} proves nothing: {fault}.")
    if faults:
        raise NotAllowed(
            f"{faults[0]} Get the fact from its source, or tell the user that {entry.id} is open."
        )
    where = "That item does not hold" if cited else "No tool result or user message holds"
    raise NotAllowed(f"{where} the quote. Copy it exactly; search_history finds it.")


def _fault(
    database: Database, tools: Tools, session: Session, entry: Entry, match: search.Match, quote: str
) -> str:
    cited = match.archived.item
    if fault := attesting.fault_in_item(session, entry, cited.number):
        return fault
    if cited.role == "user":
        return ""
    call = archive.call_of(database, session, match.archived)
    if call is None or match.is_echo:
        return "it did not come from a tool outside standfast"
    arguments = tools.archived(session, call.item)
    action = tools.action(call.tool, arguments)
    output = item("result", archive.text(database, match.archived, 0, _MOST_READ))
    if fault := attesting.fault_in_result(action, arguments, tools.result(action, output)):
        return fault
    # What the agent put into a file, a command or a note is still its own word when a tool gives it back.
    written = (
        archived
        for archived in archive.latest_first(database, session)
        if archived.item.role == "call"
        and archived.item.number < cited.number
        and not any(names_tool(archived.item.tool, tool) for tool in _QUOTING_ONLY)
    )
    if own := next(search.matches(database, written, [search.term(quote)]), None):
        return (
            f"you wrote those words yourself, in item {own.archived.item.number}. Quote what the source added"
        )
    return ""
