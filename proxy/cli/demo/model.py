"""The scripted model: it gives the story's replies in order, and keeps what it was sent."""

import json
import secrets
from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web

from proxy.cli.demo.story import Compaction, Turn


def _replies(story: Sequence[Turn | Compaction]) -> Iterator[dict[str, Any]]:
    for step in story:
        for call in step.calls if isinstance(step, Turn) else ():
            function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
            yield {
                "tool_calls": [
                    {"id": f"call_{secrets.token_hex(8)}", "type": "function", "function": function}
                ]
            }
        yield {"content": step.reply if isinstance(step, Turn) else step.summary}


class ScriptedModel:
    def __init__(self) -> None:
        self.url = ""
        self.last_messages: list[dict[str, Any]] = []
        self._replies: deque[dict[str, Any]] = deque()

    def learn(self, story: Sequence[Turn | Compaction]) -> None:
        self._replies.extend(_replies(story))

    async def answer(self, request: web.Request) -> web.Response:
        self.last_messages = (await request.json())["messages"]
        message = {"role": "assistant", "content": None} | self._replies.popleft()
        choice = {
            "index": 0,
            "message": message,
            "finish_reason": "stop" if message["content"] else "tool_calls",
        }
        tokens = len(json.dumps(self.last_messages)) // 4
        usage = {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20}
        reply = {"id": "chatcmpl-demo", "object": "chat.completion", "created": 0, "model": "scripted"}
        return web.json_response(reply | {"choices": [choice], "usage": usage})


@asynccontextmanager
async def scripted_model() -> AsyncIterator[ScriptedModel]:
    model, app = ScriptedModel(), web.Application()
    app.router.add_post("/v1/chat/completions", model.answer)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    model.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield model
    finally:
        await runner.cleanup()
