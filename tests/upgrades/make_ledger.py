"""Writes a small ledger with this version, for later ones to open: python -m tests.upgrades.make_ledger NAME

Run it once for each release that changes what is stored. A ledger that is already there is never rewritten.
"""

import asyncio
import json
import lzma
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.agent import DIALECTS, Agent, exited, runs, writes
from tests.support.model import scripted_model
from tests.support.proxy import proxy_in_process
from tests.support.wire import Turn

LEDGERS = Path(__file__).parent / "ledgers"
POLICY = '[[rule]]\nid = "units"\ntext = "Use metric units."\n'
ERRAND = "Find every caller of create_order."


async def play(proxy, dialect):
    agent = Agent(proxy, dialect, None if dialect == "chat" else dialect)
    task = "Add a discount field to the order API. Don't modify anything under migrations/. 预算不超过 10000 元。"
    await agent.says(task, writes("migrations/0002.py"))
    await agent.returns("Written.", Turn(calls=[("task", {"prompt": ERRAND})]))
    await Agent(proxy, dialect).says(ERRAND)
    await agent.returns("There are two.")
    await proxy.api(f"sessions/{agent.session}/notes/plan", "PUT", {"text": "The total comes next."})
    await agent.compacts()
    await agent.says(
        "预算改成 8000 元。 Finish only when pytest passes.",
        "All done. The task is complete.",
        runs("pytest"),
    )
    last = await agent.returns(
        exited(0, "3 passed in 0.1s"), "All done: the task is complete and the tests pass."
    )
    return {
        "dialect": dialect,
        "headers": agent.headers,
        "history": agent.history,
        "session": await agent.ledger(),
        "requests": await agent.requests(),
        "last_sent": last.sent.decode(),
        "last_forwarded": last.got.raw.decode(),
    }


async def make(name):
    with TemporaryDirectory() as folder:
        home = Path(folder)
        async with scripted_model() as model, proxy_in_process(home, model, gate="enforce") as proxy:
            await proxy.api("policy", "PUT", {"text": POLICY})
            await proxy.api("users", "POST", {"name": "member"})
            sessions = [await play(proxy, dialect) for dialect in DIALECTS]
            forgotten = Agent(proxy)
            await forgotten.says("Never keep this.")
            await proxy.api(f"sessions/{forgotten.session}", "DELETE")
        assert not (home / "ledger.sqlite-wal").exists()
        for suffix, data in (
            ("sqlite", (home / "ledger.sqlite").read_bytes()),
            ("json", json.dumps(sessions).encode()),
        ):
            with (LEDGERS / f"{name}.{suffix}.xz").open("xb") as file:
                file.write(lzma.compress(data))


if __name__ == "__main__":
    LEDGERS.mkdir(exist_ok=True)
    asyncio.run(make(sys.argv[1]))
