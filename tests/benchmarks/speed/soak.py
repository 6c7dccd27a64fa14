"""Resident memory over 50,000 requests in 2,000 sessions."""

import time

from tests.benchmarks.speed.client import Client, check_pinned, connections, in_parallel, listing
from tests.benchmarks.speed.figures import Table, megabytes
from tests.benchmarks.speed.upstream import upstream
from tests.support.proxy import proxy_process

REQUESTS_EACH = 25
TARGET = 1.1


async def measure(folder, options):
    quarter = 8 if options.quick else 500
    table = Table("Requests", "Sessions", "Requests a second", "Resident MB", "Against halfway")
    with upstream() as model:
        async with proxy_process(folder / "home", model) as proxy, connections() as http:

            async def session():
                client = await Client(http, proxy.url).begin()
                for _ in range(REQUESTS_EACH - 2):
                    await client.step(listing(500))
                return client

            memory = {}
            for part in (1, 2, 3, 4):
                start = time.monotonic()
                await in_parallel(session, quarter - 1)
                last = await session()
                rate = quarter * REQUESTS_EACH / (time.monotonic() - start)
                await check_pinned(proxy, last)
                memory[part] = megabytes(proxy)
                ratio = table.ratio(memory[part], memory[2], TARGET) if part > 2 else None
                sessions = part * quarter
                table.add(f"{sessions * REQUESTS_EACH:,}", f"{sessions:,}", rate, memory[part], ratio)
    return [table]
