"""The user confirms or dismisses likely rules, and the reader's own, several in one step."""

import subprocess
import sys
from contextlib import closing

import pytest

from ledger.sessions.entry import Change
from ledger.sessions.events import EntryRelabelled
from proxy.operations.access import Access
from tests.support.agent import Agent, exited, writes
from tests.support.proxy import environment
from tests.support.wire import Turn

RULE = "Never edit migrations/."
VENDOR, SLOW, THANKS = "Do not touch vendor/.", "The tax service is slow on Fridays.", "Thanks."
LOG = "\n".join(f"2026-03-01 12:00:{n:02} INFO worker-{n} finished job {n * 37} in 12 ms" for n in range(30))


async def says_unsure(agent, text, score):
    """A turn that the reader left as `said` with this score. No wording would get that from every encoder."""
    await agent.says(text)
    entries = await agent.entries(turn=(await agent.entries())[-1]["turn"])
    with (
        closing(agent.proxy.app.connect()) as database,
        Access(database, agent.proxy.home).change(agent.session) as (session, now),
    ):
        for entry in entries:
            change = Change("active", "read again", now)
            session.emit(EntryRelabelled(entry["id"], "said", score, False, change, "encoder"))
    return entries[-1]["id"]


@pytest.fixture
async def agent(proxy):
    agent = Agent(proxy, name="work")
    await agent.says(RULE)
    agent.slow = await says_unsure(agent, SLOW, 0.45)
    agent.vendor = await says_unsure(agent, VENDOR, 0.55)
    agent.thanks = await says_unsure(agent, THANKS, 0.01)
    return agent


async def after_compaction(agent):
    await agent.compacts()
    return (await agent.says("Carry on.")).pin


async def likely(agent):
    return (await agent.ledger())["likely_rules"]


async def test_likely_rules_come_first_and_the_rest_is_a_count(proxy, agent):
    await says_unsure(agent, LOG, 0.99)
    for command in (("contract", "show"), ("show",)):
        shown = (await proxy.cli(*command)).out
        places = [shown.index(words) for words in ("Likely rules", VENDOR, SLOW, "In force", RULE)]
        assert places == sorted(places)
        assert THANKS not in shown
        assert "worker" not in shown
        assert "other statements, only quoted" in shown

    everything = (await proxy.cli("contract", "show", "--all")).out
    assert THANKS in everything
    assert "[pasted] 2026-03-01" in everything
    listed = (await proxy.cli("contract", "show", "--json")).json
    assert [e["text"] for e in listed if e["likely"]] == [SLOW, VENDOR]
    assert [e["pasted"] for e in listed if e["text"] == THANKS or "worker-0 " in e["text"]] == [False, True]


async def test_only_the_best_eight_are_suggested_and_the_next_moves_up(proxy):
    agent = Agent(proxy)
    fruits = ["apples", "boats", "clocks", "doors", "eagles", "forks", "goats", "hats", "inks"]
    ids = [await says_unsure(agent, f"We sell {what}.", 0.59 - n / 100) for n, what in enumerate(fruits)]
    shown = (await proxy.cli("contract")).out
    assert "the best 8 of 9" in shown
    assert "inks" not in shown
    await proxy.cli("contract", "dismiss", ids[0])
    assert "inks" in (await proxy.cli("contract")).out


async def test_words_said_twice_are_suggested_once_and_a_rule_said_again_not_at_all(proxy, agent):
    again = await says_unsure(agent, SLOW, 0.45)
    await says_unsure(agent, f"{THANKS}\n{RULE}", 0.2)
    assert await likely(agent) == [agent.vendor, again]
    await proxy.api("sessions/work/dismiss", "POST", {"entries": [again]})
    await agent.says(f"{RULE}\nAlways answer in German.")
    assert await likely(agent) == [agent.vendor]


async def test_confirming_keeps_the_id_and_the_turn_and_makes_a_guard(proxy, agent):
    ran = await proxy.cli("contract", "confirm", agent.vendor.lower(), agent.slow, "R1", "--json")
    assert [(e["id"], e["kind"], e["labelled_by"]) for e in ran.json] == [
        (name, "rule", "user") for name in (agent.vendor, agent.slow, "R1")
    ]
    assert await likely(agent) == []

    told = await agent.says("Go on.", writes("vendor/lib.py"))
    assert f'still hold: [{agent.vendor}] "{VENDOR}"; [{agent.slow}] "{SLOW}"' in told.pin
    await agent.returns(exited(0))
    assert "violation" in await agent.alerts()
    pin = await after_compaction(agent)
    assert f"[3] {VENDOR}" in pin
    assert f"[{agent.vendor}] {VENDOR}" in pin


async def test_a_dismissed_rule_is_quoted_without_a_guard_and_the_model_is_told(proxy, agent):
    assert f"[R1] {RULE}" in await after_compaction(agent)
    assert f"Dismissed R1 {RULE}" in (await proxy.cli("contract", "dismiss", "R1", agent.slow)).out

    told = await agent.says("Go on.", writes("migrations/0001.py"))
    assert f'no standing rule or condition: [R1] "{RULE}"' in told.pin
    assert SLOW not in told.pin
    await agent.returns(exited(0))
    assert "violation" not in await agent.alerts()
    assert await likely(agent) == [agent.vendor]
    pin = await after_compaction(agent)
    assert f"[1] {RULE}" in pin
    assert "[R1]" not in pin


