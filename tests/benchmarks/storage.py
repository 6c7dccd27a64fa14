"""How much disk a session of 500 requests takes, against its unique content.

Tool output is random base64, which hardly compresses, so the figure owes nothing to compression.
Run it with `python -m tests.benchmarks.storage`.
"""

import asyncio
import base64
import json
import random
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from ledger.store.audit.erasure import scrub
from proxy.home import open_database
from tests.support.agent import Agent, exited, runs
from tests.support.model import scripted_model
from tests.support.proxy import proxy_in_process

TASK = "Add a discount field to the order API. Always confirm with me before sending any email."
REQUESTS = 500
ALLOWANCE = 4096


async def work(proxy, requests, output_bytes, window):
    """Play one session. Returns it, the bytes of its requests, and those that were new."""
    chance, agent, unique, sent = random.Random(0), Agent(proxy, name="benchmark"), set(), 0
    for number in range(requests):
        step = runs(f"cat part{number}.txt")
        if number % window == 0:
            exchange = await agent.says("Carry on." if number else TASK, step)
        elif number % window == window - 1:
            exchange = await agent.compacts()
        else:
            output = base64.b64encode(chance.randbytes(output_bytes * 3 // 4)).decode()
            exchange = await agent.returns(exited(0, output), step)
        sent += len(exchange.sent)
        unique.update(json.dumps(message) for message in agent.history[-2:])
        proxy.model.received.clear()
    return agent.session, sent, sum(map(len, unique))


async def measure(output_bytes, window):
    with tempfile.TemporaryDirectory() as folder:
        async with scripted_model() as model, proxy_in_process(Path(folder), model) as proxy:
            _, sent, unique = await work(proxy, REQUESTS, output_bytes, window)
        with closing(open_database(Path(folder))) as database:
            assert scrub(database)
            return sent, unique, Path(database.where).stat().st_size


def main():
    print("output  window  sent MB  unique MB  disk MB  share of the target")
    worst = 0
    for output_bytes, window in ((200, 1000), (2000, 1000), (2000, 100), (8000, 100)):
        sent, unique, disk = asyncio.run(measure(output_bytes, window))
        share = disk / (2 * unique + ALLOWANCE * REQUESTS)
        worst = max(worst, share)
        print(
            f"{output_bytes:6} {window:7} {sent / 1e6:8.1f} {unique / 1e6:10.2f} {disk / 1e6:8.2f} {share:8.2f}"
        )
    sys.exit(worst > 1)


if __name__ == "__main__":
    main()
