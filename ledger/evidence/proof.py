"""Weigh observations against the checks of an acceptance entry, one observation at a time."""

import shlex
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ledger.evidence.conditions import Check, checks_for, describe
from ledger.evidence.observation import Observation, Outcome, resume
from ledger.evidence.reach import reach
from ledger.evidence.runners.outcome import Transcript
from ledger.evidence.shell.commands import Command
from ledger.evidence.staleness import in_order, matters

__all__ = ["Check", "Proof", "check_run", "checks_for", "describe", "outstanding", "weigh"]

Status = Literal["open", "verified", "failed", "stale"]

_MAX_RUNNING = 4
_MAX_SHOWN = 200


class Mark(Struct, frozen=True, omit_defaults=True):
    """Where one check stands."""

    status: Status = "open"
    item: str = ""


class Running(Struct, frozen=True, omit_defaults=True):
    """A check that has started and not ended."""

    started: Observation
    overtaken_by: str = ""
    """The item of an edit made since, which the run may not have seen."""


class Proof(Struct, frozen=True, omit_defaults=True):
    status: Status = "open"
    item: str = ""
    """The archive id behind the status: the run, or for `stale` the edit."""
    marks: tuple[Mark, ...] = ()
    """One for each check, once any has been run."""
    running: tuple[Running, ...] = ()


def weigh(checks: Sequence[Check], state: Proof, observation: Observation, *, project: str = "") -> Proof:
    """The proof after one more observation. `project` is the project's folder, where it is known."""
    action = observation.action
    if not checks or not (action.commands or action.edits or action.writes or action.resumes):
        return state
    running, overtaken_by = list(state.running), ""
    polled = next((r for r in running if r.started.result.running == action.resumes), None)
    if polled and not action.commands:
        running.remove(polled)
        edited = action.edits or action.writes
        overtaken_by = observation.item if edited else polled.overtaken_by
        observation = resume(polled.started, observation)

    transcript = Transcript(observation)
    marks = list(state.marks) if len(state.marks) == len(checks) else [Mark()] * len(checks)
    is_check = False
    for event in in_order(transcript):
        for index, check in enumerate(checks):
            if isinstance(event, Command):
                if extent := reach(check, event, transcript):
                    is_check = True
                    marks[index] = _after_run(marks[index], event, transcript, whole=extent == "all")
            elif matters(event, check.kind, project):
                running = [replace(r, overtaken_by=observation.item) for r in running]
                if marks[index].status == "verified":
                    marks[index] = Mark("stale", observation.item)
    if overtaken_by:
        marks = [Mark("stale", overtaken_by) if m == Mark("verified", observation.item) else m for m in marks]
    if is_check and observation.result.running:
        running.append(Running(observation, overtaken_by))
    return _sum_up(checks, marks, running, state, observation.item)


def outstanding(checks: Sequence[Check], state: Proof) -> tuple[Check, ...]:
    """The checks that have yet to pass."""
    passed = {check for check, mark in zip(checks, state.marks, strict=False) if mark.status == "verified"}
    return tuple(check for check in checks if check not in passed)


def check_run(observation: Observation) -> tuple[str, Outcome] | None:
    """The checking tools that a call ran, and the worst of their outcomes."""
    if not observation.action.commands or not (transcript := Transcript(observation)).runs:
        return None
    outcomes = set(map(transcript.outcome, transcript.runs))
    # Without launchers and variables: they are noise in a checkpoint, and may hold secrets.
    shown = " ".join("; ".join(shlex.join(command.argv) for command in transcript.runs).split())
    if len(shown) > _MAX_SHOWN:
        shown = shown[: _MAX_SHOWN - 1] + "…"
    return shown, "failed" if "failed" in outcomes else "unknown" if "unknown" in outcomes else "ok"


def _sum_up(
    checks: Sequence[Check], marks: list[Mark], running: list[Running], before: Proof, item: str
) -> Proof:
    kept = tuple(marks) if any(mark.item or mark.status != "open" for mark in marks) else ()
    pending = tuple(running[-_MAX_RUNNING:])
    for status in ("failed", "stale", "open"):
        if mark := next((m for m in marks if m.status == status), None):
            return Proof(mark.status, mark.item, kept, pending)
    if any(check.partial for check in checks):
        return Proof("open", "", kept, pending)
    return Proof("verified", before.item if kept == before.marks else item, kept, pending)


def _after_run(mark: Mark, command: Command, transcript: Transcript, *, whole: bool) -> Mark:
    outcome = transcript.outcome(command)
    if whole and outcome != "unknown":
        return Mark("verified" if outcome == "ok" else "failed", transcript.item)
    # A narrower run proves nothing, but a test that fails in it disproves the whole.
    run = transcript.runs.get(command)
    if mark.status == "verified" and outcome == "failed" and run and "failed" in transcript.says(run):
        return Mark("failed", transcript.item)
    return mark
