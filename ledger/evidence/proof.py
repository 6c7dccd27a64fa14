"""Weigh observations against the checks of an acceptance entry, one observation at a time."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ledger.evidence.conditions import Check, checks_for, describe
from ledger.evidence.observation import Action, Observation, Outcome, resume
from ledger.evidence.runners.closing import closing_lines, verdicts
from ledger.evidence.runners.outcome import MAX_COMMANDS, commands_of, outcome_of
from ledger.evidence.runners.runs import Run, read_run
from ledger.evidence.shell.commands import SCAFFOLDING, Command, parse
from ledger.evidence.shell.writes import ANYWHERE, written_by
from ledger.evidence.staleness import matters

__all__ = ["Check", "Proof", "check_run", "checks_for", "describe", "outstanding", "weigh"]

Status = Literal["open", "verified", "failed", "stale"]

_MAX_RUNNING = 4
_MAX_SHOWN = 200
_ALL_OR_NOTHING = frozenset({"apply_patch", "applypatch", "sed"})
_END_TO_END = frozenset({"playwright test", "cypress run"})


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

    marks = list(state.marks) if len(state.marks) == len(checks) else [Mark()] * len(checks)
    is_check = False
    for event in _events(observation):
        for index, check in enumerate(checks):
            if isinstance(event, Command):
                is_check |= _reach(check, event, observation) is not None
                marks[index] = _after_run(check, marks[index], event, observation)
            elif not polled and _undoes(check, *event, project or action.folder):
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
    """The test runners, linters, type checkers and builds that a call ran, and the worst of their outcomes."""
    runs = [(c, run) for c in commands_of(observation.action)[:MAX_COMMANDS] if (run := read_run(c))]
    if not runs:
        return None
    outcomes = {outcome_of(command, run, observation) for command, run in runs}
    # Without launchers and variables: they are noise in a checkpoint, and may hold secrets.
    shown = " ".join("; ".join(shlex.join(command.argv) for command, _ in runs).split())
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


def _events(observation: Observation) -> Iterator[Command | tuple[str, bool]]:
    """Commands and changed paths in the order in which they happened. A path says if an edit tool wrote it."""
    action, failed = observation.action, observation.result.outcome == "failed"
    own = [] if failed and not action.commands else _own_writes(action)
    count = 0
    for index, line in enumerate(action.commands):
        if index == action.edits_after:
            yield from ((path, True) for path in own)
        for command in parse(line, action.folder):
            if not (failed and command.blamed and command.program in _ALL_OR_NOTHING):
                # Saving a check's output is no edit.
                origin = command.source or command
                logs = origin.logs if read_run(origin) else ()
                yield from ((path, False) for path in written_by(command) if path not in logs)
            if command.program not in SCAFFOLDING and (count := count + 1) <= MAX_COMMANDS:
                yield command
    if action.edits_after >= len(action.commands):
        yield from ((path, True) for path in own)


def _own_writes(action: Action) -> list[str]:
    """What the call changes other than through its commands."""
    by_shell = {path for command in commands_of(action) for path in written_by(command)}
    own = [path for path in action.writes if path not in by_shell or action.edits_after]
    return own or ([ANYWHERE] if action.edits_after or (action.edits and not by_shell) else [])


def _undoes(check: Check, path: str, by_edit_tool: bool, project: str) -> bool:
    reads_prose = check.kind not in ("test", "types")
    return matters(
        path,
        project=project if project.startswith("/") else "",
        reads_prose=reads_prose,
        by_edit_tool=by_edit_tool,
    )


def _after_run(check: Check, mark: Mark, command: Command, observation: Observation) -> Mark:
    reach = _reach(check, command, observation)
    if reach is None or (reach == "part" and mark.status != "verified"):
        return mark
    run = read_run(command)
    outcome = outcome_of(command, run, observation)
    if reach == "all" and outcome != "unknown":
        return Mark("verified" if outcome == "ok" else "failed", observation.item)
    # A narrower run proves nothing, but a test that fails in it disproves the whole.
    if outcome == "failed" and run and "failed" in verdicts(run, closing_lines(observation.result.closing)):
        return Mark("failed", observation.item)
    return mark


def _reach(check: Check, command: Command, observation: Observation) -> Literal["all", "part"] | None:
    """How much of what the check asks for does this command try?"""
    run = read_run(command)
    if check.command:
        asked = next((c for c in parse(check.command) if c.program not in SCAFFOLDING), None)
        if asked is None or not set(asked.variables) <= set(command.variables):
            return None
        wanted = read_run(asked)
        if wanted is None or run is None:
            return "all" if _plain(asked.argv) == _plain(command.argv) else None
        if run.covers(wanted):
            return "all"
        return "part" if wanted.covers(run._replace(options=wanted.options)) else None
    if run is None or not (check.kind in run.kinds or _turned_out_to(check, run, observation)):
        return None
    if check.topic and _is_about(run, check.topic):
        return "all"
    if check.topic == "e2e" or (run.name in _END_TO_END and check.kind == "test"):
        return None
    return "all" if run.whole else None if check.topic else "part"


def _plain(argv: Sequence[str]) -> list[str]:
    script = argv[1:] if argv[0] in ("bash", "sh", "python", "node") and len(argv) > 1 else argv
    return [word.removeprefix("./") for word in script]


def _turned_out_to(check: Check, run: Run, observation: Observation) -> bool:
    """`make check` counts as a test run if a test runner's summary is in its output."""
    if "other" not in run.kinds:
        return False
    as_kind = run._replace(kinds=frozenset({check.kind}))
    return bool(verdicts(as_kind, closing_lines(observation.result.closing)))


def _is_about(run: Run, topic: str) -> bool:
    if topic == "e2e" and run.name in _END_TO_END and run.whole:
        return True
    # What selects the run must name the topic and nothing finer: `tests/auth`, not `tests/auth/test_a.py`.
    selectors = [word.lower() for word in (*run.targets, *run.filters, *run.parts)]
    leaves = [word.rpartition("/")[2] for word in selectors]
    excludes = any(
        sign in word for word in selectors for sign in ("::", " ", "ignore", "exclude", "deselect", "skip")
    )
    return bool(leaves) and not excludes and all(topic in leaf for leaf in leaves)
