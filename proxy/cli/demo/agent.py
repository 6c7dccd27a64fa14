"""A small agent on the `openai` SDK. It knows nothing of standfast, and sends no session id."""

from collections.abc import Sequence
from typing import Any

from openai import AsyncOpenAI

from proxy.cli.demo.story import INSTRUCTIONS, SUMMARISER, Compaction, Turn

_TOOLS: Any = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
    for name in ("bash", "edit")
]


class Agent:
    def __init__(self, client: AsyncOpenAI) -> None:
        self._client = client
        self._history: list[Any] = []

    async def play(self, story: Sequence[Turn | Compaction]) -> None:
        for step in story:
            await (self._take_turn(step) if isinstance(step, Turn) else self._compact())

    async def _take_turn(self, turn: Turn) -> None:
        self._history.append({"role": "user", "content": turn.typed})
        results = (call.result for call in turn.calls)
        while True:
            messages: Any = [{"role": "system", "content": INSTRUCTIONS}, *self._history]
            reply = await self._client.chat.completions.create(
                model="scripted", messages=messages, tools=_TOOLS
            )
            message = reply.choices[0].message
            self._history.append(message.model_dump(exclude_none=True))
            if not message.tool_calls:
                return
            self._history += [
                {"role": "tool", "tool_call_id": call.id, "content": next(results)}
                for call in message.tool_calls
            ]

    async def _compact(self) -> None:
        transcript = "\n".join(
            f"[{message['role']}]: {message.get('content', '')}" for message in self._history
        )
        messages: Any = [{"role": "system", "content": SUMMARISER}, {"role": "user", "content": transcript}]
        reply = await self._client.chat.completions.create(model="scripted", messages=messages)
        self._history = [
            {"role": "user", "content": f"<summary>{reply.choices[0].message.content}</summary>"}
        ]
