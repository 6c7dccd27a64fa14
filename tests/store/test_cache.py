"""What the store keeps in memory: how much, and that it is never behind the database."""

import gc
import secrets
import sys
import threading
from types import FunctionType, ModuleType

import pytest

from ledger.store import loading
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


async def test_past_the_budget_a_session_is_let_go_and_a_long_one_is_loaded_off_the_event_loop(
    proxy, monkeypatch
):
    agent, pins = await pinned(proxy)
    for _ in range(20):
        await agent.says("Go on.")
    monkeypatch.setattr(loading, "CACHE_BYTES", 1)
    await Agent(proxy).says("Hello.")
    cache, threads, catch_up = proxy.app.pipeline.transactions._store.cache, [], loading.Loaded.catch_up
    assert agent.session not in [loaded.session.id for loaded in cache.latest_first()]

    def watched(*arguments):
        threads.append(threading.current_thread())
        catch_up(*arguments)

    monkeypatch.setattr(loading.Loaded, "catch_up", watched)
    assert ((await agent.says("Go on.")).pins, await proxy.health()) == (pins, "ok")
    assert threads and threading.current_thread() not in threads


async def test_a_name_that_was_unknown_here_is_found_once_another_server_has_used_it(start):
    first, second = await start(), await start()
    await Agent(first, name="other").says("Hello.")
    assert await first.app.pipeline.transactions.run("", lambda work: work.marked([7])) == []
    agent = Agent(second, name="shared")
    await agent.says(RULE)

    def marks(work):
        work.require(agent.session).pending_marks.append(7)

    await second.app.pipeline.transactions.run("", marks)
    found = await first.app.pipeline.transactions.run("", lambda work: work.marked([7]))
    assert [session.id for session in found] == [agent.session]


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
