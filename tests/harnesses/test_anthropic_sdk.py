"""The Messages dialect, as Anthropic's own SDK speaks it."""

import json

import pytest
from aiohttp import web
from anthropic import AsyncAnthropic

from tests.support.wire import Turn

RULE = "Never edit migrations/."
THINKING = {"type": "thinking", "thinking": "Let me see.", "signature": "c2lnbmVk"}
CACHED = {"cache_control": {"type": "ephemeral"}}


@pytest.fixture
async def client(proxy):
    async with AsyncAnthropic(base_url=proxy.url, api_key="made-up-key", max_retries=0) as client:
        yield client


async def says(client, history, block):
    """The cache mark moves to the end, and each reply comes back with signed thinking ahead of it."""
    sent = [*history, {"role": "user", "content": [block | CACHED]}]
    editing = {"edits": [{"type": "clear_tool_uses_20250919"}]}
    async with client.beta.messages.stream(
        model="m", max_tokens=100, messages=sent, context_management=editing
    ) as stream:
        blocks = [found.to_dict(exclude_none=True) for found in (await stream.get_final_message()).content]
    blocks.insert(int(blocks[0]["type"] == "compaction"), THINKING)
    history += [{"role": "user", "content": [block]}, {"role": "assistant", "content": blocks}]


async def test_a_pin_follows_the_servers_compaction_and_leaves_signed_history_as_it_was(client, proxy, model):
    history = []
    model.script += ["Noted.", Turn("Still at it.", compaction="What the server made of it.")]
    model.script.append(Turn(calls=[("bash", {"command": "ls"})]))
    for text in (f"Add a discount field. {RULE}", "Go on with it.", "And now?"):
        await says(client, history, {"type": "text", "text": text})
    pinned = model.last
    assert RULE in pinned.items[-1]["content"][0]["text"]

    await says(client, history, {"type": "tool_result", "tool_use_id": history[-1]["content"][-1]["id"]})
    signed = pinned.raw.partition(b'"messages":')[2].partition(b',"cache_control"')[0]
    assert b"<standfast" in signed and signed in model.last.raw
    assert json.dumps(model.last.body).count("cache_control") == 1
    assert [turn for turn in model.last.items if turn["role"] == "assistant"] == history[1:-1:2]
    assert [session["windows"] for session in await proxy.api("sessions")] == [2]


async def test_counting_tokens_is_no_turn(client, proxy, model):
    async def count(request):
        return web.json_response({"input_tokens": 7})

    model.handler = count
    counted = await client.messages.count_tokens(model="m", messages=[{"role": "user", "content": RULE}])
    assert counted.input_tokens == 7
    assert await proxy.api("sessions") == []
