"""What ten times the body, the entries, the windows or the stored sessions costs in time and memory."""

from contextlib import AsyncExitStack
from statistics import median

from tests.benchmarks.speed.client import Client, check_pinned, connections, in_parallel
from tests.benchmarks.speed.figures import Table, figure, in_turns, megabytes
from tests.benchmarks.speed.upstream import upstream
from tests.support.proxy import proxy_process

BODY = 40_000
LEAST_MEGABYTES = 1.0
"""Less than this is the allocator's noise, and counts as this."""


async def body(proxy, client, size):
    client.compacts(size)
    await client.send()


async def entries(proxy, client, count):
    for first in range(0, count, 5):
        client.says(" ".join(f"Never rename the column total_{n}." for n in range(first, first + 5)))
        await client.send()
    assert len((await proxy.api(f"sessions/{client.session}"))["entries"]) >= count


async def windows(proxy, client, count):
    for _ in range(count):
        client.compacts()
        await client.send()
    assert (await proxy.api("sessions"))[0]["windows"] >= count


async def sessions(proxy, client, count):
    await in_parallel(lambda: Client(client.http, proxy.url).begin(), count)


# What grows: its smaller amount, the same in a quick run, and the most that ten times as much may cost.
# Stored sessions should cost nothing; the half is room for noise.
CASES = {body: (400_000, 40_000, 10), entries: (20, 5, 10), windows: (20, 2, 10), sessions: (100, 3, 1.5)}


class Side:
    """A server with one amount of the thing that grows, restarted so that it holds only what it needs."""

    def __init__(self, proxy, size):
        self.proxy, self.size = proxy, size
        self.times = {"first request of a window": [], "next request": []}

    async def prepare(self, http, grow, amount):
        async with connections() as before:
            self.client = await Client(before, self.proxy.url).begin(BODY)
            await grow(self.proxy, self.client, amount)
        await self.proxy.restart()
        self.client.http = http
        await Client(http, self.proxy.url).begin()
        self.idle = megabytes(self.proxy)

    async def work(self):
        self.client.compacts(self.size)
        self.times["first request of a window"].append((await self.client.send()).first_byte)
        self.times["next request"] += [(await self.client.step()).first_byte for _ in range(3)]


async def compare(table, folder, model, grow, options):
    full, tiny, most = CASES[grow]
    amounts = [(tiny if options.quick else full) * times for times in (1, 10)]
    async with AsyncExitStack() as stack:
        http, sides = await stack.enter_async_context(connections()), []
        for amount in amounts:
            proxy = await stack.enter_async_context(proxy_process(folder / f"{grow.__name__}{amount}", model))
            sides.append(Side(proxy, amount if grow is body else BODY))
            await sides[-1].prepare(http, grow, amount)
        for side in in_turns(sides, 2 if options.quick else 9):
            await side.work()
        peaks = [megabytes(side.proxy, "VmHWM") for side in sides]
        for side in sides:
            await check_pinned(side.proxy, side.client)
    # What stored sessions might cost is there from the start, so for them the whole process counts.
    memory = [
        peak if grow is sessions else max(peak - side.idle, LEAST_MEGABYTES)
        for peak, side in zip(peaks, sides, strict=True)
    ]
    pairs = [[median(side.times[what]) for side in sides] for what in sides[0].times] + [memory]
    limits = (most, most, 1.1 if grow is sessions else most)
    table.add(
        f"{grow.__name__}, {amounts[0]:,} to {amounts[1]:,}",
        *(
            f"{figure(small)} to {figure(large)}: {table.ratio(large, small, limit)}"
            for (small, large), limit in zip(pairs, limits, strict=True)
        ),
    )


async def measure(folder, options):
    table = Table("What grows", "First request of a window, ms", "Next request, ms", "Memory, MB")
    with upstream() as model:
        for grow in CASES:
            await compare(table, folder, model, grow, options)
    return [table]
