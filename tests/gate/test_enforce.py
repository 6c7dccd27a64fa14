"""Under `enforce`, an unproven "done" goes back to work, and the client sees one valid reply."""

import json

import anthropic
import openai
import pytest

from tests.support.agent import DIALECTS, Agent, exited, runs
from tests.support.model import pins_in, refusal, strings
from tests.support.wire import Turn

TASK = "Add a discount field to the order API. Finish only when pytest passes."
DONE = "All done. The task is complete."
NOTE = (
    '[standfast] Sent the agent back to work (1 of at most 2 times), because A1 "Finish only when pytest passes." '
    "is not met: no passing run of pytest was seen."
)
SCHEMA = {"type": "object"}


@pytest.fixture
async def proxy(start):
    return await start(gate="enforce")


def order(received):
    """The claim, the gate's pin and the test run, in the order in which the model reads them."""
    found = {DONE: "claim", 'kind="gate"': "gate", '"pytest"': "run"}.items()
    texts = [json.dumps(item).replace('\\"', '"') for item in received.context]
    return [name for text in texts for words, name in found if words in text]


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_whole_reply_is_the_last_attempt_and_later_requests_replay_the_first(proxy, dialect):
    agent = Agent(proxy, dialect)
    sent_back = await agent.says(
        TASK, Turn(DONE, input_tokens=100), Turn(calls=runs("pytest").calls, input_tokens=180)
    )
    assert DONE not in json.dumps(sent_back.reply)
    assert order(sent_back.got) == ["claim", "gate"]

    finished = await agent.returns(exited(0, "3 passed in 0.1s"), DONE)
    assert order(finished.got) == ["claim", "gate", "run"]
    assert finished.got.context[: len(sent_back.got.context)] == sent_back.got.context
    assert [claim["verdict"] for claim in (await agent.ledger())["claims"]] == ["unsupported", "supported"]
    first, second, _ = await agent.requests()
    assert (first["usage"]["input"], second["usage"]["input"], second["repeats"]) == (100, 180, first["id"])
    assert await proxy.api(f"requests/{second['id']}/body?side=upstream") == sent_back.got.raw


