"""Guards: try a call against them, and switch one off."""

import json
import time
from typing import Any, Literal, get_args

from typing_extensions import TypedDict

from ledger.contract import edits
from ledger.errors import NotAllowed
from ledger.evidence.observation import Action
from ledger.evidence.shell.commands import MAX_LINE
from ledger.guards.matching import violations
from ledger.language.masking import mask
from ledger.sessions.entry import Entry
from ledger.sessions.events import ModesSet, ProjectSet, SessionOpened
from ledger.sessions.session import Session
from ledger.store.audit import queries
from ledger.store.team.users import Role
from ledger.turns.guarding import branch_at, breaches, checkout_for
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.operations.declaring import declare
from proxy.operations.sessions import EntryReport, entry_reports, guard_report
from proxy.pipeline.hooks.branch import head_of
from proxy.pipeline.modes import modes_for
from proxy.presence import settings_in_use
from proxy.projects import project_of
from rewriters.tools import read_call

Outcome = Literal["block", "alert", "pass"]


class Match(TypedDict):
    entry: str
    """Empty for a declared rule that has yet to enter a session."""
    origin: str
    text: str
    what: str
    outcome: Outcome
    why_passes: str
    may_switch: bool


class Trial(TypedDict):
    outcome: Outcome
    session: str
    project: str
    guards: int
    """How many entries have a guard."""
    matches: list[Match]
    """The entries whose guards name what the call does, the strictest first."""


@operation("POST", "/guards/test", roles=get_args(Role))
def try_call(
    access: Access,
    command: str = "",
    write: str = "",
    read: str = "",
    tool: str = "",
    arguments: dict[str, Any] | None = None,
    session: str = "",
    project: str = "",
    model: str = "",
    client: str = "",
) -> Trial:
    """Say which rules a call would break. Nothing is run, and nothing changes.

    The call is a shell `command`, a path to `write` or `read`, or a `tool` with its `arguments`. Without a
    `session` it is tried in a new one of the caller's, with this `project`, `model` and `client`.
    """
    call = _call(command, write, read, tool, arguments)
    if session and (project or model or client):
        raise NotAllowed("A session has its own project, model and client. Name either it or them.")
    chosen = access.settings or settings_in_use(access.home, "mode", "guard", "gate", "policy")
    # A team's server opens no folder that a client names.
    now, is_team = time.time(), access.settings and access.settings.team
    if session:
        found = access.read(session)
        while found.opened.relation == "subagent" and found.opened.parent:
            found = access.read(found.opened.parent)
        model = queries.model_last(access.database, found.id)
    else:
        found = Session("")
        found.apply(SessionOpened(access.own, client, now))
        found.apply(ProjectSet(project, None if is_team else project_of(project)))
    found.modes = found.modes or ModesSet(*modes_for(chosen, {}))
    entered = set(found.contract.entries)
    declare(access, chosen, found, model, now)
    if not is_team:
        found.work.head = head_of(found)

    branch = branch_at(found, call)
    broken = {breach.entry.id: breach.what for breach in breaches(found, call)}
    guarded = [entry for entry in found.contract.entries.values() if guard_report(found, entry)]
    matches = [
        _match(found, entry, broken.get(entry.id, named[0]), entry.id in broken, entry.id in entered)
        for entry in guarded
        if entry.guard
        and (named := violations(entry.guard, call, found.project, checkout_for(found, entry), branch))
    ]
    matches.sort(key=lambda match: get_args(Outcome).index(match["outcome"]))
    outcome = matches[0]["outcome"] if matches else "pass"
    return Trial(
        outcome=outcome, session=found.id, project=found.project, guards=len(guarded), matches=matches
    )


@operation("POST", "/sessions/{session}/guards")
def switch_guards(access: Access, session: str, entries: list[str], on: bool) -> list[EntryReport]:
    """Stop or resume checking calls against entries. Their words stay pinned. A team's rule cannot be switched."""
    with access.change(session) as (found, now):
        return entry_reports(
            found, edits.switch_guards(found, entries, now, on=on, actor=access.admin_in(found))
        )


def _call(command: str, write: str, read: str, tool: str, arguments: dict[str, Any] | None) -> Action:
    calls = [
        (command, "bash", {"command": command}),
        (write, "write", {"path": write}),
        (read, "read", {"path": read}),
        (tool, tool.strip(), arguments or {}),
    ]
    given = [(name, fields) for value, name, fields in calls if value.strip()]
    if len(given) != 1:
        raise NotAllowed("Give one thing to try: a command, a path to write, a path to read, or a tool.")
    if arguments is not None and not tool:
        raise NotAllowed("Arguments belong to a tool. Name the tool too.")
    if len(command) > MAX_LINE:
        raise NotAllowed(f"Guards read only the first {MAX_LINE:,} characters of a command.")
    return read_call(given[0][0], json.dumps(given[0][1]))


def _match(session: Session, entry: Entry, what: str, breaks: bool, entered: bool) -> Match:
    guard = guard_report(session, entry)
    assert guard
    return Match(
        entry=entry.id if entered else "",
        origin=str(entry.origin or ""),
        text=mask(entry.whole),
        what=mask(what),
        outcome=guard["mode"] if breaks and guard["mode"] != "off" else "pass",
        why_passes=guard["why_off"] or ("" if breaks else "your own words have allowed it"),
        may_switch=guard["may_switch"],
    )
