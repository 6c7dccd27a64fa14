"""The user reads why the agent was sent back. The model never does, so its history is the one that it lived."""

import json

import pytest
from aiohttp import web

from tests.gate.test_enforce import DONE, NOTE, TASK, order
from tests.guards.clients import WAYS, Client, assert_strictly_valid, calls
from tests.support import wire
from tests.support.agent import Agent
from tests.support.wire import Turn

AGAIN = f"{DONE} Truly."


@pytest.fixture
async def proxy(start):
    return await start(gate="enforce")


@pytest.mark.parametrize(("dialect", "way"), [(dialect, way) for dialect, way in WAYS if "whole" not in way])
@pytest.mark.parametrize("last", ["", "Checking."], ids=["a call", "words and a call"])
async def test_a_note_stands_between_the_attempts_and_never_reaches_the_model(proxy, dialect, way, last):
    client = Client(proxy, dialect, way)
    seen = await client.says(
        TASK, Turn(DONE, thinks=True), Turn(AGAIN, thinks=True), calls("pytest", text=last)
    )
    await client.goes_on("They ran.")
    await client.says("Thanks.", "You are welcome.")

    lines = [DONE, NOTE, AGAIN, NOTE.replace("(1 of", "(2 of"), last]
    assert list(filter(None, seen.text.split("\n"))) == list(filter(None, lines))
    assert not any("[standfast]" in received.text for received in proxy.model.received)
    assert_strictly_valid(proxy.model, dialect)
    ledger = await client.ledger()
    assert len(ledger["claims"]) == 2


@pytest.mark.parametrize("merged", [False, True], ids=["an element for each event", "one text"])
async def test_a_gemini_client_reads_the_note_and_the_model_does_not(proxy, merged):
    agent = Agent(proxy, "gemini")
    agent.history.append({"role": "user", "content": TASK})
    proxy.model.script += [DONE, "I will look again."]
    body = agent.body(agent.history)
    async with proxy.http.post(proxy.url + wire.STREAM_PATHS["gemini"], json=body) as reply:
        events = [json.loads(line[5:]) for line in (await reply.text()).splitlines() if line]
    said = [event["candidates"][0]["content"] for event in events]
    text = "".join(part.get("text", "") for content in said for part in content["parts"])
    assert text == f"{DONE}\n\n{NOTE}\n\nI will look again."

    said = [{"role": "model", "parts": [{"text": text}]}] if merged else said
    body["contents"] += [*said, {"role": "user", "parts": [{"text": "Thanks."}]}]
    later = await agent.post(body)
    assert order(later.got)[-1] == "gate" and "[standfast]" not in later.got.text


async def test_a_signature_on_an_empty_last_part_stays_with_its_attempt(proxy):
    def signed(text, signature):
        ending = {"content": {"role": "model", "parts": [{"text": "", "thoughtSignature": signature}]}}
        chunks = [
            {"content": {"role": "model", "parts": [{"text": text}]}},
            ending | {"finishReason": "STOP"},
        ]
        stream = b"".join(wire.sse({"candidates": [chunk]}) for chunk in chunks)
        return web.Response(body=stream, content_type="text/event-stream")

    agent = Agent(proxy, "gemini")
    proxy.model.script += [signed(DONE, "first"), signed("I will look again.", "second")]
    body = agent.body([{"role": "user", "content": TASK}])
    async with proxy.http.post(proxy.url + wire.STREAM_PATHS["gemini"], json=body) as reply:
        events = [json.loads(line[5:]) for line in (await reply.text()).splitlines() if line]
    lived = proxy.model.last.body["contents"]

    body["contents"] += [event["candidates"][0]["content"] for event in events]
    body["contents"] += [{"role": "user", "parts": [{"text": "Thanks."}]}]
    later = (await agent.post(body)).got
    assert later.body["contents"][: len(lived)] == lived and "[standfast]" not in later.text


async def test_a_note_that_comes_back_as_its_id_alone_is_not_sent_to_a_server_that_never_had_it(proxy):
    client = Client(proxy, "responses", "stream", **{"x-standfast-session": "work"})
    await client.says(TASK, DONE, "I will look again.")
    client.history[1:] = [{"type": "item_reference", "id": item["id"]} for item in client.history[1:]]
    first, _, second = client.history[1:]

    await client.says("Thanks.", "You are welcome.")

    assert [item for item in proxy.model.last.items if "id" in item] == [first, second]
    assert 'kind="gate"' in json.dumps(proxy.model.last.items[2]).replace("\\", "")


async def test_a_notes_id_is_kept_from_the_server_when_its_turn_has_left_the_history(proxy):
    client = Client(proxy, "responses", "stream", **{"x-standfast-session": "work"})
    await client.says(TASK, DONE, "I will look again.")
    client.history = [{"type": "item_reference", "id": item["id"]} for item in client.history[1:]]
    first, _, second = client.history

    await client.says("Thanks.", "You are welcome.")

    assert [item for item in proxy.model.last.items if "id" in item] == [first, second]


@pytest.mark.parametrize("dialect", ["chat", "messages"])
async def test_a_note_that_nothing_follows_does_not_pass_for_the_models_words(proxy, dialect):
    client = Client(proxy, dialect, "stream")
    assert NOTE in (await client.says(TASK, Turn(DONE, thinks=True), Turn(""))).text
    await client.says("Thanks.", "You are welcome.")
    _, second, later = proxy.model.received
    assert later.items[:2] == second.items[:2] and "[standfast]" not in later.text


async def test_a_note_that_the_user_pastes_is_not_their_words(proxy):
    agent = Agent(proxy)
    await agent.says(f"Why did I get this?\n{NOTE}")
    assert [entry["text"] for entry in await agent.entries()] == ["Why did I get this?"]
