"""A count of a request's tokens includes the pins that the request would get, and teaches nothing."""

import json

import pytest
from aiohttp import web

from tests.faults.test_ledger import locked
from tests.relay.test_carriers import RULE, compacted
from tests.support.agent import Agent

PATHS = {
    "messages": "/v1/messages/count_tokens",
    "responses": "/v1/responses/input_tokens",
    "gemini": "/v1beta/models/m:countTokens",
}


async def counted(agent, history):
    """The body that the upstream was asked to count."""
    proxy = agent.proxy

    async def count(request):
        return web.json_response({"input_tokens": 7, "of": await request.text()})

    proxy.model.handler, body = count, json.dumps(agent.body(history))
    async with proxy.http.post(proxy.url + PATHS[agent.dialect], data=body, headers=agent.headers) as reply:
        proxy.model.handler = None
        return (await reply.json())["of"].encode()


@pytest.mark.parametrize("dialect", PATHS)
async def test_the_count_is_of_the_body_that_would_be_sent(proxy, dialect):
    agent = await compacted(proxy, dialect)
    for text in ("Carry on.", "More."):
        body = await counted(agent, [*agent.history, {"role": "user", "content": text}])
        assert RULE.encode() in body
        assert body == (await agent.says(text)).got.raw


@pytest.mark.parametrize("dialect", PATHS)
async def test_a_count_leaves_no_trace(proxy, dialect):
    agent = await compacted(proxy, dialect)
    before = await agent.ledger(), await proxy.api("sessions")
    await counted(agent, [*agent.history, {"role": "user", "content": "Never use tabs."}])
    await counted(Agent(proxy, dialect), [{"role": "user", "content": "Never use spaces."}])
    assert (await agent.ledger(), await proxy.api("sessions")) == before
    assert "tabs" not in (await agent.says("Carry on.")).got.text


async def test_a_file_that_an_agent_counts_by_itself_gets_no_pin(proxy):
    agent = Agent(proxy, "messages", headers={"x-claude-code-session-id": "one"})
    await agent.says(RULE)
    await agent.says("Go on.")
    file = [{"role": "user", "content": "def total(): ..."}]
    assert json.loads(await counted(agent, file)) == agent.body(file)


async def test_a_count_goes_through_while_the_ledger_is_away(proxy):
    agent = await compacted(proxy, "messages")
    with locked(proxy):
        assert json.loads(await counted(agent, agent.history)) == agent.body(agent.history)


async def test_a_count_leaves_the_pins_that_serve_while_the_ledger_is_away(proxy):
    agent = Agent(proxy, "messages", "s")
    await agent.says(RULE)
    await agent.compacts()
    pins = (await agent.says("Carry on.")).pins
    await counted(agent, [agent.history[0], {"role": "user", "content": "What would another way cost?"}])
    with locked(proxy):
        assert (await agent.says("More.")).pins == pins != []
