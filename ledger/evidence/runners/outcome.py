"""How one command of a call really ended: by the exit code where that is its own, else by its output."""

from collections.abc import Sequence

from ledger.evidence.observation import CLOSING_CHARS, NO_OUTPUT, Action, Observation, Outcome
from ledger.evidence.runners.closing import SILENT, broke, closing_lines, needs_every_line, verdicts
from ledger.evidence.runners.runs import Run, read_run
from ledger.evidence.shell.commands import PASS_THROUGH, Command, locate, parse

_READERS = frozenset({"cat", "tail", "head", "grep", "rg", "sed", "awk", "less"})
_PRINTERS = frozenset({"echo", "printf", "python", "node", "cat"})
_LOG_ENDINGS = (".log", ".txt", ".out", ".output")
MAX_COMMANDS = 64


def commands_of(action: Action) -> list[Command]:
    return [command for line in action.commands for command in parse(line, action.folder)]


def outcome_of(command: Command, run: Run | None, observation: Observation) -> Outcome:
    action, result = observation.action, observation.result
    if result.running or action.detached:
        return "unknown"
    commands = commands_of(action)
    lines = closing_lines(result.closing[-CLOSING_CHARS:])
    said = verdicts(run, lines, complete=len(result.closing) < CLOSING_CHARS) if run else []
    if (command.vouched and result.outcome == "ok") or _heralded(command, commands, lines):
        if said[-1:] == ["failed"]:
            # A task or a harness can swallow an exit code, but a runner's summary does not lie.
            return "failed" if result.exit_code is None or (run and run.tasks) else "ok"
        return "unknown" if "empty" in said else "ok"
    if command.blamed and result.outcome == "failed" and len(action.commands) == 1:
        return "unknown" if "empty" in said and "failed" not in said else "failed"
    if run is None or len(commands) > MAX_COMMANDS or not _speaks_for_itself(command, run, commands):
        return "unknown"
    if "failed" in said or (run.tasks and len(commands) == 1 and broke(lines)):
        return "failed"
    if "empty" in said or broke(lines) or (command.clipped and needs_every_line(run)):
        return "unknown"
    if lines == [NO_OUTPUT]:
        alone = all(c is command or c.program in PASS_THROUGH | {"cd", ""} for c in commands)
        return "ok" if run.name in SILENT and alone and not command.clipped else "unknown"
    # Each run that could have printed such a line must have printed its own.
    rivals = sum(1 for c in commands if (other := read_run(c)) and _sound_alike(run, other))
    return "ok" if len(said) >= rivals and not (run.tasks and "other" in run.kinds) else "unknown"


def _sound_alike(run: Run, other: Run) -> bool:
    return run.name == other.name or bool((run.tasks or other.tasks) and run.kinds & other.kinds)


def _heralded(command: Command, commands: Sequence[Command], lines: list[str]) -> bool:
    herald = command.herald.strip("= ")
    if not herald or lines[-1:] != [herald]:
        return False
    return sum(c.program in _PRINTERS and command.herald in " ".join(c.argv) for c in commands) == 1


def _speaks_for_itself(command: Command, run: Run, commands: Sequence[Command]) -> bool:
    """Did its output reach the result, with nothing beside it that could pass for its summary?"""
    shown = not command.hidden
    for other in commands:
        if other is command:
            continue
        if other.program in _READERS:
            files = {locate(other.folder, word) for word in other.argv[1:]}
            own = files.intersection(command.logs)
            shown |= (
                bool(own)
                and other.program in PASS_THROUGH
                and commands.index(other) > commands.index(command)
            )
            if any(file.endswith(_LOG_ENDINGS) for file in files - own):
                return False
        if other.program in _PRINTERS and not other.hidden:
            text = f"{' '.join(other.argv[1:])}\n{other.document}"[:CLOSING_CHARS].replace("\\n", "\n")
            quoted = text.replace("'", "\n").replace('"', "\n").replace("-e ", "\n")
            if verdicts(run, closing_lines(quoted)):
                return False
    return shown
