"""Conversations without ids that open alike: each keeps its own words, and gets nobody else's."""

import pytest

from tests.support.agent import DIALECTS, Agent, exited, runs, writes
from tests.support.wire import Turn

RULE, OTHER_RULE = "Never edit migrations/.", "Never push to the release branch."
TASK = f"Add a discount field to the order API. {RULE}"
REPLY = "I have read the order module from end to end. The discount belongs beside the totals of each line."
SUMMARY = "The agent has read the order module closely. It means to put the discount beside the totals."


@pytest.fixture(params=["both reach the model", "one is answered from a cache"])
async def twins(request, proxy):
    first, second = Agent(proxy, "responses"), Agent(proxy, "responses")
    await first.says(TASK, REPLY)
    if "cache" in request.param:
        return first, first.copy()
    await second.says(TASK, REPLY)
    return first, second


async def compacts_flattened(agent):
    await agent.compacts(SUMMARY)


async def compacts_whole(agent):
    await agent.compacts(SUMMARY, flattened=False)


async def compacts_on_the_server(agent):
    body = agent.body([*agent.history, {"type": "compaction_trigger"}])
    agent.history = (await agent.post(body, Turn(compaction=f"state {id(agent)}"))).reply["output"]


async def compacts_elsewhere(agent):
    agent.history = [{"role": "user", "content": "Summary: the work has begun."}, agent.history[-1]]


async def slides(agent):
    del agent.history[:-1]


@pytest.mark.parametrize("rule", [OTHER_RULE, "No tabs."])
@pytest.mark.parametrize(
    "loses_history", [compacts_flattened, compacts_whole, compacts_on_the_server, compacts_elsewhere, slides]
)
async def test_a_twin_that_loses_its_history_gets_its_own_rule_and_not_the_others(twins, loses_history, rule):
    first, second = twins
    await first.says(rule, "OK.")
    await loses_history(second)
    resumed = await second.says("Carry on.")
    assert RULE in resumed.pin
    assert rule not in resumed.got.text
    assert not [entry for entry in await second.entries() if "agent" in entry["text"]]

    await first.compacts()
    pin = (await first.says("Carry on.")).pin
    assert RULE in pin and rule in pin


async def test_twins_that_get_the_same_summary_one_after_the_other_stay_apart(twins):
    first = twins[0]
    await first.says(OTHER_RULE, "OK.")
    for agent in twins:
        await agent.compacts(SUMMARY)
        pin = (await agent.says("Carry on.")).pin
        assert RULE in pin
        assert (OTHER_RULE in pin) == (agent is first)


async def test_a_summary_that_fits_two_contracts_carries_neither_and_says_so(proxy):
    agents = Agent(proxy), Agent(proxy)
    for agent, rule in zip(agents, (RULE, OTHER_RULE), strict=True):
        await agent.says(rule)
        await agent.compacts(SUMMARY)
    assert (await agents[0].says("Carry on.")).unchanged
    assert await agents[0].alerts() == ["untraced"]


async def test_a_twins_compaction_request_gets_no_pin_that_was_made_for_the_other(start):
    proxy = await start(carrier="developer")
    first = Agent(proxy, "responses")
    await first.says(TASK, REPLY)
    second = first.copy()
    await first.says("Read the invoices too.")
    del first.history[2:]
    await proxy.api(f"sessions/{first.session}/entries", "POST", {"text": OTHER_RULE})
    first.history += [{"role": "user", "content": "Read the invoices too."}]
    assert OTHER_RULE in (await first.goes_on()).pin
    assert (await second.compacts(flattened=False)).unchanged


@pytest.mark.parametrize("flattened", [True, False])
@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_task_that_is_run_again_with_only_tool_calls_keeps_its_rule(proxy, dialect, flattened):
    agents = {name: Agent(proxy, dialect) for name in ("first.py", "second.py", "third.py")}
    for name, agent in agents.items():
        await agent.says(TASK, writes(name))
        await agent.returns("Written.", runs("ls"))
    agent = agents["second.py"]
    agent.adds_result(exited(0))
    await agent.compacts(flattened=flattened)
    pin = (await agent.goes_on()).pin
    assert RULE in pin
    assert [name for name in agents if name in pin] == ["second.py"]


async def test_a_client_that_summarises_only_its_older_turns_stays_in_its_session(proxy):
    agent = Agent(proxy)
    await agent.says(TASK, REPLY)
    await agent.says(OTHER_RULE)
    older = agent.copy()
    del older.history[2:]
    await older.compacts()
    agent.history[:3] = older.history
    assert OTHER_RULE in (await agent.says("Carry on.")).pin
    assert len(await proxy.api("sessions")) == 1


async def test_stock_phrases_after_an_unknown_summary_join_no_session(proxy):
    first, second = Agent(proxy), Agent(proxy)
    for text in (RULE, "go on", "go on", "go on"):
        await first.says(text, "OK.")
    second.history = [{"role": "user", "content": "Summary: the work has begun."}, *first.history[2:]]
    assert (await second.says("go on")).unchanged


async def test_a_transcript_with_the_same_reply_to_other_words_joins_no_session(proxy):
    first, second = Agent(proxy), Agent(proxy)
    await first.says(RULE, REPLY)
    second.history = [{"role": "user", "content": "Tidy the invoice module."}, first.history[-1]]
    await second.compacts()
    assert (await second.says("Carry on.")).unchanged


async def test_a_transcript_with_no_sentence_in_it_is_traced_by_its_calls(proxy):
    agent = Agent(proxy, "responses")
    await agent.says("Fix it. No tabs.", runs("ls"))
    await agent.compacts()
    assert "No tabs." in (await agent.goes_on()).pin


async def test_a_client_without_an_id_gets_no_later_rule_of_a_twin_that_has_one(proxy):
    named, other = Agent(proxy, name="named"), Agent(proxy)
    await named.says(TASK, REPLY)
    other.history = list(named.history)
    await named.says(OTHER_RULE)
    await other.compacts()
    pin = (await other.says("Carry on.")).pin
    assert RULE in pin and OTHER_RULE not in pin