async def test_dismissing_what_no_pin_listed_adds_nothing_to_the_request(proxy, agent):
    await proxy.api("sessions/work/dismiss", "POST", {"entries": ["R1", agent.vendor]})
    assert (await agent.says("Go on.")).unchanged


async def test_a_dismissed_condition_checks_no_claim_until_it_is_confirmed(proxy):
    agent = Agent(proxy, name="work")
    await agent.says("You are done when pytest passes.")
    await agent.says("standfast: dismiss A1", "All done. The task is complete.")
    await agent.says("standfast: confirm A1", "All done. The task is complete.")
    assert [claim["verdict"] for claim in (await agent.ledger())["claims"]] == ["unchecked", "unsupported"]


async def test_the_chat_confirms_and_dismisses_in_one_message(agent):
    await agent.says(f"standfast: confirm {agent.vendor}, {agent.slow}\nstandfast: dismiss R1")
    judged = {e["text"]: e["kind"] for e in await agent.entries(labelled_by="user")}
    assert judged == {RULE: "said", SLOW: "rule", VENDOR: "rule"}


@pytest.mark.parametrize("verb", ["confirm", "dismiss"])
async def test_one_bad_id_changes_nothing(proxy, agent, verb):
    added = (await proxy.api("sessions/work/entries", "POST", {"text": "Use tabs."}))["id"]
    await proxy.api(f"sessions/work/entries/{agent.thanks}/drop", "POST")
    before = await agent.entries()
    for bad, status, cause in [
        ("S99", 404, "no rule S99"),
        (added, 400, "on purpose"),
        (agent.thanks, 400, "is dropped"),
    ]:
        refusal = await proxy.api(f"sessions/work/{verb}", "POST", {"entries": [agent.vendor, bad]}, status)
        assert cause in refusal["error"]["message"]
        assert cause in (await agent.says(f"standfast: {verb} {agent.vendor} {bad}")).pin
    await proxy.api(f"sessions/work/{verb}", "POST", {"entries": []}, 400)
    assert await agent.entries() == before


async def test_restoring_a_quoted_statement_confirms_it_and_twice_is_once(proxy, agent):
    restored = await proxy.api(f"sessions/work/entries/{agent.slow}/restore", "POST")
    assert (restored["id"], restored["kind"], restored["labelled_by"]) == (agent.slow, "rule", "user")
    assert await proxy.api("sessions/work/confirm", "POST", {"entries": [agent.slow] * 2}) == [restored]


async def test_an_admin_cannot_make_a_rule_of_another_users_words(start):
    proxy = await start(team=True)
    token = (await proxy.api("users", "POST", {"name": "ana", "role": "member"}))["token"]
    agent = Agent(proxy, headers={"x-standfast-token": token})
    slow, at = await says_unsure(agent, SLOW, 0.45), f"sessions/{agent.session}"
    await proxy.api(f"{at}/confirm", "POST", {"entries": [slow]}, 400)
    await proxy.api(f"{at}/entries/{slow}/restore", "POST", status=400)
    assert (await proxy.api(f"{at}/confirm", "POST", {"entries": [slow]}, token=token))[0]["kind"] == "rule"


async def test_a_sub_agent_gets_a_confirmed_rule_and_has_none_to_confirm(proxy, agent):
    await proxy.api("sessions/work/confirm", "POST", {"entries": [agent.vendor]})
    prompt = "Look through the order module and list what each function is for."
    await agent.says("Delegate it.", Turn(calls=[("task", {"prompt": prompt})]))
    child = Agent(proxy)
    assert f"[{agent.vendor}] {VENDOR}" in (await child.says(prompt)).pin
    assert await likely(child) == []
    await proxy.api(f"sessions/{child.session}/confirm", "POST", {"entries": [agent.slow]}, 400)


async def test_status_and_the_absent_alert_count_rules_apart_from_the_rest(proxy, agent):
    await proxy.api("sessions/work/pins", "PUT", {"on": False})
    await agent.compacts()
    await agent.says("standfast: off")
    status = (await proxy.cli("status")).out
    assert "Rules    1 rule in force; in the last turn 1 missing" in status
    assert "Quoted   3 other statements; in the last turn 3 missing" in status
    assert (
        "cannot see 1 requirement in force: R1, nor 3 other statements. `standfast contract why R1`" in status
    )
    (health,) = await proxy.api("session-health")
    assert (health["recent"][-1]["absent"], health["recent"][-1]["left_out"]) == (1, 3)


async def test_status_does_not_load_the_reader(proxy, agent):
    script = (
        "import sys; from proxy.cli.status import print_status; print_status(); "
        "assert 'ledger.language.statements' not in sys.modules"
    )
    ran = subprocess.run([sys.executable, "-c", script], env=environment(proxy.home), capture_output=True)
    assert (ran.returncode, b"1 rule in force" in ran.stdout) == (0, True), ran.stderr
