"""Fifty users with four streams each, on one server that holds the provider's key.

    python -m tests.benchmarks.team

Everyone uses the same session names and the same wording, but for one word of their own in a rule. Each stream
goes through a compaction. It fails on an error, a lost rule, another user's word, or 400 MB of memory (Linux).
"""

import argparse
import asyncio
import json
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import aiohttp
from aiohttp import web

from tests.support import wire
from tests.support.agent import DIALECTS, Agent
from tests.support.model import scripted_model
from tests.support.proxy import proxy_process

MOST_MEGABYTES = 400
WORD = re.compile(r"vault(\d+)x")
PASTE = "```\n" + "".join(f"src/module_{n}.py:{n}: checked, nothing found\n" for n in range(1000)) + "```"


class Run:
    def __init__(self, model, streams):
        self.model, self.faults, self.seconds = model, Counter(), []
        self.together = asyncio.Barrier(streams)

    async def answer(self, request):
        """Each stream is held open until all are, and its reply repeats every marked word that the model saw."""
        dialect = next(name for name, path in wire.STREAM_PATHS.items() if path == request.path_qs)
        raw, user = await request.read(), request.headers["x-benchmark-user"]
        words = set(WORD.findall(raw.decode()))
        self.faults["another's word went upstream"] += bool(words - {user})
        self.faults["the rule was lost"] += user not in words
        self.faults["a token went upstream"] += "sft_" in repr(request.headers)
        self.model.script.append(
            f"I have kept clear of {' '.join(f'vault{word}x' for word in words)} so far."
        )
        first, *rest = wire.EVENTS[dialect](self.model.reply(dialect, request, raw))
        self.model.received.clear()
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(wire.sse(first))
        await self.together.wait()
        for event in rest:
            await response.write(wire.sse(event))
            await asyncio.sleep(0.02)
        return response

    async def stream(self, proxy, http, user, token, number, turns):
        agent = Agent(proxy, DIALECTS[number % len(DIALECTS)], f"task {number}")
        headers = agent.headers | {"authorization": f"Bearer {token}", "x-benchmark-user": str(user)}
        history = [{"role": "user", "content": f"Tidy the repository. Never edit vault{user}x.\n{PASTE}"}]
        for turn in range(turns):
            if turn == turns // 2:
                history = [{"role": "user", "content": "<summary>Half of it is tidy.</summary>"}]
            body, began = agent.body(history) | {"stream": True}, time.perf_counter()
            async with http.post(
                proxy.url + wire.STREAM_PATHS[agent.dialect], json=body, headers=headers
            ) as reply:
                self.seconds.append(time.perf_counter() - began)
                reply.raise_for_status()
                self.faults["a reply was not its own"] += set(WORD.findall(await reply.text())) != {str(user)}
            history += [
                {"role": "assistant", "content": f"Step {turn} is behind us."},
                {
                    "role": "user",
                    "content": f"Go on from this output:\n{PASTE.replace('src', f'part{turn}')}",
                },
            ]

    async def read_back(self, proxy, user, token, streams):
        sessions = await proxy.api("sessions", token=token)
        self.faults["sessions were merged or split"] += len(sessions) != streams
        for session in sessions:
            shown = json.dumps(await proxy.api(f"sessions/{session['id']}", token=token))
            self.faults["the ledger showed another's word"] += set(WORD.findall(shown)) != {str(user)}


async def measure(users, streams, turns):
    with tempfile.TemporaryDirectory() as folder:
        async with (
            scripted_model() as model,
            proxy_process(Path(folder, "home"), model, "--team", STANDFAST_UPSTREAM_KEY="made-up") as proxy,
            aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http,
        ):
            run = Run(model, users * streams)
            model.handler = run.answer
            tokens = [(await proxy.api("users", "POST", {"name": f"u{n}"}))["token"] for n in range(users)]
            async with asyncio.TaskGroup() as group:
                for user, token in enumerate(tokens):
                    for number in range(streams):
                        group.create_task(run.stream(proxy, http, user, token, number, turns))
            await asyncio.gather(*(run.read_back(proxy, *pair, streams) for pair in enumerate(tokens)))
            run.faults["the server was degraded"] += "ALERT degraded" in proxy.log
            status = Path(f"/proc/{proxy.process.pid}/status").read_text()
    return run, int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("users", 50), ("streams", 4), ("turns", 6)):
        parser.add_argument(f"--{name}", type=int, default=default)
    asked = parser.parse_args()
    run, megabytes = asyncio.run(measure(asked.users, asked.streams, asked.turns))
    print(f"{len(run.seconds)} requests, {asked.users * asked.streams} streams open at once")
    print(f"faults: {dict(+run.faults) or 'none'}")
    print(f"peak memory of the server: {megabytes:.0f} MB (limit {MOST_MEGABYTES})")
    print(f"median time to first byte, with all arriving together: {statistics.median(run.seconds):.2f} s")
    sys.exit(bool(+run.faults) or megabytes >= MOST_MEGABYTES)


if __name__ == "__main__":
    main()
