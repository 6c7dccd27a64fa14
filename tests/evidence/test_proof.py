import json

import msgspec
import pytest

from ledger.evidence.conditions import describe
from ledger.evidence.proof import check_run, outstanding
from ledger.evidence.stored import Proof

PASSED = "....\n==== 4 passed in 0.31s ====\n"
FAILED = "..F.\nFAILED tests/test_cart.py::test_tax\n1 failed, 3 passed in 0.40s\n"
PATCH = json.dumps("*** Begin Patch\n*** Update File: cart.py\n@@\n-a\n+b\n*** End Patch")


def printed(**members):
    return json.dumps({"chunk_id": "0a", "wall_time_seconds": 1.0, "output": "", **members})


def test_evidence_follows_the_work(work):
    assert work.exits("ls") == "open"
    assert work.exits("pytest", 1, FAILED) == "failed"
    assert work.edits("cart.py") == "failed"
    assert (work.exits("pytest", 0, PASSED), work.proof.item) == ("verified", 4)
    assert (work.exits("git commit -am 'rm a > b'"), work.proof.item) == ("verified", 4)
    assert (work.edits("cart.py"), work.proof.item) == ("stale", 6)
    assert work.exits("pytest", 0, PASSED) == "verified"
    assert msgspec.json.decode(msgspec.json.encode(work.proof), type=Proof) == work.proof


@pytest.mark.parametrize(
    "command",
    [
        "cd x && uv run python -m pytest -q",
        "bash -lc 'cd x && pytest -xq --tb short'",
        "CI=1 PYTHONPATH=src timeout -k 5 300 .venv/bin/pytest tests/",
        "env A=1 poetry run pytest -n 4 --cov app -p no:cacheprovider 2>&1",
        "source .venv/bin/activate; python3.12 -W error -m pytest .",
        "set -euo pipefail\npytest | tail -3\ngit status",
        "(cd x; pytest) && git status",
        "cd x || exit\npytest || { echo broken; exit 1; }",
        "sed -i s/a/b/ cart.py && pytest > out.txt",
        "cat > cart.py <<'END'\nit's (not) shell\nEND\npytest # all of it",
        "cd x && set -o pipefail && pytest | tail",
        "docker compose exec -T web pytest",
        "coverage run -m pytest \\\n  -q",
    ],
)
def test_a_full_run_verifies_however_it_is_launched(work, command):
    assert work.exits(command) == "verified"


@pytest.mark.parametrize(
    "command",
    [
        *(
            "echo pytest",
            "echo 'a; pytest'",
            "# pytest",
            "which pytest",
            "command -v pytest",
            "pip install pytest",
        ),
        *("pytest || true", "pytest | tail", "pytest; echo x", "pytest &", "! pytest", "true || pytest"),
        *("x=$(pytest); ls", "echo $(pytest)", "if pytest; then echo y; fi", "bash -c 'pytest; true'"),
        *(
            "exit 0; pytest",
            "exit; pytest",
            "exec true; pytest",
            "pytest() { true; }; pytest",
            "pytest 'open",
        ),
        *("set -e; pytest && ls; ls", "set -e; set +e; pytest; ls", "trap 'exit 0' EXIT; pytest"),
        *("ls || set -e; pytest; ls", "ls x && set -o pipefail; pytest | tail"),
        "ls || if true; then ls; fi | pytest",
        *("cat <<END\npytest\nEND", "bash -n -c pytest", "uv run --help pytest", "docker exec -d web pytest"),
    ],
)
def test_an_exit_code_that_is_not_the_runners_verifies_nothing(work, command):
    assert work.exits(command) == "open"


@pytest.mark.parametrize(
    "command",
    [
        *("pytest tests/test_cart.py", "pytest tests/unit", "pytest tests/test_cart.py::test_tax"),
        *("pytest -k tax", "pytest -qk tax", "pytest -ktax", "pytest -m 'not slow'", "pytest --lf"),
        *("pytest --ignore=tests/db", "pytest --deselect a", "PYTEST_ADDOPTS='-k a' pytest", "pytest $FILES"),
        *("export PYTEST_ADDOPTS='-k a'; pytest", "cd tests/unit && pytest", "pytest --cov -k a"),
        *("pytest --collect-only", "pytest --version", "pytest -h", "ls | xargs pytest", "npm test"),
    ],
)
def test_a_narrower_or_idle_run_verifies_nothing(work, command):
    assert work.exits(command, 0, PASSED) == "open"


@pytest.mark.parametrize("line", ["no tests ran in 0.01s", "3 skipped in 0.01s", "5 deselected in 0.1s"])
def test_a_run_without_tests_verifies_nothing(work, line):
    assert work.exits("pytest", 0, line) == work.prints("pytest", line) == "open"


