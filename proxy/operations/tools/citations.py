"""The `attest` tool: finds the item that the agent cites, and checks that the words are not its own."""

from itertools import islice

from ledger.contract import edits
from ledger.contract.entry import Entry
from ledger.errors import NotAllowed
from ledger.prompt import item
from ledger.recovery import attesting
from ledger.recovery.echoes import TOOLS, is_echo, names_tool
from ledger.sessions.session import Session
from ledger.store.content import archive, search
from proxy.operations.access import Access
from proxy.operations.recovering.history import locate
from proxy.operations.tools.arguments import Attest
from proxy.pipeline.steps.toolbox import Toolbox

_MOST_TRIED = 8
_MOST_READ = 1 << 20
_LOOKING = tuple(tool for tool in TOOLS if tool != "write_note")


def cite(access: Access, session_id: str, asked: Attest) -> str:
    session, quote = access.read(session_id), asked.quote.strip()
    entry = attesting.condition(session, asked.entry)
    if len(quote) < 4:
        raise NotAllowed("`quote` must be the words that prove it, at least 4 characters.")
    terms = [search.term(quote)]
    if asked.item is None:
        among = (
            a for a in archive.latest_first(access.database, session) if a.item.role in ("result", "user")
        )
        found = search.matches(access.database, among, terms)
        shown = (m for m in found if not is_echo(m.archived.item.role, "", m.opening, [m.archived.holder]))
        cited = list(islice(shown, _MOST_TRIED))
    else:
        source, archived = locate(access, session, asked.item)
        if source is not session:
            raise NotAllowed(
                "That item is an earlier session's. Check the fact again, and cite the new result."
            )
        cited = list(search.matches(access.database, [archived], terms))
    if not cited:
        where = "No tool result or user message holds" if asked.item is None else "That item does not hold"
        raise NotAllowed(f"{where} the quote. Copy it exactly; search_history finds it.")

    faults = []
    for match in cited:
        number = match.archived.item.number
        if fault := _fault(access, session, entry, match, quote):
            faults.append(f"Item {number} proves nothing: {fault}.")
            continue
        with access.change(session.id) as (current, transaction):
            edits.attest(current, entry.id, number, access.author(current.user), transaction.now)
        return f"{entry.id} is attested with item {number}."
    raise NotAllowed(f"{faults[0]} Get the fact from its source, or tell the user that {entry.id} is open.")


def _fault(access: Access, session: Session, entry: Entry, match: search.Match, quote: str) -> str:
    database, cited = access.database, match.archived.item
    if fault := attesting.fault_in_item(session, entry, cited.number):
        return fault
    if cited.role == "user":
        return ""
    call, tools = archive.call_of(database, session, match.archived), Toolbox(database)
    if call is None or is_echo("result", "", match.opening, [match.archived.holder]):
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
        and not any(names_tool(archived.item.tool, tool) for tool in _LOOKING)
    )
    if own := next(search.matches(database, written, [search.term(quote)]), None):
        return (
            f"you wrote those words yourself, in item {own.archived.item.number}. Quote what the source added"
        )
    return ""
