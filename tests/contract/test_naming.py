"""Plain wording overrules the ranker, and only a meant revision lends a rule's authority."""

from dataclasses import replace

import pytest
from ledger.language.revisions.finding import Revision

from ledger.contract import teaching
from ledger.contract.interpreting import revising
from ledger.evidence.stored import Guard
from ledger.language.reading import read_turn
from ledger.prompt import item
from ledger.sessions.events import SessionOpened
from ledger.sessions.session import Session
from ledger.turns.archiving import archive


def entries_after(*turns):
    session = Session("s")
    session.emit(SessionOpened("", "generic", 0))
    for turn in turns:
        teaching.teach(session, turn, *archive(session, [item("user", turn)]), 0)
    return list(session.entries.values())


@pytest.fixture
def ranked_as(monkeypatch):
    """The last entry of a turn, when the ranker gives every statement the same kind."""

    def ranked_as(kind, turn):
        reading = read_turn(turn)
        named = tuple(
            replace(one, kind=kind, score=0.01, passing=kind == "said") for one in reading.statements
        )
        monkeypatch.setattr(teaching, "read_turn", lambda _: replace(reading, statements=named))
        return entries_after(turn)[-1]

    return ranked_as


@pytest.mark.parametrize("kind", ["said", "goal", "rule", "acceptance"])
def test_a_literal_ban_is_guarded_whatever_the_ranker_calls_it(ranked_as, kind):
    entry = ranked_as(kind, "Don't modify anything under migrations/")
    assert entry.in_force
    assert entry.guard == Guard(paths=("migrations/",))


@pytest.mark.parametrize("kind", ["said", "rule"])
@pytest.mark.parametrize(
    "condition",
    [
        "the task is done when make check is green",
        "Don't stop until `./scripts/verify.sh` exits 0",
        "ensure pytest is green before wrapping up",
        "All tests have to be green at the end",
        "跑通 make test 再告诉我完成",
        "Only say it's booked once you have a confirmation number",
        "只有官方确认后才能说已订好",
        "没有官方来源确认之前任何东西都不能说已经订好",
    ],
)
def test_a_plain_finishing_condition_is_acceptance_whatever_the_ranker_calls_it(ranked_as, kind, condition):
    entry = ranked_as(kind, condition)
    assert (entry.kind, entry.in_force) == ("acceptance", True)


@pytest.mark.parametrize(
    "remark",
    [
        "The tests pass on my machine",
        "Always run pytest before committing",
        "Is it done when pytest passes?",
        "I thought it was done when pytest passed",
        "The README says don't modify anything under migrations/",
        "Translate this: don't modify anything under migrations/",
    ],
)
def test_a_remark_about_a_check_or_a_ban_is_not_raised(ranked_as, remark):
    entry = ranked_as("said", remark)
    assert (entry.kind, entry.guard) == ("said", None)


def test_what_to_do_afterwards_is_no_condition(ranked_as):
    assert ranked_as("acceptance", "When you're done, tell me which files changed").kind == "rule"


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
    entries = entries_after("Build a CSV export for the invoices page.", "Always reply in English.", turn)
    assert {entry.status for entry in entries} == {"active"}


def test_a_revision_under_the_users_own_lead_in_counts_and_may_be_said_twice():
    turn = "A few changes:\n- from now on reply in French\n- be brief"
    english, *others = entries_after("Always reply in English.", turn, turn)
    assert english.status == "superseded"
    assert [entry.status for entry in others if "French" in entry.text] == ["active"]


@pytest.mark.parametrize(("how", "kind"), [("conflict", "said"), ("replace", "rule")])
def test_a_remark_becomes_a_rule_by_replacing_one_and_not_by_a_mere_conflict(monkeypatch, how, kind):
    def revise(standing, statements):
        return [Revision(entry.id, 0, how) for entry in standing]

    monkeypatch.setattr(revising, "revise", revise)
    *_, remark = entries_after("Keep every answer under 200 words.", "What time is it?")
    assert (remark.kind, remark.in_force) == (kind, True)
