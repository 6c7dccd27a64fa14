"""What is erased, or never kept, is in no file."""

import asyncio
import random
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from ledger.contract.teaching import teach
from ledger.errors import NotFound
from ledger.prompt import item
from ledger.store.content import archive
from ledger.store.databases.sqlite import QUICK_TO_COMPACT
from ledger.store.store import Store
from proxy.operations.erasure import expire_archives, forget_session
from proxy.operations.survival import audit_at
from tests.audit.stories import RULE, left_of, story
from tests.support.agent import Agent, exited, runs, writes
from tests.support.postgres import database_url, postgres  # noqa: F401
from tests.support.wire import Turn

DAY = 86_400_000


async def forked(proxy):
    agent = Agent(proxy)
    await agent.says("Plan the Okapi trip. Never book a flight.", "Here is a long and distinct plan. " * 4)
    fork = agent.copy()
    await agent.says("Add a day in Ghent.")
    await agent.says("And one in Bruges.")
    await fork.says("Add a day in Lille instead.")
    assert fork.session != agent.session
    return agent, fork


async def test_forget_leaves_no_word_in_any_file_while_the_server_runs(proxy, home, verify):
    agent, other = await story(proxy, "wombat", output="quagga"), Agent(proxy, name="other")
    await other.says("Never feed the narwhal.")
    words = ("Okapi", "quagga", "wombat", "confirm with me")
    assert left_of(home, *words) == list(words)

    assert f"Erased session {agent.session}." in (await proxy.cli("forget", "wombat")).out
    assert left_of(home, *words, "narwhal") == ["narwhal"]
    assert (verify()["whole"], verify()["forgotten"]) == (True, 1)
    assert [r["session"] for r in (await proxy.api("audit/requests"))["requests"]] == [other.session]
    assert (await agent.says("Carry on.")).unchanged
    assert verify()["whole"]


async def test_words_that_shared_pages_with_other_sessions_are_gone_too(proxy, home, access, verify):
    chance, agents = random.Random(1), [Agent(proxy, name=f"agent {n}") for n in range(8)]
    for _ in range(20):
        for number, agent in enumerate(agents):
            await agent.says(f"Never touch {f'canary{number}x ' * chance.randint(1, 14)}{chance.random()}.")
    for number, agent in enumerate(agents):
        forget_session(access, agent.session)
        assert left_of(home, f"canary{number}x") == []
    assert verify()["whole"]


def leave_a_stray_copy(home, word):
    """As SQLite now and then does when it moves rows to fill a gap."""
    with closing(sqlite3.connect(home / "ledger.sqlite")) as other:
        other.executescript(
            f"PRAGMA secure_delete = OFF; CREATE TABLE t AS SELECT '{word * 50_000}'; DROP TABLE t"
        )


async def test_forget_clears_stray_copies_from_the_free_space(proxy, home, verify):
    await story(proxy, "wombat", output="quagga")
    leave_a_stray_copy(home, "quagga")
    assert "Fragments" not in (await proxy.cli("forget", "wombat")).out
    assert (left_of(home, "quagga"), verify()["whole"]) == ([], True)
    assert (await Agent(proxy).says("Hello.")).status == 200 and await proxy.health() == "ok"


async def test_a_large_ledger_is_compacted_only_on_request(serve, home):
    proxy = await serve()
    await story(proxy, "wombat", output="quagga")
    with closing(sqlite3.connect(home / "ledger.sqlite")) as other:
        other.executescript(f"CREATE TABLE ballast AS SELECT zeroblob({QUICK_TO_COMPACT})")
    leave_a_stray_copy(home, "quagga")
    assert "standfast db compact" in (await proxy.cli("forget", "wombat")).out
    assert "Stop it first" in (await proxy.cli("db", "compact")).err
    await proxy.kill()
    assert left_of(home, "quagga") == ["quagga"]
    assert (await proxy.cli("db", "compact")).code == 0
    assert (left_of(home, "quagga"), (await proxy.cli("audit", "verify")).code) == ([], 0)