async def test_a_chat_stream_goes_on_with_the_second_attempt(proxy):
    client = openai.AsyncOpenAI(base_url=f"{proxy.url}/v1", api_key="made-up")
    tools = [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA}}]
    history = [{"role": "user", "content": TASK}]
    proxy.model.script += [
        Turn(DONE, input_tokens=100),
        Turn("Checking.", runs("pytest").calls, 180),
        "Green.",
    ]
    chunks = [
        c
        async for c in await client.chat.completions.create(
            model="m", messages=history, tools=tools, stream=True
        )
    ]

    assert len({chunk.id for chunk in chunks}) == 1
    choices = [choice for chunk in chunks for choice in chunk.choices]
    assert [choice.finish_reason for choice in choices if choice.finish_reason] == ["tool_calls"]
    assert [chunk.usage.prompt_tokens for chunk in chunks if chunk.usage] == [180]
    text = "".join(choice.delta.content or "" for choice in choices)
    assert text == f"{DONE}\n\n{NOTE}\n\nChecking."

    call_id = next(choice.delta.tool_calls[0].id for choice in choices if choice.delta.tool_calls)
    call = {
        "id": call_id,
        "type": "function",
        "function": {"name": "bash", "arguments": '{"command": "pytest"}'},
    }
    history += [
        {"role": "assistant", "content": text, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": exited(0)},
    ]
    await client.chat.completions.create(model="m", messages=history, tools=tools)
    second, third = proxy.model.received[1:]
    assert third.items[:3] == second.items
    assert third.items[3] == {"role": "assistant", "content": "Checking.", "tool_calls": [call]}
    assert len(await proxy.api("sessions")) == 1


async def test_a_messages_stream_goes_on_with_the_second_attempt(proxy):
    client = anthropic.AsyncAnthropic(base_url=proxy.url, api_key="made-up")
    asked = {"model": "m", "max_tokens": 100, "tools": [{"name": "bash", "input_schema": SCHEMA}]}
    history = [{"role": "user", "content": TASK}]
    proxy.model.script += [
        Turn(DONE, input_tokens=100),
        Turn("Checking.", runs("pytest").calls, 180),
        "Green.",
    ]
    async with client.messages.stream(messages=history, **asked) as stream:
        message = await stream.get_final_message()

    assert [block.type for block in message.content] == ["text", "text", "text", "tool_use"]
    assert message.stop_reason == "tool_use"
    assert message.usage.input_tokens + message.usage.cache_read_input_tokens == 180
    result = {"type": "tool_result", "tool_use_id": message.content[-1].id, "content": exited(0)}
    history += [
        {"role": "assistant", "content": [block.to_dict() for block in message.content]},
        {"role": "user", "content": [result]},
    ]
    await client.messages.create(messages=history, **asked)
    assert order(proxy.model.last) == ["claim", "gate", "run"]
    assert [item["role"] for item in proxy.model.last.items] == [
        "user",
        "assistant",
        "user",
        "assistant",
        "user",
    ]


@pytest.mark.parametrize("link", ["history", "previous_response_id", "conversation"])
async def test_a_responses_stream_goes_on_and_the_next_request_reaches_the_hidden_exchange(proxy, link):
    client = openai.AsyncOpenAI(base_url=f"{proxy.url}/v1", api_key="made-up")
    asked = {"model": "m", "tools": [{"type": "function", "name": "bash", "parameters": SCHEMA}]}
    asked |= {"conversation": "conv_1"} if link == "conversation" else {}
    proxy.model.script += [
        DONE,
        DONE + " Truly.",
        Turn(calls=runs("pytest").calls, input_tokens=180),
        "Green.",
    ]
    events = [event async for event in await client.responses.create(input=TASK, stream=True, **asked)]

    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert [e.type for e in events if hasattr(e, "response")] == ["response.created", "response.completed"]
    assert [e.output_index for e in events if e.type == "response.output_item.done"] == [0, 1, 2, 3, 4]
    response = events[-1].response
    assert (response.id, response.usage.input_tokens) == (events[0].response.id, 180)

    result = {"type": "function_call_output", "call_id": response.output[-1].call_id, "output": exited(0)}
    history = [{"role": "user", "content": TASK}, *(item.to_dict() for item in response.output)] * (
        link == "history"
    )
    asked |= {link: response.id} if link == "previous_response_id" else {}
    await client.responses.create(input=[*history, result], **asked)
    assert order(proxy.model.last) == ["claim", "gate", "claim", "gate", "run"]


async def test_a_websocket_turn_goes_on_and_chains_to_the_hidden_exchange(proxy):
    create = {"type": "response.create", "model": "m", "tools": [{"type": "function", "name": "bash"}]}
    proxy.model.script += [DONE, runs("pytest"), "Green."]
    async with proxy.http.ws_connect(f"{proxy.url}/v1/responses") as socket:

        async def turn(**fields):
            await socket.send_json(create | fields)
            while (event := await socket.receive_json())["type"] != "response.completed":
                pass
            return event["response"]

        response = await turn(input=[{"role": "user", "content": TASK}])
        assert [item["type"] for item in response["output"]] == ["message", "message", "function_call"]
        result = {
            "type": "function_call_output",
            "call_id": response["output"][-1]["call_id"],
            "output": exited(0),
        }
        await turn(previous_response_id=response["id"], input=[result])
    assert order(proxy.model.last) == ["claim", "gate", "run"]


async def test_the_model_is_sent_back_at_most_twice_in_a_turn(proxy):
    agent = Agent(proxy)
    await agent.says(TASK, DONE, runs("ls"))
    last = await agent.returns(exited(0), DONE, DONE + " Truly.")
    assert last.reply["choices"][0]["message"]["content"] == DONE + " Truly."
    assert len(proxy.model.received) == 4

    await agent.says("Are you sure?", DONE, runs("pytest"))
    assert len(proxy.model.received) == 6


@pytest.mark.parametrize(
    ("task", "tools", "reply"),
    [
        (
            TASK,
            ("bash",),
            "The task is complete. I cannot run the tests, though: which database should they use?",
        ),
        (TASK, ("search",), DONE),
        ("Plan the trip. It is finished only when the hotel has confirmed the booking.", ("bash",), DONE),
        ("Add a discount field to the order API.", ("bash",), DONE),
    ],
    ids=["it asks the user", "it cannot run commands", "no command proves it", "there is no condition"],
)
async def test_the_gate_lets_a_reply_through_when(proxy, task, tools, reply):
    agent = Agent(proxy)
    agent.tools = tools
    assert (await agent.says(task, reply)).reply["choices"][0]["message"]["content"] == reply
    assert len(proxy.model.received) == 1


@pytest.mark.parametrize("stream", [False, True])
async def test_if_the_second_attempt_is_refused_the_client_keeps_the_first(proxy, stream):
    agent = Agent(proxy)
    agent.history.append({"role": "user", "content": TASK})
    proxy.model.script += [DONE, refusal(429, "Slow down.")]
    async with proxy.http.post(
        f"{proxy.url}/v1/chat/completions", json=agent.body(agent.history) | {"stream": stream}
    ) as reply:
        assert (reply.status, (await reply.text()).count('"finish_reason": "stop"')) == (200, 1)

    agent.history.append({"role": "assistant", "content": DONE})
    later = await agent.says("Thanks.")
    assert 'kind="gate"' not in "".join(pins_in(later.got.context))
    assert list(strings(later.got.context)).count(DONE) == 1
