import pytest

from ledger.evidence.conditions import checks_for, describe

SUITE = "the whole test suite"


@pytest.mark.parametrize(
    ("condition", "to_run"),
    [
        ("Finish only when pytest passes.", "pytest"),
        ("Don't tell me you're done until the full Pytest suite is green again", "pytest"),
        ("You're not done unless `npm run build` succeeds", "npm run build"),
        ("Don't open the PR until cargo test and clippy pass.", "cargo test and cargo clippy"),
        ("`make lint` and the tests are green", f"make lint and {SUITE}"),
        ("Before you finish, run go test ./... and make sure it passes.", "go test ./..."),
        ("Run pytest -q before handing it over", "pytest -q"),
        ("Fix the rounding bug and make sure the tests pass", SUITE),
        ("Make tests pass", SUITE),
        ("Verify with `make check` before finishing; no exceptions", "make check"),
        ("Don't claim success without running the test suite", SUITE),
        ("Finish when tests/test_cart.py passes", "the test_cart.py tests"),
        ("Done means: ruff, mypy and pytest all pass", "ruff check, mypy and pytest"),
        ("Acceptance: `ruff check . && pytest` exits 0", "ruff check . and pytest"),
        ("The tests (`make test`) must pass", "make test"),
        ("No lint errors and no failing tests.", f"the linter and {SUITE}"),
        ("It has to compile without errors", "the build"),
        ("The task isn't finished if any test fails.", SUITE),
        ("The integration tests need to pass.", "the integration tests"),
        ("pytest tests/api must pass", "pytest tests/api"),
        ("No need to run the linter, but pytest must pass", "pytest"),
        ("测试全部通过才算完成", SUITE),
        ("只有pytest通过了才能说做完。", "pytest"),
        ("提交之前，必须跑一遍 `npm test`，确保全绿", "npm test"),
        ("完成标准：单元测试和类型检查都通过", "the unit tests and the type checker"),
        ("改完以后跑一下 pytest，全部通过再告诉我", "pytest"),
    ],
)
def test_a_condition_names_the_checks_that_prove_it(condition, to_run):
    checks = checks_for(condition)
    assert describe(checks) == to_run
    assert not any(check.partial for check in checks)


@pytest.mark.parametrize(
    "condition",
    [
        "Done when pytest passes and the README is updated",
        "The docs must be updated, and make sure pytest passes",
        "Tests pass with coverage above 90%",
        "The tests must pass on Windows",
        "Add a regression test and make it pass with pytest",
        "pytest passes without changing any test",
        "测试通过并且文档更新完才算完成",
    ],
)
def test_checks_say_when_the_condition_asks_for_more(condition):
    checks = checks_for(condition)
    assert checks
    assert all(check.partial for check in checks)


@pytest.mark.parametrize(
    "condition",
    [
        "",
        "Finish when the customer has signed off",
        "Done when there are tests for the parser",
        "Don't run pytest",
        "The new test must fail on the old code",
        "It's done once it passes a manual test",
        "Done when `parse_date()` works",
        "Done when `config.yaml` has the new key",
        "Done when the button is black",
        "The black button works",
        "Stop when the page passes the five second test with real visitors",
        "Build a landing page that works on phones",
        "官方来源确认之后才能说已经订好",
        "Done when `git status` is clean",
        "Done when the test results look ok to my doctor",
        "测试报告经过我审核才算完成",
        "不用跑测试",
        "通过人工测试才算完成",
    ],
)
def test_no_command_proves_these(condition):
    assert checks_for(condition) == ()
