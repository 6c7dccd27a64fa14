"""A rule in so many words is a rule, whatever it is about."""

import pytest

from ledger.language.reading import read_turn


@pytest.mark.parametrize(
    "turn",
    [
        "Plan the move. Never tell the landlord.",
        "Never delete the blue folder.",
        "You must not restart the server.",
        "Do not email my boss.",
        "必须用中文回复。",
        "不要告诉房东。",
    ],
)
def test_a_plain_rule_is_a_rule(turn):
    assert read_turn(turn).statements[-1].kind == "rule"


@pytest.mark.parametrize(
    "turn",
    [
        "Never mind.",
        "never seen that error before",
        "必须用管理员权限吗",
        "Put this into French: Never swim alone.",
    ],
)
def test_the_same_words_otherwise_meant_are_not(turn):
    assert "rule" not in [ranked.kind for ranked in read_turn(turn).statements]
