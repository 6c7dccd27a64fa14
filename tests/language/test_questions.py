"""A short answer, and the question that it needs."""

import pytest

from ledger.language.questions import MAX_QUESTION_CHARS, closing_question, is_answer


@pytest.mark.parametrize(
    "turn",
    [
        "yes",
        "No.",
        "Yes, please",
        "the second one",
        "Option B",
        "2",
        "go with the first",
        "好的",
        "第二个吧",
        "👍",
    ],
)
def test_a_short_answer_is_marked(turn):
    assert is_answer(turn)


@pytest.mark.parametrize(
    "turn",
    ["No new dependencies.", "Use the second database for reads.", "ok?", "不要改配置", "1. Add a field"],
)
def test_a_statement_that_stands_alone_is_no_answer(turn):
    assert not is_answer(turn)


@pytest.mark.parametrize(
    ("reply", "question"),
    [
        (
            "I added it. Should the old column stay, e.g. for reports?",
            "Should the old column stay, e.g. for reports?",
        ),
        (
            "Done.\n\nWhich store do you want?\n1. SQLite\n2. Redis",
            "Which store do you want?\n1. SQLite\n2. Redis",
        ),
        ("Two ways:\n- train\n- ferry\n\nWhich do you prefer?", "- train\n- ferry\nWhich do you prefer?"),
        ("It can be red or blue. Which one?", "It can be red or blue. Which one?"),
        (
            "Shall I keep prices in euros from here on?\n\nI would.",
            "Shall I keep prices in euros from here on?",
        ),
        ("要保留旧接口吗？", "要保留旧接口吗？"),
        ("Why did it fail? The port was taken. I freed it. All tests pass.", ""),
        ("```\nx = a ? b : c\n```", ""),
        ("", ""),
    ],
)
def test_a_reply_gives_the_question_that_it_ends_on(reply, question):
    assert closing_question(reply) == question


def test_long_options_are_all_shortened_so_that_each_can_be_told():
    options = "\n".join(f"{number}. {name} {'and so on ' * 30}" for number, name in enumerate("XYZ", 1))
    question = closing_question("log\n" * 100_000 + f"Which plan shall I follow?\n{options}")
    assert len(question) <= MAX_QUESTION_CHARS
    assert [line[:4] for line in question.splitlines()] == ["Whic", "1. X", "2. Y", "3. Z"]
