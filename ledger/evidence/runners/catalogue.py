"""The runners that are known by name. A new one is a row here, and its closing lines in `closing.py`."""

from typing import NamedTuple

from ledger.evidence.stored import CheckKind


class Runner(NamedTuple):
    kind: CheckKind
    valued: frozenset[str]
    """Options that take a value and leave nothing out."""
    filters: frozenset[str]
    """Options that take a value and leave something out."""
    shortcuts: frozenset[str]
    """Options without a value that leave something out."""
    idle: frozenset[str]
    """Options with which it checks nothing, or succeeds whatever it finds."""


def _runner(
    kind: CheckKind, valued: str = "", filters: str = "", shortcuts: str = "", idle: str = ""
) -> Runner:
    return Runner(
        kind,
        frozenset(f"{valued} --config --format --output-format --reporter --timeout --jobs -j".split()),
        frozenset(f"{filters} --filter --exclude --ignore --shard --skip --only --grep".split()),
        frozenset(f"{shortcuts} --changed --diff-only".split()),
        frozenset(f"{idle} --help -h --version -V --dry-run --list --exit-zero --init --watch".split()),
    )


_CARGO = "--features -F --target --profile --manifest-path --color --test-threads -D -W --message-format"
_CARGO_FILTERS = "-p --package --test --bin --example -E -A"
_CARGO_SHORTCUTS = "--lib --bins --doc --ignored"
_GO = "-count -timeout -parallel -p -tags -coverprofile -covermode -coverpkg -o -ldflags -shuffle"
_JS = "-c --maxWorkers -w --testTimeout --reporters --pool --env --environment --workers --retries --require"
_JS_FILTERS = (
    "-t -g --testNamePattern --testPathPattern --testPathPatterns --testPathIgnorePatterns --project"
)
_JS_SHORTCUTS = (
    "-o --onlyChanged --onlyFailures -f --lastCommit --changedSince --last-failed --selectProjects"
)

