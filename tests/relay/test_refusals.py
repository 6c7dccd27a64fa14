"""Which failures of a request are laid at its pin's door, and what becomes of the pin."""

import json

import pytest
from aiohttp import web

from tests.relay.test_carriers import RULE, compacted
from tests.relay.test_websocket import connect, turn
from tests.support import wire
from tests.support.agent import Agent
from tests.support.model import refusal

ROOM = 2500
OVERFLOWS = [
    "Your input exceeds the context window of this model.",
    "prompt is too long: 213462 tokens > 200000 maximum",
    "Prompt exceeds max length",
    "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
    "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
    "Please reduce the length of the messages or completion.",
    "the request exceeds the available context size, try increasing it",
    "InternalError.Algo.InvalidParameter: Range of input length should be [1, 129024]",
    "Invalid request: Your request exceeded model token limit: 262144",
    "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.",
    "Prompt 超长",
]
UNRELATED = [
    "Your credit balance is too low to access the Anthropic API.",
    "You exceeded your current quota, please check your plan and billing details.",
    "The response was filtered due to the prompt triggering Azure OpenAI's content management policy.",
    "Content Exists Risk",
    "Timeout while downloading https://example.test/cat.png.",
    "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum",
    "max_tokens is too large: 100000. This model supports at most 16384 completion tokens.",
    "Unknown parameter: 'colour'.",
    "Invalid 'input[3].call_id': string too long. Expected a string with maximum length 64.",
    "Invalid 'tools': array too long. Expected an array with maximum length 128.",
    "Invalid schema for function 'bash'.",
    "API key not valid. Please pass a valid API key.",
]


async def crowded(proxy, dialect="chat"):
    """A session whose next pin is larger than `ROOM`."""
    agent = Agent(proxy, dialect, "s")
    await agent.says(
        "\n".join(f"Never change reports/quarter_{n}.csv without asking me first." for n in range(60))
    )
    await agent.compacts()
    return agent


@pytest.mark.parametrize("message", [*OVERFLOWS, None])
async def test_a_pin_that_overflows_the_window_is_cut_down(proxy, message):
    agent = await crowded(proxy)
    too_long = refusal(400, message) if message else web.Response(status=413)
    resumed = await agent.says("Carry on.", too_long)
    assert len(proxy.model.received[-2].text) > ROOM > len(resumed.got.text)
    assert (resumed.status, "Left out" in resumed.pin) == (200, True)


async def test_a_pin_that_cannot_shrink_is_left_out_of_one_request_only(proxy):
    agent = await compacted(proxy)
    assert (await agent.says("Carry on.", web.Response(status=413))).unchanged
    assert RULE in (await agent.says("More.")).pin


@pytest.mark.parametrize("dialect", ["responses", "chat", "messages"])
async def test_after_an_overflow_within_a_stream_the_clients_next_try_gets_a_smaller_pin(proxy, dialect):
    agent = await crowded(proxy, dialect)
    error = {"code": "context_length_exceeded", "message": "Too much."}
    opening = wire.EVENTS[dialect](wire.WHOLE[dialect](wire.Turn(), "1", 10))[0]
    ending = {"type": "error", "error": error}
    if dialect == "responses":
        ending = {"type": "response.failed", "response": opening["response"] | {"error": error}}
    failure = wire.sse(opening) + wire.sse(ending)
    proxy.model.script.append(web.Response(body=failure, content_type="text/event-stream"))
    agent.history.append({"role": "user", "content": "Carry on."})
    body = agent.body(agent.history) | {"stream": True}
    async with proxy.http.post(proxy.url + wire.PATHS[dialect], json=body, headers=agent.headers) as reply:
        assert await reply.read() == failure
    assert len(proxy.model.last.text) > ROOM
    again = await agent.goes_on()
    assert (len(again.got.text) < ROOM, "Left out" in again.pin) == (True, True)


