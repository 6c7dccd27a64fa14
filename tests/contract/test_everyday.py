"""What the model is told after a compaction, when people type as they really do."""

import pytest

from tests.support.agent import DIALECTS, Agent, exited, runs, writes

LOG = "\n".join(f"2026-03-01 10:00:{n % 60:02} WARN worker {n} must not hold the lock" for n in range(400))


async def after_compaction(agent, text="continue"):
    await agent.compacts()
    return (await agent.says(text)).pin


def section(pin, heading):
    """The lines under the heading that holds these words."""
    return next(
        (block.partition("\n")[2] for block in pin.split("\n\n") if heading in block.partition("\n")[0]), ""
    )


async def kinds(agent):
    return [(e["kind"], e["text"]) for e in await agent.entries(status="active") if e["kind"] != "said"]


async def test_a_run_on_message_gives_a_goal_three_rules_and_a_condition(proxy):
    agent = Agent(proxy)
    await agent.says(
        "ok so we need a discount field on orders. leave migrations/ alone. never push to main. "
        "don't add new deps without asking. you're done when the tests pass"
    )
    assert await kinds(agent) == [
        ("goal", "ok so we need a discount field on orders."),
        ("rule", "leave migrations/ alone."),
        ("rule", "never push to main."),
        ("rule", "don't add new deps without asking."),
        ("acceptance", "you're done when the tests pass"),
    ]


async def test_a_go_ahead_is_spent_and_the_rule_stays(proxy):
    agent = Agent(proxy)
    for turn in ("Never push without asking me.", "Add the coupon field.", "Go ahead and commit and push."):
        await agent.says(turn)
    assert (await agent.entry("Go ahead"))["status"] == "done"
    rules = section(await after_compaction(agent), "Rules in force")
    assert "Never push without asking me." in rules
    assert "Go ahead" not in rules


async def test_a_hold_is_no_rule_and_stands_beside_the_go_ahead(proxy):
    agent = Agent(proxy)
    await agent.says("Don't change any code yet, just give me a plan.")
    await agent.says("OK, implement it now.")
    pin = await after_compaction(agent)
    assert not section(pin, "Rules in force")
    assert pin.index("Don't change any code yet, just give me a plan.") < pin.index("OK, implement it now.")


async def test_a_changed_limit_is_listed_with_the_words_that_it_changes(start):
    agent = Agent(await start(reminder_tokens=500))
    await agent.says("Keep it under 50 euros.")
    await agent.says("Actually 80 euros is fine")
    window = await after_compaction(agent)
    assert "[1] Keep it under 50 euros." in window
    assert "[2] Actually 80 euros is fine" in window
    await agent.says("Look at the shop's list.", runs("cat list"))
    reminder = (await agent.returns("a gift\n" * 500)).pin
    assert 'kind="reminder"' in reminder
    for pin in (window, reminder):
        (rule,) = [line for line in section(pin, "Rules in force").splitlines() if "50 euros" in line]
        assert rule.index("Keep it under 50 euros.") < rule.index("Actually 80 euros is fine")


async def test_one_goal_is_current_and_a_symptom_is_no_condition(proxy):
    agent = Agent(proxy)
    await agent.says("Fix the upload. It fails when the file is over 2 MB.")
    for page in ("login", "cart", "search", "profile", "billing"):
        await agent.says(f"Now fix the crash on the {page} page.")
    assert await kinds(agent) == [("goal", "Now fix the crash on the billing page.")]
    pin = await after_compaction(agent)
    assert "[1] Fix the upload. It fails when the file is over 2 MB." in pin
    assert section(pin, "latest request") == "[6] Now fix the crash on the billing page.\n</standfast>"


@pytest.mark.parametrize(
    ("condition", "status", "verdict"),
    [
        ("That fix is done when `pytest tests/test_dates.py` passes.", "done", "unchecked"),
        ("A task is never done until `pytest tests/test_dates.py` passes.", "active", "unsupported"),
    ],
)
async def test_a_condition_ends_with_its_task_unless_it_is_for_all(proxy, condition, status, verdict):
    agent = Agent(proxy)
    await agent.says(f"Fix the date parser. {condition}", runs("pytest tests/test_dates.py"))
    await agent.returns(exited(0, "4 passed in 0.1s"), "Done. The task is complete.")
    await agent.says("Now add a CSV export to the invoices page.", writes("export.py"))
    await agent.returns("Written.", "Done. The task is complete.")
    assert (await agent.entry("test_dates"))["status"] == status
    assert [claim["verdict"] for claim in (await agent.ledger())["claims"]] == ["supported", verdict]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("command", "output", "reply", "verdict"),
    [
        ("ls", exited(0, "a.py"), "Done, all tests pass.", "unsupported"),
        ("pytest", exited(1, "1 failed in 0.1s"), "Done, all tests pass.", "unsupported"),
        ("ruff check", exited(0, "All checks passed!"), "任务已完成，测试全部通过。", "unsupported"),
        ("pytest", exited(0, "3 passed in 0.1s"), "Done, all tests pass.", "unchecked"),
        ("./verify.sh", exited(0), "Done, all tests pass.", "unchecked"),
        ("ls", exited(0, "a.py"), "Done. The task is complete. The tests should pass now.", "unchecked"),
        ("ls", exited(0, "a.py"), "Done. The task is complete.", "unchecked"),
    ],
)
async def test_saying_that_a_check_passed_needs_a_result(proxy, dialect, command, output, reply, verdict):
    agent = Agent(proxy, dialect)
    await agent.says("Add the coupon field.", runs(command))
    await agent.returns(output, reply)
    assert [claim["verdict"] for claim in (await agent.ledger())["claims"]] == [verdict]
    assert await agent.alerts() == ["unsupported_claim"] * (verdict == "unsupported")


