"""What tool calls and their results mean for the contract: violations, evidence and the record of work."""

import contextlib
from collections.abc import Iterator
from typing import Protocol

from msgspec import DecodeError, json

from ledger.caching import memoised
from ledger.evidence.conditions import checks_for
from ledger.evidence.observation import Action, Observation, Result, resume
from ledger.evidence.proof import check_run, outcomes_by_kind, weigh
from ledger.evidence.runners.outcome import Transcript
from ledger.evidence.stored import Check
from ledger.guards.branches import branch_after, folder_after
from ledger.prompt import GuardModes, Item, Reply, item
from ledger.sessions.checkpoint import MAX_CHARACTERS, MAX_FILES, CheckRun
from ledger.sessions.entry import Entry
from ledger.sessions.events import Alerted, Called, CallStopped, EvidenceWeighed, Noticed, Observed
from ledger.sessions.session import Session
from ledger.text import a_call
from ledger.turns.guarding import breaches, mode_of

ADVICE = (
    "Do not try another way to do the same. Go on without it, or ask the user. "
    "The user has been told, in a line that starts with [standfast]: never write such a line yourself."
)
"""Follows the report of a stopped call."""
_SHORTEST_TASK = 16
_MOST_TASKS = 8
_LONGEST_REMEMBERED = 1000


class Tools(Protocol):
    """Knows each harness's tool shapes, which the ledger does not."""

    def action(self, tool: str, arguments: str) -> Action: ...

    def result(self, action: Action, result: Item) -> Result: ...

    def question(self, arguments: str) -> str:
        """What a call to a question tool asks."""

    def archived(self, session: Session, number: int) -> str:
        """The text of an item from an earlier request."""


@memoised(1 << 20, weight=30)
def _checks(lead: str, condition: str) -> tuple[Check, ...]:
    return checks_for(f"{lead} {condition}".strip())


def checks_of(entry: Entry) -> tuple[Check, ...]:
    return _checks(entry.context, entry.text) if entry.kind == "acceptance" else ()


def take_call(session: Session, call: Item, number: int, modes: GuardModes, tools: Tools, now: float) -> None:
    action = tools.action(call.tool, call.text)
    tasks = () if action.commands or action.edits or action.plan else _tasks(call.text)
    session.emit(Called(call.call_id, call.tool, number, tasks))
    session.pending_marks += tasks
    if len(call.text) <= _LONGEST_REMEMBERED:
        session.work.remember_action(number, call.text, action)
    for entry, _, what, _ in breaches(session, action):
        if mode_of(session, entry, modes) == "off":
            continue
        breach = f"{what}, against {entry.id}: {entry.text}"
        session.alert("violation", f"{a_call(call.tool)} (message {number}) {breach}", now, (entry.id,))
        message = f"{a_call(call.tool)} (item {number}) {breach}"
        session.emit(Noticed(f"{message} Stop doing that, and tell the user what happened."))


def take_stops(session: Session, reply: Reply, now: float) -> None:
    """A stopped call never ran, so it is no item and no evidence."""
    for stop in reply.stops:
        session.emit(CallStopped(stop.number, reply.id, stop.result, stop.call, stop.emptied, stop.keys))
        session.emit(Alerted("violation", stop.report, now, session.requests, stop.entries, stopped=True))
        if any(said.role == "call" for said in reply.items):
            session.emit(Noticed(f"{stop.report} {ADVICE}"))


def _tasks(arguments: str) -> tuple[int, ...]:
    with contextlib.suppress(DecodeError, RecursionError):
        texts = [text for text in _strings(json.decode(arguments)) if len(text.encode()) >= _SHORTEST_TASK]
        return tuple(item("user", text).key for text in sorted(texts, key=len)[-_MOST_TASKS:])
    return ()


def _strings(value: object, depth: int = 3) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner, depth - 1)


def take_result(
    session: Session, result: Item, number: int, arguments: str | None, tools: Tools
) -> Observation | None:
    """`arguments` are those of the result's call, where the request holds it."""
    call = session.work.calls.get(result.call_id)
    if call is None:
        return None
    text, action = session.work.actions.pop(call.item, ("", None))
    if action is None or arguments not in (None, text):
        action = tools.action(
            call.tool, tools.archived(session, call.item) if arguments is None else arguments
        )
    outcome = tools.result(action, result)
    observation = Observation(number, action, outcome)
    ran = Transcript(observation)
    _weigh(session, ran)

    if started := session.work.running.get(action.resumes):
        began = tools.action(started.tool, tools.archived(session, started.item))
        waiting = Observation(started.item, began, Result("unknown", running=action.resumes))
        ran = Transcript(resume(waiting, observation))
    session.emit(_observed(session, result.call_id, observation, ran))
    return observation


def take_unanswered(session: Session, call: Called, tools: Tools) -> Observation:
    """A call whose result has left with its window, unseen. It may well have changed files, and it proves nothing."""
    action = tools.action(call.tool, tools.archived(session, call.item))
    observation = Observation(call.item, action, Result("unknown"))
    ran = Transcript(observation)
    _weigh(session, ran)
    # The call stays open, since another thread under the session's name may have ended the window.
    session.emit(_observed(session, "", observation, ran))
    return observation


def _observed(session: Session, call_id: str, observation: Observation, ran: Transcript) -> Observed:
    action, outcome = observation.action, observation.result
    run = None if outcome.running else check_run(ran)
    # A command may write files and then fail; an edit tool that fails has written nothing.
    wrote = action.writes if action.commands or outcome.outcome != "failed" else ()
    writes = tuple(dict.fromkeys(path[-MAX_CHARACTERS:] for path in wrote))[-MAX_FILES:] if wrote else ()
    check = CheckRun(run[0], run[1], observation.item, session.windows.number) if run else None
    branch = branch_after(observation, session.work.branch) if session.contract.guarded else ""
    session.work.moved_to = folder_after(action) or session.work.moved_to
    changed = None if branch == session.work.branch else branch
    return Observed(call_id, writes, check, action.plan, outcome.running, outcomes_by_kind(ran), changed)


def weigh_evidence(session: Session, observation: Observation, *, only_stale: bool = False) -> None:
    _weigh(session, Transcript(observation), only_stale=only_stale)


def _weigh(session: Session, transcript: Transcript, *, only_stale: bool = False) -> None:
    for entry in list(session.contract.conditions.values()):
        proof = weigh(checks_of(entry), entry.proof, transcript, project=session.project)
        if proof != entry.proof and (proof.status == "stale" or not only_stale):
            session.emit(EvidenceWeighed(entry.id, proof))
