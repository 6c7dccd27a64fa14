"""A ledger that an earlier release wrote opens whole, and its sessions go on, even if its upgrade was killed."""

import json
import lzma
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import count

import psycopg
import pytest

from ledger.store.audit import proofs
from ledger.store.backups import fault_in
from ledger.store.migrations import STEPS
from proxy.home import LEDGER, open_database
from tests.support.agent import INSTRUCTIONS, Agent
from tests.support.model import Received
from tests.support.postgres import database_url, postgres  # noqa: F401
from tests.support.proxy import ROOT, standfast
from tests.upgrades.make_ledger import LEDGERS

WRITTEN = sorted(path.name.removesuffix(".json.xz") for path in LEDGERS.glob("*.json.xz"))
FIRST_SCHEMA = ["0.1.0-users.sqlite", "0.1.0-users.postgresql"]


class Earlier:
    """A ledger in its place, as its release left it."""

    def __init__(self, name, home, url):
        self.home, self.url = home, url
        told = json.loads(lzma.decompress((LEDGERS / f"{name}.json.xz").read_bytes()))
        self.told = told if isinstance(told, dict) else {"sessions": told}
        data = lzma.decompress((LEDGERS / f"{name}.xz").read_bytes())
        home.mkdir()
        if url:
            self.sql(data.decode())
        else:
            (home / LEDGER).write_bytes(data)

    def sql(self, statement):
        """Without standfast, which would upgrade it."""
        connection = psycopg.connect(self.url) if self.url else sqlite3.connect(self.home / LEDGER)
        with closing(connection):
            cursor = connection.execute(statement)
            rows = cursor.fetchall() if cursor.description else []
            connection.commit()
        return rows

    def contents(self):
        listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
        if self.url:
            listing = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        return {table: set(self.sql(f"SELECT * FROM {table}")) for (table,) in self.sql(listing)}


@pytest.fixture
def earlier(request, home):
    url = request.getfixturevalue("database_url") if request.param.endswith("postgresql") else ""
    return Earlier(request.param, home, url)


def holds(now, then):
    """A later release may say more than an earlier one did, and nothing else."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


async def check_whole(start, earlier):
    proxy, told = await start(retention_days=0, database_url=earlier.url), earlier.told
    assert b'"whole":true' in await proxy.api(f"audit/verify?head={told.get('head', '')}")
    if "users" in told:
        assert holds(await proxy.api("users"), told["users"])
        team = await start(retention_days=0, database_url=earlier.url, team=True)
        for token, status in told["tokens"].items():
            await team.api("me", token=token, status=status)

    for then in told["sessions"]:
        agent = Agent(proxy, then["dialect"], headers=then["headers"])
        agent.session, agent.history = then["session"]["id"], then["history"]
        agent.instructions = then.get("instructions", INSTRUCTIONS)
        assert holds(await agent.ledger(), then["session"])
        assert holds(await agent.requests(), then["requests"])
        for side, body in (("client", then["last_sent"]), ("upstream", then["last_forwarded"])):
            assert await proxy.api(f"requests/{then['requests'][-1]['id']}/body?side={side}") == body.encode()

        before = Received("", {}, then["last_forwarded"].encode()).context
        assert (await agent.says("And now?")).got.context[: len(before)] == before
        assert agent.session == then["session"]["id"]
    assert b'"whole":true' in await proxy.api("audit/verify")
    return proxy


@pytest.mark.parametrize("earlier", WRITTEN, indirect=True)
async def test_an_earlier_ledger_reads_the_same_verifies_replays_its_pins_and_can_be_erased(start, earlier):
    proxy = await check_whole(start, earlier)
    for then in earlier.told["sessions"]:
        session = then["session"]["id"]
        latest = (await proxy.api(f"sessions/{session}/requests"))[-1]
        assert (await proxy.api(f"requests/{latest['id']}/changes"))["new"][-1]["text"] == "And now?"
        assert proofs.check((await proxy.api(f"audit/proof?time=now&session={session}")).decode()).answers
    await proxy.api("audit/expire", "POST", {"days": 0})
    assert [earlier.contents()[table] for table in ("blobs", "shared_blobs", "shares")] == [set()] * 3
    assert b'"whole":true' in await proxy.api("audit/verify")


@pytest.mark.parametrize("earlier", FIRST_SCHEMA, indirect=True)
async def test_an_upgrade_that_is_killed_after_any_statement_changes_nothing_or_is_done(start, earlier):
    before, undone = earlier.contents(), 0
    for statements in count(1):
        command = [sys.executable, "-m", "tests.upgrades.killed", earlier.url or earlier.home / LEDGER]
        code = subprocess.run([*command, str(statements)], cwd=ROOT, check=False).returncode
        if (after := earlier.contents()) != before:
            break
        assert code == -signal.SIGKILL
        undone += 1
    assert undone > 5
    assert after["migrations"] == {(number,) for number in STEPS}
    for table, rows in before.items():
        # A table may gain columns, and keeps every value that it had.
        assert rows <= {row[: max(map(len, rows), default=0)] for row in after[table]}
    await check_whole(start, earlier)


@pytest.mark.parametrize("earlier", FIRST_SCHEMA, indirect=True)
@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ("UPDATE users SET role = 'admin' WHERE name = 'member'", "no record seals user member"),
        ("UPDATE users SET revoked = 0", "no record seals user leaver"),
        ("INSERT INTO users VALUES ('extra', 'admin', 'a hash', 0, 0, 0)", "no record seals user extra"),
        ("DELETE FROM users WHERE name = 'zoë'", "user zoë, whom it adds, is gone"),
    ],
)
def test_the_upgrade_does_not_seal_a_user_who_is_not_as_the_chain_says(earlier, edit, named):
    earlier.sql(edit)
    with closing(open_database(earlier.home, earlier.url)) as database:
        assert named in fault_in(database)


@pytest.mark.parametrize("earlier", FIRST_SCHEMA[:1], indirect=True)
async def test_an_earlier_backup_is_restored_into_postgresql(start, earlier, database_url, tmp_path):  # noqa: F811
    backup = (earlier.home / LEDGER).rename(tmp_path / "backup.sqlite")
    ran = await standfast(earlier.home, "db", "restore", backup, STANDFAST_DATABASE_URL=database_url)
    assert ran.code == 0, ran.err
    earlier.url = database_url
    await check_whole(start, earlier)
