"""How long `standfast --help` and `standfast status` take, against importing Typer and Rich.

`standfast statusline` runs at each redraw, so it is held against Python's own start.
"""

import asyncio
import sys
import time
from statistics import median

from tests.benchmarks.speed.client import Client, connections
from tests.benchmarks.speed.figures import Table, in_turns
from tests.benchmarks.speed.upstream import upstream
from tests.support.proxy import STANDFAST, environment, proxy_process

TARGET, STATUS_LINE_TARGET = 2, 5
# `import rich` alone loads almost nothing; its console is the least that can print.
FLOOR = "import typer, rich.console"
BARE = "pass"


async def timed(command, env):
    start = time.perf_counter()
    nowhere = asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(*command, env=env, stdin=nowhere, stdout=nowhere)
    assert await process.wait() == 0, command
    return 1000 * (time.perf_counter() - start)


async def measure(folder, options):
    commands = {code: [sys.executable, "-c", code] for code in (FLOOR, BARE)}
    commands |= {f"standfast {word}": [*STANDFAST, word] for word in ("--help", "status", "statusline")}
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
        floor, target = (BARE, STATUS_LINE_TARGET) if name.endswith("statusline") else (FLOOR, TARGET)
        table.add(f"`{name}`", ms, None if name in (FLOOR, BARE) else table.ratio(ms, usual[floor], target))
    return [table]
