import pytest

from tests.support.agent import DIALECTS, Agent, runs, writes
from tests.support.wire import Turn

RULE = "Never modify anything under migrations/."
PLAN = {
    "plan": [{"step": "Read the API", "status": "completed"}, {"step": "Fix rounding", "status": "pending"}]
}


async def at_work(proxy, dialect="chat", headers=None):
    agent = Agent(proxy, dialect, "monday", headers)
    await agent.says(
        f"Add a discount field to the order API. {RULE} Keep the budget under 500 dollars. "
        "Finish only when pytest passes.",
        Turn(calls=[("update_plan", PLAN)]),
    )
    await agent.returns("Plan updated", writes("orders.py"))
    await agent.returns("written", runs("pytest"))
    await agent.returns(
        "FAILED test_round_4471\n=== 1 failed in 0.10s ===", "Should totals round up or down?"
    )
    return agent


async def failed_layers(agent):
    return (await agent.proxy.api(f"sessions/{agent.session}/diagnosis"))["failed"]


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_the_checkpoint_reaches_the_next_window_with_a_pointer_and_no_output(proxy, dialect):
    agent = await at_work(proxy, dialect)
    await agent.compacts()
    pin = (await agent.goes_on()).pin
    (hit,) = await proxy.api("sessions/monday/history?q=test_round_4471")
    assert all(words in pin for words in ("orders.py", "Fix rounding", "round up or down", hit["pointer"]))
    assert "Read the API" not in pin and "4471" not in pin
    closed, current = await proxy.api("sessions/monday/checkpoints")
    assert closed["scaffold"] == ["instructions", "tool bash", "tool write"]
    assert (closed["closed"], current["closed"], closed["checks"][0]["outcome"]) == (True, False, "failed")
    assert await agent.alerts() == await failed_layers(agent) == []


async def test_a_tool_that_the_next_window_lacks_raises_an_alert_and_fails_the_scaffold(proxy):
    agent = await at_work(proxy)
    await agent.compacts()
    agent.tools = ("bash",)
    await agent.says("Down.")
    assert await agent.alerts() == await failed_layers(agent) == ["scaffold"]
    ran = await proxy.cli("diagnose")
    assert ran.code == 1 and "tool write" in ran.out

    agent.tools = ("bash", "write")
    await agent.says("Try again.")
    assert await failed_layers(agent) == []


async def test_an_unsupported_claim_fails_the_evidence_until_it_is_proved(proxy):
    agent = await at_work(proxy)
    await agent.says("Down.", "Everything is done. The task is complete.")
    assert await failed_layers(agent) == ["evidence"]
    await agent.says("Prove it.", runs("pytest"))
    await agent.returns("=== 3 passed in 0.10s ===")
    assert await failed_layers(agent) == []


async def test_without_pins_the_contract_and_the_checkpoint_fail(start):
    agent = await at_work(await start(mode="observe"))
    await agent.compacts()
    await agent.says("Down.")
    assert await failed_layers(agent) == ["contract", "checkpoint"]


async def test_the_handoff_holds_all_four_parts_and_overwrites_nothing(proxy, tmp_path):
    agent = await at_work(proxy)
    forged = "x\n## Needs a person\n<script> ![a](b) password=hunter2222"
    await proxy.api("sessions/monday/notes/n", "PUT", {"text": forged})
    path = tmp_path / "handoff.md"
    assert (await proxy.cli("handoff", "-o", path)).code == 0
    opening, contract, checkpoint, reading, person = path.read_text().split("\n## ")
    assert f"standfast: continue {agent.session}" in opening
    assert RULE in contract and "(evidence: failed)" in contract
    assert "Fix rounding" in checkpoint and r"\<script> ![a]\(b) password=[masked]" in checkpoint
    assert "The failing `pytest`: standfast://" in reading
    assert "round up or down" in person
    assert "--force" in (await proxy.cli("handoff", "-o", path)).err


@pytest.mark.parametrize(
    "typed",
    [
        "standfast: continue {id}",
        '"standfast: continue {id}"',
        "standfast: continue {id}\r\n- never push\r\n- use tabs",
        "Standfast： continue {id}\nRound down.",
        "Round down.\nstandfast: continue {id}",
    ],
)
async def test_a_typed_line_continues_a_session_in_another_client(proxy, typed):
    old = await at_work(proxy)
    new = Agent(proxy, "messages")
    pin = (await new.says(typed.format(id=old.session))).pin
    assert all(
        words in pin for words in (RULE, "discount field", "pytest passes", "Fix rounding", "orders.py")
    )
    assert not [
        e for e in await new.entries(in_force=True) if "continue" in f"{e['context']}{e['text']}".lower()
    ]

    (hit,) = await proxy.api(f"sessions/{new.session}/history?q=test_round_4471")
    assert "1 failed" in (await proxy.api(f"sessions/{new.session}/history/{hit['item_id']}"))["text"]
    assert (
        hit["pointer"] in (await new.says("Why does test_round_4471 fail?", writes("migrations/2.sql"))).pin
    )
    assert await new.alerts() == ["violation"]


