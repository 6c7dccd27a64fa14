"""Writes a small ledger in each database, for later versions to open: python -m tests.upgrades.make_ledger NAME

Run it once for each release that changes what is stored. A ledger that is already there is never rewritten.
"""

import asyncio
import json
import lzma
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.agent import DIALECTS, Agent, exited, runs, writes
from tests.support.model import scripted_model
from tests.support.postgres import programs, throwaway_postgres
from tests.support.proxy import proxy_in_process
from tests.support.wire import Turn

LEDGERS = Path(__file__).parent / "ledgers"
POLICY = '[[rule]]\nid = "units"\ntext = "Use metric units."\n'
ERRAND = "Find every caller of create_order."
PROJECT = "/srv/shop"
MANUAL = " ".join(random.Random(0).choices(ERRAND.split(), k=8000))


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
    return await report(agent, last)


async def consult(proxy, name):
    """Sessions that have nothing in common but long instructions."""
    agent = Agent(proxy, name=name)
    agent.instructions = MANUAL
    return await report(agent, await agent.says(f"What does the manual say about the {name}?"))


async def keep_a_rule(proxy):
    """A project's rule, and a session under it in which a call is stopped and a credential is sent."""
    await proxy.api("rules", "POST", {"text": "Never push to main.", "project": PROJECT})
    agent = Agent(proxy, name="kept", headers={"x-standfast-project": PROJECT, "x-standfast-guard": "block"})
    await agent.says("Ship the discount.", runs("git push origin main"), runs("cat .env"))
    return await report(agent, await agent.returns(exited(0, "DB_PASSWORD=swordfish1"), "It is not pushed."))


async def report(agent, last):
    return {
        "dialect": agent.dialect,
        "instructions": agent.instructions,
        "headers": agent.headers,
        "history": agent.history,
        "session": await agent.ledger(),
        "requests": await agent.requests(),
        "last_sent": last.sent.decode(),
        "last_forwarded": last.got.raw.decode(),
    }


async def manage_users(proxy):
    """Every token that was ever issued, each with the status that it gets now."""

    async def issued(path, **body):
        return (await proxy.api(path, "POST", body))["token"]

    tokens = {await issued("users", name="member"): 200}
    tokens[await issued("users", name="zoë")] = 401
    tokens[await issued("users/zoë/rotate", role="auditor")] = 200
    tokens[await issued("users", name="leaver", role="admin")] = 401
    await proxy.api("users/leaver/revoke", "POST")
    return tokens


async def fill(home, url=""):
    """Gives what the ledger then says of itself."""
    async with (
        scripted_model() as model,
        proxy_in_process(home, model, gate="enforce", database_url=url) as proxy,
    ):
        await proxy.api("policy", "PUT", {"text": POLICY})
        tokens = await manage_users(proxy)
        sessions = [await play(proxy, dialect) for dialect in DIALECTS]
        sessions += [await consult(proxy, name) for name in ("basket", "till")]
        sessions.append(await keep_a_rule(proxy))
        assert await proxy.api("sessions?search=discount")  # this fills the index of words
        forgotten = Agent(proxy)
        await forgotten.says("Never keep this.")
        await proxy.api(f"sessions/{forgotten.session}", "DELETE")
        users, head = await proxy.api("users"), (await proxy.api("audit/head"))["head"]
    return {"sessions": sessions, "users": users, "tokens": tokens, "head": head}


def save(name, database, ledger, told):
    for suffix, data in ((database, ledger), (f"{database}.json", json.dumps(told).encode())):
        with (LEDGERS / f"{name}.{suffix}.xz").open("xb") as file:
            file.write(lzma.compress(data))


async def make(name):
    with TemporaryDirectory() as folder:
        told = await fill(home := Path(folder))
        assert not (home / "ledger.sqlite-wal").exists()
        save(name, "sqlite", (home / "ledger.sqlite").read_bytes(), told)
    with TemporaryDirectory() as folder, throwaway_postgres() as server, server.database() as url:
        told = await fill(Path(folder), url)
        dump = subprocess.check_output([programs() / "pg_dump", "--inserts", "--no-owner", url])
        # Lines that start with a backslash are for psql, which the tests do without.
        lines = [line for line in dump.splitlines(keepends=True) if not line.startswith(b"\\")]
        save(name, "postgresql", b"".join(lines), told)


if __name__ == "__main__":
    LEDGERS.mkdir(exist_ok=True)
    asyncio.run(make(sys.argv[1]))