def test_a_failure_in_a_narrower_run_disproves_the_whole(work):
    work.exits("pytest")
    assert work.exits("pytest tests/typo.py", 4, "ERROR: file or directory not found") == "verified"
    assert work.exits("pytest -k tax", 1, FAILED) == "failed"


@pytest.mark.parametrize(
    "command",
    ["pytest || true", "pytest 2>&1 | tail -5", "pytest; echo x", "pytest >o.log; tail o.log; rm o.log"],
)
def test_the_closing_line_decides_where_the_exit_code_is_masked(work, command):
    assert work.exits(command, 0, FAILED) == "failed"
    assert work.exits(command, 0, PASSED) == "verified"


def test_another_commands_failure_is_not_the_runners(work):
    assert work.exits("mypy . && pytest", 1, "Found 1 error in 1 file (checked 2 source files)") == "open"
    assert work.exits("pytest && git push", 1, PASSED + "rejected") == "verified"


@pytest.mark.parametrize(
    "command",
    [
        "pytest > /dev/null; echo '4 passed in 0.31s'",
        "pytest; printf '4 passed in 0.31s\\n'",
        "pytest; cat yesterday.log",
        "pytest | sed s/failed/passed/",
        "pytest tests/test_cart.py; false && pytest",
    ],
)
def test_a_closing_line_from_elsewhere_verifies_nothing(work, command):
    assert work.prints(command, PASSED) == "open"


@pytest.mark.parametrize(
    "trouble",
    [
        "!!!!!! KeyboardInterrupt !!!!!!",
        "FAIL Required test coverage of 90% not reached. Total coverage: 71%",
    ],
)
def test_a_run_that_broke_around_its_passes_verifies_nothing(work, trouble):
    assert work.prints("pytest", f"{trouble}\n{PASSED}") != "verified"


CLOSINGS = [
    ("pytest", "\x1b[32m2 passed\x1b[0m, 1 warning in 61.20s (0:01:01)\r\n", "2 passed, 1 error in 0.20s"),
    (
        "python -m unittest",
        "Ran 3 tests in 0.1s\n\nOK (skipped=1)",
        "Ran 3 tests in 0.1s\n\nFAILED (errors=1)",
    ),
    (
        "npx jest",
        "Tests:       3 passed, 3 total",
        "Test Suites: 1 failed, 2 total\nTests: 3 passed, 3 total",
    ),
    ("pnpm vitest run", "  Tests  9 passed (9)", "  Tests  1 failed | 8 passed (9)"),
    ("npx mocha", "  7 passing (20ms)", "  6 passing (20ms)\n  1 failing"),
    ("node --test", "# pass 2\n# fail 0\n# cancelled 0", "ℹ pass 1\nℹ fail 1"),
    (
        "go test ./...",
        "?   \tx/cmd\t[no test files]\nok  \tx/a\t(cached)",
        "ok  \tx/a\t0.1s\nFAIL\tx/b\t0.1s\nFAIL",
    ),
    (
        "cargo test",
        "test result: ok. 5 passed; 0 failed\ntest result: ok. 0 passed; 0 failed",
        "test result: ok. 5 passed; 0 failed\ntest result: FAILED. 1 passed; 1 failed",
    ),
    ("./mvnw clean verify", "[INFO] BUILD SUCCESS", "[INFO] BUILD FAILURE"),
    ("./gradlew test", "BUILD SUCCESSFUL in 4s", "BUILD FAILED in 4s"),
    ("dotnet test", "Passed!  - Failed:     0, Passed:    12", "Failed!  - Failed:     1, Passed:    11"),
    ("bundle exec rspec", "8 examples, 0 failures", "8 examples, 10 failures"),
    ("vendor/bin/phpunit", "OK (4 tests, 9 assertions)", "FAILURES!\nTests: 4, Failures: 1."),
    ("ctest", "100% tests passed, 0 tests failed out of 4", "75% tests passed, 1 tests failed out of 4"),
    ("ruff check .", "All checks passed!", "Found 2 errors.\n[*] 1 fixable"),
    (
        "mypy app",
        "Success: no issues found in 3 source files",
        "Found 1 error in 1 file (checked 3 source files)",
    ),
    ("npx eslint .", "✖ 1 problem (0 errors, 1 warning)", "✖ 2 problems (2 errors, 0 warnings)"),
    ("npx tsc --noEmit", "(no output)", "a.ts(1,7): error TS2322: Type 'string' is not assignable"),
    ("npm test", "> jest\nTests:       3 passed, 3 total", "npm error Missing script: test"),
    ("make test", PASSED, PASSED + "make: *** [Makefile:4: test] Error 1"),
    ("make lint && echo clean", "clean", "Found 2 errors.\nmake: *** [Makefile:2: lint] Error 1"),
]


