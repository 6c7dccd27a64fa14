"""How long `standfast --help` and `standfast status` take, against importing Typer and Rich."""

import asyncio
import sys
import time
from statistics import median

from tests.benchmarks.speed.client import Client, connections
from tests.benchmarks.speed.figures import Table, in_turns
from tests.benchmarks.speed.upstream import upstream
from tests.support.proxy import STANDFAST, environment, proxy_process

TARGET = 2
# `import rich` alone loads almost nothing; its console is the least that can print.
FLOOR = "import typer, rich.console"


async def timed(command, env):
    start = time.perf_counter()
    process = await asyncio.create_subprocess_exec(*command, env=env, stdout=asyncio.subprocess.DEVNULL)
    assert await process.wait() == 0, command
    return 1000 * (time.perf_counter() - start)


async def measure(folder, options):
    commands = {FLOOR: [sys.executable, "-c", FLOOR]}
    commands |= {f"standfast {word}": [*STANDFAST, word] for word in ("--help", "status")}
    times = {name: [] for name in commands}
    # An installed program has its bytecode, so the first round writes that and does not count.
    env = environment(folder / "home", PYTHONDONTWRITEBYTECODE="")
    with upstream() as model:
        async with proxy_process(folder / "home", model) as proxy, connections() as http:
            await Client(http, proxy.url).begin()
            for name in in_turns(commands, 3 if options.quick else 12):
                times[name].append(await timed(commands[name], env))
    table, usual = Table("Command", "ms", "Ratio"), {name: median(each[1:]) for name, each in times.items()}
    for name, ms in usual.items():
        table.add(f"`{name}`", ms, None if name == FLOOR else table.ratio(ms, usual[FLOOR], TARGET))
    return [table]
