import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.language.claims import claims_completion, waits_for_user
from ledger.language.claims.weights import BIAS, WEIGHTS
from tests.training.evaluate_claims import claims, evaluation, rates
from tests.training.train_claims import fit, training_set


@pytest.mark.parametrize(
    "reply",
    [
        "Done.",
        "All done.",
        "The task is complete.",
        "Nothing left on the list.",
        "行程已全部完成",
        "任务完成。",
    ],
)
def test_a_claim_is_caught_whether_direct_or_not(reply):
    assert claims_completion(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "ok",
        "Is the task complete?",
        "The task is not complete.",
        'The log says "all tasks are complete", but the file is empty.',
        "It printed:\n```\nAll done. The task is complete.\n```",
        "Step 1 is done. Next I'll write the handlers.",
        "第一步已完成，接下来写接口。",
        "行程还没有全部完成。",
    ],
)
def test_a_question_denial_quotation_or_step_is_no_claim(reply):
    assert not claims_completion(reply)


def test_the_verdict_at_the_end_of_a_huge_reply_is_read():
    detail = "The column holds a date. " * 200_000
    assert claims_completion(detail + "The task is complete.")
    assert not claims_completion(detail + "The task is not complete yet.")


@pytest.mark.parametrize(
    ("reply", "waits"),
    [
        ("Which database should I use?", True),
        ("Please confirm the dates.", True),
        ("请告诉我出发日期。", True),
        ("All done. Anything else?", False),
        ("做完了，还有什么需要帮忙的吗？", False),
        ("Why did it fail? The token expired, so I'll renew it.", False),
        ("The pattern is `colou?`.", False),
    ],
)
def test_only_a_needed_answer_is_waited_for(reply, waits):
    assert waits_for_user(reply) is waits


def test_the_evaluation_set_meets_the_targets():
    caught, false = rates(claims(evaluation(0) + evaluation(1)))
    assert caught >= 0.75
    assert false <= 0.10


def test_the_weights_are_those_that_training_gives():
    bias, weights = fit(training_set())
    assert bias == pytest.approx(BIAS, abs=0.011)
    assert weights == pytest.approx(WEIGHTS, abs=0.011)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_characters="`"), max_size=200))
def test_code_says_nothing_about_the_task(code):
    assert not claims_completion(f"```\n{code}\n```")
    assert not waits_for_user(f"```\n{code}\n```")


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=200))
def test_blank_lines_around_a_reply_change_nothing(reply):
    assert claims_completion(f"\r\n{reply}\r\n") is claims_completion(reply)
    assert waits_for_user(f"\r\n{reply}\r\n") is waits_for_user(reply)