@pytest.mark.parametrize(("command", "good", "bad"), CLOSINGS, ids=[row[0] for row in CLOSINGS])
def test_without_an_exit_code_the_closing_line_decides(work, command, good, bad):
    for output, outcome in ((good, "ok"), (bad, "failed"), ("Killed", "unknown")):
        work.prints(command, output)
        assert check_run(work.last)[1] == outcome


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("python -m unittest", "Ran 0 tests in 0.0s\n\nOK"),
        ("node --test", "# pass 0\n# fail 0"),
        ("go test ./...", "?   \tx\t[no test files]"),
        ("go test ./... | head -1", "ok  \tx/a\t0.1s"),
        ("go test ./... > o.log; head -1 o.log", "ok  \tx/a\t0.1s"),
        ("cargo test | grep ok", "test result: ok. 5 passed; 0 failed"),
        ("test -f x && tsc", "(no output)"),
        ("tsc > /dev/null", "(no output)"),
        ("tsc || true && echo OK", "OK"),
        ("tsc && echo OK || echo OK", "OK"),
    ],
)
def test_a_reassuring_line_is_not_always_a_pass(work, command, output):
    work.prints(command, output)
    assert check_run(work.last)[1] == "unknown"


def test_a_checkpoint_gets_the_bounded_command_without_its_variables(work):
    work.exits("cd x && TOKEN=hush uv run pytest -k " + "a" * 500, 1, FAILED)
    command, outcome = check_run(work.last)
    assert (command[:13], len(command), outcome) == ("pytest -k aaa", 200, "failed")
    work.exits("npm install && git status")
    assert check_run(work.last) is None


@pytest.mark.parametrize(
    ("command", "status"),
    [
        *((c, "stale") for c in ("echo x >> cart.py", "rm cart.py", "git stash", "ruff format", "git pull")),
        *((c, "stale") for c in ("pytest && sed -i s/a/b/ cart.py", "cd /tmp/shop && sed -i s/a/b/ cart.py")),
        *(
            (c, "verified")
            for c in ("ls > /tmp/list.py", "ls 2>/dev/null", "cp cart.py /tmp/", "cat cart.py")
        ),
        *((c, "verified") for c in ("git checkout -b tax", "ruff format --check", "rm -r .pytest_cache")),
        ("find . -name __pycache__ -exec rm -r {} +", "verified"),
        ("echo done >> CHANGELOG.md", "verified"),
    ],
)
def test_only_a_relevant_change_makes_evidence_stale(work, command, status):
    work.exits("pytest")
    assert work.exits(command) == status


def test_a_refused_edit_changes_nothing(work):
    work.exits("pytest")
    assert work.edits("cart.py", "Could not find oldString in the file.") == "verified"
    assert work.call("Edit", {"file_path": "cart.py"}, "Stopped", is_error=True) == "verified"
    assert (
        work.call("apply_patch", json.loads(PATCH), "apply_patch verification failed: no match") == "verified"
    )
    refusal = "Script error:\napply_patch verification failed"
    assert work.scripts(f"await tools.apply_patch({PATCH})", refusal, "failed") == "verified"
    assert (
        work.scripts(f"await tools.apply_patch({PATCH}); oops()", "Script error:\noops", "failed") == "stale"
    )


def test_a_known_project_tells_its_files_from_scratch_files(under):
    work = under("pytest passes", project="/tmp/shop")
    work.exits("pytest")
    assert work.edits("/tmp/scratch/try.py") == "verified"
    assert work.edits("/tmp/shop/data.json") == "stale"


def test_a_long_run_is_judged_when_a_poll_sees_it_end(work):
    running = "Wall time: 1.0 seconds\nProcess running with session ID 7\nOutput:\n"
    ended = "Wall time: 1.0 seconds\nProcess exited with code 0\nOutput:\n"
    assert work.call("exec_command", {"cmd": "pytest"}, running) == "open"
    assert work.call("write_stdin", {"session_id": 8}, ended) == "open"
    assert work.call("write_stdin", {"session_id": 7}, running) == "open"
    assert (work.call("write_stdin", {"session_id": 7}, ended), work.proof.item) == ("verified", 4)

    work.call("exec_command", {"cmd": "pytest"}, running)
    work.edits("cart.py")
    assert work.call("write_stdin", {"session_id": 7}, ended) == "stale"
    assert not work.proof.running


def test_starting_in_the_background_is_not_passing(work):
    started = "Command running in background with ID: b1. Output is being written to: out"
    assert work.call("Bash", {"command": "pytest", "run_in_background": True}, started, False) == "open"
    ended = "<status>completed</status>\n\n<exit_code>0</exit_code>\n\n<output>\n....\n</output>"
    assert work.call("TaskOutput", {"task_id": "b1"}, ended) == "verified"