async def test_after_an_overflow_on_a_websocket_the_clients_next_try_gets_a_smaller_pin(proxy):
    agent = await crowded(proxy, "responses")
    proxy.model.decide = lambda got: refusal(400, OVERFLOWS[0]) if len(got.text) > ROOM else "Fine."
    async with connect(proxy, headers=agent.headers) as socket:
        items = [*agent.history, {"role": "user", "content": "Carry on."}]
        assert await turn(socket, *items) is None
        assert await turn(socket, *items)
    assert "Left out" in proxy.model.last.pins[0]


@pytest.mark.parametrize("message", UNRELATED)
async def test_a_refusal_that_no_pin_caused_is_sent_once_and_leaves_the_pin_as_it_was(proxy, message):
    agent = await compacted(proxy)
    before = len(proxy.model.received)
    refused = await agent.says("Carry on.", refusal(400, message))
    assert (refused.reply["error"]["message"], len(proxy.model.received) - before) == (message, 1)
    assert RULE in refused.pin
    assert (await agent.goes_on()).got.raw == refused.got.raw


async def test_a_refusal_that_gives_no_reason_is_tried_once_without_the_pin_and_then_believed(proxy):
    agent = await compacted(proxy)
    before = len(proxy.model.received)
    assert (await agent.says("Carry on.", refusal(400, "No."), refusal(400, "No."))).status == 400
    pinned, plain = proxy.model.received[before:]
    assert (len(pinned.pins), plain.pins) == (1, [])
    assert (await agent.goes_on()).got.raw == pinned.raw


@pytest.mark.parametrize("dialect", ["chat", "messages"])
async def test_refusals_that_give_no_reason_never_switch_pins_off(proxy, dialect):
    agent = await compacted(proxy, dialect)
    for _ in range(4):
        assert (await agent.says("Carry on.", refusal(400, "No."))).unchanged
    assert RULE in (await agent.says("More.")).pin


@pytest.mark.parametrize(
    "message",
    [
        "context deadline exceeded",
        "The upstream took too long to answer.",
        "Max retries exceeded.",
        "Too many tokens, please wait before trying again.",
        "The model's capacity is exceeded.",
    ],
)
@pytest.mark.parametrize("status", [200, 500])
async def test_a_server_that_is_slow_or_busy_costs_no_second_attempt_and_no_part_of_the_pin(
    proxy, status, message
):
    agent = await crowded(proxy)
    before = len(proxy.model.received)
    agent.history.append({"role": "user", "content": "Carry on."})
    failed = await agent.post(agent.body(agent.history), refusal(status, message))
    assert (failed.status, len(proxy.model.received) - before) == (status, 1)
    assert (await agent.goes_on()).got.raw == failed.got.raw


@pytest.mark.parametrize("spelling", [str, json.dumps])
@pytest.mark.parametrize("rule", ["Never touch the payment code.", "Never download anything.", RULE])
async def test_the_words_of_a_pin_that_a_refusal_quotes_are_not_taken_for_its_reason(start, rule, spelling):
    def validates(got):
        """As pydantic does, it repeats the part of the request that it refuses."""
        errors = [
            {"type": "union_tag_invalid", "msg": "Input tag does not match any expected tag", "input": item}
            for item in got.items
            if item["role"] == "developer"
        ]
        return refusal(422, spelling(errors)) if errors else "Fine."

    agent = Agent(await start(carrier="developer"))
    await agent.says(rule)
    await agent.compacts()
    agent.proxy.model.decide = validates
    resumed = await agent.says("Carry on.")
    assert (resumed.status, rule in resumed.got.text) == (200, True)


@pytest.mark.parametrize(("dialect", "field"), [("responses", "instructions"), ("messages", "system")])
async def test_a_field_that_only_the_pin_has_brought_gives_way_when_it_is_refused(start, dialect, field):
    proxy = await start(carrier="system")
    agent = await compacted(proxy, dialect)
    proxy.model.decide = lambda got: (
        refusal(400, f"Unsupported parameter: '{field}'.") if field in got.body else "Fine."
    )
    body = agent.body([*agent.history, {"role": "user", "content": "Carry on."}])
    del body[field]
    resumed = await agent.post(body)
    assert (resumed.status, RULE in resumed.got.text) == (200, True)
