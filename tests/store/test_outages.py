"""PostgreSQL goes away, hangs or is named wrongly. Requests go on, and recording returns with no restart."""

import asyncio
import socket
from contextlib import closing, contextmanager
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.errors import LedgerError
from ledger.store import backups
from ledger.store.databases.postgres import database as postgres_database
from ledger.store.databases.postgres.address import read_address
from ledger.store.databases.postgres.database import PostgreSQL
from tests.support.agent import Agent
from tests.support.postgres import PASSWORD
from tests.support.proxy import standfast

RULE = "Never edit migrations/."


@contextmanager
def stopped(postgres):
    postgres.stop()
    yield
    postgres.start()


async def pinned(proxy):
    agent = Agent(proxy, name="work")
    await agent.says(f"Add a discount field. {RULE}")
    await agent.compacts()
    return agent, (await agent.says("Carry on.")).pins


@pytest.mark.parametrize("outage", [stopped, lambda postgres: postgres.frozen()], ids=["stopped", "frozen"])
async def test_requests_keep_their_pins_through_an_outage(start, postgres, database_url, outage, caplog):
    proxy = await start(database_url=database_url)
    agent, pins = await pinned(proxy)
    with outage(postgres):
        for text in ("Always keep prices in cents.", "Go on."):
            exchange = await agent.says(text)
            assert (exchange.status, exchange.pins) == (200, pins)
        assert await proxy.health() == "degraded"
        refusal = await proxy.api("sessions", status=503)

    async with asyncio.timeout(60):
        while await proxy.health() != "ok":
            await agent.says("Go on.")
    assert "degraded" in await agent.alerts()
    await agent.compacts()
    pin = (await agent.says("Finish up.")).pin
    assert RULE in pin
    assert "Always keep prices in cents." in pin
    assert "127.0.0.1" in str(refusal)
    assert PASSWORD not in f"{refusal} {caplog.text} {await agent.ledger()}"
    with closing(PostgreSQL(database_url)) as database:
        assert backups.fault_in(database) == ""


async def test_a_restart_between_two_requests_goes_unnoticed(start, postgres, database_url):
    agent, pins = await pinned(await start(database_url=database_url))
    await agent.ledger()
    with stopped(postgres):
        pass
    assert (await agent.says("Go on.")).pins == pins
    assert len(await agent.requests()) == 4
    assert "degraded" not in await agent.alerts()


def test_only_the_first_caller_waits_for_a_server_that_hangs(postgres, database_url):
    """The later callers have connections that still work, so they can only fail by not trying them."""
    with closing(PostgreSQL(database_url)) as one, closing(PostgreSQL(database_url)) as other:
        with closing(PostgreSQL(database_url)) as spare:
            working = [database.rows("SELECT pg_backend_pid()")[0][0] for database in (other, spare)]
        with postgres.frozen(sparing=working):
            assert other.tables()
            for call in (one.tables, one.tables, other.tables, lambda: PostgreSQL(database_url)):
                with pytest.raises(LedgerError, match="does not answer"):
                    call()


def test_a_slow_statement_is_not_taken_for_a_dead_server(database_url):
    with closing(PostgreSQL(database_url)) as database:
        assert database.rows("SELECT 7 FROM pg_sleep(1.4)") == [(7,)]


def test_a_transaction_that_loses_its_connection_writes_nothing_more(postgres, database_url):
    with closing(PostgreSQL(database_url)) as database:
        with pytest.raises(LedgerError), database.writing():
            postgres.sql(
                "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE usename = 'standfast'"
            )
            for _ in range(2):
                with pytest.raises(LedgerError):
                    database.run("INSERT INTO marks VALUES (1, '', 0, '')")
        assert database.rows("SELECT * FROM marks") == []


def test_a_replica_that_freezes_while_writing_loses_the_lock(database_url, monkeypatch):
    with closing(PostgreSQL(database_url)) as frozen, closing(PostgreSQL(database_url)) as other:
        with pytest.raises(LedgerError), monkeypatch.context() as patch:
            patch.setattr(postgres_database, "ABANDONED_SECONDS", 1)
            with frozen.writing():
                patch.undo()
                patch.setattr(postgres_database, "WAIT_MILLISECONDS", 20_000)
                with other.writing():
                    other.run("INSERT INTO marks VALUES (2, '', 0, '')")
        assert frozen.rows("SELECT mark FROM marks") == [(2,)]


def test_a_wrong_database_names_cause_and_remedy(postgres, database_url):
    with postgres.database("ENCODING SQL_ASCII TEMPLATE template0") as ascii_url:
        for url, cause in {
            database_url.replace(PASSWORD, f"{PASSWORD}-not"): "password authentication failed",
            postgres.url("absent"): 'database "absent" does not exist',
            postgres.url("postgres"): "Make this role the owner",
            ascii_url: "createdb --encoding UTF8",
        }.items():
            with pytest.raises(LedgerError, match=cause) as raised:
                PostgreSQL(url)
            assert PASSWORD not in str(raised.value)


async def test_serve_says_in_one_line_that_the_database_is_not_there(home, model):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"postgresql://ann:{PASSWORD}@127.0.0.1:{unused.getsockname()[1]}/ledger"
        ran = await standfast(home, "serve", "--port", 0, "--upstream", model.url, STANDFAST_DATABASE_URL=url)
    (line,) = ran.err.splitlines()
    assert "Connection refused. Check that PostgreSQL is running" in line
    assert PASSWORD not in line


@given(st.text("@/:?&=%#[], \\'a1", max_size=4), st.sampled_from(["postgresql", "POSTGRES", "mysql", ""]))
def test_no_part_of_a_password_is_taken_for_anything_else(middle, scheme):
    url = f"{scheme}://ann:QQ{middle}ZZ@127.0.0.1:5/ledger"
    try:
        address = read_address(url)
        shown = f"{address} {address.parameters | {'password': ''}}"
    except LedgerError as error:
        shown = str(error)
    assert "QQ" not in shown
    assert "ZZ" not in shown
    escaped = read_address(
        f" postgres://ann:{quote(f'QQ{middle}', safe='')}@127.0.0.1:5/ledger?sslmode=require\r\n"
    )
    assert (escaped.shown, escaped.parameters["password"]) == (
        "postgresql://ann@127.0.0.1:5/ledger",
        f"QQ{middle}",
    )
