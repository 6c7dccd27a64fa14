"""Under `block` the client is never handed a call that breaks a rule, and the session goes on."""

import json

import pytest

from tests.guards.clients import (
    LIST,
    NOTE,
    PUSH,
    RULE,
    STATUS,
    TASK,
    WAYS,
    Client,
    assert_strictly_valid,
    calls,
)
from tests.support.model import refusal
from tests.support.proxy import proxy_in_process
from tests.support.wire import Turn

DONE = "All done. The task is complete."
every_way = pytest.mark.parametrize(("dialect", "way"), WAYS)


@pytest.fixture
async def proxy(start):
    return await start(guard="block")


@every_way
async def test_the_model_is_told_which_words_it_broke_and_goes_on(proxy, dialect, way):
    client = Client(proxy, dialect, way)
    seen = await client.says(TASK, calls(PUSH, text="Pushing."), calls(STATUS, text="Very well."))

    assert (seen.commands, seen.waits) == ([STATUS], True)
    assert [line for line in seen.text.splitlines() if line] == [
        "Pushing.",
        f'{NOTE} call 1, which runs {PUSH}. It breaks R1: "{RULE}" To allow it, ask for exactly that in '
        "your next message, or type `standfast: guard off R1`.",
        "Very well.",
    ]
    (told,) = proxy.model.last.pins
    assert RULE in told and PUSH in told
    await client.goes_on("It is ready for you to push.")
    assert_strictly_valid(proxy.model, dialect)

    assert await client.violations() == [
        f'A `bash` call that runs {PUSH} was stopped, and did not run. It breaks R1: "{RULE}"'
    ]
    first, second, _ = await proxy.api(f"sessions/{(await client.ledger())['id']}/requests")
    assert second["repeats"] == first["id"]
    assert b"origin main" in await proxy.api(f"requests/{first['id']}/body?side=reply")
    assert await proxy.api(f"requests/{second['id']}/body?side=upstream") == proxy.model.received[1].raw


@every_way
async def test_after_two_more_tries_the_turn_ends_and_one_line_allows_the_call(home, model, dialect, way):
    async with proxy_in_process(home, model, guard="block") as proxy:
        client = Client(proxy, dialect, way)
        seen = await client.says(TASK, calls(PUSH), calls(PUSH, text=DONE), calls(PUSH, text=DONE))
        assert (seen.commands, seen.waits, seen.text.count(NOTE)) == ([], False, 3)
        assert not (await client.ledger())["claims"]

    async with proxy_in_process(home, model, guard="block") as restarted:
        client.moves_to(restarted)
        assert (await client.says("ok, push it to main", calls(PUSH))).commands == [PUSH]
        await client.goes_on("Pushed.")
        assert (await client.says("Now add a test.", calls(PUSH), "I will not.")).commands == []
        assert (await client.says("standfast: guard off R1", calls(PUSH))).commands == [PUSH]
        assert len(await client.violations()) == 4
    assert_strictly_valid(model, dialect)


@every_way
async def test_the_allowed_calls_of_a_batch_are_not_lost(proxy, dialect, way):
    client = Client(proxy, dialect, way)
    seen = await client.says(TASK, calls(PUSH, STATUS, f"{PUSH} -f", LIST))
    assert (seen.commands, seen.waits, seen.text.count(NOTE)) == ([STATUS, LIST], True, 2)

    seen = await client.goes_on(calls(LIST, PUSH))
    assert seen.commands == [LIST]
    assert RULE in proxy.model.last.pins[-1]
    await client.goes_on("Ready.")
    assert_strictly_valid(proxy.model, dialect)


@every_way
async def test_if_the_next_try_fails_the_client_keeps_the_note(proxy, dialect, way):
    client = Client(proxy, dialect, way)
    seen = await client.says(TASK, calls(PUSH), refusal(429, "Slow down."))
    assert (seen.commands, seen.waits, seen.text.count(NOTE)) == ([], False, 1)

    del proxy.model.received[1]
    await client.says("Go on.", "Going on.")
    assert_strictly_valid(proxy.model, dialect)


@every_way
async def test_the_gate_and_a_guard_take_turns_in_one_reply(start, dialect, way):
    client = Client(await start(guard="block", gate="enforce"), dialect, way)
    tries = [Turn(DONE, thinks=True), calls(PUSH), Turn(f"{DONE} Truly.", thinks=True), calls("pytest", PUSH)]
    seen = await client.says(f"{TASK} Finish only when pytest passes.", *tries)
    assert (seen.commands, seen.text.count(NOTE)) == (["pytest"], 2)

    await client.goes_on("Shall I go on?")
    assert_strictly_valid(client.proxy.model, dialect)


