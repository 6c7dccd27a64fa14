"""What the agent may cite as proof: something that it was shown, never something that it wrote."""

from ledger.contract.edits import find
from ledger.errors import NotAllowed
from ledger.evidence.conditions import describe
from ledger.evidence.observation import Action, Result
from ledger.evidence.proof import outstanding
from ledger.evidence.shell.commands import SCAFFOLDING, parse
from ledger.recovery.history import ROLE_NAMES, is_own_call
from ledger.sessions.entry import Entry
from ledger.sessions.session import Session
from ledger.turns.tools import checks_of

_PRINTS = SCAFFOLDING | {"printf", "yes", "Write-Output", "Write-Host"}
_DELEGATES = frozenset({"task", "agent", "spawn_agent", "wait_agent", "task_output"})


def condition(session: Session, entry_id: str) -> Entry:
    """The entry, if it is one that the agent may attest."""
    if session.opened.relation == "subagent":
        raise NotAllowed("A sub-agent cannot attest. Report what you found to your parent agent.")
    conditions = [entry for entry in session.contract.in_force() if entry.kind == "acceptance"]
    if entry_id.strip(" []").upper() not in (entry.id for entry in conditions):
        listed = ", ".join(entry.id for entry in conditions) or "none"
        raise NotAllowed(f"{entry_id[:40]!r} is no condition in force. The conditions are: {listed}.")
    entry = find(session, entry_id)
    checks = checks_of(entry)
    if checks and not any(check.partial for check in checks):
        raise NotAllowed(f"{entry.id} is proved by a passing run of {describe(checks)}. Run that instead.")
    if left := outstanding(checks, entry.proof):
        raise NotAllowed(f"{entry.id} also needs a passing run of {describe(left)}. Run that first.")
    return entry


def fault_in_item(session: Session, entry: Entry, number: int) -> str:
    """Why an item's place or author rules it out, if it does."""
    role = session.archive.roles[number]
    if role not in ("result", "user"):
        return f"it is no tool result and no message from the user, but: {ROLE_NAMES[role]}"
    if entry.said_in({number}):
        return "it is the message that sets the condition"
    if role == "user" and any(e.doubtful for e in session.contract.entries.values() if e.item == number):
        return "the client may have written it, not the user"
    return ""


def fault_in_result(action: Action, arguments: str, result: Result) -> str:
    """Why the call behind a tool result rules it out, if it does."""
    programs = {(*command.argv, "")[0] for line in action.commands for command in parse(line)}
    if is_own_call(action.tool, arguments):
        return "it is an answer of standfast's own. Cite the item in which the fact first appeared"
    if programs and programs <= _PRINTS:
        return "the command only prints what you gave it"
    if action.plan is not None or action.tool.lower() in _DELEGATES:
        return "it is a plan or another agent's word"
    return "that call failed" if result.outcome == "failed" else ""
