"""Replicas share one database, and need no sticky routing."""

import asyncio
from contextlib import AsyncExitStack, closing

import pytest

from ledger.store.backups import fault_in
from ledger.store.databases import connect
from tests.support.agent import DIALECTS, Agent, exited, runs
from tests.support.proxy import proxy_process

RULES = ["Never edit migrations/.", "Always keep prices in cents.", "Do not add any dependency."]


def chain_fault(replica):
    with closing(connect(replica.env["STANDFAST_DATABASE_URL"])) as database:
        return fault_in(database)


@pytest.fixture
async def replicas(tmp_path, model, database_url):
    """Two processes that start at once on an empty database, and share nothing else."""
    async with AsyncExitStack() as stack:
        processes = (
            proxy_process(tmp_path / name, model, STANDFAST_DATABASE_URL=database_url) for name in "ab"
        )
        yield await asyncio.gather(*map(stack.enter_async_context, processes))


async def test_a_session_alternates_through_compactions_and_outlives_a_killed_replica(replicas, model):
    first, second = replicas
    agents = [Agent(first, dialect, name) for dialect in DIALECTS for name in (None, dialect)]

    async def everyone(replica, step):
        for agent in agents:
            agent.proxy = replica
        return [await step(agent) for agent in agents]

    await everyone(first, lambda agent: agent.says(f"Add a discount field to the order API. {RULES[0]}"))
    await everyone(second, lambda agent: agent.says(RULES[1]))
    await everyone(first, lambda agent: agent.compacts())
    resumed = await everyone(second, lambda agent: agent.says("Carry on.", runs("ls")))
    replayed = await everyone(first, lambda agent: agent.returns(exited(0)))

    # The second is killed after it has forwarded a new rule, and before the reply.
    arrived, hit = asyncio.Event(), agents[-1]

    async def never_answer(request):
        arrived.set()
        await asyncio.Future()

    hit.proxy, model.handler = second, never_answer
    in_flight = asyncio.ensure_future(hit.copy().says(RULES[2]))
    await asyncio.wait_for(arrived.wait(), 60)
    await second.kill()
    await asyncio.gather(in_flight, return_exceptions=True)
    hit.proxy, model.handler = first, None
    assert await hit.entry(RULES[2])

    retried = await everyone(first, lambda agent: agent.says(RULES[2]))
    await everyone(first, lambda agent: agent.compacts())
    last = await everyone(first, lambda agent: agent.says("Finish up."))

    for agent, opening, *later, final in zip(agents, resumed, replayed, retried, last, strict=True):
        # Once in its turn, and once as a rule.
        assert [opening.got.text.count(rule) for rule in RULES] == [2, 2, 0]
        for exchange in later:
            assert exchange.pins == [opening.pin]
            assert exchange.got.context[: len(opening.got.context)] == opening.got.context
        assert len(final.pins) == 1
        assert [final.pin.count(rule) for rule in RULES] == [2, 2, 2]
        assert [e["text"] for e in await agent.entries(status="active") if e["text"] in RULES] == RULES
        assert not {"absent", "degraded"} & set(await agent.alerts())
    assert len(await first.api("sessions")) == len(agents)
    assert chain_fault(first) == ""


async def test_one_request_sent_to_both_replicas_at_once_gets_one_pin(replicas):
    async def race(number):
        agent = Agent(replicas[0], name=f"race-{number}")
        await agent.says(f"Tidy module {number}. {RULES[0]}")
        agent.history = [{"role": "user", "content": "Summary of the conversation so far: it is half done."}]
        twin = agent.copy()
        twin.proxy = replicas[1]
        await asyncio.gather(agent.says("Carry on."), twin.says("Carry on."))
        return await agent.requests()

    for requests in await asyncio.gather(*map(race, range(8))):
        assert [request["window"] for request in requests] == [0, 1, 1]
    pinned = [received.pins for received in replicas[0].model.received if received.pins]
    assert [len(pins) for pins in pinned] == [1] * 16
    assert len({pins[0] for pins in pinned}) == 8
    assert [await replica.health() for replica in replicas] == ["ok", "ok"]
    assert chain_fault(replicas[0]) == ""
