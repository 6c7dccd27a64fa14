"""An agent that keeps its history as bytes, so that the time measured is the proxy's and not its own."""

import asyncio
import json
import re
import time
from dataclasses import dataclass
from itertools import pairwise
from secrets import token_hex

import aiohttp

from tests.benchmarks.speed.upstream import PACED_WORDS, TEXT

KEY = "sk-made-up-for-benchmarks"
RULES = ("Never edit files under vendor/.", "Always ask me before you delete a branch.")
_PATHS = {"responses": "/v1/responses", "chat": "/v1/chat/completions"}
_ENDINGS = {"responses": b'"response.completed"', "chat": b"[DONE]"}
_INSTRUCTIONS = "You work in a repository. Read before you write, and report what you did.\n" * 40
_TOOL = {"name": "bash", "description": "Runs a command.", "parameters": {"type": "object"}}
_STAMP = re.compile(rb"~(\d+)~")


def connections():
    return aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=300), read_bufsize=1 << 20)


def listing(size):
    """Tool output of about this size, with quotes and line ends to escape, and unlike any other."""
    lines = (f'    rows["{token_hex(6)}"] = convert(price, "£", rounding=2)\n' for _ in range(size // 64 + 1))
    return "".join(lines)


@dataclass
class Timing:
    """One reply. `sent` and the times of its `chunks` are nanoseconds; what it gives is milliseconds."""

    sent: int
    chunks: list[tuple[int, bytes]]

    @property
    def first_byte(self):
        return (self.chunks[0][0] - self.sent) / 1e6

    @property
    def whole(self):
        return (self.chunks[-1][0] - self.sent) / 1e6

    @property
    def gaps(self):
        """Between one paced word and the next."""
        return [(later - earlier) / 1e6 for (_, earlier), (_, later) in pairwise(self._words())]

    @property
    def transits(self):
        """From the upstream to the client, for each paced word."""
        return [(arrived - left) / 1e6 for left, arrived in self._words()]

    def _words(self):
        words, rest = [], b""
        for arrived, chunk in self.chunks:
            *lines, rest = (rest + chunk).split(b"\n")
            words += [(int(left), arrived) for line in lines for left in _STAMP.findall(line)]
        assert len(words) == PACED_WORDS, f"{len(words)} of {PACED_WORDS} words arrived"
        return words


class Client:
    """One session over SSE. `route` holds what aiohttp needs to go through a forward proxy."""

    def __init__(self, http, url, dialect="responses", model="prompt", **route):
        self.http, self.url, self.dialect, self.route = http, url + _PATHS[dialect], dialect, route
        self.model, self.items, self.session = model, bytearray(), None
        self.headers = {"authorization": f"Bearer {KEY}", "content-type": "application/json"}
        self.rename()
        if dialect == "chat":
            fields = {"tools": [{"type": "function", "function": _TOOL}]}
            fields["messages"] = [{"role": "system", "content": _INSTRUCTIONS}]
        else:
            fields = {"instructions": _INSTRUCTIONS, "tools": [{"type": "function", **_TOOL}], "input": []}
        head = json.dumps({"model": model, "stream": True, **fields}).encode().removesuffix(b"]}")
        self.head = head + b"," * (dialect == "chat")

    def rename(self):
        """Become a session of which the proxy knows nothing."""
        self.headers["x-standfast-session"] = token_hex(12)

    def add(self, *items):
        self.items += b"," * bool(self.items) + json.dumps(items, ensure_ascii=False).encode()[1:-1]

    def says(self, text):
        self.add(*[{"role": "assistant", "content": TEXT}] * bool(self.items))
        self.add({"role": "user", "content": text})

    def uses_tool(self, output):
        call, function = f"call_{token_hex(8)}", {"name": "bash", "arguments": '{"command": "cat rows.py"}'}
        if self.dialect == "chat":
            calls = [{"id": call, "type": "function", "function": function}]
            self.add(
                {"role": "assistant", "content": None, "tool_calls": calls},
                {"role": "tool", "tool_call_id": call, "content": output},
            )
        else:
            self.add(
                {"type": "function_call", "call_id": call, **function},
                {"type": "function_call_output", "call_id": call, "output": output},
            )

    def compacts(self, size=0):
        """Lose the history, and fill the new window with tool output until the body has this size."""
        self.items.clear()
        if self.dialect == "chat":
            self.add({"role": "user", "content": f"<summary>\nPart {token_hex(8)} was read.\n</summary>"})
        else:
            self.add({"type": "compaction", "id": f"cmp_{token_hex(8)}", "encrypted_content": token_hex(200)})
        self.add({"role": "user", "content": "Continue."})
        while len(self.head) + len(self.items) < size:
            self.uses_tool(listing(4000))

    async def begin(self, size=0):
        """Give rules and lose them to a compaction, so that every later request needs a pin."""
        self.says(" ".join(["Move the price tables to the new schema.", *RULES]))
        await self.send()
        self.compacts(size)
        await self.send()
        return self

    async def step(self, output="ok"):
        self.uses_tool(output)
        return await self.send()

    async def send(self):
        body = b"".join([self.head, self.items, b"]}"])
        sent = time.monotonic_ns()
        async with self.http.post(self.url, data=body, headers=self.headers, **self.route) as reply:
            chunks = [(time.monotonic_ns(), chunk) async for chunk in reply.content.iter_any()]
        text = b"".join(chunk for _, chunk in chunks)
        assert reply.status == 200 and _ENDINGS[self.dialect] in text, (self.url, reply.status, text[-500:])
        self.session = reply.headers.get("x-standfast-session")
        return Timing(sent, chunks)

    async def close(self):
        """The connections belong to `http`."""


class SocketClient(Client):
    """One session over a WebSocket. Within a window it sends only what is new, as Codex does."""

    connection = previous = None

    def compacts(self, size=0):
        self.previous = None
        super().compacts(size)

    async def send(self):
        self.connection = self.connection or await self.http.ws_connect(
            f"{self.url}?model={self.model}", headers=self.headers, **self.route
        )
        fields = {"type": "response.create", "model": self.model, "instructions": _INSTRUCTIONS}
        fields |= {"tools": [{"type": "function", **_TOOL}]}
        fields |= {"previous_response_id": self.previous} if self.previous else {}
        message = f'{json.dumps(fields)[:-1]}, "input": [{self.items.decode()}]}}'
        self.items.clear()
        sent, chunks = time.monotonic_ns(), []
        await self.connection.send_str(message)
        while not chunks or _ENDINGS[self.dialect] not in chunks[-1][1]:
            event = await self.connection.receive_str(timeout=60)
            chunks.append((time.monotonic_ns(), event.encode() + b"\n"))
            assert json.loads(event)["type"] != "error", (self.url, event)
        self.previous = json.loads(event)["response"]["id"]
        return Timing(sent, chunks)

    async def close(self):
        await self.connection.close()


async def check_pinned(proxy, client):
    """A proxy that fails open is quick too. This one must have pinned every rule in the last request."""
    session = client.session or (await proxy.api("sessions?limit=1"))[0]["id"]
    carried = (await proxy.api(f"sessions/{session}/requests"))[-1]["carried"]
    assert list(carried.values()).count("pinned") >= len(RULES), carried
    assert await proxy.health() == "ok", proxy.log[-2000:]


async def in_parallel(job, times, at_once=8):
    queue = iter(range(times))

    async def worker():
        for _ in queue:
            await job()

    await asyncio.gather(*(worker() for _ in range(at_once)))
