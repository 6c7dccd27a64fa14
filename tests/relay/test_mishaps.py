"""Unlucky timing and odd bodies cost no record, and send no pin astray."""

import asyncio
from contextlib import ExitStack

import pytest
from aiohttp import web

from tests.faults.test_ledger import locked
from tests.support.agent import Agent
from tests.support.model import refusal

RULE = "Never edit migrations/."


async def recorded_statuses(proxy, count):
    """Wait until so many replies of the session `s` are in the ledger."""
    statuses = []
    async with asyncio.timeout(30):
        while len(statuses) < count:
            await asyncio.sleep(0.02)
            statuses = [one["status"] for one in await proxy.api("sessions/s/requests") if one["status"]]
    return statuses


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
    assert (await recorded_statuses(proxy, 2 + len(statuses)))[2:] == statuses


@pytest.mark.parametrize(("leaver", "statuses"), [("client", [499, 499]), ("upstream", [502])])
async def test_a_socket_that_closes_while_the_ledger_is_at_work_leaves_whole_records(proxy, leaver, statuses):
    agent, far = Agent(proxy, "responses", "s"), asyncio.Queue()
    await agent.says(RULE)
    await agent.entries()

    async def never_answers(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        far.put_nowait(socket)
        async for message in socket:
            far.put_nowait(message)
        return socket

    proxy.model.handler, create = never_answers, {"type": "response.create", **agent.body(agent.history)}
    async with proxy.http.ws_connect(f"{proxy.url}/v1/responses", headers=agent.headers) as near:
        upstream = await far.get()
        for stream in "ab" if leaver == "client" else "":
            await near.send_json(create | {"stream_id": stream})
            await far.get()
        with locked(proxy):
            if leaver == "upstream":
                await near.send_json(create)
                await asyncio.sleep(0.2)  # its record waits for the lock
            await (near if leaver == "client" else upstream).close()
            await asyncio.sleep(0.2)
        assert (await recorded_statuses(proxy, 1 + len(statuses)))[1:] == statuses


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
