"""When the ledger fails, the request goes through with its earlier pins, and the failure is loud."""

import contextlib
import sqlite3
import time

import pytest

from tests.support.agent import Agent
from tests.support.proxy import TOKEN

RULE, LATER_RULE = "Never edit migrations/.", "Always write comments in Spanish."


async def pinned(proxy, name=None):
    agent = Agent(proxy, name=name)
    await agent.says(RULE)
    await agent.compacts()
    return agent, (await agent.says("Carry on.")).pins


@contextlib.contextmanager
def locked(proxy):
    with contextlib.closing(
        sqlite3.connect(proxy.home / "ledger.sqlite", isolation_level=None, timeout=60)
    ) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextlib.contextmanager
def full(proxy):
    """SQLite's own page limit fails a write exactly as a full disk does, on every connection that is opened."""
    transactions = proxy.app.pipeline.transactions
    connect = transactions._connect

    def limited(database):
        database.rows(f"PRAGMA max_page_count = {database.rows('PRAGMA page_count')[0][0]}")
        return database

    limited(transactions._store.database)
    transactions._connect = lambda: limited(connect())
    yield
    transactions._connect = connect
    transactions._broken = True


@pytest.mark.parametrize("name", [None, "named"])
@pytest.mark.parametrize("fault", [locked, full])
async def test_a_request_goes_through_with_its_pins_and_is_learnt_when_the_ledger_is_back(
    proxy, fault, name, caplog
):
    agent, pins = await pinned(proxy, name)
    noise = "".join(f"2026-01-01 00:00:00 INFO {hash(str(n))}\n" for n in range(3000))
    with fault(proxy):
        for text in (f"{LATER_RULE}\n\n{noise}", "And then?"):
            during = await agent.says(text)
            assert (during.status, during.pins) == (200, pins)
        assert await proxy.health() == "degraded"
    assert "ALERT degraded" in caplog.text

    assert (await agent.says("Go on.")).pins == pins
    assert (await proxy.health(), await agent.alerts()) == ("ok", ["degraded"])
    assert (await agent.entry(LATER_RULE))["in_force"]


async def test_a_stranger_gets_no_pin_from_memory_while_the_ledger_is_away(proxy):
    agent, _ = await pinned(proxy)
    stranger = Agent(proxy)
    stranger.history = agent.history[:1]
    with locked(proxy):
        assert (await stranger.says("Carry on.")).unchanged


async def test_on_error_refuse_sends_nothing_upstream(start):
    proxy = await start(on_error="refuse")
    with locked(proxy):
        exchange = await Agent(proxy).says(RULE)
        async with proxy.http.ws_connect(f"{proxy.url}/v1/responses") as socket:
            await socket.send_json({"type": "response.create", "input": RULE})
            assert (await socket.receive_json())["status"] == 503
    assert (exchange.status, proxy.model.received) == (503, [])
    assert "on_error" in exchange.reply["error"]["message"]


async def test_a_bug_in_a_rewriter_costs_the_new_pin_and_not_the_request(proxy, monkeypatch, caplog):
    agent, pins = await pinned(proxy)
    monkeypatch.setattr("proxy.pipeline.admission.plan", lambda *_: {}["words of the user"])
    assert (await agent.says("More.")).pins == pins
    assert await proxy.health() == "degraded"
    assert "KeyError" in caplog.text
    assert "words of the user" not in caplog.text


async def test_a_deleted_ledger_is_noticed_and_a_new_one_learns_from_the_history(proxy, caplog):
    agent = Agent(proxy, name="named")
    await agent.says(RULE)
    for path in proxy.home.glob("ledger.sqlite*"):
        path.unlink()
    assert (await agent.says("More.")).status == 200
    assert "deleted" in caplog.text

    await agent.says("More again.")
    await agent.compacts()
    assert RULE in (await agent.says("Carry on.")).pin


async def test_a_corrupt_ledger_relays_on_while_running_and_is_refused_at_the_start(serve, home):
    proxy = await serve()
    agent, _ = await pinned(proxy)
    for path in home.glob("ledger.sqlite*"):
        if not path.name.endswith("-shm"):
            with path.open("r+b") as file:
                file.write(b"\xee" * path.stat().st_size)
    assert [(await agent.says("More.")).status for _ in range(3)] == [200] * 3
    await proxy.kill()

    (home / "ledger.sqlite-wal").unlink(missing_ok=True)
    (home / "ledger.sqlite").write_bytes(b"\xee" * 8192)
    ran = await proxy.cli("serve", "--port", 0, "--upstream", proxy.model.url)
    assert ran.code == 1
    assert "Restore it from a backup" in ran.err


async def test_two_servers_on_one_home_share_a_session(serve):
    first, second = await serve(), await serve()
    agent, pins = await pinned(first)
    for agent.proxy in (second, first, second):
        assert (await agent.says("More.")).pins == pins
    assert (await agent.ledger())["requests"] == 6
    assert (await first.cli("audit", "verify")).code == 0


@pytest.mark.parametrize("jump", [-400 * 86400, 400 * 86400], ids=["back", "ahead"])
async def test_a_clock_that_jumps_disorders_nothing(proxy, monkeypatch, jump):
    agent, pins = await pinned(proxy)
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + jump)
    assert (await agent.says(LATER_RULE)).pins == pins
    await agent.compacts()
    pin = (await agent.says("Carry on.")).pin
    monkeypatch.undo()
    assert pin.index(RULE) < pin.index(LATER_RULE)
    assert [request["number"] for request in await agent.requests()] == [1, 2, 3, 4, 5, 6]
    assert (await proxy.cli("audit", "verify")).code == 0


async def test_a_reply_that_the_ledger_cannot_take_still_reaches_the_client_and_the_metrics(proxy):
    with contextlib.ExitStack() as fault:
        proxy.model.decide = lambda _: fault.enter_context(locked(proxy)) or "Noted."
        assert (await Agent(proxy).says(RULE)).reply["choices"][0]["message"]["content"] == "Noted."
        assert await proxy.health() == "degraded"
    async with proxy.http.get(
        f"{proxy.url}/_standfast/metrics", headers={"authorization": f"Bearer {TOKEN}"}
    ) as reply:
        assert 'standfast_tokens_total{type="output"} 5.0' in await reply.text()