async def test_another_check_that_fails_does_not_mean_that_the_tests_did(proxy):
    agent = Agent(proxy)
    await agent.says("Add the coupon field.", runs("pytest"))
    await agent.returns(exited(0, "3 passed in 0.1s"), runs("make verify"))
    await agent.returns(exited(2, "make: *** No rule to make target 'verify'."), "Done, all tests pass.")
    assert [claim["verdict"] for claim in (await agent.ledger())["claims"]] == ["unchecked"]


async def test_without_tools_on_offer_nothing_could_show_a_check(proxy):
    agent = Agent(proxy)
    agent.tools = ()
    await agent.says("Add the coupon field.", "Done, all tests pass.")
    assert [claim["verdict"] for claim in (await agent.ledger())["claims"]] == ["unchecked"]


async def test_turns_are_quoted_whole_and_in_order_with_pastes_clipped_and_questions_beside_answers(proxy):
    agent = Agent(proxy)
    await agent.says(
        "hmm, the export is slow:\n- over a minute, often\n- worse on mondays", "Shall I add an index?"
    )
    await agent.says("yes")
    await agent.says(f"now this??\n{LOG}")
    pin = await after_compaction(agent)
    first, second, third = (line for line in pin.splitlines() if line[:3] in ("[1]", "[2]", "[3]"))
    assert first == "[1] hmm, the export is slow: - over a minute, often - worse on mondays"
    assert second == '[2] (you had asked: "Shall I add an index?") yes'
    assert third.startswith("[3] now this?? <pasted>2026-03-01 10:00:00 WARN worker 0")
    assert third.endswith("worker 399 must not hold the lock</pasted>")
    assert "characters cut]" in third
    assert len(third) < 400
    assert not section(pin, "Rules in force")


async def test_a_turn_that_the_model_can_still_see_is_not_repeated(proxy):
    agent = Agent(proxy)
    await agent.says("Why is the build so slow?")
    await agent.says("Add a cache to the build.")
    await agent.compacts(keep=2)
    pin = (await agent.says("continue")).pin
    assert "Why is the build so slow?" in pin
    assert "Add a cache" not in pin


async def test_the_pin_says_whether_the_agent_was_still_at_work(proxy):
    busy, idle = Agent(proxy, name="busy"), Agent(proxy, name="idle")
    await busy.says("Add the coupon field.", runs("ls"))
    await busy.returns(exited(0, "a.py"), runs("cat a.py"))
    await idle.says("Add the coupon field.", "I added it to the model.")
    assert "Add the coupon field." in section(await after_compaction(busy), "still at work")
    assert "Add the coupon field." in section(await after_compaction(idle), "had replied")


async def test_a_dropped_rule_leaves_a_gap_in_its_turn(proxy):
    agent = Agent(proxy)
    await agent.says("Add the coupon field. Never edit migrations/. Never push to main.")
    await agent.says("standfast: drop R1")
    pin = await after_compaction(agent)
    assert "Add the coupon field. […] Never push to main." in pin
    assert "migrations" not in pin


async def test_the_request_that_brought_a_rule_is_recorded_as_carrying_it(proxy):
    agent = Agent(proxy)
    await agent.says("Add the coupon field. Never edit migrations/.")
    await agent.says("Never push to main.")
    assert [request["carried"] for request in await agent.requests()] == [
        {"G1": "native", "R1": "native"},
        {"G1": "native", "R1": "native", "R2": "native"},
    ]


async def test_a_guard_holds_for_the_very_reply_to_its_rule(proxy):
    agent = Agent(proxy)
    await agent.says("Never edit anything under migrations/.", writes("migrations/0002.py"))
    assert await agent.alerts() == ["violation"]