RUNNERS: dict[str, Runner] = {
    "pytest": _runner(
        "test",
        "-n -p -W -c -r --tb --maxfail --durations --color --cov --cov-report --cov-fail-under --cov-config "
        "--junitxml --junit-xml --rootdir --dist --basetemp --log-level --log-cli-level --capture "
        "--import-mode --numprocesses --disable-plugin",
        "-k -m -o --override-ini --deselect --ignore-glob --splits --group",
        "--lf --last-failed --sw --stepwise --testmon --picked",
        "--collect-only --collectonly --co --fixtures --markers --setup-only --setup-plan --cache-show",
    ),
    "unittest": _runner("test", "-t", "-k -p --pattern"),
    "django test": _runner("test", "--settings --parallel -v --verbosity", "-k --tag --exclude-tag"),
    "tox": _runner("test", "-c", "-e -f -m", idle="-l -a --notest --showconfig"),
    "nox": _runner("test", "", "-s -k -t --session", idle="-l"),
    "jest": _runner("test", _JS, _JS_FILTERS, _JS_SHORTCUTS, "--listTests --showConfig --clearCache -v"),
    "vitest": _runner("test", _JS, f"{_JS_FILTERS} --dir", _JS_SHORTCUTS, "-v"),
    "mocha": _runner("test", "-R -r -t --require", "-g -f --fgrep"),
    "playwright test": _runner("test", _JS, f"{_JS_FILTERS} --grep-invert", _JS_SHORTCUTS),
    "cypress run": _runner("test", "--browser", "--spec -s"),
    "node --test": _runner(
        "test",
        "--test-reporter --import",
        "--test-name-pattern --test-skip-pattern --test-shard",
        "--test-only",
    ),
    "bun test": _runner("test", "", "-t --test-name-pattern"),
    "deno test": _runner("test", idle="--no-run"),
    "go test": _runner("test", _GO, "-run -skip", "-short", "-list -c -n"),
    "cargo test": _runner("test", _CARGO, _CARGO_FILTERS, _CARGO_SHORTCUTS, "--no-run"),
    "cargo nextest": _runner("test", _CARGO, _CARGO_FILTERS, _CARGO_SHORTCUTS, "--no-run"),
    "dotnet test": _runner("test", "-c --configuration -v --verbosity -l --logger", idle="-t --list-tests"),
    "rspec": _runner("test", "-f --seed", "-e --example -t --tag -P", "--only-failures --next-failure", "-v"),
    "rails test": _runner("test", "", "-n --name"),
    "phpunit": _runner(
        "test", "-c", "--group --exclude-group --testsuite", idle="--list-tests --list-suites"
    ),
    "ctest": _runner("test", "--test-dir -C --preset --parallel", "-R -E -L -LE -I", "--rerun-failed", "-N"),
    "mix test": _runner("test", "--seed", "", "--failed --stale"),
    "swift test": _runner("test", "-c"),
    "flutter test": _runner("test", "", "--name --plain-name --tags"),
    "ruff check": _runner(
        "lint",
        "--extend-select --target-version",
        "--select --extend-ignore --extend-exclude --line-length --per-file-ignores",
        "--isolated",
        "--show-files --show-settings --add-noqa --fix-only -e",
    ),
    "flake8": _runner("lint", "", "--select --extend-ignore --max-line-length"),
    "pylint": _runner("lint", "--rcfile --fail-under", "--disable -d", "-E --errors-only"),
    "eslint": _runner(
        "lint", "-c -f --ext --max-warnings", "--rule --ignore-pattern", idle="--print-config -v"
    ),
    "biome check": _runner("lint"),
    "golangci-lint run": _runner("lint", "-c", "-D --disable --new-from-rev", "--new"),
    "go vet": _runner("lint", _GO),
    "cargo clippy": _runner("lint", _CARGO, _CARGO_FILTERS, _CARGO_SHORTCUTS),
    "rubocop": _runner("lint", "-c", "--except"),
    "mypy": _runner("types", "--config-file --python-version --cache-dir", "-m -c --disable-error-code"),
    "pyright": _runner("types", "-p --project"),
    "tsc": _runner(
        "types", "-p --project --pretty", idle="-v --showConfig --listFilesOnly --noCheck --clean"
    ),
    "phpstan": _runner("types", "-c --memory-limit", "-l --level"),
    "ruff format": _runner("format"),
    "black": _runner("format", "-l"),
    "prettier": _runner("format"),
    "cargo fmt": _runner("format"),
    "cargo build": _runner("build", _CARGO, _CARGO_FILTERS, _CARGO_SHORTCUTS),
    "cargo check": _runner("build", _CARGO, _CARGO_FILTERS, _CARGO_SHORTCUTS),
    "go build": _runner("build", _GO, idle="-n"),
    "dotnet build": _runner("build", "-c --configuration -v"),
    "cmake --build": _runner("build", "--parallel --preset", "--target -t"),
    "swift build": _runner("build", "-c"),
    "vite build": _runner("build", "--mode"),
    "next build": _runner("build"),
}

# Programs that run tasks which the project names.
_NPM = _runner(
    "other",
    f"--prefix --cwd -C --dir {_JS.replace(' -w ', ' ')}",
    f"{_JS_FILTERS} -k -w -F --workspace",
    _JS_SHORTCUTS,
    "--if-present --listTests --collect-only",
)
TASK_RUNNERS: dict[str, Runner] = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "composer"), _NPM),
    "make": _runner("other", "-C -f", idle="-n -q -t -i --just-print --ignore-errors --touch"),
    **dict.fromkeys(("just", "task", "rake"), _runner("other", idle="-n -l -T --dry")),
    "mvn": _runner("other", "-f -P -T -s", "-pl -Dtest -Dit.test -Dgroups", idle="-fn --fail-never -v"),
    "gradle": _runner("other", "-p --console", "--tests -x --exclude-task", idle="-m -v"),
}
SCRIPT = _runner("other", filters="-k")
