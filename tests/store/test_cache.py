"""What the store keeps in memory: how much, and that it is never behind the database."""

import gc
import secrets
import sys
from contextlib import closing
from types import FunctionType, ModuleType

import pytest

from ledger.sessions.marks import name_mark
from ledger.store.databases.sqlite import SQLite
from ledger.store.loading import Loaded
from ledger.store.store import Store
from tests.faults.test_ledger import RULE, pinned
from tests.support.agent import Agent, exited, runs


def bytes_in(root):
    seen, waiting, total = set(), [root], 0
    while waiting:
        found = waiting.pop()
        if id(found) not in seen and not isinstance(found, type | ModuleType | FunctionType):
            seen.add(id(found))
            total += sys.getsizeof(found)
            waiting += gc.get_referents(found)
            # The collector does not follow what cannot be part of a cycle.
            waiting += [getattr(found, name) for name in getattr(found, "__struct_fields__", ())]
            waiting += found if isinstance(found, dict) else ()
    return total


async def works(agent):
    await agent.says("Fix the totals. Finish only when pytest passes.", runs("pytest"))
    for step in range(60):
        await agent.returns(exited(step % 2, secrets.token_hex(200)), runs("pytest" if step % 9 else "ls"))


async def chats(agent):
    for step in range(40):
        await agent.says(
            f"Never use the word {secrets.token_hex(4)}. My room is number {step}, by the stairs."
        )
        if step % 10 == 9:
            await agent.compacts()


@pytest.mark.parametrize("life", [works, chats])
async def test_the_size_that_the_cache_goes_by_is_a_little_over_the_truth(proxy, life):
    await life(Agent(proxy, "responses"))
    (loaded,) = proxy.app.pipeline.transactions._store.cache.latest_first()
    assert bytes_in(loaded) <= loaded.size() <= 3 * bytes_in(loaded)


async def test_past_the_budget_only_the_latest_session_stays_and_the_others_are_loaded_again(proxy):
    (first, _), second = await pinned(proxy), Agent(proxy)
    await second.says("Hello.")

    with closing(SQLite(proxy.home / "ledger.sqlite")) as database:
        store = Store(database, cache_bytes=1)
        for agent, title in [(first, RULE), (second, "Hello."), (first, RULE)]:
            with store.transaction() as transaction:
                assert transaction.require(agent.session).contract.title == title
            assert [session.id for session in store.remembered("")] == [agent.session]


async def test_a_long_session_that_is_not_in_memory_is_loaded_off_the_event_loop(start):
    agent, pins = await pinned(await start())
    for _ in range(20):
        await agent.says("Go on.")
    agent.proxy, on_loop = await start(), set()

    sys.setprofile(lambda frame, *_: on_loop.add(frame.f_code))
    try:
        await agent.says("Go on.", runs("ls"))
        agent.proxy = await start()
        exchange = await agent.returns(exited(0))
    finally:
        sys.setprofile(None)

    assert (exchange.pins, await agent.proxy.health()) == (pins, "ok")
    assert Store.transaction.__wrapped__.__code__ in on_loop and Loaded.catch_up.__code__ not in on_loop


async def test_a_name_that_was_unknown_here_is_found_once_another_server_has_used_it(proxy):
    name = [name_mark("name", "shared")]
    with closing(SQLite(proxy.home / "ledger.sqlite")) as database:
        store = Store(database)
        with store.transaction("") as transaction:
            assert transaction.marked(name) == []

        agent = Agent(proxy, name="shared")
        await agent.says(RULE)

        with store.transaction("") as transaction:
            assert [session.id for session in transaction.marked(name)] == [agent.session]


async def test_a_new_session_never_gets_the_id_of_another(proxy, monkeypatch):
    first = Agent(proxy)
    await first.says(RULE, "Noted.")
    await proxy.cli("forget", first.session, "--yes")
    drawn, token_hex = [first.session], secrets.token_hex
    monkeypatch.setattr(
        secrets, "token_hex", lambda size: drawn.pop() if size == 6 and drawn else token_hex(size)
    )
    second = Agent(proxy)
    await second.says("Hello.")
    assert not drawn and second.session != first.session
