"""Cut a shell line into commands, and work out what its exit code and output say about each.

`a && b` succeeds only if both did; `a; b`, `a | b` and `a || b` say nothing of `a`. Whatever is not
understood is vouched for by nothing.
"""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ledger.caching import memoised
from ledger.evidence.shell.launchers import unwrap
from ledger.evidence.shell.scanner import Scanner, Unreadable

MAX_LINE = 1 << 20
_MAX_DEPTH = 16
_MAX_COMMANDS = 200
_MAX_PATH = 1024
SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh"})
_OPENERS = frozenset({"if", "while", "until", "for", "case", "select"})
_CLOSERS = frozenset({"fi", "done", "esac"})
_PREFIX = re.compile(r"(?:if|while|until|then|else|elif|do|!)(?=[\s(])")
_SHORT_OPTIONS = re.compile(r"-[a-zA-Z]+")
PASS_THROUGH = frozenset({"tail", "tee", "cat"})
_LINE_FILTERS = frozenset({"head", "grep", "egrep", "rg", "sort", "uniq"})
SCAFFOLDING = PASS_THROUGH | {"", "cd", "pushd", "popd", "export", "set", "source", ".", "echo", "true"}


@dataclass(slots=True, eq=False)
class Command:
    """One simple command, without its launchers. Parsed lines are shared: treat it as read-only."""

    argv: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    launchers: tuple[str, ...] = ()
    """The programs that start it, such as `sudo`."""
    folder: str = ""
    outputs: tuple[str, ...] = ()
    """Files that it is redirected to."""
    inputs: tuple[str, ...] = ()
    """Files that it is redirected from."""
    document: str = ""
    vouched: bool = False
    """Exit code 0 of the line means that this command ran and succeeded."""
    blamed: bool = False
    """Any other exit code means that this command failed."""
    herald: str = ""
    """A line that is printed only if it succeeded, as in `tsc && echo OK`."""
    logs: tuple[str, ...] = ()
    """Files that receive its output, by redirection or through `tee`."""
    hidden: bool = False
    """Its output is diverted or rewritten."""
    clipped: bool = False
    """Lines of its output may be missing, the last one too."""
    on_failure: bool = False
    """It is a bare `exit` straight after `||`, which passes a failure on."""
    source: "Command | None" = None
    """The first command of the pipeline that feeds it."""

    @property
    def program(self) -> str:
        return self.argv[0] if self.argv else ""


class _Status(NamedTuple):
    """What the exit code of a construct says."""

    vouches: Sequence[Command] = ()
    suspects: Sequence[Command] = ()


def parse(line: str, folder: str = "") -> tuple[Command, ...]:
    """The commands of a line, in order. It never raises: a broken line gives those read so far."""
    return _parse(line, folder)


def locate(folder: str, path: str) -> str:
    """The path as seen from where the call started."""
    path = path[:_MAX_PATH]
    if folder and not path.startswith(("/", "~", "$")):
        path = f"{folder[:_MAX_PATH]}/{path}"
    return posixpath.normpath(path)


@memoised(2 << 20, weight=100)
def _parse(line: str, folder: str) -> tuple[Command, ...]:
    commands: list[Command] = []
    try:
        status = _Parser(line[:MAX_LINE], folder, commands, 0).script()
    except Unreadable:
        status = None
    if status is None or len(line) > MAX_LINE or _bends_status(commands):
        for command in commands:
            command.herald = ""
        return tuple(commands)
    for command in status.vouches:
        command.vouched = True
    suspects = [c for c in status.suspects if c.program not in SCAFFOLDING] or status.suspects
    if len(suspects) == 1:
        suspects[0].blamed = True
    return tuple(commands)


def _always_fails(command: Command) -> bool:
    code = "".join(command.argv[1:2])
    return command.program == "false" or (command.program == "exit" and code.isdigit() and code != "0")


def _bends_status(commands: Sequence[Command]) -> bool:
    """Could the line end early, or with an exit code of its own choosing?"""
    # What only carries the redirections of a group comes last, and is no later command.
    real = [command for command in commands if command.argv or not command.source]
    return any(map(_interferes, real[:-1]))