async def test_forget_takes_the_copies_in_sub_agents_forks_and_side_jobs(proxy, home, access, verify):
    titler = Agent(proxy)
    asked = [{"role": "user", "content": "Plan the Okapi trip. Never book a flight."}]
    await titler.post(titler.body(asked, "You are a title generator. Generate a brief title.", ()))
    agent, _ = await forked(proxy)
    task = "Look up the trains between the two towns."
    await agent.says("Find trains.", Turn(calls=[("task", {"prompt": task})]))
    await Agent(proxy).says(task)

    erased = forget_session(access, agent.session)["sessions"]
    assert sorted(session["relation"] for session in erased) == ["fork", "main", "side", "subagent"]
    assert left_of(home, "Okapi", "Lille", "trains") == []
    assert verify()["whole"]


async def test_a_spared_fork_is_named_and_goes_on(proxy, access, verify):
    agent, fork = await forked(proxy)
    assert [kept["id"] for kept in forget_session(access, agent.session, keep_forks=True)["kept"]] == [
        fork.session
    ]
    await fork.compacts()
    assert "Never book a flight." in (await fork.says("Go on.")).pin
    assert verify()["whole"]


async def test_forget_names_the_copies_that_it_leaves(proxy):
    old, new, other = await story(proxy), Agent(proxy, name="new"), Agent(proxy, name="other")
    await proxy.api(f"sessions/{old.session}/entries/R1/promote", "POST", {"everywhere": True})
    await new.says(f"standfast: continue {old.session}")
    await other.says(f'Never write "TookUp","session":"{old.session}" in a file.')

    told = (await proxy.cli("forget", old.session)).out
    assert f"standfast forget {new.session}" in told
    assert "standfast rules remove 1" in told
    assert other.session not in told
    assert await new.entry("Okapi")


async def test_retention_erases_bodies_keeps_the_record_and_lets_the_session_resume(start, home, verify):
    agent = await story(await start(), output="quagga")
    before = await agent.requests()
    await start(retention_days=0.2 / 86400)
    for _ in range(300):
        if not left_of(home, "quagga"):
            break
        await asyncio.sleep(0.1)
    assert left_of(home, "quagga", "forty threads", RULE) == [RULE]
    assert await agent.requests() == [request | {"content": "erased"} for request in before]
    assert (verify()["whole"], verify()["expired"]) == (True, 1)


async def test_a_session_that_resumes_after_retention_is_pinned_and_kept_whole(proxy, access, verify):
    agent = await story(proxy)
    for number in range(10):
        last = await agent.says(f"And thread {number}?")
    assert expire_archives(access, 1)["sessions"] == 0
    await asyncio.sleep(0.01)
    assert expire_archives(access, 0)["sessions"] == 1

    resumed = await agent.says("I am back.")
    assert resumed.got.context[: len(last.got.context)] == last.got.context
    *_, old, new = await agent.requests()
    assert await proxy.api(f"requests/{new['id']}/body?side=upstream") == resumed.got.raw
    assert "retention" in (await proxy.api(f"requests/{old['id']}/body", status=404))["error"]["message"]
    assert verify()["whole"]


async def test_retention_spares_the_history_that_a_live_fork_inherits(proxy, access, sql):
    agent, fork = await forked(proxy)
    sql("UPDATE sessions SET updated = updated - ? WHERE id = ?", 40 * DAY, agent.session)
    assert expire_archives(access, 30)["sessions"] == 0
    inherited = archive.find(access.database, access.read(fork.session), 1)
    assert "Okapi" in archive.text(access.database, inherited)

    sql("UPDATE sessions SET updated = updated - ?", 40 * DAY)
    assert expire_archives(access, 30)["sessions"] == 2
    with pytest.raises(NotFound):
        archive.text(access.database, inherited)


