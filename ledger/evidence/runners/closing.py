"""The lines with which runners sum up a run."""

import re
from functools import cache
from typing import Literal, NamedTuple

from ledger.evidence.runners.catalogue import RUNNERS
from ledger.evidence.runners.runs import Run

Summary = Literal["ok", "failed", "empty"]


class _Lines(NamedTuple):
    """Patterns for the start of a line. The first that matches counts; `N` is a count above zero."""

    failed: str = ""
    ok: str = ""
    empty: str = ""


_PYTEST_END = r".* in \d[\d.]*(?:s| seconds)\b"
_PYTEST_COUNTS = r"(?:\d+ [a-z]+(?: [a-z]+)?, )*"
_BARE_COUNT = r"\d+ (?:passed|failed|errors?|skipped|deselected|warnings?|xfailed|xpassed|rerun)"
_BARE_SUMMARY = re.compile(rf"{_BARE_COUNT}(?:, {_BARE_COUNT})*+\.?")
_CARGO_ERROR = r"error(?:\[E\d+\])?: "
_CARGO_BUILD = _Lines(_CARGO_ERROR, r"Finished .*target\(s\) in ")
_GO_ERROR = _Lines(r"(?:vet: )?\S+\.go:\d+:\d+: ")
_UNITTEST = _Lines(
    r"FAILED \((?:failures|errors|unexpected)", r"OK(?: \([a-z =,\d]+\))?$", "Ran 0 tests|NO TESTS RAN"
)
_LINES = {
    "pytest": _Lines(
        rf"{_PYTEST_COUNTS}N (?:failed|errors?)\b{_PYTEST_END}",
        rf"{_PYTEST_COUNTS}N passed{_PYTEST_END}",
        rf"(?:no tests ran|\d+ (?:skipped|deselected|warnings?|xfailed|tests? collected)){_PYTEST_END}",
    ),
    "unittest": _UNITTEST,
    "django test": _UNITTEST,
    "tox": _Lines(r"evaluation failed :\(", r"congratulations :\)"),
    "jest": _Lines(
        r"(?:Tests|Test Suites): +N failed|Jest: .*threshold.* not met",
        r"Tests: +(?:\d+ [a-z]+, )*N passed, \d+ total",
        r"No tests found|Tests: +(?:\d+ (?:skipped|todo), )*\d+ total",
    ),
    "vitest": _Lines(
        r"(?:Tests|Test Files) +N failed|Errors +N errors?",
        r"Tests +N passed",
        r"No test files found|Tests +(?:no tests|\d+ skipped)",
    ),
    "mocha": _Lines("N failing$", r"N passing \(", r"0 passing \("),
    "playwright test": _Lines("N (?:failed|interrupted)$", r"N passed \(", "Error: No tests found"),
    "cypress run": _Lines(r"✖ +N of \d+ failed", "✔ +All specs passed"),
    "node --test": _Lines("[#ℹ] (?:fail|cancelled) N$", "[#ℹ] fail 0$", "[#ℹ] pass 0$"),
    "bun test": _Lines("N fail$", "0 fail$", "0 pass$"),
    "deno test": _Lines(r"FAILED \| \d+ passed", r"ok \| N passed", r"ok \| 0 passed"),
    "go test": _Lines(
        r"FAIL(?:$|\s)|--- FAIL: ",
        r"ok\s+\S+\s+(?:[\d.]+s|\(cached\))(?!.*no tests to run)",
        r"(?:\?|ok)\s.*\[no test",
    ),
    "cargo test": _Lines(
        r"test result: FAILED|error: (?:(?:doc)?test failed|could not compile|\d+ targets? failed)",
        r"test result: ok\. N passed",
        r"test result: ok\. 0 passed",
    ),
    "cargo nextest": _Lines(r"Summary \[.* N (?:failed|timed out)", r"Summary \[.* run: N passed"),
    "mvn": _Lines(
        r"\[(?:INFO|ERROR)\] (?:BUILD FAILURE|Failed to execute goal)",
        r"\[INFO\] BUILD SUCCESS",
    ),
    "gradle": _Lines("BUILD FAILED", "BUILD SUCCESSFUL"),
    "dotnet test": _Lines(
        r"Failed! +- Failed:|Test Run Failed|Test summary: .*failed: N|Build FAILED",
        r"Passed! +- Failed: +0, Passed: +N|Test Run Successful|Test summary: total: N, failed: 0",
        "No test is available|No test matches",
    ),
    "rspec": _Lines(
        r"\d+ examples?, (?:N failures?|.*errors? occurred)",
        "N examples?, 0 failures",
        "0 examples, 0 failures",
    ),
    "rails test": _Lines(
        r"\d+ runs, .* N (?:failures|errors)", "N runs, .* 0 failures, 0 errors", "0 runs, "
    ),
    "phpunit": _Lines("(?:FAILURES|ERRORS)!$", r"OK \(N tests?|OK, but ", "No tests executed"),
    "ctest": _Lines(r"\d+% tests passed, N tests? failed", "100% tests passed", "No tests were found"),
    "mix test": _Lines(
        r"(?:\d+ [a-z]+, )+N failures?", r"(?:\d+ [a-z]+, )*N tests?, 0 failures", "0 failures"
    ),
    "swift test": _Lines("Test Suite 'All tests' failed", "Test Suite 'All tests' passed"),
    "flutter test": _Lines(r"[\d:]+ \+.*Some tests failed", r"[\d:]+ \+.*All tests passed!"),
    "ruff check": _Lines(
        r"Found N errors?(?:\.$| \(\d+ fixed, N remaining)",
        r"All checks passed!|Found \d+ errors? \(\d+ fixed, 0 remaining",
        "warning: No Python files found",
    ),
    "flake8": _Lines(r"\S+:\d+:\d+: [A-Z]+\d+ "),
    "pylint": _Lines(r"\S+:\d+:\d+: [CRWEF]\d{4}: ", r"Your code has been rated at 10\.00/10"),
    "eslint": _Lines(
        r"✖ \d+ problems? \(N errors?|ESLint found too many warnings", r"✖ \d+ problems? \(0 errors"
    ),
    "golangci-lint run": _Lines("N issues:", r"0 issues\."),
    "rubocop": _Lines(r"\d+ files? inspected, N offenses?", "N files? inspected, no offenses"),
    "mypy": _Lines(r"Found N errors? in \d+ files? \(", "Success: no issues found"),
    "pyright": _Lines(r"N errors?, \d+ warnings?", r"0 errors, \d+ warnings?"),
    "tsc": _Lines(r"(?:.*[: ])?error TS\d+: ", r"Found 0 errors"),
    "phpstan": _Lines(r"\[ERROR\] Found N error", r"\[OK\] No errors"),
    "ruff format": _Lines("N files? would be reformatted", "N files? already formatted"),
    "black": _Lines("N files? would (?:be reformatted|fail)", "N files? would be left unchanged"),
    "prettier": _Lines(r"\[warn\] Code style issues", "All matched files use Prettier"),
    "cargo build": _CARGO_BUILD,
    "cargo check": _CARGO_BUILD,
    "cargo clippy": _CARGO_BUILD,
    "go vet": _GO_ERROR,
    "go build": _GO_ERROR,
    "dotnet build": _Lines("Build FAILED|Build failed with", "Build succeeded"),
    "vite build": _Lines("error during build", "✓ built in "),
}
# A run can fail around a summary that looks good: it was cut short, or what wraps it failed.
_BROKEN = re.compile(
    r"make(?:\[\d+\])?: \*\*\* |npm (?:ERR!|error) |ELIFECYCLE|error Command failed with exit code"
    r"|error: Recipe .* failed|!+ (?:KeyboardInterrupt|Interrupted|_pytest\.outcomes\.Exit)"
    r"|(?:FAIL|ERROR:) (?:Required test coverage|Coverage failure)"
)
SILENT = frozenset({"tsc", "eslint", "flake8", "go vet", "go build", "cargo fmt"})
"""Runners that print nothing when all is well, and always something otherwise."""
_BY_PACKAGE = frozenset({"go test", "cargo test", "dotnet test"})
_IN_PARTS = _BY_PACKAGE | {"mocha", "jest", "vitest", "playwright test"}
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")
_MAX_LINE = 240


