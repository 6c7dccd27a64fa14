"""Weigh observations against the checks of an acceptance entry, one observation at a time."""

import re
import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from ledger.evidence.observation import NO_ITEM, Outcome, resume
from ledger.evidence.reach import reach
from ledger.evidence.runners.outcome import Transcript
from ledger.evidence.shell.commands import Command
from ledger.evidence.staleness import in_order, matters
from ledger.evidence.stored import Check, CheckKind, Proof, Running, Trial
from ledger.text import shortened

_MAX_RUNNING = 4
_MAX_SHOWN = 200
_SOUNDS_PASSED = re.compile(r"(?i)\bpass(?:ed|es|ing)\b|succe(?:ss|ed)|\bgreen\b|[✓✔✅]|通过|成功")

_Trials = dict[Check, Trial]


def weigh(checks: Sequence[Check], state: Proof, transcript: Transcript, *, project: str = "") -> Proof:
    """The proof after one more call. `project` is the project's folder, where it is known."""
    if not checks or not _bears_on(checks, transcript):
        return state
    action, item = transcript.action, transcript.item
    running, overtaken_by = list(state.running), NO_ITEM
    polled = next((r for r in running if r.started.result.running == action.resumes), None)
    if polled and not action.commands:
        running.remove(polled)
        overtaken_by = item if action.edits or action.writes else polled.overtaken_by
        transcript = Transcript(resume(polled.started, transcript.observation))

    trials = {trial.check: trial for trial in state.trials}
    is_check = False
    for event in in_order(transcript):
        for check in checks:
            if isinstance(event, Command):
                if extent := reach(check, event, transcript):
                    is_check = True
                    _run(trials, check, event, transcript, whole=extent == "all")
            elif matters(event, check.kind, project):
                running = [replace(r, overtaken_by=item) for r in running]
                if _passed(trials, check):
                    trials[check] = Trial(check, "stale", item)
    for check in checks if overtaken_by != NO_ITEM else ():
        if trials.get(check) == Trial(check, "verified", item):
            trials[check] = Trial(check, "stale", overtaken_by)
    if is_check and transcript.result.running:
        running.append(Running(transcript.observation, overtaken_by))
    return _sum_up(checks, trials, running, state, item)


def _bears_on(checks: Sequence[Check], transcript: Transcript) -> bool:
    """Most calls only look around."""
    action = transcript.action
    if action.edits or action.writes or action.resumes:
        return True
    return any(reach(check, command, transcript) for check in checks for command in transcript.commands)


def outstanding(checks: Sequence[Check], state: Proof) -> tuple[Check, ...]:
    """The checks that have yet to pass."""
    passed = {trial.check for trial in state.trials if trial.status == "verified"}
    return tuple(check for check in checks if check not in passed)


def check_run(transcript: Transcript) -> tuple[str, Outcome] | None:
    """The checking tools that a call ran, and the worst of their outcomes."""
    if not transcript.runs:
        return None
    outcomes = set(map(transcript.outcome, transcript.runs))
    # Without launchers and variables: they are noise in a checkpoint, and may hold secrets.
    shown = " ".join("; ".join(shlex.join(command.argv) for command in transcript.runs).split())
    shown = shortened(shown, _MAX_SHOWN)
    return shown, "failed" if "failed" in outcomes else "unknown" if "unknown" in outcomes else "ok"


def outcomes_by_kind(transcript: Transcript) -> dict[CheckKind, Outcome]:
    """A script, a sub-agent or a log may show any check passing, in words that no runner here is known to use."""
    if transcript.runs:
        return {
            kind: transcript.outcome(command)
            for command, run in transcript.runs.items()
            for kind in run.kinds
        }
    action, result = transcript.action, transcript.result
    own_script = any("/" in command.argv[0] for command in transcript.commands if command.argv)
    if action.edits or action.plan or result.outcome == "failed":
        return {}
    return (
        {"other": "unknown"} if own_script or _SOUNDS_PASSED.search(result.closing[-_MAX_SHOWN * 5 :]) else {}
    )


def _sum_up(
    checks: Sequence[Check], trials: _Trials, running: list[Running], before: Proof, item: int
) -> Proof:
    kept = tuple(trials[check] for check in checks if check in trials)
    pending = tuple(running[-_MAX_RUNNING:])
    for status in ("failed", "stale"):
        if trial := next((trial for trial in kept if trial.status == status), None):
            return Proof(trial.status, trial.item, kept, pending)
    if len(kept) < len(checks) or any(check.partial for check in checks):
        return Proof("open", NO_ITEM, kept, pending)
    return Proof("verified", before.item if kept == before.trials else item, kept, pending)


def _passed(trials: _Trials, check: Check) -> bool:
    return check in trials and trials[check].status == "verified"


def _run(trials: _Trials, check: Check, command: Command, transcript: Transcript, *, whole: bool) -> None:
    outcome, run = transcript.outcome(command), transcript.runs.get(command)
    if whole and outcome != "unknown":
        trials[check] = Trial(check, "verified" if outcome == "ok" else "failed", transcript.item)
    # A narrower run proves nothing, but a test that fails in it disproves the whole.
    elif _passed(trials, check) and outcome == "failed" and run and "failed" in transcript.says(run):
        trials[check] = Trial(check, "failed", transcript.item)