def _interferes(command: Command) -> bool:
    if command.program == "trap":
        return any("exit" in word for word in command.argv)
    if command.program == "exit":
        return not _always_fails(command) and not command.on_failure
    if command.program == "set":
        return "-n" in command.argv
    return command.program in ("alias", "function") or "exec" in command.launchers


class _Parser:
    def __init__(self, text: str, folder: str, commands: list[Command], depth: int) -> None:
        self.scanner = Scanner(text, self._substitution)
        self.folder = folder
        self.commands = commands
        self.depth = self.top = depth
        self.branches = 0
        self.exported: tuple[str, ...] = ()
        self.errexit = self.pipefail = False

    def script(self, closer: str = "") -> _Status:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise Unreadable
        scanner, status = self.scanner, _Status()
        earlier: list[Command] = []
        binding = False
        while (operator := scanner.peek()) != "":
            if closer and scanner.text.startswith(closer, scanner.at):
                scanner.take(closer)
                break
            if operator not in (None, "("):
                scanner.take(operator)
                if operator == "&":
                    status, binding = _Status(), False
                continue
            if binding:
                earlier += status.vouches
            # `set -e` spares conditions and all but the last link of a chain, and a group may be either.
            strict = self.errexit and self.depth == self.top + 1 and not self.branches
            # The chain that ends an `if` or a loop began before it, perhaps with an `||`.
            continued = self.branches
            status, chained = self._chain()
            if continued:
                status = _Status()
            binding = strict and not chained and not self.branches
        else:
            if closer:
                raise Unreadable
        self.depth -= 1
        return _Status([*earlier, *status.vouches], [*earlier, *status.suspects])

    def _chain(self) -> tuple[_Status, bool]:
        status, chained = self._pipeline(), False
        certain = self.errexit, self.pipefail
        while (operator := self.scanner.peek()) in ("&&", "||"):
            self._continue_after(operator)
            if operator == "||":
                self._rely_on(*certain)
            right, chained = self._pipeline(), True
            if operator == "||":
                self._rely_on(*certain)
            if operator == "&&":
                if len(right.vouches) == 1 and right.vouches[0].program == "echo":
                    for command in status.vouches:
                        command.herald = " ".join(right.vouches[0].argv[1:])
                status = _Status([*status.vouches, *right.vouches], [*status.suspects, *right.suspects])
            elif [command.argv for command in right.vouches] == [("exit",)]:
                right.vouches[0].on_failure = True
            elif not any(map(_always_fails, right.vouches)):
                status = _Status((), right.suspects)
        self._rely_on(*certain)
        return status, chained

    def _rely_on(self, errexit: bool, pipefail: bool) -> None:
        """Forget options that were set by a command which may not have run, or ran in another shell."""
        self.errexit &= errexit
        self.pipefail &= pipefail

    def _continue_after(self, operator: str) -> None:
        self.scanner.take(operator)
        while self.scanner.peek() == "\n":
            self.scanner.take("\n")

    def _pipeline(self) -> _Status:
        scanner, first = self.scanner, len(self.commands)
        negated = scanner.peek() is None and scanner.text.startswith(("! ", "!\t", "!("), scanner.at)
        if negated:
            scanner.take("!")
        outside = self.errexit, self.pipefail
        status = self._stage()
        while (operator := scanner.peek()) in ("|", "|&"):
            self._continue_after(operator)
            feeding = self.commands[first:]
            self._rely_on(*outside)
            right = self._stage()
            self._rely_on(*outside)
            reader = self.commands[-1]
            reader.source = feeding[-1].source or feeding[-1]
            copies = tuple(locate(reader.folder, w) for w in reader.argv[1:9] if reader.program == "tee")
            for command in feeding:
                command.logs = (*command.logs, *copies, *reader.outputs)[:16]
                command.clipped |= reader.program in _LINE_FILTERS
                command.hidden |= reader.hidden or reader.program not in PASS_THROUGH | _LINE_FILTERS
            if self.pipefail:
                right = _Status([*status.vouches, *right.vouches], [*status.suspects, *right.suspects])
            status = right
        return _Status() if negated else status

    def _stage(self) -> _Status:
        scanner, first = self.scanner, len(self.commands)
        if first >= _MAX_COMMANDS:
            raise Unreadable
        while scanner.peek() is None and (prefix := _PREFIX.match(scanner.text, scanner.at)):
            scanner.take(prefix[0])
            self.branches += prefix[0] in _OPENERS
        status, operator = None, scanner.peek()
        if scanner.text.startswith("((", scanner.at):
            scanner.until("))")
        elif operator == "(":
            scanner.take("(")
            status = self._subshell()
        elif scanner.text.startswith(("{ ", "{\n"), scanner.at):
            scanner.take("{")
            status = self.script("}")
        grouped = self.commands[first:]
        command = self._simple()
        if status is None:
            first = len(self.commands)
            status = self._nested_shell(command)
            grouped = self.commands[first:]
        self.commands.append(command)
        if status is None:
            self._follow(command)
            return _Status([command], [command])
        command.argv = ()
        for inner in grouped:
            inner.hidden |= command.hidden
            inner.logs = (*inner.logs, *command.logs)[:16]
            inner.variables = tuple(dict.fromkeys((*inner.variables, *command.variables)))[:64]
        command.source = grouped[-1] if grouped else None
        return status

    def _subshell(self) -> _Status:
        outside = self.folder, self.errexit, self.pipefail
        status = self.script(")")
        self.folder, self.errexit, self.pipefail = outside
        return status

    def _substitution(self, text: str | None) -> None:
        first = len(self.commands)
        if text is None:
            self._subshell()
        else:
            # The shell reads what is between backticks only when it gets there, and goes on if that fails.
            with suppress(Unreadable):
                _Parser(text, self.folder, self.commands, self.depth).script()
        for command in self.commands[first:]:
            command.hidden = True

    def _simple(self) -> Command:
        scanner, command = self.scanner, Command(folder=self.folder)
        words: list[str] = []
        while (operator := scanner.peek()) is None:
            if redirection := scanner.redirection():
                scanner.peek()
                self._redirect(command, *redirection, scanner.word())
                continue
            word = scanner.word()
            if not words:
                self.branches = max(0, self.branches + (word in _OPENERS) - (word in _CLOSERS))
                if word == "[[":
                    scanner.until("]]")
            words.append(word)
        # An array is data. A function may take the name of a program, so nothing after it is certain.
        if operator == "(" and words and scanner.until(")") == "(":
            words = ["function"]
        command.variables, command.launchers, command.argv = unwrap(words)
        command.variables += self.exported
        return command

    def _redirect(self, command: Command, descriptor: str, arrow: str, target: str) -> None:
        if arrow in ("<<", "<<-"):
            self.scanner.expect_document(target, partial(setattr, command, "document"))
        elif arrow == "<<<":
            command.document = target
        elif arrow == "<":
            command.inputs = (*command.inputs[:15], locate(self.folder, target))
        elif arrow[0] == ">" and target and not (arrow == ">&" and (target.isdigit() or target == "-")):
            command.outputs = (*command.outputs[:15], locate(self.folder, target))
            if descriptor in ("", "1", "&"):
                command.hidden, command.logs = True, command.outputs
            else:
                command.clipped = True

    def _nested_shell(self, command: Command) -> _Status | None:
        if command.program not in SHELLS:
            return None
        letters = ""
        for at, word in enumerate(command.argv[1:-1], 1):
            letters += word if _SHORT_OPTIONS.fullmatch(word) else ""
            if "c" in letters and "n" not in letters and not command.argv[at + 1].startswith("-"):
                inner = _Parser(command.argv[at + 1], self.folder, self.commands, self.depth)
                inner.errexit, inner.pipefail = "e" in letters, "pipefail" in command.argv[:at]
                return inner.script()
        return None

    def _follow(self, command: Command) -> None:
        """Keep track of what a builtin changes for the commands after it."""
        match command.argv:
            case ("cd" | "pushd", *_, target) if target != "-":
                self.folder = locate(self.folder, target)
            case ("cd" | "popd", *_):
                self.folder = ""
            case ("export", *assignments):
                self.exported = (*self.exported, *assignments)[-16:]
            case ("set", *options):
                for before, option in zip(["", *options], options, strict=False):
                    if option == "pipefail":
                        self.pipefail = before.startswith("-") and not self.branches
                    elif option.startswith(("-", "+")) and "e" in option:
                        self.errexit = option[0] == "-" and not self.branches
