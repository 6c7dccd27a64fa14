"""Commands say of the server only what is so, whether its note answers or it has to be asked."""

import asyncio
import os
import signal
import sqlite3
from contextlib import closing

from proxy.presence import find_server
from tests.support.agent import Agent


async def until_health_is(home, health):
    async with asyncio.timeout(60):
        while getattr(await asyncio.to_thread(find_server, home), "health", None) != health:
            await asyncio.sleep(0.05)


async def test_a_server_that_is_suspended_or_killed_is_not_running(serve, home):
    proxy = await serve()
    await until_health_is(home, "ok")
    os.kill(proxy.process.pid, signal.SIGSTOP)
    await until_health_is(home, None)
    os.kill(proxy.process.pid, signal.SIGCONT)
    await until_health_is(home, "ok")
    await proxy.kill()
    assert find_server(home) is None


async def test_a_degraded_server_says_so(proxy):
    await Agent(proxy).says("Hello.")
    with closing(sqlite3.connect(proxy.home / "ledger.sqlite", isolation_level=None, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        await Agent(proxy).says("Hello.")
    await until_health_is(proxy.home, "degraded")