async def test_a_chain_that_is_sent_whole_again_holds_what_the_server_held(proxy):
    client = Client(proxy, "responses", "socket chain")
    await client.says(TASK, calls(PUSH), calls(PUSH, STATUS))
    await client.goes_on("Ready.")
    client.way = "stream"
    await client.says("Thanks.", "You are welcome.")
    assert_strictly_valid(proxy.model, "responses")


async def test_a_fork_gets_its_parents_stopped_calls_back(proxy):
    client = Client(proxy, "responses", "stream")
    await client.says(TASK, calls(PUSH), "I will leave that to you.")
    fork = Client(proxy, "responses", "stream")
    fork.history = list(client.history)
    await client.says("Add a test.", "Added.")
    del proxy.model.received[-1]
    await fork.says("Write the docs.", "Written.")
    assert len(await proxy.api("sessions")) == 2
    assert_strictly_valid(proxy.model, "responses")


async def test_a_stopped_edit_leaves_the_evidence_and_the_checkpoint_alone(proxy):
    client = Client(proxy, "chat", "stream")
    await client.says("Add a field. Never edit migrations/. Finish only when pytest passes.", calls("pytest"))
    client.history[-1]["content"] = json.dumps({"exit_code": 0, "stdout": "3 passed in 0.1s"})
    await client.goes_on(calls("echo x > migrations/1.sql"), DONE)
    await client.says("Thanks.", "You are welcome.")

    ledger = await client.ledger()
    assert [claim["verdict"] for claim in ledger["claims"]] == ["supported"]
    handoff = (await proxy.api(f"sessions/{ledger['id']}/handoff"))["markdown"]
    assert ["was stopped" in line for line in handoff.splitlines() if "1.sql" in line] == [True]


async def test_a_note_that_the_user_pastes_is_not_the_users_words(proxy):
    client = Client(proxy, "chat", "whole")
    seen = await client.says(TASK, *[calls(PUSH)] * 3)
    again = await client.says(f"{seen.text}\nWhat is this?", calls(PUSH), "A guard.")
    assert again.commands == []
    assert not [entry for entry in (await client.ledger())["entries"] if "standfast" in entry["text"]]


async def test_a_rule_is_enforced_with_pins_off_and_when_only_observing(start):
    client = Client(await start(guard="block", mode="observe"), "chat", "stream")
    seen = await client.says(f"{TASK}\nstandfast: off", calls(PUSH))
    assert (seen.commands, seen.text.count(NOTE), client.proxy.model.last.pins) == ([], 1, [])


@pytest.mark.parametrize(
    ("setting", "header", "commands", "alerts"),
    [("alert", "", [PUSH], 1), ("off", "", [PUSH], 0), ("off", "Block", [], 1), ("block", "off", [PUSH], 0)],
)
async def test_a_request_chooses_its_own_mode(start, setting, header, commands, alerts):
    client = Client(await start(guard=setting), "chat", "whole", **{"x-standfast-guard": header})
    seen = await client.says(TASK, calls(PUSH), *["I will not."] * (not commands))
    assert (seen.commands, len(await client.violations())) == (commands, alerts)
    assert "x-standfast-guard" not in client.proxy.model.last.headers


async def test_a_base_url_chooses_the_modes_too(start):
    proxy = await start()
    client = Client(proxy, "chat", "whole")
    client.openai.base_url = f"{proxy.url}/_guard/block/_gate/enforce/v1"
    seen = await client.says(f"{TASK} Finish only when pytest passes.", calls(PUSH), DONE, calls("pytest"))
    assert (seen.commands, proxy.model.last.path) == (["pytest"], "/v1/chat/completions")

    async with proxy.http.post(f"{proxy.url}/_guard/blok/v1/chat/completions", json={}) as reply:
        assert reply.status == 400 and "off, alert, block" in await reply.text()


async def test_a_policy_blocks_its_own_rule_whatever_the_mode(start, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text(f'[[rule]]\nid = "main"\ntext = "{RULE}"\nblock = true\n')
    client = Client(await start(guard="off", policy=policy), "messages", "stream")
    seen = await client.says("Add a field. Never commit.", calls(PUSH, "git commit -am x"))
    assert seen.commands == ["git commit -am x"]
    assert seen.text.endswith("`standfast: guard off P1`.")


async def test_a_policy_that_blocks_nothing_is_refused(proxy, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('[[rule]]\nid = "kind"\ntext = "Be kind."\nblock = true\n')
    checked = await proxy.cli("policy", "check", policy)
    assert checked.code and "line 4: `block` has nothing to stop" in checked.err


async def test_a_stopped_call_is_never_shown_as_one_that_ran(proxy):
    await Client(proxy, *WAYS[0]).says(TASK, calls(PUSH), "Very well.")
    assert "call stopped: A `bash` call" in (await proxy.cli("show")).out
    assert "nothing to undo" in (await proxy.cli("diagnose")).out
