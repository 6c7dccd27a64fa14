"""Unlucky timing and odd bodies cost no record, and send no pin astray."""

import asyncio
from contextlib import ExitStack

import pytest

from tests.faults.test_ledger import locked
from tests.support.agent import Agent
from tests.support.model import refusal

RULE = "Never edit migrations/."


@pytest.mark.parametrize(("replies_before", "statuses"), [(0, [400, 499]), (1, [400, 200])])
async def test_a_client_that_leaves_while_the_ledger_is_at_work_leaves_whole_records(
    proxy, replies_before, statuses
):
    agent, waiting = Agent(proxy, name="s"), asyncio.Event()
    await agent.says(RULE)
    await agent.compacts()
    await agent.entries()
    replies = [refusal(400, "Blocked."), "Fine."]
    proxy.model.script += replies[:replies_before]

    with ExitStack() as lock:

        def answers_behind_a_lock(_):
            lock.enter_context(locked(proxy))
            waiting.set()
            return replies[replies_before]

        proxy.model.decide = answers_behind_a_lock
        asking = asyncio.create_task(agent.says("Carry on."))
        await waiting.wait()
        await asyncio.sleep(0.2)  # the reply reaches the proxy, whose record of it waits for the lock
        asking.cancel()
        await asyncio.sleep(0.2)
    recorded = []
    async with asyncio.timeout(30):
        while len(recorded) < len(statuses):
            await asyncio.sleep(0.02)
            recorded = [request["status"] for request in (await agent.requests())[2:] if request["status"]]
    assert recorded == statuses


async def test_without_the_ledger_a_greeting_and_a_stock_reply_do_not_earn_anothers_pin(proxy):
    owner = Agent(proxy, "responses")
    await owner.says("Hello", "Hi!")
    stranger = owner.copy()
    await proxy.api(f"sessions/{owner.session}/entries", "POST", {"text": RULE})
    pins = (await owner.says("Tidy the orders module.", "Done.")).pins
    stranger.history += [{"role": "user", "content": "Book a table for two."}, owner.history[-1]]
    with locked(proxy):
        assert (await stranger.says("Thanks.")).unchanged
        assert (await owner.says("Thanks.")).pins == pins != []


@pytest.mark.parametrize(
    "message",
    [
        b'{"role":"user","role":"user","content":"Go on."}',
        b'{"role":"user","content":[{"type":"text","type":"text","text":"Go on."}]}',
    ],
    ids=["in a message", "in a part"],
)
async def test_a_key_given_twice_further_in_costs_neither_the_pin_nor_the_record(proxy, message):
    agent = Agent(proxy, "messages", "s")
    await agent.says(RULE)
    exchange = await agent.post(b'{"model":"m","messages":[%b]}' % message)
    assert (RULE in exchange.got.text, await proxy.health()) == (True, "ok")
