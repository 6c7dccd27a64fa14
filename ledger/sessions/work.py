"""The agent's work in a session: its open tool calls, what it has done, its notes and its claims."""

from dataclasses import dataclass, field
from typing import TypeVar, assert_never

from ledger.evidence.observation import Action
from ledger.project import Head
from ledger.sessions import events as ev
from ledger.sessions.checkpoint import Note, WorkRecord

K = TypeVar("K")
T = TypeVar("T")

MAX_OPEN_CALLS = 256
_MOST_ACTIONS = 8

WorkEvent = (
    ev.Called
    | ev.CallStopped
    | ev.Observed
    | ev.Claimed
    | ev.NoteWritten
    | ev.NoteDeleted
    | ev.Inherited
    | ev.TookUp
)


@dataclass(eq=False, slots=True)
class Work:
    calls: dict[str, ev.Called] = field(default_factory=dict)
    """The calls that have no result yet, by their ids."""
    running: dict[str, ev.Called] = field(default_factory=dict)
    """The calls that left a process running, by the name that the harness gave it."""
    stopped: dict[int, ev.CallStopped] = field(default_factory=dict)
    """The latest calls that a guard stopped, by their numbers."""
    actions: dict[int, tuple[str, Action]] = field(default_factory=dict)
    """The latest open calls by item, with their arguments, as they were read. It only saves reading twice."""
    branch: str = ""
    """The git branch, if a call of this turn has shown it. The user may switch between turns."""
    head: Head = field(default_factory=Head)
    moved_to: str = ""
    """Where the latest `cd` went. Neither this nor `head`, which is read for each request, is stored."""
    record: WorkRecord = field(default_factory=WorkRecord)
    notes: dict[str, list[Note]] = field(default_factory=dict)
    """Every version of each note, by its name."""
    claims: list[ev.Claimed] = field(default_factory=list)

    def remember_action(self, item: int, arguments: str, action: Action) -> None:
        _put(self.actions, item, (arguments, action), _MOST_ACTIONS)

    def apply(self, event: WorkEvent) -> None:
        match event:
            case ev.Called():
                _put(self.calls, event.call_id, event)
            case ev.CallStopped():
                _put(self.stopped, event.number, event)
            case ev.Observed():
                if (call := self.calls.pop(event.call_id, None)) and event.running:
                    _put(self.running, event.running, self.running.get(event.running, call))
                self.branch = self.branch if event.branch is None else event.branch
                if event.writes or event.check or event.plan is not None or event.outcomes:
                    self.record = self.record.after(event.writes, event.check, event.plan, event.outcomes)
            case ev.Claimed():
                self.claims.append(event)
            case ev.NoteWritten():
                self.notes.setdefault(event.note.name, []).append(event.note)
            case ev.NoteDeleted():
                self.notes.pop(event.name, None)
            case ev.Inherited():
                self.record = event.work
            case ev.TookUp():
                steps = self.record.steps or event.work.steps
                self.record = self.record.after(event.work.files, None, steps, {})
            case _:
                assert_never(event)


def _put(latest: dict[K, T], key: K, value: T, most: int = MAX_OPEN_CALLS) -> None:
    # Which call is dropped is part of the replayed state, so it must not depend on a library's policy.
    latest[key] = value
    if len(latest) > most:
        del latest[next(iter(latest))]
