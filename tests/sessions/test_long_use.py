"""A session in use for weeks keeps little in memory, and the ledger can still show all of it."""

from ledger.sessions.pins import RECENT_PINS
from ledger.sessions.session import RECENT_REPORTS
from tests.support.agent import Agent, exited, runs
from tests.support.wire import Turn

RULE = "Never edit migrations/."
DONE = "All done. The task is complete."


def in_memory(proxy):
    return proxy.app.pipeline.transactions._store.cache.latest_first()[0].session


async def test_old_alerts_claims_and_pins_leave_memory_and_stay_in_the_ledger(proxy):
    agent, days = Agent(proxy, name="weeks"), RECENT_REPORTS + 6
    await agent.says(f"Fix the totals. {RULE} Finish only when pytest passes.")
    for _ in range(days):
        await agent.compacts()
        assert RULE in (await agent.says("Carry on.", runs("pytest"))).pin
        await agent.returns(exited(1), DONE)

    session, ledger = in_memory(proxy), await agent.ledger()
    assert len(session.alerts) == len(session.work.claims) == RECENT_REPORTS
    assert len(session.pins.by_number) <= RECENT_PINS + 1
    assert sum(bool(window.checkpoint.work.checks) for window in session.windows.opened) == 1
    assert [len(ledger[name]) for name in ("alerts", "claims", "pins")] == [days] * 3
    assert (await proxy.api("sessions"))[0]["alert_count"] == days
    first = next(request for request in await agent.requests() if request["pins"])
    assert RULE.encode() in await proxy.api(f"requests/{first['id']}/body?side=upstream")
    assert (await proxy.cli("audit", "verify")).code == 0


async def test_a_chain_lets_go_of_hidden_pins_and_can_be_taken_up_from_any_response(proxy):
    agent, responses = Agent(proxy, "responses", "chain"), []

    async def says(text, reply, after):
        link = {"previous_response_id": after} if after else {}
        exchange = await agent.post({"model": "m", "input": text, **link}, reply)
        responses.append(exchange.reply["id"])
        return exchange

    await says(RULE, "Noted.", None)
    for day in range(3 * RECENT_PINS):
        await says("Go on.", Turn("Still at it.", compaction=f"state {day}"), responses[-1])
        await says("And now?", "Nearly there.", responses[-1])
    assert len(in_memory(proxy).pins.by_number) <= RECENT_PINS + 1

    assert RULE in (await says("Try another way.", "Yes.", responses[2])).got.text
    assert await proxy.health() == "ok"