async def test_hashes_mode_keeps_the_contract_and_nothing_of_the_work(start, home, sql, verify):
    proxy = await start(archive="hashes")
    agent = Agent(proxy, name="private")
    agent.instructions = "You work for the tapir company."
    await agent.says(f"Fix the build. {RULE} You are done when `pytest` passes.", writes("src/gharial.py"))
    await agent.returns("wrote", runs("pytest -k dugong"))
    plan = Turn(calls=[("update_plan", {"plan": [{"step": "ask the axolotl", "status": "pending"}]})])
    await agent.returns(exited(1, "quagga"), plan)
    await agent.returns("ok", "The pangolin is broken. Shall I replace the pangolin?")
    await agent.says("What else did you find in the course of all that long work, apart from this one?")
    await agent.compacts("The ibex module was read in full. The ibex tests are still failing today.")
    assert RULE in (await agent.says("Carry on.")).pin

    work = ("tapir", "gharial", "dugong", "axolotl", "quagga", "pangolin", "ibex")
    assert left_of(home, *work, RULE) == [RULE]
    assert sql("SELECT COUNT(*) FROM blobs") == [(0,)]
    requests = await agent.requests()
    assert {request["content"] for request in requests} == {"hashes"}
    assert (verify()["whole"], verify()["hashed"]) == (True, len(requests))
    assert (await proxy.api("audit/grep?text=Fix"))["unsearchable"] == len(requests)
    assert RULE in (await proxy.api(f"requests/{requests[-1]['id']}/diff"))["pins"][0]


async def test_on_postgresql_the_same_questions_and_erasures_work(start, database_url):  # noqa: F811
    proxy = await start(database_url=database_url)
    first, second = await story(proxy, "first"), await story(proxy, "second", output="quagga")
    assert len((await proxy.api("audit/at?time=now&rule=email"))["findings"]) == 2
    await proxy.api("policy", "PUT", {"text": '[[rule]]\nid = "tabs"\ntext = "Use tabs."'})
    await proxy.api("bindings", "POST", {"path": "AGENTS.md", "text": "Be brief.", "session": first.session})
    assert {hit["request"]["session"] for hit in (await proxy.api("audit/grep?text=quagga"))["hits"]} == {
        second.session
    }
    assert (await proxy.api("audit/report?since=1h"))["survival"]["with_pins"] == 1
    assert len((await proxy.api("audit/tail?after=0"))["requests"]) == 10
    await proxy.api(f"sessions/{first.session}", "DELETE")
    assert (await proxy.api("audit/expire", "POST", {"days": 0}))["sessions"] == 1
    with closing(proxy.app.connect()) as database:
        assert (database.compact(if_quick=True), database.compact()) == (False, True)
    assert (await proxy.api("audit/export")).count(b'"erased"') == 5
    assert b'"whole":true' in await proxy.api("audit/verify")


async def test_a_members_forget_erases_without_holding_up_the_team(proxy, access):
    agent = await story(proxy, "wombat")
    done = forget_session(replace(access, role="member", user=""), agent.session)
    assert (done["scrubbed"], done["compacted"], await proxy.api("sessions")) == (True, False, [])


async def test_a_turn_that_a_crash_left_unread_is_audited_and_forgotten_like_any_other(proxy, home, access):
    titler, agent = Agent(proxy), Agent(proxy, name="cut short")
    asked = [{"role": "user", "content": RULE}]
    await titler.post(titler.body(asked, "You are a title generator. Generate a brief title.", ()))
    await agent.says("Hello.")
    await agent.ledger()
    with Store(access.database).transaction("") as transaction:
        session = transaction.require(agent.session)
        teach(session, RULE, *session.add_items([item("user", RULE)]), transaction.now)

    assert [found["entry"]["text"] for found in audit_at(access, "now", "email")["findings"]] == [RULE]
    forget_session(access, agent.session)
    assert left_of(home, RULE) == []
