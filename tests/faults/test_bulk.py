"""A request with megabytes of news is taken in beside the others, and recorded like any of them."""

import asyncio
import json
import random
import threading
from contextlib import asynccontextmanager

import pytest

from proxy.pipeline import bulk
from tests.faults.test_ledger import LATER_RULE, RULE, locked, pinned
from tests.support.agent import Agent


@pytest.fixture
async def proxy(start):
    """So much history would be due a reminder."""
    return await start(reminder_tokens=0)


def reads_files(agent, count=300):
    """Two megabytes that do not compress."""
    chance = random.Random(len(agent.history))
    for _ in range(count):
        call = {"id": f"call_{chance.randbytes(9).hex()}", "type": "function"}
        call["function"] = {"name": "bash", "arguments": '{"command": "cat data.bin"}'}
        output = {"role": "tool", "tool_call_id": call["id"], "content": chance.randbytes(3500).hex()}
        agent.history += [{"role": "assistant", "tool_calls": [call]}, output]


@asynccontextmanager
async def held_aside(monkeypatch, sending):
    """The request has been read into its lent session, and nothing of it is stored yet."""
    reached, go_on, take = threading.Event(), threading.Event(), bulk._take

    def slow(*arguments):
        taken = take(*arguments)
        reached.set()
        go_on.wait(60)
        return taken

    monkeypatch.setattr(bulk, "_take", slow)
    task = asyncio.create_task(sending)
    assert await asyncio.to_thread(reached.wait, 60)
    try:
        yield task
    finally:
        go_on.set()


async def check_recorded(proxy, agent, exchange):
    request = (await agent.requests())[-1]
    for side, sent in (("client", exchange.sent), ("upstream", exchange.got.raw)):
        body = await proxy.api(f"requests/{request['id']}/body?side={side}&raw=true")
        assert body == (sent if isinstance(body, bytes) else json.loads(sent))
    output = next(message["content"] for message in agent.history if message["role"] == "tool")
    assert await proxy.api(f"sessions/{agent.session}/history?q={output[:40]}")
    assert "absent" not in request["carried"].values()
    assert ((await proxy.cli("audit", "verify")).code, await proxy.health()) == (0, "ok")


@pytest.mark.parametrize("name", [None, "named"])
async def test_others_are_served_meanwhile_and_it_keeps_its_pin_and_teaches_its_rule(
    proxy, monkeypatch, name
):
    agent, pins = await pinned(proxy, name)
    reads_files(agent)
    async with held_aside(monkeypatch, agent.says(LATER_RULE)) as sending:
        other = Agent(proxy)
        assert (await other.says("Never push to main.")).status == 200
        assert len(await other.entries()) == 1
    exchange = await sending
    assert (exchange.pins, (await agent.entry(LATER_RULE))["status"]) == (pins, "active")
    await check_recorded(proxy, agent, exchange)
    assert (await agent.says("Thanks.")).pins == pins
    assert len(await proxy.api("sessions")) == 2


@pytest.mark.parametrize("name", [None, "named"])
async def test_a_change_to_its_session_meanwhile_is_not_lost_and_makes_no_second_session(
    proxy, monkeypatch, name
):
    agent = Agent(proxy, name=name)
    agent.history.append({"role": "user", "content": RULE})
    reads_files(agent)
    async with held_aside(monkeypatch, agent.goes_on()) as sending:
        assert (await proxy.cli("contract", "add", LATER_RULE)).code == 0
    exchange = await sending
    assert LATER_RULE in exchange.pin
    assert sorted(entry["text"] for entry in await agent.entries()) == [LATER_RULE, RULE]
    assert [session["requests"] for session in await proxy.api("sessions")] == [1]
    await check_recorded(proxy, agent, exchange)


async def test_a_session_that_is_forgotten_meanwhile_stays_forgotten(proxy, monkeypatch):
    agent, _ = await pinned(proxy, "named")
    forgotten = agent.session
    reads_files(agent)
    async with held_aside(monkeypatch, agent.goes_on()) as sending:
        assert (await proxy.cli("forget", forgotten, "--yes")).code == 0
    exchange = await sending
    assert agent.session != forgotten and RULE not in exchange.got.text
    database = proxy.app.connect()
    assert database.rows("SELECT 1 FROM blobs WHERE session = ?", (forgotten,)) == []
    database.close()
    await check_recorded(proxy, agent, exchange)


async def test_a_ledger_that_fails_half_way_costs_no_earlier_pin_and_no_content(proxy, monkeypatch):
    agent, pins = await pinned(proxy, "named")
    reads_files(agent)
    async with held_aside(monkeypatch, agent.says(LATER_RULE)) as sending:
        lock = locked(proxy)
        lock.__enter__()
    assert ((await sending).pins, await proxy.health()) == (pins, "degraded")
    lock.__exit__(None, None, None)
    monkeypatch.undo()
    exchange = await agent.says("Thanks.")
    assert (exchange.pins, (await agent.entry(LATER_RULE))["status"]) == (pins, "active")
    await check_recorded(proxy, agent, exchange)
