"""How one command of a call really ended: by the exit code where that is its own, else by its output."""

from functools import cached_property

from ledger.evidence.observation import CLOSING_CHARS, NO_OUTPUT, Observation, Outcome
from ledger.evidence.runners.closing import SILENT, Summary, broke, closing_lines, needs_every_line, verdicts
from ledger.evidence.runners.runs import Run, read_run
from ledger.evidence.shell.commands import PASS_THROUGH, Command, locate, parse

_READERS = frozenset({"cat", "tail", "head", "grep", "rg", "sed", "awk", "less"})
_PRINTERS = frozenset({"echo", "printf", "python", "node", "cat"})
_LOG_ENDINGS = (".log", ".txt", ".out", ".output")
_MAX_RUNS = 16


class Transcript:
    """The commands of one call beside its result."""

    def __init__(self, observation: Observation) -> None:
        self.observation = observation
        self.item, self.action, self.result = observation.item, observation.action, observation.result
        self.by_line = [parse(line, self.action.folder) for line in self.action.commands]
        self.commands = [command for line in self.by_line for command in line]
        runs = [(command, run) for command in self.commands if (run := read_run(command))]
        self.runs = dict(runs[-_MAX_RUNS:])
        self._run_count = len(runs)
        self._verdicts: dict[Run, list[Summary]] = {}

    @cached_property
    def _lines(self) -> list[str]:
        return closing_lines(self.result.closing[-CLOSING_CHARS:])

    def says(self, run: Run) -> list[Summary]:
        """What the output says in the words of this runner."""
        if run not in self._verdicts:
            complete = len(self.result.closing) < CLOSING_CHARS
            self._verdicts[run] = verdicts(run, self._lines, complete=complete)
        return self._verdicts[run]

    def outcome(self, command: Command) -> Outcome:
        result, run = self.result, self.runs.get(command)
        if result.running or self.action.detached:
            return "unknown"
        said = self.says(run) if run else []
        if (command.vouched and result.outcome == "ok") or self._heralded(command):
            # A task can swallow an exit code, and so can a harness that states none.
            if said[-1:] == ["failed"] and (result.exit_code is None or (run and run.tasks)):
                return "failed"
            return "unknown" if "empty" in said else "ok"
        if command.blamed and result.outcome == "failed" and len(self.by_line) == 1:
            return "unknown" if "empty" in said and "failed" not in said else "failed"
        if run is None or self._run_count > _MAX_RUNS or not self._speaks_for_itself(command, run):
            return "unknown"
        return self._by_output(command, run, said)

    def _by_output(self, command: Command, run: Run, said: list[Summary]) -> Outcome:
        broken = broke(self._lines)
        if "failed" in said or (broken and run.tasks and self._run_count == 1):
            return "failed"
        if "empty" in said or broken or (command.clipped and needs_every_line(run)):
            return "unknown"
        if self._lines == [NO_OUTPUT]:
            alone = all(c is command or c.program in PASS_THROUGH | {"cd", ""} for c in self.commands)
            return "ok" if run.name in SILENT and alone and not command.clipped else "unknown"
        # Every run that could have printed such a line must have printed its own.
        rivals = sum(_sound_alike(run, other) for other in self.runs.values())
        # A task of several steps may have stopped after the one that reported.
        return "ok" if len(said) >= rivals and "other" not in run.kinds else "unknown"

    def _heralded(self, command: Command) -> bool:
        if not command.herald or self._lines[-1:] != [command.herald.strip("= ")]:
            return False
        if not all(
            c.program not in _READERS or c.source for c in self.commands[self.commands.index(command) :]
        ):
            return False
        return sum(c.program in _PRINTERS and command.herald in " ".join(c.argv) for c in self.commands) == 1

    def _speaks_for_itself(self, command: Command, run: Run) -> bool:
        """Did its output reach the result, with nothing beside it that could pass for its summary?"""
        shown, later = not command.hidden, False
        for other in self.commands:
            later |= other is command
            if other.program in _READERS:
                files = {locate(other.folder, word) for word in other.argv[1:20]}
                own = files.intersection(command.logs if later else ())
                shown |= bool(own) and other.program in PASS_THROUGH and not other.clipped
                if any(file.endswith(_LOG_ENDINGS) for file in files - own):
                    return False
        return shown and not verdicts(run, self._printed)

    @cached_property
    def _printed(self) -> list[str]:
        """The lines that the commands spell out themselves."""
        printers = [c for c in self.commands if c.program in _PRINTERS and not c.hidden]
        text = "\n".join(f"{' '.join(c.argv[1:])}\n{c.document}" for c in printers)[-4 * CLOSING_CHARS :]
        for separator in ("\\n", "'", '"', "-e ", "-n "):
            text = text.replace(separator, "\n")
        return closing_lines(text)


def _sound_alike(run: Run, other: Run) -> bool:
    return run.name == other.name or bool((run.tasks or other.tasks) and run.kinds & other.kinds)
