"""How much of what a check asks for a command tries."""

from collections.abc import Sequence
from typing import Literal

from ledger.caching import memoised
from ledger.evidence.runners.outcome import Transcript
from ledger.evidence.runners.runs import Run, read_run
from ledger.evidence.shell.commands import SCAFFOLDING, Command, parse
from ledger.evidence.stored import Check

Reach = Literal["all", "part"]

_END_TO_END = frozenset({"playwright test", "cypress run"})
_NARROWING = ("::", " ", "ignore", "exclude", "deselect", "skip", "invert")


def reach(check: Check, command: Command, transcript: Transcript) -> Reach | None:
    run = transcript.runs.get(command)
    if check.command:
        return _of_named(check.command, command, run)
    if run is None:
        return None
    if check.kind not in run.kinds:
        # `make check` is a test run if a test runner's summary is in its output.
        as_kind = run._replace(kinds=frozenset({check.kind}))
        if "other" not in run.kinds or not transcript.says(as_kind):
            return None
    if check.topic and _is_about(run, check.topic):
        return "all"
    # Browser tests are a suite of their own: neither stands in for the other.
    if check.topic == "e2e" or run.name in _END_TO_END:
        return None
    return "all" if run.whole else None if check.topic else "part"


@memoised(1 << 20, weight=100)
def _asked(line: str) -> tuple[Command, Run | None]:
    command = next((command for command in parse(line) if command.program not in SCAFFOLDING), Command())
    return command, read_run(command)


def _of_named(line: str, command: Command, run: Run | None) -> Reach | None:
    asked, wanted = _asked(line)
    if not asked.argv or not set(asked.variables) <= set(command.variables):
        return None
    if asked.folder and not f"/{command.folder}".endswith(f"/{asked.folder.lstrip('/')}"):
        return None
    if wanted is None or run is None:
        return "all" if _without_interpreter(asked.argv) == _without_interpreter(command.argv) else None
    if run.covers(wanted):
        return "all"
    return "part" if wanted.covers(run._replace(options=wanted.options)) else None


def _without_interpreter(argv: Sequence[str]) -> list[str]:
    script = argv[1:] if len(argv) > 1 and argv[0] in ("bash", "sh", "python", "node") else argv
    return [word.removeprefix("./") for word in script]


def _is_about(run: Run, topic: str) -> bool:
    if topic == "e2e" and run.name in _END_TO_END and run.whole:
        return True
    # What selects the run must name the topic and nothing finer: `tests/auth`, not `tests/auth/test_a.py`.
    selectors = [word.lower() for word in (*run.targets, *run.filters, *run.parts)]
    if any(sign in word for word in selectors for sign in _NARROWING):
        return False
    places = [word.rpartition("/") for word in selectors]
    return bool(places) and all(topic in leaf and topic not in folder for folder, _, leaf in places)
