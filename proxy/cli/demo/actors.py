"""The agent and the model that act out the story, over the Chat Completions API."""

import asyncio
import json
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from proxy.cli.demo.story import INSTRUCTIONS, SUMMARISER, Story, ToolCall, Turn

Message = dict[str, Any]

_PATH = "/v1/chat/completions"
_TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
    for name in ("bash", "edit")
]


class Agent:
    """It knows nothing of standfast, and sends no session id."""

    def __init__(self, client: httpx2.AsyncClient) -> None:
        self.sent: list[Message] = []
        self.ran: list[ToolCall] = []
        """The calls that it was handed in the last turn."""
        self.printed = ""
        self._client = client
        self._history: list[Message] = []

    async def play(self, story: Story) -> None:
        for step in story:
            await (self._take_turn(step) if isinstance(step, Turn) else self._compact())

    async def _take_turn(self, turn: Turn) -> None:
        self._history.append({"role": "user", "content": turn.typed})
        self.ran = []
        while (reply := await self._ask(INSTRUCTIONS, self._history, tools=_TOOLS)).get("tool_calls"):
            self.ran.append(call := turn.calls[len(self.ran)])
            result = {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": call.result}
            self._history += [reply, result]
        self._history.append(reply)
        self.printed = reply["content"]

    async def _compact(self) -> None:
        transcript = "\n".join(
            f"[{message['role']}]: {message['content'] or ''}" for message in self._history
        )
        reply = await self._ask(SUMMARISER, [{"role": "user", "content": transcript}])
        self._history = [{"role": "user", "content": f"<summary>{reply['content']}</summary>"}]

    async def _ask(self, system: str, messages: list[Message], **fields: object) -> Message:
        self.sent = [{"role": "system", "content": system}, *messages]
        reply = await self._client.post(_PATH, json={"model": "scripted", "messages": self.sent, **fields})
        return dict(reply.raise_for_status().json()["choices"][0]["message"])


class ScriptedModel:
    """It gives the story's replies in order."""

    def __init__(self, story: Story) -> None:
        self.received: list[Message] = []
        self._replies = _replies(story)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Answer on a free port, and give the base URL."""
        app = Starlette(routes=[Route(_PATH, self._answer, methods=["POST"])])
        server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            task = asyncio.create_task(server.serve([listener]))
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
            finally:
                server.should_exit = True
                await task

    async def _answer(self, request: Request) -> JSONResponse:
        self.received = (await request.json())["messages"]
        message = {"role": "assistant", "content": None} | next(self._replies)
        choice = {"message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
        usage = {"prompt_tokens": len(json.dumps(self.received)) // 4, "completion_tokens": 20}
        return JSONResponse({"object": "chat.completion", "choices": [choice], "usage": usage})


def _replies(story: Story) -> Iterator[Message]:
    for step in story:
        for call in step.calls if isinstance(step, Turn) else ():
            function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
            asked = {"id": f"call_{secrets.token_hex(8)}", "type": "function", "function": function}
            yield {"tool_calls": [asked]}
        yield {"content": step.reply if isinstance(step, Turn) else step.summary}
