"""`standfast db`: a ledger is backed up, restored and moved with nothing lost."""

import asyncio
from contextlib import closing

import pytest

from ledger.errors import LedgerError
from ledger.store import backups
from ledger.store.team import users
from proxy.home import LEDGER, open_database
from tests.support.agent import Agent
from tests.support.postgres import PASSWORD
from tests.support.proxy import proxy_in_process, standfast

RULE = "Never edit migrations/."


def contents(home, url=""):
    with closing(open_database(home, url)) as database:
        return {table: set(database.scan(table, columns)) for table, columns in database.tables().items()}


async def work(home, model, url=""):
    """A stopped server whose ledger holds a user, and a session with a pin."""
    async with proxy_in_process(home, model, database_url=url) as proxy:
        agent = Agent(proxy, name="work")
        await agent.says(f"Add a field called 折扣\\N\t. {RULE}")
        await agent.compacts()
        pins = (await agent.says("Carry on.")).pins
    with closing(open_database(home, url)) as database:
        users.add(database, f"ann{len(users.everyone(database))}", "member", agent.session, "operator", 1.0)
    return agent, pins


async def carries_on(agent, pins, home, url=""):
    async with proxy_in_process(home, agent.proxy.model, database_url=url) as agent.proxy:
        assert (await agent.says("And the tests?")).pins == pins
        assert [request["kind"] for request in await agent.requests()] == [
            "turn",
            "compaction",
            "turn",
            "turn",
        ]
    with closing(open_database(home, url)) as database:
        assert backups.fault_in(database) == ""


async def test_a_moved_ledger_holds_every_row_and_its_sessions_carry_on(home, model, database_url):
    agent, pins = await work(home, model)
    before = contents(home)

    moved = await standfast(home, "db", "move", STANDFAST_DATABASE_URL=database_url)
    assert moved.code == 0, moved.err
    assert "The chain is whole" in moved.out
    assert contents(home, database_url) == before == contents(home)
    await carries_on(agent, pins, home, database_url)

    again = await standfast(home, "db", "move", database_url)
    assert "two chains cannot be joined" in again.err
    assert PASSWORD not in moved.out + again.err


async def test_a_backup_of_either_database_restores_into_either(home, model, url, postgres, tmp_path):
    agent, pins = await work(home, model, url)
    before = contents(home, url)
    (tmp_path / "kept").mkdir()
    assert (await standfast(home, "db", "backup", tmp_path / "kept", STANDFAST_DATABASE_URL=url)).code == 0
    (file,) = (tmp_path / "kept").iterdir()
    assert file.stat().st_mode & 0o777 == 0o600
    written = file.read_bytes()

    with postgres.database() as other:
        for name, target in (("one", ""), ("two", other)):
            restored = await standfast(tmp_path / name, "db", "restore", file, STANDFAST_DATABASE_URL=target)
            assert restored.code == 0, restored.err
            assert contents(tmp_path / name, target) == before
            await carries_on(agent.copy(), pins, tmp_path / name, target)
    assert [path.read_bytes() for path in (tmp_path / "kept").iterdir()] == [written]


async def test_a_backup_taken_under_traffic_is_whole(start, connect, url, tmp_path):
    proxy = await start(database_url=url)
    agent = Agent(proxy, name="busy")
    await agent.says(RULE)
    backing_up = asyncio.ensure_future(
        asyncio.to_thread(lambda: [backups.back_up(connect(), tmp_path / f"{n}.sqlite") for n in range(4)])
    )
    while not backing_up.done():
        await agent.says("Go on.")
    assert [(fault, copied.rows["sessions"]) for copied, fault in await backing_up] == [("", 1)] * 4
    assert await proxy.health() == "ok"
    assert "degraded" not in await agent.alerts()


