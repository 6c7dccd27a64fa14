"""What sessions repeat is stored once for each user, and erased with the last session that has it."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.pieces import parts_of
from ledger.sessions.events import SessionOpened
from ledger.store.audit import erasure
from ledger.store.backups import fault_in
from ledger.store.store import Store
from tests.benchmarks.sharing import forks_of, prose, with_image
from tests.support.agent import DIALECTS, Agent, runs
from tests.team.people import Team

MANUAL = prose(100_000)


@pytest.fixture
async def proxy(start, url):
    return await start(database_url=url, reminder_tokens=0)


def stored(database):
    sums = (f"SELECT COALESCE(SUM(length(data)), 0) FROM {table}" for table in ("blobs", "shared_blobs"))
    return sum(database.rows(sql)[0][0] for sql in sums)


async def last_body(agent):
    return await agent.proxy.api(f"requests/{(await agent.requests())[-1]['id']}/body")


async def test_an_image_in_five_forks_is_stored_once_and_goes_with_the_last(proxy, database):
    *others, last = await forks_of(Agent(proxy), with_image("What does this show?", 2_000_000), 5)
    assert 2_000_000 < stored(database) < 2_200_000

    body = await last_body(last)
    for agent in others:
        await proxy.api(f"sessions/{agent.session}?keep_forks=true", "DELETE")
    assert (await last_body(last), fault_in(database)) == (body, "")
    assert json.loads(body)["messages"][1] == last.history[0]

    await proxy.api(f"sessions/{last.session}", "DELETE")
    assert (stored(database), database.rows("SELECT * FROM shares"), fault_in(database)) == (0, [], "")


async def as_instructions(agent, number):
    agent.instructions = MANUAL
    return await agent.says(f"Classify ticket {number}.")


async def between_a_date_and_a_question(agent, number):
    return await agent.says(f"It is day {7**number}.\n{MANUAL}\nClassify ticket {number}.")


async def echoed_by_the_reply(agent, number):
    agent.instructions = MANUAL
    return await agent.says(f"Classify ticket {number}.", MANUAL)


@pytest.mark.parametrize(
    ("dialect", "ask", "most"),
    [
        *((dialect, as_instructions, 2000) for dialect in DIALECTS),
        ("chat", between_a_date_and_a_question, 25_000),
        ("responses", echoed_by_the_reply, 25_000),
    ],
)
async def test_one_shot_requests_share_their_prompt_until_retention_ends(proxy, database, dialect, ask, most):
    await ask(Agent(proxy, dialect), 0)
    first = stored(database)
    for number in range(1, 6):
        exchange = await ask(agent := Agent(proxy, dialect), number)
    assert first > 50_000 and stored(database) - first < 5 * most
    assert (await last_body(agent), fault_in(database)) == (exchange.sent, "")

    assert (await proxy.api("audit/expire", "POST", {"days": 0}))["sessions"] == 6
    assert (stored(database), fault_in(database)) == (0, "")


async def test_a_part_stays_for_as_long_as_any_text_has_it(proxy, database):
    first, second = Agent(proxy), Agent(proxy)
    await between_a_date_and_a_question(first, 1)
    await between_a_date_and_a_question(first, 2)
    exchange = await between_a_date_and_a_question(second, 30)
    await proxy.api(f"sessions/{first.session}", "DELETE")
    assert (await last_body(second), fault_in(database)) == (exchange.sent, "")
    await proxy.api(f"sessions/{second.session}", "DELETE")
    assert (stored(database), database.rows("SELECT * FROM shares")) == (0, [])


def test_parts_that_were_stored_ahead_of_a_crash_go_with_retention(database):
    store = Store(database)
    with store.transaction("") as transaction:
        session = transaction.create()
        session.emit(SessionOpened("", "generic", 1))
        lent = transaction.lend(session)
    lent.blobs.put(MANUAL.encode())
    with store.transaction("") as transaction:
        assert transaction.store_ahead(lent, 10_000)
    assert stored(database) > 0
    (listed,) = erasure.expired(database, 2)
    assert erasure.expire(database, listed, 2, "retention") and stored(database) == 0


async def test_a_large_result_is_shared_from_the_middle_of_a_session_and_can_be_searched(proxy, database):
    sizes, output = [], f"{prose(300_000)} okapi"
    for name in ("first", "second"):
        agent = Agent(proxy, name=name)
        await agent.says("Read the manual.", runs("cat manual"))
        await agent.returns(output)
        sizes.append(stored(database))
    assert sizes[1] < 1.3 * sizes[0]

    await proxy.api("sessions/first", "DELETE")
    (hit,) = await proxy.api("sessions/second/history?q=okapi")
    assert output.startswith((await proxy.api(f"sessions/second/history/{hit['item_id']}"))["text"])
    assert len((await proxy.api("audit/grep?text=okapi"))["hits"]) == 1


async def test_an_ordinary_tool_step_writes_nothing_shared(proxy, database):
    agent = Agent(proxy)
    await agent.says("Read the manual.", runs("cat manual"))
    before = database.rows("SELECT COUNT(*) FROM shares")
    await agent.returns(MANUAL)
    assert database.rows("SELECT COUNT(*) FROM shares") == before


async def test_two_users_share_nothing(start, url, database):
    team, sizes = Team(await start(database_url=url, team=True)), []
    for name in ("ana", "ben"):
        await as_instructions(agent := (await team.add(name)).agent(), 0)
        sizes.append(stored(database))
    assert sizes[1] > 1.95 * sizes[0]
    await team.proxy.api(f"sessions/{agent.session}", "DELETE")
    assert (stored(database), fault_in(database)) == (sizes[0], "")


async def test_a_server_that_stores_a_session_again_adds_no_copy_and_leaves_none(start, proxy, url, database):
    agent = Agent(proxy, name="moved")
    agent.instructions = prose(20_000)
    await agent.says(with_image("What does this show?", 100_000))
    before, agent.proxy = stored(database), await start(database_url=url)
    await agent.says("And then?")
    assert stored(database) - before < 2000
    await proxy.api("sessions/moved", "DELETE")
    assert stored(database) == 0


async def test_the_chain_covers_shared_content(proxy, database):
    await as_instructions(Agent(proxy), 0)
    for key, data in database.rows("SELECT key, data FROM shared_blobs"):
        database.run("UPDATE shared_blobs SET data = ? WHERE key = ?", (b"pforged", key))
        assert "was changed" in fault_in(database)
        database.run("DELETE FROM shared_blobs WHERE key = ?", (key,))
        assert "was removed" in fault_in(database)
        database.run("INSERT INTO shared_blobs VALUES (?, ?)", (key, data))
    assert fault_in(database) == ""


@settings(max_examples=40)
@given(st.binary(min_size=1, max_size=40), st.integers(0, 60_000), st.integers(0, 70_000))
def test_parts_add_up_to_the_whole(unit, repeats, noise):
    data = unit * repeats + random.Random(noise).randbytes(noise)
    parts = list(parts_of(data))
    assert b"".join(parts) == data and all(0 < len(part) <= 64 << 10 for part in parts)
