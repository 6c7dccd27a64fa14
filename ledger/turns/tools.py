"""What tool calls and their results mean for the contract: violations, evidence and the record of work."""

import contextlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Protocol

from msgspec import DecodeError, json

from ledger.checkpoint import MAX_CHARACTERS, MAX_FILES, CheckRun
from ledger.contract.entry import Entry
from ledger.evidence.guards import breach
from ledger.evidence.observation import Action, Observation, Result, resume
from ledger.evidence.proof import Check, check_run, checks_for, weigh
from ledger.prompt import Item, item
from ledger.sessions.events import Called, EvidenceWeighed, Noticed, Observed
from ledger.sessions.session import Session

_SHORTEST_TASK = 16
_MOST_TASKS = 8


class Tools(Protocol):
    """Knows each harness's tool shapes, which the ledger does not."""

    def action(self, tool: str, arguments: str) -> Action: ...

    def result(self, action: Action, result: Item) -> Result: ...

    def question(self, arguments: str) -> str:
        """What a call to a question tool asks."""

    def archived(self, session: Session, number: int) -> str:
        """The text of an item from an earlier request."""


@lru_cache(maxsize=512)
def _checks(condition: str) -> tuple[Check, ...]:
    return checks_for(condition)


def checks_of(entry: Entry) -> tuple[Check, ...]:
    return _checks(f"{entry.context} {entry.text}".strip()) if entry.kind == "acceptance" else ()


def take_call(session: Session, call: Item, number: int, tools: Tools, now: float) -> None:
    action = tools.action(call.tool, call.text)
    tasks = () if action.commands or action.edits or action.plan else _tasks(call.text)
    session.emit(Called(call.call_id, call.tool, number, tasks))
    session.pending_marks += tasks
    for entry in session.entries.values():
        if not entry.guard or not entry.in_force:
            continue
        # The user has allowed something that the literal rule forbids, and only the model can tell what.
        if any(other in session.entries and session.entries[other].in_force for other in entry.exceptions):
            continue
        if what := breach(entry.guard, action, confirmed=session.confirmed, project=session.project):
            message = f"A `{call.tool}` call (item {number}) {what}, against {entry.id}: {entry.text}"
            session.alert("violation", message, now, (entry.id,))
            session.emit(Noticed(f"{message} Stop doing that, and tell the user what happened."))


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
    call = session.calls.get(result.call_id)
    if call is None:
        return None
    action = tools.action(call.tool, tools.archived(session, call.item) if arguments is None else arguments)
    observation = Observation(str(number), action, tools.result(action, result))
    weigh_evidence(session, observation)

    ran, outcome = observation, observation.result
    if started := session.running.get(action.resumes):
        began = tools.action(started.tool, tools.archived(session, started.item))
        ran = resume(
            Observation(str(started.item), began, Result("unknown", running=action.resumes)), observation
        )
    run = None if outcome.running else check_run(ran)
    # A command may write files and then fail; an edit tool that fails has written nothing.
    wrote = action.writes if action.commands or outcome.outcome != "failed" else ()
    writes = tuple(dict.fromkeys(path[-MAX_CHARACTERS:] for path in wrote))[-MAX_FILES:]
    check = CheckRun(run[0], run[1], number, session.window) if run else None
    session.emit(Observed(result.call_id, writes, check, action.plan, outcome.running))
    return observation


def weigh_evidence(session: Session, observation: Observation, *, only_stale: bool = False) -> None:
    for entry in session.in_force():
        if checks := checks_of(entry):
            proof = weigh(checks, entry.proof, observation, project=session.project)
            if proof != entry.proof and (proof.status == "stale" or not only_stale):
                session.emit(EvidenceWeighed(entry.id, proof))
