"""Where a pin travels, and what is tried when a server will not have it there."""

import pytest
from aiohttp import web

from proxy.relay.routing import Router
from proxy.settings import Settings
from rewriters.dialects import DIALECTS
from tests.support import wire
from tests.support.agent import INSTRUCTIONS, Agent, exited, runs
from tests.support.model import pins_in, refusal
from tests.support.proxy import proxy_in_process

RULE = "Never edit migrations/."


async def compacted(proxy, dialect="chat"):
    agent = Agent(proxy, dialect)
    await agent.says(RULE)
    await agent.compacts()
    return agent


def roles_with_pins(received):
    return [item.get("role") for item in received.items if pins_in(item)]


@pytest.mark.parametrize(
    ("dialect", "carrier", "roles"),
    [
        ("responses", "auto", ["user"]),
        ("responses", "developer", ["developer"]),
        ("chat", "auto", ["system"]),
        ("messages", "auto", ["user"]),
        ("chat", "developer", ["developer"]),
        ("chat", "user", ["user"]),
        ("responses", "user", ["user"]),
        ("responses", "system", []),
        ("messages", "system", []),
    ],
)
async def test_a_window_pin_travels_in_its_carrier(start, dialect, carrier, roles):
    resumed = await (await compacted(await start(carrier=carrier), dialect)).says("Carry on.")
    assert roles_with_pins(resumed.got) == roles
    assert RULE in resumed.pin
    assert resumed.got.text.startswith(INSTRUCTIONS) or dialect == "chat"


@pytest.mark.parametrize(
    ("upstream", "carriers"),
    [
        ("https://api.openai.com/v1", ["developer", "developer", "user"]),
        ("https://eu.api.openai.com/v1", ["developer", "developer", "user"]),
        ("https://chatgpt.com/backend-api/codex", ["developer", "developer", "user"]),
        ("https://example.openai.azure.com/openai/v1", ["developer", "developer", "user"]),
        ("http://localhost:11434/v1", ["user", "system", "user"]),
        ("https://notchatgpt.com/v1", ["user", "system", "user"]),
    ],
)
def test_only_a_host_that_is_known_to_honour_it_gets_a_developer_message(home, upstream, carriers):
    target = Router(Settings(home=home, upstream=upstream)).route("/v1/responses", "", {})
    assert [target.carrier_for(DIALECTS[name]) for name in ("responses", "chat", "messages")] == carriers


async def test_a_pin_stays_in_its_carrier_for_its_window_when_the_default_changes(home, model):
    async with proxy_in_process(home, model, carrier="developer") as proxy:
        agent = await compacted(proxy, "responses")
        resumed = await agent.says("Carry on.")
    async with proxy_in_process(home, model) as agent.proxy:
        later = await agent.says("More.")
        assert later.got.items[: len(resumed.got.items)] == resumed.got.items
        assert roles_with_pins(later.got) == ["developer"]
        await agent.compacts()
        assert roles_with_pins((await agent.says("Carry on.")).got) == ["user"]


async def test_a_later_pin_leaves_the_system_text_alone_and_never_parts_a_call_from_its_result(proxy):
    agent = await compacted(proxy)
    resumed = await agent.says("Carry on.", runs("ls"))
    await proxy.api(f"sessions/{agent.session}/entries", "POST", {"text": "Use metric units."})
    later = await agent.returns(exited(0))
    assert later.got.items[0] == resumed.got.items[0]
    assert [item["role"] for item in later.got.items[-3:]] == ["assistant", "tool", "user"]
    assert "Use metric units." in later.pin


async def test_a_refused_carrier_gives_way_to_the_next_and_is_remembered_for_other_sessions(start):
    proxy = await start(carrier="developer")
    proxy.model.decide = lambda got: (
        refusal(400, "unknown variant `developer`") if "developer" in roles_with_pins(got) else "Fine."
    )
    for attempts in (2, 1):
        agent = await compacted(proxy)
        before = len(proxy.model.received)
        resumed = await agent.says("Carry on.")
        assert (resumed.status, len(proxy.model.received) - before) == (200, attempts)
        assert roles_with_pins(resumed.got) == ["system"]
        assert (await agent.says("More.")).pins == resumed.pins


async def test_where_a_user_message_cannot_follow_a_tool_the_pin_waits_for_the_next_turn(proxy):
    def strict(got):
        return (
            refusal(400, "Unexpected role 'user' after role 'tool'")
            if [i["role"] for i in got.items[-2:]] == ["tool", "user"]
            else "Fine."
        )

    proxy.model.decide, agent = strict, Agent(proxy)
    await agent.says("List the files.", runs("ls"))
    await proxy.api(f"sessions/{agent.session}/entries", "POST", {"text": RULE})
    waiting = await agent.returns(exited(0))
    assert (waiting.status, waiting.unchanged, await agent.alerts()) == (200, True, ["absent"])
    assert RULE in (await agent.says("Go on.")).pin


async def test_a_server_that_takes_no_pin_at_all_still_gets_the_request(proxy):
    agent = await compacted(proxy)
    proxy.model.decide = lambda got: refusal(400, "Blocked.") if got.pins else "Fine."
    resumed = await agent.says("Carry on.")
    assert (resumed.status, resumed.unchanged, await agent.alerts()) == (200, True, ["absent"])


async def test_old_pins_give_way_when_the_session_moves_to_a_model_that_refuses_them(start):
    proxy = await start(carrier="developer")
    agent = await compacted(proxy)
    await agent.says("Carry on.")
    proxy.model.decide = lambda got: (
        refusal(400, "role 'developer' is not supported") if "developer" in roles_with_pins(got) else "Fine."
    )
    moved = await agent.says("More.")
    assert (moved.status, roles_with_pins(moved.got)) == (200, ["user"])
    assert RULE in moved.pin


PAUSED = [
    {"type": "thinking", "thinking": "A search will tell.", "signature": "made-up"},
    {"type": "server_tool_use", "id": "srv_1", "name": "web_search", "input": {}},
]


@pytest.mark.parametrize(
    "content",
    [PAUSED, [{"type": "compaction", "content": "So far."}, {"type": "text", "text": "Looking."}]],
    ids=["with no words", "after a compaction"],
)
async def test_no_pin_goes_ahead_of_signed_thinking_or_after_a_paused_turn(proxy, content):
    agent = Agent(proxy, "messages", "paused")
    paused = wire.messages(wire.Turn(), "1", 10) | {"content": content, "stop_reason": "pause_turn"}
    await agent.says("Find the opening hours.", web.json_response(paused))
    await proxy.api(f"sessions/{agent.session}/entries", "POST", {"text": RULE})
    assert (await agent.goes_on()).unchanged
    assert RULE in (await agent.says("Go on.")).pin