async def test_restoring_over_a_ledger_takes_a_flag_and_keeps_what_it_replaces(home, url, postgres, tmp_path):
    def run(*arguments):
        return standfast(home, "db", *arguments, STANDFAST_DATABASE_URL=url)

    def add_user(name):
        with closing(open_database(home, url)) as database:
            users.add(database, name, "member", name, "operator", 1.0)
        return contents(home, url)

    earlier = add_user("ann")
    await run("backup", tmp_path / "backup")
    later = add_user("bob")
    assert "--replace" in (await run("restore", tmp_path / "backup")).err
    if url:
        assert "Stop every replica" in (await run("restore", tmp_path / "backup", "--replace")).err
        postgres.sql(
            "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE usename = 'standfast'"
        )

    assert (await run("restore", tmp_path / "backup", "--replace")).code == 0
    assert contents(home, url) == earlier
    (aside,) = home.glob("before-restore-*.sqlite")
    (tmp_path / "aside").mkdir()
    backups.move_file(aside, tmp_path / "aside" / LEDGER)
    assert contents(tmp_path / "aside") == later


async def test_a_ledger_that_no_longer_opens_can_be_restored(home, model, tmp_path):
    agent, pins = await work(home, model)
    await standfast(home, "db", "backup", tmp_path / "backup")
    (home / LEDGER).write_bytes(b"scribbled over" * 500)
    assert (await standfast(home, "db", "restore", tmp_path / "backup", "--replace")).code == 0
    await carries_on(agent, pins, home)


async def test_a_bad_backup_is_refused_and_changes_nothing(home, model, tmp_path):
    await work(home, model)
    before, good = contents(home), tmp_path / "good"
    await standfast(home, "db", "backup", good)
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(good.read_bytes()[:20_000])
    (tmp_path / "edited").write_bytes(good.read_bytes().replace(b"Never edit", b"Maybe edit"))
    causes = {
        "absent": "No such file",
        "empty": "not a whole backup",
        "cut": "not a whole backup",
        "edited": "broken",
    }
    for name, cause in causes.items():
        ran = await standfast(home, "db", "restore", tmp_path / name, "--replace")
        assert (ran.code, cause in ran.err, len(ran.err.splitlines())) == (1, True, 1), ran.err
    assert contents(home) == before
    assert not list(home.glob(".standfast-draft-*"))


async def test_a_broken_chain_is_backed_up_loudly_and_not_moved(home, model, database_url, tmp_path):
    await work(home, model)
    with closing(open_database(home)) as database:
        database.run("DELETE FROM records WHERE seq = 2")
    backed_up = await standfast(home, "db", "backup", tmp_path / "backup")
    assert (backed_up.code, (tmp_path / "backup").exists()) == (1, True)
    assert "Record 2 was removed" in backed_up.err
    assert "nothing was moved" in (await standfast(home, "db", "move", database_url)).err
    assert not contents(home, database_url)["records"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("backup", "config.toml"), "exists already"),
        (("backup", "no/such/folder"), "Cannot write to no/such"),
        (("backup", f"postgresql://ann:{PASSWORD}@127.0.0.1/x"), "not a URL"),
        (("restore", "config.toml"), "Stop it first"),
        (("move",), "nowhere to move to"),
    ],
)
async def test_a_mistaken_command_names_its_cause(proxy, home, arguments, cause):
    (home / "config.toml").write_text("# mine\n")
    ran = await proxy.cli("db", *arguments, cwd=home)
    assert (ran.code, cause in ran.err, PASSWORD in ran.err) == (1, True, False), ran.err
    assert (home / "config.toml").read_text() == "# mine\n"


def test_a_table_from_a_later_release_is_copied_too_and_goes_on_counting(home, database_url):
    with closing(open_database(home)) as source, closing(open_database(home, database_url)) as target:
        source.run("CREATE TABLE later (id INTEGER PRIMARY KEY, word TEXT)")
        target.run("CREATE TABLE later (id BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, word TEXT)")
        source.run("CREATE TABLE foreign_notes (word TEXT)")
        source.run("INSERT INTO later VALUES (7, 'kept')")
        assert backups.copy(source, target).left_out == ["foreign_notes"]
        target.run("INSERT INTO later (word) VALUES ('next')")
        assert target.rows("SELECT * FROM later ORDER BY id") == [(7, "kept"), (8, "next")]


async def test_a_copy_that_arrives_changed_leaves_nothing_behind(home, model, database_url):
    await work(home, model)
    with closing(open_database(home)) as source, closing(open_database(home, database_url)) as target:
        target.run("ALTER TABLE users ALTER role TYPE CHAR(20)")  # it pads with spaces
        with pytest.raises(LedgerError, match="users read back otherwise"):
            backups.copy(source, target)
        assert backups.is_empty(target)
