"""How the shipped ranker names statements. No sentence here is in its training data."""

import subprocess
import sys

import pytest
from ledger.language.ranking.weights import Weights
from tests.training.scoring import figures

from ledger.language.reading import read_turn
from tests.training import corpus, evaluate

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
    "以后提交之前都要先问我": "rule",
    "Finish only when pytest passes.": "acceptance",
    "It's not done until the linter is happy.": "acceptance",
    "所有用例通过才算完成": "acceptance",
}
PASSING = [
    "Why is the build red?",
    "revert that please",
    "thanks, that's great",
    "run it again",
    "这是什么意思？",
]


@pytest.mark.parametrize(("turn", "kind"), NAMED.items())
def test_a_statement_is_named_and_kept(turn, kind):
    (ranked,) = read_turn(turn).statements
    assert (ranked.kind, ranked.passing) == (kind, False)


@pytest.mark.parametrize("turn", PASSING)
def test_questions_commands_and_small_talk_pass(turn):
    assert {(ranked.kind, ranked.passing) for ranked in read_turn(turn).statements} == {("said", True)}


def test_one_turn_can_hold_a_goal_a_rule_and_an_acceptance_condition():
    turn = "Add a discount field to the order API. Never edit migrations/. Finish only when pytest passes."
    assert [ranked.kind for ranked in read_turn(turn).statements] == ["goal", "rule", "acceptance"]


def test_the_evaluation_turns_meet_the_published_floors():
    measured = figures(evaluate.readings())
    assert measured["rules kept"] >= 0.97
    assert measured["rule recall"] >= 0.75
    assert measured["decoys taken"] <= 0.20


def test_the_training_data_is_well_formed_and_holds_no_evaluation_turn():
    trained_on = {turn.text for turn in corpus.turns()}
    assert len(trained_on) > 4_000
    assert not trained_on & {*NAMED, *(case.text for case, _ in evaluate.readings())}


def test_weights_survive_packing():
    packed = Weights.of({"never": [1.27, -0.5], "不要": [0.25, 0.0]}).pack()
    weights, end = Weights.unpack(packed, 0)
    assert end == len(packed)
    assert weights.total(["never", "不要", "unknown"]) == pytest.approx([1.52, -0.5])
    assert "never" in weights
    assert "unknown" not in weights


def test_the_weights_load_on_first_use_and_need_no_numpy():
    script = (
        "import sys; from ledger.language.reading import read_turn, trained\n"
        "assert trained.cache_info().currsize == 0\n"
        "assert read_turn('Use tabs.').statements and 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
