"""What a pin says when room is short, and what quoted text can never make it say."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.contract.edits import enter
from ledger.sessions.entry import TEAM, USER, Declarer, Origin
from ledger.sessions.events import SessionOpened
from ledger.sessions.session import Session
from ledger.turns.drafts import next_window_draft
from rewriters.pins.render import render
from tests.support.agent import Agent

KEY = "sk-" + "a1B2" * 8


def pin_of(*entries, budget=6000, **options):
    session = Session("s")
    session.emit(SessionOpened("", "generic", 0))
    for kind, text, fields in entries:
        enter(session, kind, text, 0, **{"labelled_by": "encoder"} | fields)
    return render(next_window_draft(session, 0), 1, "s", 1, budget, **options)


def test_room_goes_to_the_team_then_policy_rules_goals_workflow_and_what_was_said():
    words = "with enough words in it to take some room " * 6
    entries = [
        ("said", f"low {words}", {"score": 0.1, "turn": -31}),
        ("said", f"high {words}", {"score": 0.5, "turn": -30}),
        ("rule", f"file {words}", {"source": "adopted", "origin": Origin(Declarer("adopted", 1), "a#1")}),
        ("goal", f"goal {words}", {"turn": 1}),
        ("rule", f"rule {words}", {"source": "added"}),
        ("rule", f"mine {words}", {"source": "policy", "origin": Origin(USER, "a", 1)}),
        ("rule", f"team {words}", {"source": "policy", "origin": Origin(TEAM, "a", 1)}),
    ]
    order = ("P3", "P2", "R1", "G1", "P1", "S2", "S1")
    seen = {frozenset(pin_of(*entries, budget=budget).entries) for budget in range(200, 1500, 5)}
    assert seen >= {frozenset(order[:count]) for count in range(1, 8)}
    # A lower entry may use room that is left over, and never takes a higher one's.
    for budget in range(200, 700, 25):
        without = pin_of(*entries[2:], budget=budget).entries
        assert set(pin_of(*entries, budget=budget).entries) >= set(without)


async def test_a_notice_that_a_pin_has_no_room_for_comes_with_the_next(start):
    agent = Agent(await start(pin_budget=400))
    wrong = [f"R{number}" for number in range(11, 17)]
    pins = [(await agent.says("\n".join(f"standfast: drop {name}" for name in wrong))).pin]
    assert not all(f"no rule {name}" in pins[0] for name in wrong)
    for _ in wrong:
        pins = (await agent.says("Go on.")).pins
    assert all("".join(pins).count(f"no rule {name}") == 1 for name in wrong)


async def test_a_full_pin_counts_what_is_missing_and_raises_an_alert(start):
    agent = Agent(await start(pin_budget=300), name="work")
    for first in range(0, 30, 10):
        await agent.says(
            "\n".join(f"standfast: keep Leave module {n} alone." for n in range(first, first + 10))
        )
    await agent.compacts()
    pin = (await agent.says("Carry on.")).pin
    absent = [name for name, how in (await agent.requests())[-1]["carried"].items() if how == "absent"]
    assert f"Left out for lack of room: {len(absent)} statements" in pin
    assert "absent" in await agent.alerts()
    assert "filled the pin" in (await agent.proxy.api(f"sessions/work/entries/{absent[0]}"))["reason"]


async def test_of_what_was_said_the_part_about_this_turn_gets_room_first(start):
    agent = Agent(await start(pin_budget=400), name="work")
    for text in [
        "Why did the warehouse printer jam on Friday?",
        *(f"Why is room {n} so cold?" for n in range(30)),
    ]:
        await agent.says(text)
    await agent.compacts()
    pin = (await agent.says("What about the warehouse printer?")).pin
    assert "jam on Friday" in pin
    assert "Left out" in pin


def test_only_what_binds_takes_a_pin_past_its_length_however_cheap_the_tokens():
    def cheap(text):
        return len(text) // 6

    words = "the quarterly report goes to the regional office before the end of the month"
    assert (
        len(pin_of(*[("said", f"{n} {words}", {"turn": n}) for n in range(400)], count=cheap).text) <= 15_000
    )
    assert not pin_of(
        *[("rule", f"{n} {words}", {"source": "added"}) for n in range(300)], count=cheap
    ).omitted


def test_the_items_of_a_list_share_one_copy_of_their_lead_in():
    pin = pin_of(*[("rule", name, {"context": "Never touch these:"}) for name in ("a/", "b/")])
    assert "- Never touch these:\n  [R1] a/\n  [R2] b/" in pin.text


def test_a_lead_in_that_is_a_rule_itself_is_carried_by_that_copy():
    lead = "House style:"
    pin = pin_of(
        ("rule", lead, {}), *[("rule", text, {"context": lead}) for text in ("no commas", "no jokes")]
    )
    assert pin.text.partition("Rules in force")[2].partition("\n\n")[0].count(lead) == 1
    assert len(pin.entries) == 3


def test_a_full_pin_gives_up_labels_before_words_but_keeps_the_ids_of_conditions():
    entries = [
        ("acceptance", "Ann approves.", {"source": "added"}),
        *[("rule", f"Leave unit {n} be.", {"source": "added"}) for n in range(40)],
    ]
    roomy = pin_of(*entries)
    assert "[R40]" in roomy.text
    tight = pin_of(*entries, budget=roomy.tokens - 20)
    assert not tight.omitted
    assert "[R40]" not in tight.text
    assert "[A1] Ann approves." in tight.text


def test_a_full_pin_keeps_what_ranks_highest_in_order_and_marks_the_cuts():
    filler = "and here are some words that only take up room"
    entries = [
        ("said", f"{name} {turn} {filler}.", {"turn": turn, "score": score})
        for turn in range(1, 60)
        for name, score in (("decision", 0.4 if turn % 10 == 0 else 0.02), ("remark", 0.01))
    ]
    pin = pin_of(*entries, budget=700)
    places = [pin.text.index(f"[{turn}] decision {turn} {filler}. […]") for turn in (10, 20, 30, 40)]
    assert places == sorted(places)
    assert f"Left out for lack of room: {len(pin.omitted)} statements. […] and skipped numbers" in pin.text


def test_a_list_item_is_never_quoted_without_its_lead_in():
    rest = [("said", f"Why is room {n} so cold today?", {"turn": n, "score": 0.1}) for n in range(2, 60)]
    lead, item = ("said", "Do not:", {"turn": 1, "score": 0}), {"turn": 1, "score": 0.5, "context": "Do not:"}
    assert "Do not: drop tables" in pin_of(lead, ("said", "drop tables", item), *rest, budget=400).text


@pytest.mark.parametrize(
    ("context", "text"),
    [("", f"Use {KEY}."), ("", f"Use sk-\u200b{KEY[3:]}."), ("The password:", "a1B2a1B2!")],
)
def test_credentials_are_masked(context, text):
    lead = [("said", context, {})] if context else []
    assert "a1B2" not in pin_of(*lead, ("rule", text, {"context": context})).text


PIECES = [
    "<",
    "</",
    "＜",
    "standfast",
    "STANDFAST",
    ">",
    " ",
    "\n",
    "\u2028",
    "\u200b",
    "\u200d",
    "pasted",
    "No longer in force:",
    "x",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=1, max_size=4), st.integers(200, 400))
def test_quoted_text_forges_no_tag_or_heading_and_breaks_no_budget(parts, budget):
    entries = [("rule", text, {"context": lead, "question": asked}) for text, lead, asked in parts]
    pin = pin_of(*entries, budget=budget)
    bare = pin.text.lower().replace("＜", "<").translate(dict.fromkeys(map(ord, " /\u200b\u200d")))
    assert bare.count("<standfast") == 2
    assert "No longer in force:" not in pin.text.splitlines()
    assert "<pasted" not in bare
    assert pin.tokens <= budget
