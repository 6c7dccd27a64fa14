"""Retries, forks, undone turns and sub-agents, and that one conversation's words never reach another."""

import asyncio

import pytest

from tests.support.agent import Agent, exited, writes
from tests.support.model import refusal
from tests.support.wire import Turn

TASK = "Add a discount field to the order API. Never edit migrations/."
RULE, LATER_RULE = "Never edit migrations/.", "Always write comments in Spanish."
NEXT_TASK = "Now add a tax field to the invoice API."
ERRAND = "Find every caller of create_order. Never touch the README."


@pytest.mark.parametrize("name", [None, "named"])
async def test_a_retry_teaches_nothing_twice(proxy, name):
    agent = Agent(proxy, name=name)
    for text in (TASK, LATER_RULE):
        await agent.says(text, refusal(500, "Try again."))
        assert (await agent.goes_on()).unchanged
    assert len(await proxy.api("sessions")) == 1
    assert len(await agent.entries()) == 3


async def test_the_same_opening_and_a_stock_reply_join_no_two_conversations(proxy):
    first, second = Agent(proxy), Agent(proxy)
    for agent in (first, second):
        await agent.says("Hello.", "Hello! How can I help?")
    await first.says(RULE, "Noted.")
    await second.says(LATER_RULE, "Noted.")
    for agent, own, other in ((first, RULE, LATER_RULE), (second, LATER_RULE, RULE)):
        await agent.compacts()
        pin = (await agent.says("Carry on.")).pin
        assert own in pin
        assert other not in pin


async def test_the_same_long_reply_to_other_words_is_another_conversation(proxy):
    canned = (
        "I am sorry, but I am not able to help with that request at the moment. Please try again later on."
    )
    first, second = Agent(proxy), Agent(proxy)
    await first.says(RULE, canned)
    second.history = [
        {"role": "user", "content": "Tell me a joke."},
        {"role": "assistant", "content": canned},
    ]
    assert (await second.says("Please?")).unchanged
    assert first.session != second.session


async def test_an_edited_turn_is_undone_and_what_it_revoked_comes_back(proxy):
    agent = Agent(proxy, name="named")
    await agent.says(TASK)
    await agent.says(f"standfast: drop R1\n{LATER_RULE}")
    del agent.history[2:]
    await agent.says("Make it a percentage.")
    assert [(await agent.entry(words))["status"] for words in (RULE, LATER_RULE)] == ["active", "undone"]
    assert (await agent.ledger())["windows"] == 1
    await agent.compacts()
    assert LATER_RULE not in (await agent.says("Carry on.")).pin


async def labels(agent):
    return {entry["text"]: entry["kind"] for entry in await agent.entries(status="active")}


async def test_an_undone_turn_gives_back_the_labels_that_it_changed_until_it_returns(proxy):
    agent = Agent(proxy, name="named")
    await agent.says(TASK)
    before = await labels(agent)
    await agent.says(f"standfast: dismiss R1\n{NEXT_TASK}")
    after, whole = await labels(agent), list(agent.history)
    assert (list(before.values()), list(after.values())) == (["goal", "rule"], ["said", "said", "goal"])

    del agent.history[2:]
    await agent.says("standfast: on", writes("migrations/0007.py"))
    assert await labels(agent) == before
    assert await agent.alerts() == ["violation"]
    agent.history = whole
    await agent.says("standfast: on")
    assert await labels(agent) == after


async def test_a_fork_has_the_labels_of_the_point_where_it_parted(proxy):
    original = Agent(proxy)
    await original.says(TASK)
    fork, before = original.copy(), await labels(original)
    await original.says(f"standfast: dismiss R1\n{NEXT_TASK}")
    await fork.says(LATER_RULE)
    assert await labels(fork) == before | {LATER_RULE: "rule"}


async def test_a_forks_compaction_is_not_said_to_carry_what_its_parents_request_of_that_number_brought(proxy):
    original = Agent(proxy)
    await original.says(TASK)
    await original.says(LATER_RULE)
    fork = original.copy()
    await original.says(NEXT_TASK)
    await fork.says("Never use floats for money.")
    await fork.compacts()
    assert [(r["kind"], len(r["carried"])) for r in await fork.requests()] == [("turn", 4), ("compaction", 0)]


async def test_without_an_id_a_branch_is_a_fork_that_knows_nothing_of_the_other_branch(proxy):
    original = Agent(proxy)
    await original.says(TASK)
    fork = original.copy()
    await original.says(LATER_RULE)
    await fork.says("Never use floats for money.")
    assert (await fork.ledger())["parent"] == original.session

    for agent, own, other in ((fork, "floats", "Spanish"), (original, "Spanish", "floats")):
        await agent.says("How is it going so far with the field?")
        await agent.compacts()
        pin = (await agent.says("Carry on.")).pin
        assert RULE in pin and own in pin and other not in pin


