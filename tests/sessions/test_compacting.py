"""What happens between the last turn request and a compaction still counts."""

import pytest

from tests.support.agent import DIALECTS, Agent, exited, runs, writes
from tests.support.model import refusal
from tests.support.wire import Turn

RULE = "Never edit migrations/."
TASK = "Fix the totals of the order API. Finish only when pytest passes."
DONE = "All done. The task is complete."


async def verdicts(agent):
    return [claim["verdict"] for claim in (await agent.ledger())["claims"]]


@pytest.mark.parametrize("flattened", [False, True])
@pytest.mark.parametrize("name", [None, "named"])
@pytest.mark.parametrize("dialect", DIALECTS)
async def test_an_edit_just_before_a_compaction_makes_the_evidence_stale(proxy, dialect, name, flattened):
    agent = Agent(proxy, dialect, name)
    await agent.says(TASK, runs("pytest"))
    await agent.returns(exited(0), writes("orders.py"))
    agent.adds_result("Written.")
    await agent.compacts(flattened=flattened)
    assert "orders.py" in (await agent.goes_on(DONE)).pin
    assert await verdicts(agent) == ["unsupported"]


async def test_an_edit_whose_result_is_never_sent_makes_the_evidence_stale(proxy):
    agent = Agent(proxy, "responses", "emptied")
    await agent.says(TASK, runs("pytest"))
    await agent.returns(exited(0), writes("orders.py"))
    agent.history = []
    assert "orders.py" in (await agent.goes_on(DONE)).pin
    assert await verdicts(agent) == ["unsupported"]


@pytest.mark.parametrize(("code", "evidence"), [(0, "verified"), (1, "failed")])
async def test_a_check_whose_result_ends_a_chain_before_its_compaction_is_read(proxy, code, evidence):
    agent = Agent(proxy, "responses")
    called = await agent.says(TASK, runs("pytest"))
    agent.adds_result(exited(code))
    delta = [agent.history[-1], {"role": "user", "content": RULE}, {"type": "compaction_trigger"}]
    body = {"model": "m", "previous_response_id": called.reply["id"], "input": delta}
    agent.history = (await agent.post(body, Turn(compaction="state"))).reply["output"]
    assert RULE in (await agent.goes_on()).pin
    assert (await agent.entry("pytest"))["evidence"] == evidence


@pytest.mark.parametrize("keep", [0, 1])
@pytest.mark.parametrize("name", [None, "named"])
async def test_a_turn_first_seen_in_a_compaction_request_is_taught_once(proxy, name, keep):
    agent = Agent(proxy, name=name)
    await agent.says(TASK)
    agent.history.append({"role": "user", "content": RULE})
    await agent.compacts(keep=keep, flattened=False)
    resumed = await agent.goes_on()
    # A turn that the model can still see is not repeated. A lost one is quoted once, and its rule listed once.
    stated = sorted(line for line in resumed.pin.splitlines() if RULE in line)
    assert stated == ([] if keep else [f"[2] {RULE}", f"[R1] {RULE}"])
    assert resumed.sent.decode().count(RULE) == keep
    assert [entry["text"] for entry in await agent.entries()][2:] == [RULE]
    assert len(await proxy.api("sessions")) == 1


async def test_a_compaction_that_fails_and_is_given_up_archives_nothing_twice(proxy):
    agent = Agent(proxy)
    await agent.says(TASK, runs("ls"))
    agent.adds_result(exited(0, "quarterly.csv"))
    agent.history.append({"role": "user", "content": RULE})
    for _ in range(2):
        await agent.copy().compacts(refusal(500, "Try again."), flattened=False)
    assert (await agent.goes_on()).unchanged
    for words in ("quarterly", "migrations"):
        assert len(await proxy.api(f"sessions/{agent.session}/history?q={words}")) == 1


async def test_a_named_session_whose_first_request_is_a_compaction_keeps_the_words_in_it(proxy):
    agent = Agent(proxy, name="resumed")
    agent.history = [{"role": "user", "content": RULE}, {"role": "assistant", "content": "I will keep out."}]
    await agent.compacts(flattened=False)
    assert RULE in (await agent.says("Carry on.")).pin
