"""A small client that keeps a history as agents do, in any dialect."""

import copy
import json
import secrets
from dataclasses import dataclass

from tests.support import wire
from tests.support.model import Received
from tests.support.wire import Turn

DIALECTS = tuple(wire.PATHS)
INSTRUCTIONS = "You are a careful agent."
ASKS_SUMMARY = "Summarize the conversation for whoever continues it."
TOOLS = ("bash", "write")


@dataclass
class Exchange:
    sent: bytes
    got: Received
    """The last attempt that reached the model."""
    status: int
    reply: dict

    @property
    def unchanged(self):
        return self.got.raw == self.sent

    @property
    def pins(self):
        return self.got.pins

    @property
    def pin(self):
        """The latest pin that the model can see."""
        return self.pins[-1]


class Agent:
    """Without a `name` it sends no session id."""

    def __init__(self, proxy, dialect="chat", name=None, headers=None):
        self.proxy, self.dialect, self.session = proxy, dialect, None
        self.headers = {"authorization": "Bearer made-up-key", "content-type": "application/json"} | (
            headers or {}
        )
        self.headers |= {"x-standfast-session": name} if name else {}
        self.instructions, self.tools, self.history = INSTRUCTIONS, TOOLS, []

    def copy(self):
        twin = copy.copy(self)
        twin.history, twin.headers = copy.deepcopy(self.history), dict(self.headers)
        return twin

    def body(self, history, instructions=None, tools=None):
        instructions, tools = instructions or self.instructions, self.tools if tools is None else tools
        schema = {"type": "object"}
        if self.dialect == "gemini":
            declared = [{"name": name, "parameters": schema} for name in tools]
            body = {
                "contents": list(map(_content, history)),
                "systemInstruction": {"parts": [{"text": instructions}]},
            }
            return body | ({"tools": [{"functionDeclarations": declared}]} if tools else {})
        if self.dialect == "chat":
            body = {"messages": [{"role": "system", "content": instructions}, *history]}
            listed = [
                {"type": "function", "function": {"name": name, "parameters": schema}} for name in tools
            ]
        elif self.dialect == "responses":
            body = {"instructions": instructions, "input": history}
            listed = [{"type": "function", "name": name, "parameters": schema} for name in tools]
        else:
            body = {"max_tokens": 100, "system": instructions, "messages": history}
            listed = [{"name": name, "input_schema": schema} for name in tools]
        return {"model": "m", **body} | ({"tools": listed} if listed else {})

    async def post(self, body, *replies):
        """Send any body. The model gives the `replies`, one for each attempt."""
        model, sent = self.proxy.model, body if isinstance(body, bytes) else json.dumps(body).encode()
        model.script.extend(reply for reply in replies if reply is not None)
        async with self.proxy.http.post(
            self.proxy.url + wire.PATHS[self.dialect], data=sent, headers=self.headers
        ) as response:
            self.session = response.headers.get("x-standfast-session", self.session)
            return Exchange(
                sent,
                model.last if model.received else None,
                response.status,
                await response.json(content_type=None),
            )

    async def goes_on(self, *replies):
        """Send the history as it stands, and add the reply to it."""
        exchange = await self.post(self.body(self.history), *replies)
        if exchange.status == 200 and self.dialect == "responses":
            self.history += exchange.reply["output"]
        elif exchange.status == 200 and self.dialect == "gemini":
            self.history.append(exchange.reply["candidates"][0]["content"])
        elif exchange.status == 200:
            chat = self.dialect == "chat"
            self.history.append(
                exchange.reply["choices"][0]["message"]
                if chat
                else {"role": "assistant", "content": exchange.reply["content"]}
            )
        return exchange

    async def says(self, text, *replies):
        self.history.append({"role": "user", "content": text})
        return await self.goes_on(*replies)

    async def returns(self, output, *replies):
        """Give the result of the tool call that the last reply made."""
        self.adds_result(output)
        return await self.goes_on(*replies)

    def adds_result(self, output):
        last = self.history[-1]
        if self.dialect == "chat":
            result = {"role": "tool", "tool_call_id": last["tool_calls"][-1]["id"], "content": output}
        elif self.dialect == "responses":
            result = {"type": "function_call_output", "call_id": last["call_id"], "output": output}
        elif self.dialect == "gemini":
            name = last["parts"][-1]["functionCall"]["name"]
            result = {
                "role": "user",
                "parts": [{"functionResponse": {"name": name, "response": {"output": output}}}],
            }
        else:
            result = {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": last["content"][-1]["id"], "content": output}
                ],
            }
        self.history.append(result)

    async def compacts(self, summary=None, keep=0, *, flattened=True):
        """Have the history summarised, and replace all but its last `keep` messages with the summary.

        It is sent `flattened` into one message, or else as it stands, with a message that asks for the summary.
        """
        summary = summary or " ".join(
            f"Part {secrets.token_hex(4)} of the work was looked at." for _ in range(3)
        )
        flat = "\n".join(
            f"[{message.get('role', 'tool')}]: {json.dumps(message, ensure_ascii=False)}"
            for message in self.history
        )
        asked = [{"role": "user", "content": f"<conversation>\n{flat}\n</conversation>"}]
        body = self.body(asked, ASKS_SUMMARY, ())
        if not flattened:
            body = self.body([*self.history, {"role": "user", "content": ASKS_SUMMARY}])
        exchange = await self.post(body, summary)
        self.history = [
            {"role": "user", "content": f"<summary>\n{summary}\n</summary>"},
            *self.history[len(self.history) - keep :],
        ]
        return exchange

    async def ledger(self):
        return await self.proxy.api(f"sessions/{self.session}")

    async def entries(self, **wanted):
        return [
            e
            for e in (await self.ledger())["entries"]
            if all(e[key] == value for key, value in wanted.items())
        ]

    async def entry(self, words):
        """The latest entry that holds these words."""
        return [entry for entry in await self.entries() if words in entry["text"]][-1]

    async def alerts(self):
        return [alert["kind"] for alert in (await self.ledger())["alerts"]]

    async def requests(self):
        return await self.proxy.api(f"sessions/{self.session}/requests")


def _content(message):
    """A message of plain text, as Gemini spells it."""
    if "parts" in message:
        return message
    return {"role": message["role"].replace("assistant", "model"), "parts": [{"text": message["content"]}]}


def runs(command):
    return Turn(calls=[("bash", {"command": command})])


def writes(path):
    return Turn(calls=[("write", {"path": path, "content": "changed"})])


def exited(code, stdout=""):
    return json.dumps({"exit_code": code, "stdout": stdout})
