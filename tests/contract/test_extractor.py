"""The extractor is a second scripted model. It may help, and can do little harm."""

import asyncio
import json

import pytest
from aiohttp import web

from tests.support.agent import Agent
from tests.support.model import scripted_model

QUESTION = "What time is it?"
RULE = "Never edit migrations/."
MARKER = "Where is the kettle?"


@pytest.fixture
async def extractor():
    async with scripted_model() as model:
        yield model


@pytest.fixture
async def agent(start, extractor):
    return Agent(await start(extractor_url=f"{extractor.url}/v1", extractor_model="small"), name="work")


def reply(*statements):
    return f"<think>{{hm}}</think>```json\n{json.dumps({'statements': statements})}\n```"


async def consulted(agent, extractor, *turns):
    """Type each turn, script the answer about it, and wait until all have been weighed."""
    extractor.script.extend([*(answer for _, answer in turns), reply({"quote": MARKER, "label": "rule"})])
    for text in (*(text for text, _ in turns), MARKER):
        await agent.says(text)
    async with asyncio.timeout(60):
        while (await agent.entry(MARKER))["kind"] != "rule":
            await asyncio.sleep(0.02)


async def test_a_verbatim_quote_relabels_a_statement_and_nothing_else_counts(agent, extractor):
    answer = reply(
        {"quote": "Always deploy on Fridays.", "label": "rule"},
        {"quote": 7, "label": "rule"},
        {"quote": "what's the weather", "label": "rule"},
        {"quote": QUESTION, "label": "Rule"},
    )
    await consulted(agent, extractor, (f"{QUESTION} How is the weather?", answer))
    await agent.compacts()
    pin = (await agent.says("Carry on.")).pin
    assert QUESTION in pin
    assert "Fridays" not in pin
    assert "weather" not in pin


async def test_it_finds_the_target_of_a_change_that_the_turn_shows(agent, extractor):
    change = "I changed my mind, make it Lisbon."
    link = {"relation": "replace", "target": "R1", "target_quote": "We always meet in Porto."}
    await consulted(
        agent,
        extractor,
        ("standfast: keep We always meet in Porto.\nstandfast: keep Invoices go to Madrid.\nHello.", reply()),
        (QUESTION, reply()),
        (change, reply({"quote": change, "label": "rule", **link})),
    )
    old = await agent.entry("Porto")
    assert (old["status"], "extractor" in old["history"][-1]["reason"]) == ("superseded", True)


@pytest.mark.parametrize("text", ["The sky is blue today.", "Don't drop that rule about migrations."])
async def test_a_wrong_extractor_loses_no_rule(agent, extractor, text):
    revoke = {"quote": text, "label": "said", "relation": "revoke", "target": "R1", "target_quote": RULE}
    await consulted(
        agent, extractor, (RULE, reply({"quote": RULE, "label": "passing"})), (text, reply(revoke))
    )
    await agent.compacts()
    assert RULE in (await agent.says("Carry on.")).pin


@pytest.mark.parametrize("failure", ["No JSON here.", '{"statements": 3}', 500])
async def test_a_failing_extractor_leaves_the_rankers_result(agent, extractor, failure):
    await consulted(agent, extractor, (RULE, web.Response(status=500) if failure == 500 else failure))
    entry = await agent.entry(RULE)
    assert (entry["kind"], entry["history"]) == ("rule", [])


async def test_no_request_waits_for_it(agent, extractor):
    asked, release = asyncio.Event(), asyncio.Event()

    async def hang(request):
        asked.set()
        await release.wait()
        return web.Response(status=503)

    extractor.handler = hang
    await agent.says(RULE)
    await asyncio.wait_for(asked.wait(), 60)
    await agent.compacts()
    assert RULE in (await agent.says("Carry on.")).pin
    release.set()


async def test_it_is_sent_no_paste_and_no_credential(agent, extractor):
    text = f"Always use the key sk-{'a1B2' * 8}.\n```\nprivate_table = load()\n```"
    await consulted(agent, extractor, (text, reply()))
    sent = extractor.received[0]
    assert "Always use the key" in sent.text
    assert "a1B2" not in sent.text
    assert "private_table" not in sent.text
    assert "made-up-key" not in str(sent.headers)