async def test_a_fork_keeps_the_pins_of_the_history_that_it_shares(proxy):
    original = Agent(proxy)
    await original.says(TASK)
    await original.compacts()
    resumed = await original.says("Carry on.")
    fork = original.copy()
    await original.says(LATER_RULE)
    forked = await fork.says("Try another way.")
    assert fork.session != original.session
    assert forked.got.items[: len(resumed.got.items)] == resumed.got.items
    assert forked.pins == resumed.pins


@pytest.mark.parametrize("name", [None, "shared"])
async def test_a_sub_agent_inherits_the_rules_and_teaches_nothing(proxy, name):
    parent, child = Agent(proxy, name=name), Agent(proxy, name=name)
    await parent.says(f"{TASK} Finish only when pytest passes.", Turn(calls=[("task", {"prompt": ERRAND})]))
    pin = (await child.says(ERRAND, "All done. The task is complete.")).pin
    assert RULE in pin
    assert "background only" in pin
    assert (await child.ledger())["parent"] == parent.session

    await proxy.api(f"sessions/{parent.session}/entries", "POST", {"text": LATER_RULE})
    assert LATER_RULE in (await child.says("Anything more?")).pin
    await parent.returns(exited(0))
    for agent in (parent, child):
        ledger = await agent.ledger()
        assert (ledger["windows"], ledger["claims"]) == (1, [])
        assert not [entry for entry in ledger["entries"] if "README" in entry["text"]]


async def test_a_sub_agent_reads_its_parents_turns_whole_though_a_part_is_finished(proxy):
    parent, child = Agent(proxy), Agent(proxy)
    await parent.says(TASK, "All done. The task is complete.")
    await parent.says(NEXT_TASK, Turn(calls=[("task", {"prompt": ERRAND})]))
    assert (await parent.entry("discount"))["status"] == "done"
    assert f"[1] {TASK}" in (await child.says(ERRAND)).pin


async def test_a_side_request_teaches_nothing_and_gets_no_pin(proxy):
    agent = Agent(proxy, name="named")
    await agent.says(TASK)
    await agent.compacts()
    title = await agent.post(
        agent.body(
            [{"role": "user", "content": LATER_RULE}], "Generate a short title for this conversation.", ()
        )
    )
    assert title.unchanged
    assert (await agent.requests())[-1]["kind"] == "side"
    assert not [entry for entry in await agent.entries() if "Spanish" in entry["text"]]


async def test_a_pin_that_comes_back_is_no_entry_and_is_not_sent_twice(proxy):
    agent = Agent(proxy, "responses", "named")
    await agent.says(TASK)
    await agent.compacts()
    resumed = await agent.says("Carry on.")
    count = len(await agent.entries())
    agent.history = [*resumed.got.items, *resumed.reply["output"]]
    assert (await agent.says("More?")).pins == resumed.pins
    await agent.says(resumed.pin.replace("migrations", "docs"))
    assert len(await agent.entries()) == count + 1


async def test_parallel_requests_in_one_session_share_one_pin(proxy):
    agent = Agent(proxy, name="named")
    await agent.says(TASK)
    await agent.compacts()
    await asyncio.gather(*(agent.copy().says("Carry on.") for _ in range(8)))
    assert len({received.raw for received in proxy.model.received[-8:]}) == 1
    ledger = await agent.ledger()
    assert (ledger["windows"], len(ledger["pins"]), ledger["requests"]) == (2, 1, 10)


async def test_a_second_thread_under_the_same_name_costs_the_first_no_cache(proxy):
    main, other = Agent(proxy, name="named"), Agent(proxy, name="named")
    await main.says(TASK)
    await main.compacts()
    resumed = await main.says("Carry on.")
    await other.says("Is this command safe to run?")
    later = await main.says("More.")
    assert later.got.items[: len(resumed.got.items)] == resumed.got.items


async def test_the_same_conversation_run_twice_keeps_its_rules_both_times(proxy):
    for _ in range(2):
        agent = Agent(proxy)
        await agent.says(TASK, "Fine.")
        await agent.compacts("The agent has started on the discount field, and nothing is blocked.")
        assert RULE in (await agent.says("Carry on.", "Fine.")).pin
    assert [session["requests"] for session in await proxy.api("sessions")] == [3, 3]