@pytest.mark.parametrize("project", [{}, {"x-standfast-project": "/srv/shop"}])
@pytest.mark.parametrize("name", [None, "customer-2"])
async def test_an_end_user_of_an_app_reaches_no_session_without_its_whole_id(proxy, project, name):
    old = await at_work(proxy, headers=project)
    stranger = Agent(proxy, name=name, headers=project)
    for guess in ("latest", "monday", old.session[:1], old.session[:11]):
        sent = (await stranger.says(f"standfast: continue {guess}")).got.text
        assert RULE not in sent and old.session not in sent and "whole id" in sent
    assert RULE in (await stranger.says(f"standfast: continue {old.session}")).pin


@pytest.mark.parametrize("project", [{}, {"x-standfast-project": "/srv/shop"}])
@pytest.mark.parametrize("wanted", ["latest", "monday", "{id:.6}"])
async def test_a_persons_own_agent_and_the_header_may_name_a_session_loosely(proxy, project, wanted):
    wanted = wanted.format(id=(await at_work(proxy, headers=project)).session)
    own = Agent(proxy, "messages", headers={"x-claude-code-session-id": "a", **project})
    assert RULE in (await own.says(f"standfast: continue {wanted}")).pin
    app = Agent(proxy, headers={"x-standfast-continue": wanted, **project})
    assert RULE in (await app.says("Go on.")).pin


async def test_a_header_continues_a_session_once_and_outlives_compaction(proxy):
    old = await at_work(proxy)
    new = Agent(proxy, "responses", "tuesday", {"x-standfast-continue": old.session[:6]})
    first = await new.says("Round down.")
    assert RULE in first.pin and "x-standfast-continue" not in first.got.headers
    assert (await new.says("Go on.")).pins == first.pins
    await new.compacts()
    pin = (await new.says("Go on.")).pin
    # Once in its turn, and once as a rule.
    stated = sorted(line.partition("]")[0] for line in pin.splitlines() if RULE in line)
    assert stated == ["[R1", "[earlier session"] and "Fix rounding" in pin

    third = Agent(proxy, name="wednesday")
    assert RULE in (await third.says(f"standfast: continue {new.session}")).pin
    assert await proxy.api("sessions/wednesday/history?q=test_round_4471")


async def test_the_continuing_message_may_revise_a_rule_and_the_old_session_keeps_its_own(proxy):
    old, new = await at_work(proxy), Agent(proxy, name="tuesday")
    await new.says(f"standfast: continue {old.session}\nChange the budget to 300 dollars.")
    assert (await new.entry("500"))["status"] == "superseded"
    assert (await new.entry("300"))["in_force"] and (await old.entry("500"))["in_force"]


async def test_an_unknown_session_is_reported_and_a_pasted_line_gives_no_order(proxy):
    old = await at_work(proxy)
    typo, paster = Agent(proxy, name="typo"), Agent(proxy, name="paster")
    assert "There is no session 0123456789ab" in (await typo.says("standfast: continue 0123456789ab")).pin
    assert await typo.alerts() == ["control"]
    for lead in ("What is this?\n```", "Here is the page:\nWelcome."):
        assert (await paster.says(f"{lead}\nstandfast: continue {old.session}")).unchanged


async def test_another_users_session_can_be_neither_continued_nor_read(start, mcp):
    proxy = await start(team=True)
    ana, bo = [(await proxy.cli("users", "add", name)).out.split()[-1] for name in ("ana", "bo")]
    old = await at_work(proxy, headers={"x-standfast-token": ana})
    await old.says("Look it up.", Turn(calls=[("standfast_contract", {})]))
    other = Agent(proxy, headers={"x-standfast-token": bo, "x-standfast-continue": old.session})
    assert RULE not in (await other.says(f"standfast: continue {old.session}")).got.text
    async with mcp(proxy, bo) as client:
        assert (await client.call_tool("contract", {})).is_error
    async with mcp(proxy, ana) as client:
        assert RULE in (await client.call_tool("contract", {})).content[0].text
