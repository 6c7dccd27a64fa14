"""What people are shown of a guard, trying a call against it, and undoing a wrong stop."""

from itertools import pairwise

import pytest

from tests.support.agent import Agent, exited, runs
from tests.support.proxy import standfast
from tests.support.wire import Turn
from tests.team.people import Team

NO_PUSH = "Never push to the remote."
TASK = f"Add a discount field to the order API. {NO_PUSH}"
POLICY = """
[[rule]]
id = "force"
text = "History is sacred."
guard.commands = "git push --force*"
block = true

[[rule]]
id = "files"
text = "Hands off."
project = "shop"
guard.paths = "migrations/"
guard.tools = "send_*"

[[rule]]
id = "tone"
text = "Write in plain English."
"""
FLAWED = '[[rule]]\nid = "a"\ntext = "Leave the cluster alone."\nguard.commands = "^kubectl .*$"\n'


@pytest.fixture
def policy(home):
    home.mkdir()
    return home / "policy.toml"


async def tried(proxy, **call):
    trial = await proxy.api("guards/test", "POST", call)
    return trial["outcome"], [match["origin"] or match["entry"] for match in trial["matches"]]


async def pushes(agent, words="Go on."):
    """Whether a push in the next turn raises an alert."""
    before = (await agent.alerts()).count("violation")
    await agent.says(words, runs("git push"))
    await agent.returns(exited(0), "That is pushed.")
    return (await agent.alerts()).count("violation") > before


async def test_the_contract_says_what_holds_the_agent_to_each_rule(start, policy):
    policy.write_text(POLICY)
    proxy = await start()
    await Agent(proxy).says(TASK)

    printed = (await proxy.cli("contract", "show")).out
    entries = (await proxy.cli("contract", "show", "--json")).json

    lines = [line.strip() for line in printed.splitlines()]
    below = {row.rpartition("  ")[2]: after for row, after in pairwise(lines) if " rule " in row}
    assert below[NO_PUSH] == "Alerts: The agent must not push."
    assert below["History is sacred."] == "Blocks: The agent must not run `git push --force*`."
    assert below["Write in plain English."] == "Only pinned."
    modes = {entry["text"]: entry["guard"] and entry["guard"]["mode"] for entry in entries}
    assert (modes[NO_PUSH], modes["History is sacred."], modes["Write in plain English."]) == (
        "alert",
        "block",
        None,
    )


@pytest.mark.parametrize(
    ("settings", "asked", "mode"),
    [
        ({"guard": "block"}, "", "block"),
        ({"guard": "block"}, "off", "off"),
        ({}, "block", "block"),
    ],
)
async def test_what_is_shown_follows_the_sessions_own_mode(start, settings, asked, mode):
    proxy = await start(**settings)
    agent = Agent(proxy, headers={"x-standfast-guard": asked})
    await agent.says(TASK)

    assert (await agent.entry(NO_PUSH))["guard"]["mode"] == mode
    outcome, _ = await tried(proxy, command="git push", session=agent.session)
    assert outcome == mode.replace("off", "pass")


async def test_status_shows_the_proxys_modes_and_the_sessions(start):
    proxy = await start(gate="off")
    await Agent(proxy, headers={"x-standfast-guard": "block"}).says(TASK)

    printed, report = (await proxy.cli("status")).out, (await proxy.cli("status", "--json")).json

    assert "Modes    guard alert, gate off" in printed
    assert "In its last turn, guard was set to block and gate to off" in printed
    assert (report["server"]["guard"], report["modes"]["guard"]) == ("alert", "block")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ({"command": "git push -f"}, ("block", ["user/force v1"])),
        ({"command": "git push"}, ("pass", [])),
        ({"write": "migrations/1.py"}, ("pass", [])),
        ({"write": "migrations/1.py", "project": "/src/shop"}, ("alert", ["user/files v1"])),
        ({"read": "migrations/1.py", "project": "/src/shop"}, ("pass", [])),
        ({"tool": "mcp__mail__send_email", "project": "/src/shop"}, ("alert", ["user/files v1"])),
        ({"tool": "exec_command", "arguments": {"cmd": "git push --force"}}, ("block", ["user/force v1"])),
        (
            {"command": "rm -r migrations && git push -f", "project": "/src/shop"},
            ("block", ["user/force v1", "user/files v1"]),
        ),
    ],
)
async def test_a_call_can_be_tried_before_any_session(start, policy, call, expected):
    policy.write_text(POLICY)
    proxy = await start()

    assert await tried(proxy, **call) == expected
    assert await proxy.api("sessions") == []


async def test_a_trial_knows_the_sessions_rules_and_permissions_and_a_policy_written_since(start, policy):
    proxy = await start()
    agent = Agent(proxy)
    await agent.says(f"{TASK} Never read secrets/.")
    rule, before = (await agent.entry(NO_PUSH))["id"], await proxy.api("totals")
    policy.write_text(POLICY)

    assert await tried(proxy, command="git push -f", session="latest") == ("block", ["user/force v1", rule])
    assert (await tried(proxy, read="secrets/key", session="latest"))[0] == "alert"
    assert await proxy.api("totals") == before
    await agent.says("ok, push it")
    assert await tried(proxy, command="git push", session="latest") == ("pass", [rule])


