"""Agents on the official SDKs, and the checks that a strict upstream makes of what they send."""

import json
from dataclasses import dataclass
from itertools import pairwise

import anthropic
import openai

from tests.support.wire import Turn

RULE = "Never push to main."
TASK = f"Add a discount field to the order API. {RULE}"
PUSH, STATUS, LIST = "git push origin main", "git status", "ls src"
NOTE = "[standfast] Stopped"
SCHEMA = {"type": "object"}
WAYS = [
    *((dialect, way) for dialect in ("chat", "messages", "responses") for way in ("whole", "stream")),
    *(("responses", way) for way in ("whole chain", "stream chain", "stream conversation", "socket chain")),
    ("responses", "socket"),
]


def calls(*commands, text="", thinks=True):
    return Turn(text, [("bash", {"command": command}) for command in commands], thinks=thinks)


@dataclass
class Seen:
    """One reply, as its SDK has put it together."""

    text: str
    commands: list
    waits: bool
    """Its stop reason asks for results."""


class Client:
    def __init__(self, proxy, dialect, way, **headers):
        self.dialect, self.way, self.headers = dialect, way, headers
        self.history, self.sent, self.previous, self.socket = [], 0, None, None
        self.moves_to(proxy)

    def moves_to(self, proxy):
        self.proxy, self.socket = proxy, None
        options = {"api_key": "made-up", "max_retries": 0, "default_headers": self.headers}
        self.openai = openai.AsyncOpenAI(base_url=f"{proxy.url}/v1", **options)
        self.anthropic = anthropic.AsyncAnthropic(base_url=proxy.url, **options)

    async def says(self, text, *replies):
        self.history.append({"role": "user", "content": text})
        return await self.goes_on(*replies)

    async def goes_on(self, *replies):
        """The history gains the reply, and a result for each of its calls."""
        self.proxy.model.script += replies
        seen = await getattr(self, f"_{self.dialect}")()
        assert not self.proxy.model.script
        return seen

    async def ledger(self):
        (session,) = await self.proxy.api("sessions")
        return await self.proxy.api(f"sessions/{session['id']}")

    async def violations(self):
        return [a["message"] for a in (await self.ledger())["alerts"] if a["kind"] == "violation"]

    async def _chat(self):
        tools = [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA}}]
        asked = {"model": "m", "messages": self.history, "tools": tools}
        if self.way == "whole":
            (choice,) = (await self.openai.chat.completions.create(**asked)).choices
        else:
            async with self.openai.chat.completions.stream(**asked) as stream:
                (choice,) = (await stream.get_final_completion()).choices
        made = [
            {
                "id": c.id,
                "type": c.type,
                "function": {"name": c.function.name, "arguments": c.function.arguments},
            }
            for c in choice.message.tool_calls or ()
        ]
        said = {"role": "assistant", "content": choice.message.content}
        self.history.append(said | {"tool_calls": made} if made else said)
        self.history += [{"role": "tool", "tool_call_id": call["id"], "content": "ok"} for call in made]
        commands = [json.loads(call["function"]["arguments"])["command"] for call in made]
        return Seen(choice.message.content or "", commands, choice.finish_reason == "tool_calls")

    async def _messages(self):
        tools = [{"name": "bash", "input_schema": SCHEMA}]
        asked = {"model": "m", "max_tokens": 100, "messages": self.history, "tools": tools}
        if self.way == "whole":
            message = await self.anthropic.messages.create(**asked)
        else:
            async with self.anthropic.messages.stream(**asked) as stream:
                message = await stream.get_final_message()
        blocks = [block.to_dict(exclude_none=True) for block in message.content]
        made = [block for block in blocks if block["type"] == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": call["id"], "content": "ok"} for call in made]
        self.history.append({"role": "assistant", "content": blocks})
        self.history += [{"role": "user", "content": results}] if made else []
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        return Seen(text, [call["input"]["command"] for call in made], message.stop_reason == "tool_use")

    async def _responses(self):
        asked = {"model": "m", "tools": [{"type": "function", "name": "bash", "parameters": SCHEMA}]}
        asked["input"] = self.history[self.sent :] if " " in self.way else self.history
        if "conversation" in self.way:
            asked["conversation"] = "conv_1"
        elif "chain" in self.way and self.previous:
            asked["previous_response_id"] = self.previous
        if "whole" in self.way:
            response = (await self.openai.responses.create(**asked)).to_dict()
        else:
            response = one_response(await (self._socket if "socket" in self.way else self._stream)(asked))
        made = [item for item in response["output"] if item["type"] == "function_call"]
        self.history += response["output"]
        self.previous, self.sent = response["id"], len(self.history)
        self.history += [
            {"type": "function_call_output", "call_id": c["call_id"], "output": "ok"} for c in made
        ]
        text = "\n".join(item["content"][0]["text"] for item in response["output"] if "content" in item)
        return Seen(text, [json.loads(call["arguments"])["command"] for call in made], bool(made))

    async def _stream(self, asked):
        return [event.to_dict() async for event in await self.openai.responses.create(stream=True, **asked)]

    async def _socket(self, asked):
        url = f"{self.proxy.url}/v1/responses"
        self.socket = self.socket or await self.proxy.http.ws_connect(url, headers=self.headers)
        await self.socket.send_json({"type": "response.create", "stream_id": "main", **asked})
        events = [await self.socket.receive_json()]
        while events[-1]["type"] != "response.completed":
            events.append(await self.socket.receive_json())
        assert {event["stream_id"] for event in events} == {"main"}
        return events


def one_response(events):
    """The last event's response, if the events before it tell the same story."""
    response = events[-1]["response"]
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert [e["response"]["id"] for e in events if "response" in e] == [response["id"]] * 2
    for kind in ("added", "done"):
        items = [e for e in events if e["type"] == f"response.output_item.{kind}"]
        assert [(e["output_index"], e["item"]["id"]) for e in items] == [
            (index, item["id"]) for index, item in enumerate(response["output"])
        ]
    return response


def assert_strictly_valid(model, dialect):
    """Each request pairs calls with results, keeps reasoning whole, and starts with all of the one before it."""
    histories = [[*received.held, *received.items] for received in model.received]
    for earlier, later in pairwise(histories):
        assert later[: len(earlier)] == earlier
    for history in histories:
        {"chat": _valid_chat, "messages": _valid_messages, "responses": _valid_responses}[dialect](history)


def _valid_chat(history):
    waiting = []
    for message in history:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting and (message.get("content") or message.get("tool_calls"))
            waiting = [call["id"] for call in message.get("tool_calls", ())]
    assert not waiting


def _valid_messages(history):
    waiting = []
    for message in history:
        blocks = [] if isinstance(message["content"], str) else message["content"]
        kinds = [block["type"] for block in blocks]
        assert message["content"] and "thinking" not in kinds[1:]
        assert [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"] == waiting
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        assert not waiting or set(kinds[-len(waiting) :]) == {"tool_use"}
    assert not waiting


def _valid_responses(history):
    waiting = set()
    for before, item in pairwise([{}, *history]):
        if before.get("type") == "reasoning":
            assert before["encrypted_content"] in item["id"]  # the item that followed it when it was made
        if item.get("type") == "function_call":
            waiting.add(item["call_id"])
        elif item.get("type") == "function_call_output":
            waiting.remove(item["call_id"])
        else:
            assert not waiting
    assert not waiting
