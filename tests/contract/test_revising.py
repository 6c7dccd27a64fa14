import pytest

from ledger.contract import edits
from ledger.contract.following import follow
from ledger.contract.undoing import as_of
from ledger.prompt import item
from ledger.sessions.session import Session
from tests.support.memory import Memory, in_force, user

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
    ("listed", "later", "gone"),
    [
        ("Never use any of these:\n- npm\n- sudo", "You can use npm now.", "npm"),
        ("Tools to use:\n- npm\n- Postgres", "From now on use pnpm.", "npm"),
        ("Never break these rules:\n- Use npm\n- Write tests", "From now on use pnpm.", "Use npm"),
    ],
)
def test_an_item_of_a_list_can_still_be_revised(listed, later, gone):
    chat = Memory()
    assert gone in in_force(chat.says(listed))
    assert gone not in in_force(chat.says(later))


@pytest.mark.parametrize(
    "turn",
    [f"You can push to main just this once. {LOWER}", f"{LOWER} You can push to main just this once."],
)
def test_a_permission_for_once_leaves_the_other_changes_of_its_turn_lasting(turn):
    assert in_force(Memory().says(f"Never push to main. {BUDGET}", turn)) == ["Never push to main.", LOWER]


def test_beside_another_change_for_once_a_change_is_neither_spent_nor_retires():
    session = Memory().says(f"Use port 8080. {BUDGET}", f"Just this once, use port 9090 instead. {LOWER}")
    assert in_force(session) == ["Use port 8080.", BUDGET, LOWER]


@pytest.mark.parametrize(
    "once", ["Just this once.", "Today is an exception.", "This is a one-off for the demo."]
)
def test_once_in_a_sentence_of_its_own_covers_the_turn(once):
    assert BUDGET in (after := in_force(Memory().says(BUDGET, f"{LOWER} {once}"))) and LOWER not in after


@pytest.mark.parametrize(
    ("command", "later"),
    [
        ("Revert that last commit and set the timeout to 30 seconds", "Actually, make it 60 seconds."),
        ("Restart the server now, use port 8080", "Actually, make it 9090."),
    ],
)
def test_revising_a_one_off_command_does_not_put_the_rest_of_it_in_force(command, later):
    assert set(in_force(Memory().says(command, later))) <= {later}


def test_what_remains_of_a_rule_comes_and_goes_with_the_turn_that_cut_it():
    chat = Memory()
    session = chat.says("Plan the trip.")
    whole = edits.add(session, "Never fly at night, and keep the budget under $8,000.", 1.0).text
    before = in_force(chat.says("Go on."))
    last = len(session.keys) - 1
    after = in_force(chat.says(LOWER))
    assert "Never fly at night" in after and whole not in after
    assert [entry.text for entry in as_of(session, last) if entry.in_force] == before
    assert in_force(chat.rewinds(2, "Continue.")) == before
    assert in_force(chat.says("Go on.")) == after


def test_a_dropped_rule_stays_dropped_when_its_turn_comes_back():
    chat = Memory()
    edits.drop(chat.says("Build the export page.", f"Never use jQuery. {BUDGET}"), "R1", 1.0)
    assert BUDGET not in in_force(chat.rewinds(1))
    assert in_force(chat.says("Go on.")) == ["Build the export page.", BUDGET]


def test_a_turn_that_comes_back_retires_what_it_retired_and_no_more():
    chat = Memory()
    chat.says("Build the export page.", BUDGET, LOWER)
    for _ in range(2):
        assert BUDGET not in in_force(chat.rewinds(1))
        kept = in_force(chat.rewinds(2, "Try a third way."))
        assert BUDGET in kept and LOWER not in kept
        assert in_force(chat.says("Go on.")) == ["Build the export page.", LOWER]


def test_a_rule_that_the_user_restored_is_not_retired_again_by_a_rewind():
    chat = Memory()
    edits.restore(chat.says(BUDGET, LOWER), "R1", 1.0)
    chat.rewinds(1)
    assert in_force(chat.says("Go on.")) == [BUDGET, LOWER]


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
        assert child.entries["R1"].exceptions == parent.entries["R1"].exceptions != ()