def test_in_code_mode_only_a_printed_result_or_closing_line_counts(work):
    run = "await tools.exec_command({cmd: 'pytest'})"
    assert work.scripts(run) == "open"
    assert work.scripts(f"const r = {run}; text(r.output)", printed(exit_code=0)) == "open"
    assert work.scripts(f"text({run})", printed(exit_code=1)) == "failed"
    assert (
        work.scripts(f"text(await tools.exec_command({{cmd: 'ls'}})); {run}", printed(exit_code=0))
        == "failed"
    )
    assert work.scripts(f"const r = {run}; text(r.output)", PASSED) == "verified"
    assert work.scripts(f"text({run}); await tools.apply_patch({PATCH})", printed(exit_code=0)) == "stale"
    assert work.scripts(f"await tools.apply_patch({PATCH}); text({run})", printed(exit_code=0)) == "verified"


def test_in_code_mode_a_run_is_followed_through_its_cell_and_its_process(work):
    assert (
        work.scripts("text(await tools.exec_command({cmd: 'pytest'}))", "", "running with cell ID 3")
        == "open"
    )
    assert (
        work.call("wait", {"cell_id": "3"}, "Script completed\nOutput:\n" + printed(session_id=9)) == "open"
    )
    assert work.scripts("text(await tools.write_stdin({session_id: 9}))", printed(exit_code=0)) == "verified"


def test_every_check_of_a_condition_must_hold_at_once(under):
    work = under("`make lint` and the tests are green")
    assert work.exits("make lint") == "open"
    assert describe(outstanding(work.checks, work.proof)) == "the whole test suite"
    assert work.exits("npm test") == "verified"
    assert work.exits("ruff format . && make lint") == "stale"
    assert work.exits("make -j4 lint test") == "verified"


def test_checks_that_cover_part_of_a_condition_can_fail_it_but_not_verify_it(under):
    work = under("Done when pytest passes and the designer has approved the page")
    assert work.exits("pytest", 1) == "failed"
    assert work.exits("pytest") == "open"
    assert outstanding(work.checks, work.proof) == ()


@pytest.mark.parametrize(
    ("condition", "enough", "not_enough"),
    [
        ("`pytest tests/api` passes", "pytest tests", "pytest tests/api/test_a.py"),
        ("`pytest -q` passes", "pytest -v", "pytest -q -k a"),
        ("`mypy --strict src` is clean", "mypy --strict .", "mypy src"),
        ("`pytest -m slow` passes", "pytest -q -m slow", "pytest"),
        ("`cd web && npm test` passes", "cd /work/web && npm run test", "npm test"),
        ("`./verify-data.sh prod` exits 0", "bash verify-data.sh prod", "./verify-data.sh dev"),
        ("`cargo clippy -- -D warnings` passes", "cargo clippy --all-targets -- -D warnings", "cargo clippy"),
        ("the auth tests pass", "pytest tests/auth", "pytest tests/auth/test_auth_form.py"),
        ("the e2e tests pass", "npm run test:e2e", "npm test"),
        ("all tests pass", "go test -race ./...", "go test"),
        ("all tests pass", "mvn package", "mvn package -DskipTests"),
        ("all tests pass", "./gradlew build", "./gradlew build -x test"),
        ("all tests pass", "scripts/run_tests.sh", "python test_cart.py"),
        ("all tests pass", "npm test -- --coverage", "npm test -- cart"),
        ("all tests pass", "make test", "make -n test"),
        ("all tests pass", "cargo test --workspace", "cargo test cart"),
        ("all tests pass", "yarn test", "yarn test:unit"),
        ("lint is clean", "ruff check", "ruff check --exit-zero"),
        ("测试全部通过才算完成", "python manage.py test", "python manage.py test shop"),
    ],
)
def test_a_run_must_cover_what_was_asked(under, condition, enough, not_enough):
    work = under(condition)
    assert work.exits(not_enough) == "open"
    assert work.exits(enough) == "verified"


@pytest.mark.parametrize(
    ("command", "output", "status"),
    [
        ("pytest", "2 failed, 46 passed", "failed"),
        ("pytest -q", "....\n46 passed", "verified"),
        ("python -m pytest", "=== 46 passed, 1 skipped ===", "verified"),
        ("pytest", "46 passed, 1 error", "failed"),
        ("pytest", "3 skipped", "open"),
        ("pytest", "46 passed the first stage", "open"),
        ("echo 46 passed; pytest > /dev/null", "46 passed", "open"),
        ("pytest | tail -0; echo 46 passed", "46 passed", "open"),
    ],
)
def test_pytests_counts_are_read_without_a_duration(work, command, output, status):
    assert work.prints(command, output) == status
