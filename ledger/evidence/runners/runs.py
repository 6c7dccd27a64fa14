"""Read a command as a run of a checking tool, and compare what two runs cover."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from ledger.evidence.runners.catalogue import RUNNERS, SCRIPT, TASK_RUNNERS, Runner
from ledger.evidence.shell.commands import Command
from ledger.evidence.stored import CheckKind

_TASK_WORDS: dict[CheckKind, str] = {
    "test": "test tests t spec specs pytest unittest unittests e2e",
    "lint": "lint eslint ruff clippy vet",
    "types": "typecheck typechecks types typing mypy tsc",
    "build": "build all compile assemble",
    "other": "check checks ci verify validate",
}
_TASK_KINDS = {word: kind for kind, words in _TASK_WORDS.items() for word in words.split()}
_JVM_GOALS: dict[str, tuple[CheckKind, ...]] = {
    **dict.fromkeys(("test", "check", "verify", "package", "install", "build"), ("test", "build")),
    **dict.fromkeys(("compile", "assemble"), ("build",)),
}
_SKIPS_TESTS = re.compile(r"-D(?:skipTests|maven\.test\.(?:skip|failure\.ignore))(?:=true)?|-x=test")
_NEUTRAL_TASK_WORDS = frozenset({"run", "all", "ci", "cov", "coverage", "check", "full", "sh", "py", "js"})
_VERBS = frozenset({"run", "discover", "analyse", "analyze"})
_COSMETIC = re.compile(
    r"-[qvxs]+|-r[a-zA-Z=]*|-[nj]=?(?:\d*|auto)|--(?:quiet|verbose|silent|tb|color|no-header|maxfail|durations"
    r"|reporter|pretty|run|runInBand|noEmit|no-cache|output-format|disable-warnings)(?:=.*)?"
)
_PROJECT_FILE = re.compile(r".*\.slnx?")
_TEST_ROOTS = frozenset({"tests", "test", "spec", "__tests__"})
_THIS_PACKAGE = "<package>"
_NAME_PARTS = re.compile(r"[a-z0-9]+")


class Run(NamedTuple):
    name: str
    """The runner, as in "pytest" or "cargo test". For a task runner, the program alone."""
    kinds: frozenset[CheckKind]
    tasks: frozenset[str] = frozenset()
    targets: frozenset[str] = frozenset()
    """Files, folders or test names that it is limited to."""
    filters: frozenset[str] = frozenset()
    options: frozenset[str] = frozenset()
    parts: frozenset[str] = frozenset()
    """What a task's name limits it to, as in `test:unit`."""

    @property
    def whole(self) -> bool:
        return not (self.targets or self.filters or self.parts)

    def covers(self, asked: "Run") -> bool:
        """Would the run that was asked for have passed, given that this one did?"""
        if self.name != asked.name or not asked.tasks <= self.tasks or not asked.options <= self.options:
            return False
        if not self.filters <= asked.filters:
            return False
        return not self.targets or (
            bool(asked.targets) and all(any(_within(t, mine) for mine in self.targets) for t in asked.targets)
        )


def read_run(command: Command) -> Run | None:
    """The run that a command is. None for any other program, and for `--help` or `--collect-only`."""
    argv = _canonical(command.argv)
    for length in (2, 1):
        name = " ".join(argv[:length])
        if name in RUNNERS:
            added = [
                v.partition("=")[2] for v in command.variables if v.startswith(("PYTEST_ADD", "GOFLAGS"))
            ]
            return _direct(name, [*" ".join(added).split(), *argv[length:]], command.folder)
    if argv and argv[0] in TASK_RUNNERS:
        return _tasks(argv[0], argv[1:])
    return _script(argv) if argv else None


def _canonical(argv: tuple[str, ...]) -> tuple[str, ...]:
    match argv:
        case ("pnpm" | "yarn", tool, *_) if tool in RUNNERS or tool == "playwright":
            return argv[1:]
        case ("cargo", toolchain, *rest) if toolchain.startswith("+"):
            return ("cargo", *rest)
        case ("python", "manage.py", "test", *rest) | ("manage.py" | "django-admin", "test", *rest):
            return ("django", "test", *rest)
        case ("node" | "tsx", *rest) if "--test" in rest:
            return ("node", "--test", *(word for word in rest if word != "--test"))
        case ("ruff", *rest) if not rest or rest[0] == ".":
            return ("ruff", "check", *rest)
        case ("vue-tsc" | "tsgo", *rest):
            return ("tsc", *rest)
        case ("cmake", "--build", folder, *rest) if not folder.startswith("-"):
            return ("cmake", "--build", *rest)
        case ("bash" | "sh" | "python" | "node", script, *rest) if "." in script and script[0] != "-":
            return (script.removeprefix("./"), *rest)
    return argv


