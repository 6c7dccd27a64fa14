"""What PostgreSQL costs a request, beside SQLite, and what a database that hangs costs.

Run: python -m tests.benchmarks.databases
"""

import asyncio
import statistics
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

from tests.support.agent import Agent
from tests.support.model import scripted_model
from tests.support.postgres import throwaway_postgres
from tests.support.proxy import proxy_process

TURNS = 100
RULE = "Add a discount field. Never edit migrations/."


async def timed(agent):
    started = time.perf_counter()
    assert (await agent.says("Go on.")).status == 200
    return time.perf_counter() - started


async def measure(folder, postgres, url):
    async with AsyncExitStack() as stack:
        model, agents = await stack.enter_async_context(scripted_model()), {}
        for name, database in (("SQLite", ""), ("PostgreSQL", url)):
            process = proxy_process(folder / name, model, STANDFAST_DATABASE_URL=database)
            agents[name] = Agent(await stack.enter_async_context(process), name=name)
            await agents[name].says(RULE)
        # In turns, so that both meet the same load on the machine.
        rounds = [[await timed(agent) for agent in agents.values()] for _ in range(TURNS)]
        sqlite, postgresql = map(statistics.median, zip(*rounds, strict=True))
        print(f"Median exchange: SQLite {sqlite * 1000:.1f} ms, PostgreSQL {postgresql * 1000:.1f} ms")
        print(f"PostgreSQL / SQLite: {postgresql / sqlite:.1f}")

        agent = agents["PostgreSQL"]
        with postgres.frozen():
            first, *later = [await timed(agent) for _ in range(21)]
        print(f"Frozen: the first request {first:.1f} s, the next 20 at most {max(later) * 1000:.0f} ms")
        thawed = time.perf_counter()
        while await agent.proxy.health() != "ok":
            await timed(agent)
        print(f"Recording again {time.perf_counter() - thawed:.2f} s after its return")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        throwaway_postgres(fsync="on") as postgres,
        postgres.database() as url,
    ):
        asyncio.run(measure(Path(folder), postgres, url))


if __name__ == "__main__":
    main()
