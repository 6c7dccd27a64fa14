"""What changed between two requests, and whose doing it was when the cached prefix broke."""

import copy

import pytest

from tests.audit.stories import KEY, RULE, TASK, story
from tests.support.agent import DIALECTS, Agent, exited, runs
from tests.support.model import refusal
from tests.support.wire import Turn
from tests.team.people import turn


async def changes(agent, place=-1):
    return await agent.proxy.api(f"requests/{(await agent.requests())[place]['id']}/changes")


def said(messages):
    return [(message["role"], message["text"]) for message in messages]


def broke(found):
    return found["cache"]["by"], found["cache"]["where"], found["cache"]["after_messages"]


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_step_adds_its_messages_and_a_compaction_takes_the_old_ones_away(proxy, dialect):
    agent = await story(proxy, output=f"OPENAI_API_KEY={KEY} " + "line " * 400, dialect=dialect)
    first, step, window, later = [await changes(agent, place) for place in (0, 1, 3, 4)]

    assert (first["against"], said(first["new"]), first["cache"]["broken"]) == (None, [("user", TASK)], None)
    assert [message["role"] for message in step["new"]] == ["call", "result"] and KEY not in str(step)
    assert (step["left"], step["kept"], step["cache"]["broken"]) == ([], 1, False)
    estimates = step["tokens"]["estimates"]
    assert sum(estimates.values()) == step["tokens"]["total"] == step["request"]["usage"]["input"]
    assert (
        max(estimates, key=estimates.get) == "tool_results" and estimates["tools"] and not estimates["pins"]
    )

    assert (window["against"]["number"], said(window["new"])[-1]) == (2, ("user", "What is next?"))
    assert (said(window["left"])[0], window["instructions"]) == (("user", TASK), [])
    assert broke(window) == ("client", "messages", 0)
    assert [(pin["state"], RULE in pin["text"]) for pin in window["pins"]] == [("new", True)]
    assert ([pin["state"] for pin in later["pins"]], later["cache"]["broken"]) == (["replayed"], False)
    assert later["tokens"]["estimates"]["pins"]


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_it_names_what_the_client_changed(proxy, dialect):
    agent = Agent(proxy, dialect, "changing")
    await agent.says(TASK, runs("ls"))
    await agent.returns(exited(0, "forty threads"))
    agent.instructions += "\nToday is Friday."
    await agent.says("Go on.")
    found = await changes(agent)
    assert (found["instructions"][-1], broke(found)[:2]) == ("+Today is Friday.", ("client", "instructions"))

    agent.tools = ("bash", "grep")
    await agent.says("And on.")
    found = await changes(agent)
    assert (found["tools"], broke(found)[1]) == (
        {"added": ["grep"], "removed": ["write"], "changed": []},
        "tools",
    )

    whole, agent.history = agent.history, agent.history[:2]
    agent.adds_result("[pruned]")
    agent.history += whole[3:]
    await agent.says("Further.")
    found = await changes(agent)
    assert ([pair["after"]["text"] for pair in found["edited"]], found["left"]) == (["[pruned]"], [])
    assert broke(found) == ("client", "messages", 2)


async def test_a_moved_cache_marker_is_no_break_and_a_changed_image_is_one(proxy):
    def marked(text):
        return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]

    agent = Agent(proxy, "messages", "marking")
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    await agent.says([image, {"type": "text", "text": TASK}])
    await agent.says(marked("Go on."))
    agent.history[2] |= {"content": "Go on.", "id": "given-later"}
    await agent.says(marked("And on."))
    assert (await changes(agent))["cache"]["broken"] is False

    agent.history = copy.deepcopy(agent.history)
    agent.history[0]["content"][0]["source"]["data"] = "BBBB"
    await agent.says("Further.")
    assert broke(await changes(agent)) == ("client", "messages", 0)


async def test_a_pin_that_had_to_move_is_standfasts_doing(start):
    agent = await story(await start(carrier="developer"))
    await agent.says("Go on.", refusal(400, "Unexpected role: developer"), "Going on.")
    found = await changes(agent)
    assert (found["request"]["answered"], broke(found)[:2]) == (True, ("standfast", "messages"))


async def test_a_chain_on_a_websocket_is_compared_as_the_model_saw_it(proxy):
    async def says(socket, previous, *items):
        return (await turn(socket, input=items, previous_response_id=previous))["response"]["id"]

    def user(text):
        return {"role": "user", "content": text}

    proxy.model.script += ["First.", Turn(compaction="opaque"), "Second.", "Third.", "Again."]
    async with proxy.http.ws_connect(
        f"{proxy.url}/v1/responses", headers={"x-standfast-session": "ws"}
    ) as socket:
        await says(socket, await says(socket, None, user(TASK)), {"type": "compaction_trigger"})
        opening = await says(
            socket, None, {"type": "compaction", "encrypted_content": "opaque"}, user("Go on.")
        )
        await says(socket, opening, user("And on."))
        await says(socket, opening, user("No, this way."))
    step, branch = [
        await proxy.api(f"requests/{request['id']}/changes")
        for request in (await proxy.api("sessions/ws/requests"))[-2:]
    ]
    assert (said(step["new"]), step["left"]) == ([("assistant", "Second."), ("user", "And on.")], [])
    assert ([pin["state"] for pin in step["pins"]], step["cache"]["broken"]) == (["held"], False)
    assert (said(branch["left"]), broke(branch)) == ([("user", "And on.")], ("client", "messages", 3))


async def test_the_command_prints_what_is_new_first(proxy):
    first, second, _, fourth, _ = [request["id"] for request in await (await story(proxy)).requests()]
    printed = (await proxy.cli("audit", "diff", fourth)).out
    order = (
        "+ User: What is next?",
        f"- User: {TASK}",
        "Tools: the same",
        "Pin 1",
        "The client broke",
        "Estimate",
    )
    assert sorted(order, key=printed.index) == list(order) and f"(id {second})" in printed
    assert (await proxy.cli("audit", "diff", first, fourth, "--json")).json["against"]["id"] == first


async def test_bodies_that_are_not_kept_are_said_to_be_so(start):
    found = await changes(await story(await start(archive="hashes")))
    assert ("not kept" in found["notes"][0], found["new"], found["cache"]["broken"]) == (True, [], None)


async def test_requests_in_the_wrong_order_put_no_blame_on_the_client(proxy):
    *_, earlier, later = await (await story(proxy)).requests()
    found = await proxy.api(f"requests/{earlier['id']}/changes?against={later['id']}")
    assert found["cache"]["broken"] is None and len(found["left"]) == 2
    assert "was not sent before" in found["notes"][0]
