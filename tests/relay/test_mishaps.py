"""Unlucky timing and odd bodies cost no record, and send no pin astray."""

import asyncio
import threading
from functools import partial

import pytest

from proxy.pipeline import settlement as steps
from tests.faults.test_ledger import locked
from tests.support.agent import Agent
from tests.support.model import refusal

RULE = "Never edit migrations/."


@pytest.mark.parametrize(("step", "statuses"), [("again", [400, 499]), ("settle", [400, 200])])
async def test_a_client_that_leaves_while_the_ledger_is_at_work_leaves_whole_records(
    proxy, monkeypatch, step, statuses
):
    agent, pipeline, ended = Agent(proxy, name="s"), proxy.app.pipeline, asyncio.Queue()
    await agent.says(RULE)
    await agent.compacts()
    reached, go_on, real = threading.Event(), threading.Event(), getattr(steps, step)

    def slow(*arguments, **options):
        reached.set()
        go_on.wait(30)
        return real(*arguments, **options)

    run = pipeline.transactions.run
    monkeypatch.setattr(pipeline.transactions, "run", lambda user, work, **_: run(user, work, heavy=True))
    monkeypatch.setattr(steps, step, slow)
    pipeline.watchers.append(lambda exchange, answer, reply: ended.put_nowait(answer.status))
    asking = asyncio.create_task(agent.says("Carry on.", refusal(400, "Blocked.")))
    await asyncio.to_thread(partial(reached.wait, 30))
    asking.cancel()
    await asyncio.sleep(0.05)  # the relay does not watch its client for the first moments
    await proxy.health()
    await proxy.health()
    go_on.set()
    assert [await asyncio.wait_for(ended.get(), 10) for _ in statuses] == statuses
    assert [request["status"] for request in (await agent.requests())[-2:]] == statuses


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
