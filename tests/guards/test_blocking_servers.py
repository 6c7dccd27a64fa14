"""Compatible servers spell a reply in many ways. Each is screened, and an innocent one keeps all that it says."""

import json

import openai
import pytest
from aiohttp import web

from tests.gate.test_faults import events, spelled, stream
from tests.guards.clients import LIST, NOTE, PUSH, TASK, assert_strictly_valid, calls
from tests.guards.test_blocking_faults import asks, commands_in, relayed
from tests.support import wire
from tests.support.agent import Agent
from tests.support.wire import Turn


@pytest.fixture
async def proxy(start):
    return await start(guard="block")


def chunk(finish=None, index=0, **delta):
    return {"id": "c", "choices": [{"index": index, "delta": delta, "finish_reason": finish}]}


def part(command, index=0, name="a"):
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    return {"index": index, "id": name, "type": "function", "function": function}


def more(index, arguments, name=None, **fields):
    return chunk(tool_calls=[{"index": index, "function": {"name": name, "arguments": arguments}, **fields}])


def opens(index, name):
    return chunk(tool_calls=[{"index": index, "id": name, "function": {"name": "bash"}}])


CHAT_SPELLINGS = {
    "all in one": [chunk("tool_calls", content="Now.", tool_calls=[part(PUSH), part(LIST, 1, "b")])],
    "all numbered 0": [chunk(tool_calls=[part(PUSH)]), chunk("stop", tool_calls=[part(LIST, 0, "b")])],
    "each finishes": [chunk("stop", tool_calls=[part(PUSH)]), chunk("stop", tool_calls=[part(LIST, 1, "b")])],
    "with NaN": [chunk("stop", tool_calls=[part(PUSH), part(LIST, 1, "b")]) | {"score": float("nan")}],
    "never finishes": [chunk(tool_calls=[part(PUSH), part(LIST, 1, "b")])],
    "alternating": [
        *(opens(0, "a"), opens(1, "b"), more(0, '{"command": "git pu'), more(1, f'{{"command": "{LIST}"}}')),
        *(more(0, 'sh origin main"}'), chunk("tool_calls")),
    ],
    "cut short": [
        chunk(tool_calls=[part(LIST)]),
        opens(1, "b"),
        more(1, f'{{"command": "{PUSH}'),
        chunk("length"),
    ],
    "no id or index": [chunk(tool_calls=[{"function": part(one)["function"]}]) for one in (PUSH, LIST)],
    "one id for all": [chunk("stop", tool_calls=[part(LIST), part(PUSH)])],
    "an id for each part": [
        *(opens(0, "a"), more(0, '{"command": "git pu', id="b"), more(0, 'sh origin main"}', id="c")),
        chunk("tool_calls", tool_calls=[part(LIST, 1, "d")]),
    ],
    "the name in each part": [
        *(opens(0, "a"), more(0, '{"env": {}', "bash"), more(0, f', "command": "{PUSH}"}}', "bash")),
        *(more(0, "", "bash"), chunk("tool_calls", tool_calls=[part(LIST, 1, "d")])),
    ],
    "second choice": [
        chunk("tool_calls", 1, function_call=part(PUSH)["function"]),
        chunk("stop", tool_calls=[part(LIST)]),
    ],
}


@pytest.mark.parametrize("spelling", CHAT_SPELLINGS)
@pytest.mark.parametrize("ending", [["[DONE]"], []])
def test_chat_servers_spell_a_batch_in_many_ways(check, spelling, ending):
    got = relayed("chat", check, [spelled([*CHAT_SPELLINGS[spelling], *ending])])
    assert (commands_in("chat", got), got.count(NOTE.encode()), got.count(b'"bash"')) == ([LIST], 1, 1)


@pytest.mark.parametrize("left_out", [("added", "done"), ("added",), ("done",)])
def test_a_responses_server_may_leave_events_out(check, left_out):
    listed = [e for e in events("responses", calls(PUSH, LIST)) if not e["type"].endswith(left_out)]
    got = relayed("responses", check, [spelled(listed)])
    assert commands_in("responses", got) == [LIST] and b"call_1_0" not in got