def closing_lines(closing: str) -> list[str]:
    return [line[:_MAX_LINE] for raw in _COLOUR.sub("", closing).splitlines() if (line := raw.strip("= \t"))]


def needs_every_line(run: Run) -> bool:
    """Can a line that says "ok" be followed by one that says otherwise?"""
    return run.name in _IN_PARTS or run.name not in _LINES


def verdicts(run: Run, lines: list[str], *, complete: bool = True) -> list[Summary]:
    """What the lines say of the run, in order. `complete` is false if earlier output was cut off."""
    names = [run.name] if run.name in _LINES or run.name in RUNNERS else _likely_runners(run)
    # A wrapper may drop pytest's duration. Bare counts could be anybody's, so only pytest by name gets one back.
    if run.name == "pytest":
        lines = [f"{line} in 0s" if _BARE_SUMMARY.fullmatch(line) else line for line in lines]
    found: list[Summary] = []
    for name in names:
        said = [m.lastgroup for line in lines if name in _LINES and (m := _pattern(name).match(line))]
        # One package without tests is normal; elsewhere, an "OK" after "Ran 0 tests" means nothing.
        if name in _BY_PACKAGE and ("ok" in said or not complete):
            said = [verdict for verdict in said if verdict != "empty"]
        found += ["ok" if v == "ok" else "failed" if v == "failed" else "empty" for v in said]
    return found


def broke(lines: list[str]) -> bool:
    return any(map(_BROKEN.match, lines))


def _likely_runners(run: Run) -> list[str]:
    """A task such as `make test` may call any runner of its kind."""
    kinds = run.kinds | {"types"} if "lint" in run.kinds or "build" in run.kinds else run.kinds
    return [name for name, runner in RUNNERS.items() if runner.kind in kinds or "other" in kinds]


@cache
def _pattern(name: str) -> re.Pattern[str]:
    groups = (f"(?P<{verdict}>{source})" for verdict, source in _LINES[name]._asdict().items() if source)
    return re.compile(re.sub(r"(?<![A-Z])N(?![A-Za-z])", r"[1-9]\\d*", "|".join(groups)))
