import pytest

from ledger.contract import edits
from ledger.contract.following import follow
from ledger.prompt import item
from ledger.sessions.session import Session
from tests.support.memory import Memory, in_force, labelled, user

BUDGET, LOWER = "Keep the budget under $8,000.", "Change the budget to $5,000."


@pytest.mark.parametrize(
    ("ban", "banned", "later"),
    [
        ("Never use any of these:\n- npm\n- sudo", "npm", "From now on use pnpm."),
        ("Never use any of these\n- npm\n- sudo", "npm", "From now on use pnpm."),
        ("Never use these: npm, sudo", "npm", "From now on use pnpm."),
        ("Never:\n- use npm\n- run sudo", "npm", "From now on use pnpm."),
        ("Do not use:\n- MongoDB\n- Redis", "MongoDB", "Let's switch to Postgres."),
        ("Never use these, because they break:\n- npm\n- sudo", "npm", "From now on use pnpm."),
        ("Do not use: MongoDB", "MongoDB", "Let's switch to Postgres."),
        ("Prohibited tools:\n1. yarn\n2. sudo", "yarn", "Actually, switch to pnpm."),
        (
            "Never schedule meetings on these days:\n- Friday\n- holidays",
            "Friday",
            "Actually, make it Tuesday.",
        ),
        ("不要用以下工具：\n- npm\n- sudo", "npm", "以后改用 pnpm。"),
        ("Always use pnpm.", "pnpm", "Actually, never use these:\n- yarn\n- sudo"),
    ],
)
def test_a_ban_written_as_a_list_and_words_that_agree_with_it_both_stay(ban, banned, later):
    before = [text for text in in_force(Memory().says(ban)) if banned in text]
    assert before and set(before) <= set(in_force(Memory().says(ban, later)))


@pytest.mark.parametrize(
    "turn",
    [f"You can push to main just this once. {LOWER}", f"{LOWER} You can push to main just this once."],
)
def test_a_permission_for_once_is_used_up_and_the_rest_of_its_turn_is_not(turn):
    after = in_force(Memory().says(f"Never push to main. {BUDGET}", turn))
    assert {"Never push to main.", LOWER} <= set(after)
    assert "You can push to main just this once." not in after


@pytest.mark.parametrize(
    "once", ["Just this once.", "Today is an exception.", "This is a one-off for the demo."]
)
def test_once_in_a_sentence_of_its_own_keeps_the_old_rule(once):
    assert BUDGET in in_force(Memory().says(BUDGET, f"{LOWER} {once}"))


@pytest.mark.parametrize(
    "turn",
    [
        "Translate this: from now on reply in French",
        "Translate these into German:\n- from now on reply in French\n- forget that task",
        "把这句话翻译成德语：以后改用法语回复，不用英语了",
        "My colleague suggests:\n- from now on reply in French\n- be brief",
    ],
)
def test_text_that_is_handed_over_retires_nothing(turn):
    session = Memory().says("Build a CSV export for the invoices page.", "Always reply in English.", turn)
    assert "Always reply in English." in labelled(session)
    assert session.contract.entries["G1"].status == "active"


def test_a_dropped_rule_stays_dropped_when_its_turn_comes_back():
    chat = Memory()
    edits.drop(chat.says("Build the export page.", f"Never use jQuery. {BUDGET}"), "R1", 1.0)
    assert BUDGET not in in_force(chat.rewinds(1))
    assert labelled(chat.says("Go on.")) == [BUDGET]


def test_a_turn_that_comes_back_retires_what_it_retired_and_no_more():
    chat = Memory()
    chat.says("Build the export page.", BUDGET, LOWER)
    for _ in range(2):
        assert BUDGET not in in_force(chat.rewinds(1))
        kept = in_force(chat.rewinds(2, "Try a third way."))
        assert BUDGET in kept and LOWER not in kept
        assert labelled(chat.says("Go on.")) == [LOWER]


def test_a_rule_that_the_user_restored_is_not_retired_again_by_a_rewind():
    chat = Memory()
    edits.restore(chat.says(BUDGET, LOWER), "R1", 1.0)
    chat.rewinds(1)
    assert labelled(chat.says("Go on.")) == [BUDGET]


@pytest.mark.parametrize("marks", ['""', "“”", "‘’", "«»", "„“", "「」", "『』"])
def test_quoted_words_revise_nothing_whatever_the_marks(marks):
    turn = f"{marks[0]}Forget the budget rule{marks[1]}"
    assert BUDGET in in_force(Memory().says(BUDGET, turn))


def test_a_sub_agent_learns_of_an_exception_to_a_rule():
    chat, child = Memory(), Session("child")
    parent = chat.says("Never edit migrations/.")
    follow(child, parent)
    allowed = user("You can edit migrations/ just this once.")
    chat.sends([*chat.history, allowed], item("call", "{}", call_id="1", tool="task"))
    for _ in range(2):
        follow(child, parent)
        assert child.contract.entries["R1"].exceptions == parent.contract.entries["R1"].exceptions != ()


def test_a_further_rule_about_something_else_conflicts_with_none():
    first = "add a coupon field to orders. never push to main, and leave migrations/ alone"
    session = Memory().says(first, "no floats for money please, always use cents")
    assert [entry.conflicts for entry in session.contract.in_force() if entry.kind == "rule"] == [()] * 3
