"""The share of input tokens that pins take in a long, tool-heavy session.

    TIKTOKEN_CACHE_DIR=.tools/tiktoken python -m tests.benchmarks.pin_share

It counts what reaches the upstream, so a pin is paid for on every request that replays it.
"""

import argparse
import asyncio
import os
import random
import sys
import tempfile
from functools import cache
from pathlib import Path

from proxy.pipeline.tokenizer import load
from tests.support.agent import Agent, exited, runs
from tests.support.model import scripted_model, strings
from tests.support.proxy import ROOT, proxy_in_process
from tests.training import corpus

TARGET = 0.01
SOURCES = ("web-en", "infra-en", "maintenance-en", "systems-en", "coding-mixed")


async def measure(turns, calls, window):
    chance, count = random.Random(0), cache(load())
    typed = chance.sample([turn.text for source in SOURCES for turn in corpus.written_turns(source)], turns)
    files = sorted(path for path in (ROOT / "ledger").rglob("*.py") if path.stat().st_size > 500)
    total = pinned = requests = largest = 0
    windows = 1

    def tally(exchange):
        nonlocal total, pinned, requests, largest
        size, pins = sum(map(count, strings(exchange.got.body))), sum(map(count, exchange.pins))
        total, pinned, requests, largest = total + size, pinned + pins, requests + 1, max(largest, pins)
        model.received.clear()
        return size

    with tempfile.TemporaryDirectory() as folder:
        async with scripted_model() as model, proxy_in_process(Path(folder), model) as proxy:
            agent = Agent(proxy, name="long")
            for text in typed:
                path = chance.choice(files)
                tally(await agent.says(text, runs(f"cat {path.name}")))
                for left in reversed(range(calls)):
                    output, path = exited(0, path.read_text(encoding="utf-8")), chance.choice(files)
                    size = tally(await agent.returns(output, runs(f"cat {path.name}") if left else None))
                if size > window:
                    await agent.compacts()
                    windows += 1
            absent = sum("absent" in request["carried"].values() for request in await agent.requests())
    print(
        f"{turns} turns, {requests} requests, {windows} windows, {total:,} input tokens; "
        f"pins {pinned / total:.2%}, at most {largest:,} tokens a request; {absent} requests lacked an entry"
    )
    return pinned / total < TARGET and not absent


def main():
    # `make tools` puts the vocabulary there, so nothing is downloaded.
    os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(ROOT / ".tools" / "tiktoken"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=30)
    parser.add_argument("--calls", type=int, default=20, help="tool calls a turn")
    parser.add_argument("--window", type=int, default=160_000, help="compact after a turn that passes this")
    return not asyncio.run(measure(**vars(parser.parse_args())))


if __name__ == "__main__":
    sys.exit(main())