def _sort_words(runner: Runner, words: Sequence[str]) -> tuple[list[str], set[str], set[str]] | None:
    """Operands, filters and other options; None if one of them makes the run idle."""
    operands: list[str] = []
    filters: set[str] = set()
    options: set[str] = set()
    at = 0
    while at < len(words):
        word = words[at]
        at += 1
        if not word.startswith("-"):
            operands.append(word)
            continue
        option, equals, value = word.partition("=")
        if option in runner.idle and value != "false":
            return None
        if not equals and (option in runner.valued or option in runner.filters):
            if at < len(words) and not words[at].startswith("-"):
                word = f"{option}={words[at]}"
                at += 1
        elif option[1:2] != "-" and option not in runner.valued | runner.shortcuts | runner.filters:
            # Short options may be bundled or glued to their value, as in `-qk name` and `-kname`.
            bundled = option[1:].lstrip("qvxs")[:1]
            option = f"-{bundled}" if f"-{bundled}" in runner.filters else option
        if option in runner.filters or option in runner.shortcuts:
            filters.add(word)
        # A marker can also bring in tests that a plain run leaves out, so it counts as both.
        if option == "-m" or not (word in filters or word == "--" or _COSMETIC.fullmatch(word)):
            options.add(word)
    return operands, filters, options


def _direct(name: str, words: Sequence[str], folder: str) -> Run | None:
    runner = RUNNERS[name]
    if (sorted_words := _sort_words(runner, words)) is None:
        return None
    operands, filters, options = sorted_words
    if runner.kind == "format":
        if options.isdisjoint({"--check", "-c"}):
            return None
        options -= {"--check", "-c"}
    if operands[:1] == ["list"]:
        return None
    targets = {posixpath.normpath(word) for word in operands if word not in _VERBS}
    if name.startswith("go "):
        targets = set() if "..." in targets else {t if t != "." else _THIS_PACKAGE for t in targets or {"."}}
    elif any(_is_everything(target, runner.kind, folder) for target in targets):
        targets = set()
    if not targets and runner.kind == "test" and posixpath.basename(posixpath.dirname(folder)) in _TEST_ROOTS:
        targets = {"/".join(folder.split("/")[-2:])}
    kinds: set[CheckKind] = {runner.kind}
    if name == "cargo check" or (name == "tsc" and "--noEmit" not in words):
        kinds = {"types", "build"}
    elif name in ("cargo test", "dotnet test"):
        kinds.add("build")
    return Run(
        name, frozenset(kinds), frozenset(), frozenset(targets), frozenset(filters), frozenset(options)
    )


def _is_everything(target: str, kind: CheckKind, folder: str) -> bool:
    if target in (".", folder) or _PROJECT_FILE.fullmatch(target):
        return True
    name = posixpath.basename(target) if target.startswith("/") else target
    if kind == "test":
        return name in _TEST_ROOTS
    # A type checker has to be given the project's package.
    return name == "src" or (kind == "types" and name.isidentifier() and name not in _TEST_ROOTS)


def _within(path: str, folder: str) -> bool:
    return path == folder or path.startswith((f"{folder}/", f"{folder}::"))


def _named_task(task: str) -> tuple[set[CheckKind], set[str]]:
    """The kind that a task's name suggests, and the words that narrow it."""
    name = task.lower().replace("type-check", "typecheck").replace("type_check", "typecheck")
    words = _NAME_PARTS.findall(name)
    if "fix" in words or "watch" in words:
        return set(), set()
    meaningful = [word for word in words if word not in _NEUTRAL_TASK_WORDS] or words
    kinds = {_TASK_KINDS[word] for word in meaningful if word in _TASK_KINDS}
    return kinds, {word for word in meaningful if word not in _TASK_KINDS or word == "e2e"}


def _tasks(program: str, words: Sequence[str]) -> Run | None:
    if (sorted_words := _sort_words(TASK_RUNNERS[program], words)) is None:
        return None
    operands, filters, options = sorted_words
    if program in ("make", "rake", "mvn", "gradle"):
        tasks = [word for word in operands if "=" not in word] or (["all"] if program == "make" else [])
        filters |= {word for word in operands if "=" in word}
        targets = []
    else:
        if operands == ["ci"] and program == "npm":
            return None
        operands = operands[1:] if operands[:1] in (["run"], ["run-script"]) else operands
        tasks, targets = ["test" if word == "t" else word for word in operands[:1]], operands[1:]
    kinds: set[CheckKind] = set()
    parts: set[str] = set()
    for task in tasks:
        if program in ("mvn", "gradle") and task in _JVM_GOALS:
            kinds.update(_JVM_GOALS[task])
        elif (named := _named_task(task))[0]:
            kinds |= named[0]
            parts |= named[1]
    if skips := {word for word in options | filters if _SKIPS_TESTS.fullmatch(word)}:
        kinds.discard("test")
        filters |= skips
    if not kinds:
        return None
    return Run(program, frozenset(kinds), *map(frozenset, (tasks, targets, filters, options, parts)))


def _script(argv: Sequence[str]) -> Run | None:
    """A script of the project whose name says what it does, such as `scripts/run_tests.sh`."""
    if ("/" not in argv[0] and "." not in argv[0]) or (sorted_words := _sort_words(SCRIPT, argv[1:])) is None:
        return None
    name = posixpath.basename(argv[0])
    kinds, parts = _named_task(name)
    # `test.py` is as often a scratch file as a suite.
    if not kinds or parts or (name.endswith((".py", ".js")) and not name.startswith("run")):
        return None
    operands, filters, options = map(frozenset, sorted_words)
    return Run(argv[0], frozenset(kinds), frozenset(), operands, filters, options)
