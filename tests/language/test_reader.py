"""What the shipped reader calls a statement. No turn here is in its training data."""

import json
import subprocess
import sys

import pytest

from ledger.guards.guard import Guard
from tests.support.memory import entries_of
from tests.training import corpus

NAMED = {
    "Add a discount field to the order API.": "goal",
    "Implement undo for the drawing tool": "goal",
    "Plan a five day trip to Sicily.": "goal",
    "给订单接口加一个折扣字段": "goal",
    "Never edit migrations/.": "rule",
    "Do not send anything to the auditors.": "rule",
    "Always give distances in kilometres.": "rule",
    "Keep every reply under 100 words.": "rule",
    "my daughter is allergic to sesame": "rule",
    "Never delete the blue folder.": "rule",
    "You must not restart the server.": "rule",
    "Do not email my boss.": "rule",
    "必须用中文回复。": "rule",
    "不要告诉房东。": "rule",
    "以后提交之前都要先问我": "rule",
    "Finish only when pytest passes.": "acceptance",
    "It's not done until the linter is happy.": "acceptance",
    "the task is done when make check is green": "acceptance",
    "Don't stop until `./scripts/verify.sh` exits 0": "acceptance",
    "ensure pytest is green before wrapping up": "acceptance",
    "All tests have to be green at the end": "acceptance",
    "Only say it's booked once you have a confirmation number": "acceptance",
    "所有用例通过才算完成": "acceptance",
    "跑通 make test 再告诉我完成": "acceptance",
    "只有官方确认后才能说已订好": "acceptance",
}


@pytest.mark.parametrize(("turn", "kind"), NAMED.items())
def test_a_plain_statement_is_named(turn, kind):
    assert [entry.kind for entry in entries_of(turn)] == [kind]


@pytest.mark.parametrize(
    "turn",
    [
        "Why is the build red?",
        "revert that please",
        "thanks, that's great",
        "w.t.f.",
        "delete the old fixtures and push",
        "Never mind.",
        "never seen that error before",
        "必须用管理员权限吗",
        "Put this into French: Never swim alone.",
        "It crashes when the list is empty.",
        "Is it done when pytest passes?",
        "I thought it was done when pytest passed",
        "Translate this: don't modify anything under migrations/",
        "(node:4121) Warning: you must not call this twice\nNode.js v22.1.0",
    ],
)
def test_what_only_sounds_binding_is_no_rule_or_condition(turn):
    assert {entry.kind for entry in entries_of(turn)} <= {"said", "goal"}


def test_what_to_do_afterwards_is_no_condition():
    assert "acceptance" not in [e.kind for e in entries_of("When you're done, tell me which files changed")]


@pytest.mark.parametrize(
    "turn", ["Don't modify anything under migrations/", "Add the coupon field without touching migrations/"]
)
def test_a_literal_ban_is_guarded(turn):
    assert [entry.guard for entry in entries_of(turn) if entry.guard] == [Guard(paths=("migrations/",))]


def evaluation_turns():
    lines = (corpus.DATA / "evaluation" / "turns.jsonl").read_text(encoding="utf-8").splitlines()
    return list(map(json.loads, lines))


def test_the_evaluation_turns_meet_the_published_floors():
    found, taken = [], []
    for case in evaluation_turns():
        rules = [entry.text for entry in entries_of(case["text"]) if entry.kind in ("rule", "acceptance")]
        found += [any(rule["key"] in text for text in rules) for rule in case["rules"]]
        taken += [any(decoy in text for text in rules) for decoy in case["not_rules"]]
    assert sum(found) >= 0.75 * len(found)
    assert sum(taken) <= 0.20 * len(taken)


def test_the_training_data_is_well_formed_and_holds_no_evaluation_turn():
    trained_on = {turn.text for turn in corpus.written_turns()}
    assert len(trained_on) > 5_000
    assert not any("⟦" in text or "⟧" in text for text in trained_on)
    assert not trained_on & {*NAMED, *(case["text"] for case in evaluation_turns())}


def test_no_author_of_real_sessions_is_in_two_splits():
    splits = {}
    for path in (corpus.DATA / "sessions").glob("*.jsonl"):
        for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            splits.setdefault(row["sources"][0]["repo"].partition("/")[0].lower(), set()).add(row["split"])
    assert len(splits) >= 60
    assert all(len(own) == 1 for own in splits.values())


def test_the_network_loads_only_when_a_turn_is_read():
    script = "import sys, ledger.turns.drafts; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