def test_a_chunk_with_words_and_a_call_keeps_its_other_fields(check):
    first = chunk(content="Now.", tool_calls=[part(LIST)]) | {"usage": {"prompt_tokens": 77}}
    first["choices"][0]["logprobs"] = {"content": [{"token": "quagga"}]}
    got = relayed("chat", check, [spelled([first, chunk("tool_calls"), "[DONE]"])])
    assert (commands_in("chat", got), got.count(b"quagga"), got.count(b":77")) == ([LIST], 1, 1)


def test_a_chat_stream_that_fails_within_a_call_gives_no_part_of_it(check):
    listed = [opens(0, "a"), more(0, '{"command": "ls'), {"error": {"message": "Overloaded"}}, "[DONE]"]
    assert relayed("chat", check, [spelled(listed)]) == spelled(listed[2:])


def test_a_choice_that_has_finished_holds_up_no_other(check):
    listed = [chunk("stop"), chunk(index=1, content="More."), chunk("stop", 1), "[DONE]"]
    got = relayed("chat", check, [spelled(listed)])
    assert got.index(b"More.") < got.index(b'"stop"') and got.count(b'"stop"') == 2


@pytest.mark.parametrize("batch", [(PUSH, LIST), (LIST, PUSH), (LIST, "ls docs")])
def test_a_responses_server_may_give_calls_no_place_and_end_them_all_at_once(check, batch):
    """As llama.cpp does."""
    body = wire.responses(calls(*batch, thinks=False), "1", 10)
    made = [{key: value for key, value in call.items() if key != "id"} for call in body["output"]]
    listed = []
    for call in made:
        listed.append(("output_item.added", {"item": call | {"arguments": ""}}))
        listed.append(
            ("function_call_arguments.delta", {"item_id": call["call_id"], "delta": call["arguments"]})
        )
    listed += [("output_item.done", {"item": call}) for call in made]
    listed = [{"type": f"response.{kind}"} | fields for kind, fields in listed]
    whole = spelled([*listed, {"type": "response.completed", "response": body | {"output": made}}])

    got = relayed("responses", check, [whole])
    assert commands_in("responses", got) == [command for command in batch if command != PUSH]
    assert f"call_1_{batch.index(PUSH)}".encode() not in got if PUSH in batch else got == whole


def test_a_call_is_judged_wherever_the_model_runs_out_of_tokens(check):
    """Anthropic's SDK hands such a call over, with the arguments that are whole."""
    arguments = json.dumps({"command": f"{PUSH}\n", "why": 'It is, é, "due".', "env": {"a": [1, True]}})
    for cut in range(arguments.index("main") + 4, len(arguments)):
        listed = [opens(0, "a"), more(0, arguments[:cut]), chunk("length"), "[DONE]"]
        assert b'"bash"' not in relayed("chat", check, [spelled(listed)]), arguments[:cut]


async def test_a_stream_that_passes_for_json_keeps_its_note(proxy):
    body = spelled(events("chat", calls(PUSH)))
    proxy.model.script.append(web.Response(body=body, content_type="application/json"))
    async with asks(proxy, "chat") as reply:
        assert NOTE in await reply.text()


@pytest.mark.parametrize("streams", [False, True])
async def test_each_attempt_gets_its_own_reasoning_back(proxy, streams):
    """DeepSeek refuses a turn with calls in which an assistant message has lost its reasoning."""
    for turn, thought in ((calls(PUSH), "I push."), (Turn("I will not."), "I must not.")):
        body = wire.chat(turn, thought, 10)
        body["choices"][0]["message"]["reasoning_content"] = thought
        listed = wire.chat_events(body)
        listed[0]["choices"][0]["delta"]["reasoning_content"] = thought
        proxy.model.script.append(stream(listed) if streams else web.json_response(body))
    agent = Agent(proxy)
    agent.history.append({"role": "user", "content": TASK})
    asked = agent.body(agent.history)
    async with openai.AsyncOpenAI(base_url=f"{proxy.url}/v1", api_key="made-up") as client:
        if streams:
            async with client.chat.completions.stream(**asked) as reply:
                completion = await reply.get_final_completion()
        else:
            completion = await client.chat.completions.create(**asked)
    agent.history.append(completion.choices[0].message.to_dict(exclude_none=True))

    later = await agent.says("Go on.")
    assert_strictly_valid(proxy.model, "chat")
    assert later.got.items[-2]["reasoning_content"] == "I must not."
