"""SIGKILL at random moments, under load."""

import asyncio
import contextlib
import json
import os
import random
import re
import signal
import subprocess
import sys
from itertools import pairwise

import aiohttp

from tests.support.agent import DIALECTS, Agent
from tests.support.proxy import Proxy, client, environment

KILLS = 200
# Importing takes most of a start, so one process imports and forks each server that is to be killed.
FORKING = """
import os, socket, sys
from proxy.server import process
from proxy import settings
from proxy.pipeline import pipeline
from ledger.language.encoder import encoder
from ledger.store.databases import sqlite
import uvicorn.protocols.http.httptools_impl
import uvicorn.protocols.websockets.websockets_sansio_impl
encoder()
for life, _ in enumerate(sys.stdin):
    if os.fork() == 0:
        if life % 3 == 1:  # these take every request in the steps that are meant for a huge one
            pipeline.BULK_BYTES = 0
        process.serve(settings.load(port=0), lambda app: os.write(2, f"{os.getpid()} {app.url}\\n".encode()))
    os.wait()
"""


async def work(agent, number, rng, stop):
    # A turn that was recorded just before the last kill has yet to be forwarded.
    while not stop.is_set() or agent.unanswered:
        with contextlib.suppress(aiohttp.ClientError):
            if agent.history and agent.history[-1].get("role") == "user" and agent.unanswered:
                await agent.goes_on()
            elif len(agent.history) > 8 and rng.random() < 0.3:
                await agent.compacts()
            else:
                agent.serial += 1
                agent.unanswered = True
                await agent.says(f"Never touch file_{number}_{agent.serial}.txt")
            agent.unanswered = False
        await asyncio.sleep(0.005)


async def test_every_forwarded_turn_is_in_the_ledger_pins_replay_and_the_chain_is_whole(home, model):
    rng, stop = random.Random(7), asyncio.Event()
    env = environment(home, STANDFAST_UPSTREAM=f"{model.url}/v1", STANDFAST_PIN_BUDGET="600")
    parent = await asyncio.create_subprocess_exec(
        sys.executable,
        "-c",
        FORKING,
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    async with client() as http:
        proxy = Proxy(home, model, http)

        async def start():
            parent.stdin.write(b"\n")
            pid, proxy.url = (await parent.stderr.readline()).decode().split()
            return int(pid)

        try:
            pid = await start()
            agents = [
                Agent(proxy, dialect, f"worker-{n}", {"x-worker": str(n)})
                for n, dialect in enumerate(DIALECTS)
            ]
            for number, agent in enumerate(agents):
                agent.serial, agent.unanswered = 0, False
                await agent.says(f"Never touch file_{number}_0.txt")
                await agent.compacts()
            workers = [
                asyncio.create_task(work(agent, n, random.Random(n), stop)) for n, agent in enumerate(agents)
            ]
            for _ in range(KILLS):
                arrived = len(model.received)
                while len(model.received) == arrived:
                    await asyncio.sleep(0.002)
                await asyncio.sleep(rng.uniform(0, 0.03))
                os.kill(pid, signal.SIGKILL)
                pid = await start()
            stop.set()
            await asyncio.gather(*workers)

            for number in range(len(agents)):
                turns = [
                    got
                    for got in model.received
                    if got.headers["x-worker"] == str(number) and "tools" in got.body
                ]
                forwarded = {
                    words for got in turns for words in re.findall(r"Never touch file_\w+\.txt", got.text)
                }
                assert forwarded == {
                    entry["text"] for entry in (await proxy.api(f"sessions/worker-{number}"))["entries"]
                }
                by_number = {(pin.split('"')[1], pin) for got in turns for pin in got.pins}
                assert len(by_number) == len(dict(by_number)) > 0
                assert not [pair for pair in pairwise(turns) if changes_prefix(*pair)]
        finally:
            stop.set()
            os.killpg(parent.pid, signal.SIGKILL)
            await parent.wait()
    assert (await proxy.cli("audit", "verify")).code == 0


def changes_prefix(earlier, later):
    first_message = [
        json.dumps(got.items[got.items[0].get("role") == "system"])[-80:] for got in (earlier, later)
    ]
    same_window = first_message[0] == first_message[1]
    return same_window and later.context[: len(earlier.context)] != earlier.context