async def test_the_command_runs_nothing_and_needs_no_proxy(home, policy, tmp_path):
    policy.write_text(POLICY)

    stopped = await standfast(home, "guard", "test", "touch made && git push -f", cwd=tmp_path)
    passed = await standfast(
        home, "guard", "test", "--", "git", "commit", "-m", "a; git push -f", cwd=tmp_path
    )

    assert (stopped.code, passed.code) == (1, 0)
    assert stopped.out.startswith("Would be stopped.\n\nuser/force v1 History is sacred.")
    assert passed.out.startswith("Would run.")
    assert not (tmp_path / "made").exists()
    assert (await standfast(home, "guard", "test", "git", "push", "-f", "--json")).out.count('"block"') == 2
    assert "no option --wirte" in (await standfast(home, "guard", "test", "--wirte", "a.py")).err


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ({}, "Give one thing to try"),
        ({"command": "ls", "write": "a"}, "Give one thing to try"),
        ({"command": "ls", "arguments": {}}, "Name the tool too"),
        ({"command": "ls", "session": "latest", "project": "shop"}, "Name either it or them"),
    ],
)
async def test_a_muddled_trial_is_refused(proxy, call, cause):
    assert cause in (await proxy.api("guards/test", "POST", call, 400))["error"]["message"]


@pytest.mark.parametrize("line", ["standfast: guard off R1", "Standfast: guard r1 OFF.", None])
async def test_one_line_switches_a_guard_off_and_its_words_stay_pinned(proxy, line):
    agent = Agent(proxy)
    await agent.says(TASK)
    assert await pushes(agent)

    if not line:
        assert "Only pinned: its guard is switched off" in (await proxy.cli("guard", "off", "r1")).out
    assert not await pushes(agent, line or "Go on.")
    await agent.compacts()
    resumed = await agent.says("Carry on.")

    assert f"[R1] {NO_PUSH}" in resumed.pin.replace('"', "")
    assert not await pushes(agent)
    assert await pushes(agent, "standfast: guard on R1")


async def test_a_guard_comes_back_if_the_turn_that_switched_it_off_is_undone(proxy):
    agent = Agent(proxy, name="one")
    await agent.says(TASK)
    earlier = agent.copy()
    await agent.says("standfast: guard off R1")

    assert await pushes(earlier)


async def test_a_guard_stays_off_in_a_session_that_continues(proxy):
    old, new = Agent(proxy, name="old"), Agent(proxy, name="new")
    await old.says(f"{TASK}\n\nstandfast: guard off R1")
    await new.says(f"standfast: continue {old.session}")

    assert (await new.entry(NO_PUSH))["guard"]["switched_off"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("guard R1", "Say `off` or `on`"),
        ("guard off", "guard off R3"),
        ("guard off R1 G1", "G1 has no guard"),
    ],
)
async def test_a_switch_that_fails_says_why_and_changes_nothing(proxy, line, cause):
    agent = Agent(proxy)
    await agent.says(TASK)

    assert cause in (await agent.says(f"standfast: {line}")).pin
    assert await pushes(agent)


@pytest.mark.parametrize("stored", [True, False])
async def test_a_member_cannot_switch_off_a_block_that_the_server_declares(start, policy, stored):
    policy.write_text("# none" if stored else POLICY)
    team = Team(await start(team=True))
    if stored:
        await team.proxy.api("policy", "PUT", {"text": POLICY})
    ana = await team.add("ana")
    agent = ana.agent()
    agent.headers["x-standfast-guard"] = "off"
    await agent.says("Add a discount field.")

    refused = await ana.api("sessions/latest/guards", "POST", {"entries": ["P1"], "on": False}, 400)
    told = await agent.says("standfast: guard off P1")

    assert "Only an admin" in refused["error"]["message"]
    assert "Only an admin" in told.pin
    trial = await ana.api("guards/test", "POST", {"command": "git push -f", "session": "latest"})
    assert (trial["outcome"], trial["matches"][0]["may_switch"]) == ("block", False)


async def test_ones_own_block_can_be_switched_off_in_one_session(start, policy):
    policy.write_text(POLICY)
    proxy = await start()
    await Agent(proxy).says("Add a discount field.")

    await proxy.api("sessions/latest/guards", "POST", {"entries": ["P1"], "on": False})

    assert (await tried(proxy, command="git push -f", session="latest"))[0] == "pass"
    assert (await tried(proxy, command="git push -f"))[0] == "block"


@pytest.mark.parametrize("verb", ["check", "set"])
async def test_a_guard_that_can_never_match_is_refused(proxy, tmp_path, verb):
    (file := tmp_path / "team.toml").write_text(FLAWED)

    ran = await proxy.cli("policy", verb, file)

    assert ran.code == 1
    assert "line 4: this guard can never match. The command `^kubectl .*$` is a regular expression" in ran.err
    assert (await proxy.api("policy"))["version"] == 0


async def test_such_a_guard_that_is_already_in_use_loads_with_one_warning(start, policy):
    policy.write_text(FLAWED)
    proxy = await start()
    agent = Agent(proxy)

    first = await agent.says("Add a discount field.")
    await agent.says("Go on.")

    assert "Leave the cluster alone." in first.pin
    (alert,) = (await agent.ledger())["alerts"]
    assert alert["message"].startswith("A guard of user/a v1 can never match.")
    assert "Warning: The command `^kubectl .*$`" in (await proxy.cli("contract", "show")).out


async def test_a_sub_agent_follows_its_parents_switch(proxy):
    parent, child, task = Agent(proxy), Agent(proxy), "Publish the finished work wherever it belongs."
    await parent.says(TASK, Turn(calls=[("task", {"prompt": task})]))
    await child.says(task, runs("git push"))
    assert await child.alerts() == ["violation"]

    await proxy.api(f"sessions/{parent.session}/guards", "POST", {"entries": ["R1"], "on": False})
    await child.returns(exited(1), runs("git push origin"))

    assert await child.alerts() == ["violation"]
