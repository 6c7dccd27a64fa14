"""A stream's delays while one client sends 30 MB bodies and another searches the archive."""

import asyncio
import multiprocessing
import time
from contextlib import contextmanager
from types import SimpleNamespace

from tests.benchmarks.speed.client import Client, check_pinned, connections
from tests.benchmarks.speed.figures import Table, p95
from tests.benchmarks.speed.upstream import upstream
from tests.support.proxy import Proxy, proxy_process

TARGET = 3
LEAST_JOBS = 2


async def send_bodies(url, size, done):
    """Each body opens a session, so that none of it is known and all of it must be stored."""
    async with connections() as http:
        client = Client(http, url)
        client.compacts(size)
        while True:
            client.rename()
            await client.send()
            done.value += 1


async def search(url, size, done):
    """The word is nowhere, so each search reads the whole session."""
    async with connections() as http:
        client, proxy = await Client(http, url).begin(size // 3), Proxy(None, None, http)
        proxy.url = url
        assert await proxy.api(f"sessions/{client.session}/history?q=rounding&limit=1")
        while True:
            assert not await proxy.api(f"sessions/{client.session}/history?q=zeppelin")
            done.value += 1


def _run(job, *arguments):
    asyncio.run(job(*arguments))


@contextmanager
def neighbour(job, url, size):
    """In a process of its own, so that it cannot hold up the client that listens."""
    context = multiprocessing.get_context("spawn")
    done = context.RawValue("i")
    process = context.Process(target=_run, args=(job, url, size, done))

    def count():
        assert process.is_alive(), f"{job.__name__} failed"
        return done.value

    process.start()
    try:
        yield count
    finally:
        process.kill()
        process.join()


async def listen(clients, seconds, enough=lambda: True):
    """Stream to each client at once. The direct one shows what the machine and the upstream are to blame for."""
    deadline = time.monotonic() + seconds

    async def stream(client):
        timings = []
        while not timings or time.monotonic() < deadline or not enough():
            timings.append(await client.step())
        return SimpleNamespace(
            gaps=[ms for timing in timings for ms in timing.gaps],
            transits=[ms for timing in timings for ms in timing.transits],
            first_bytes=[timing.first_byte for timing in timings],
        )

    return await asyncio.gather(*map(stream, clients))


async def measure(folder, options):
    size, seconds = (1_000_000, 1) if options.quick else (30_000_000, 8)
    with upstream() as model:
        async with proxy_process(folder / "home", model) as proxy, connections() as http:
            clients = [await Client(http, hop.url, model="paced").begin() for hop in (proxy, model)]
            quiet, quiet_direct = await listen(clients, seconds / 2)
            with neighbour(send_bodies, proxy.url, size) as sent, neighbour(search, proxy.url, size) as asked:
                while not (sent() and asked()):
                    await asyncio.sleep(0.05)
                before = sent(), asked()

                def jobs():
                    return sent() - before[0], asked() - before[1]

                busy, busy_direct = await listen(clients, seconds, lambda: min(jobs()) >= LEAST_JOBS)
                bodies, searches = jobs()
            await check_pinned(proxy, clients[0])
    table = Table("Milliseconds", "Quiet", f"Beside {bodies} bodies and {searches} searches", "Ratio")
    for label, calm, loud, most in (
        ("Gap between chunks, p95", p95(quiet.gaps), p95(busy.gaps), TARGET),
        ("The same without a proxy", p95(quiet_direct.gaps), p95(busy_direct.gaps), None),
        ("Longest gap", max(quiet.gaps), max(busy.gaps), None),
        ("Transit of a chunk, p95", p95(quiet.transits), p95(busy.transits), None),
        ("Longest wait for a first byte", max(quiet.first_bytes), max(busy.first_bytes), None),
    ):
        table.add(label, calm, loud, table.ratio(loud, calm, most))
    return [table]
