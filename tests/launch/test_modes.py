"""`standfast run --guard` and `--gate` hold for the one agent, and are never ignored in silence."""

import asyncio
import json
import subprocess
import sys

import pytest

from proxy.cli.launch.clients.client import SCRIPT
from tests.launch.waiting import ASK, stops, waiting_agent
from tests.support import parts
from tests.support import proxy as support
from tests.support.agent import Agent
from tests.support.proxy import STANDFAST, standfast
from tests.team.people import Team

AGENT = ("--", sys.executable, "-c", f"{ASK}ask()")


@pytest.fixture
def env(model):
    return {"OPENAI_BASE_URL": f"{model.url}/v1"}


async def modes(owner, session="latest"):
    found = (await owner.api(f"sessions/{session}"))["modes"]
    return found["guard"], found["gate"]


@pytest.mark.parametrize("source", ["flags", "variables", "file"])
async def test_modes_hold_for_the_one_agent_on_a_proxy_that_already_runs(proxy, env, source):
    flags = ["--guard", "Block", "--gate", "enforce"] if source == "flags" else []
    if source == "variables":
        env |= {"STANDFAST_GUARD": "block", "STANDFAST_GATE": "enforce"}
    if source == "file":
        (proxy.home / "config.toml").write_text('guard = "block"\ngate = "enforce"\n')

    ran = await proxy.cli("run", *flags, *AGENT, **env)

    assert await modes(proxy) == ("block", "enforce"), ran.err
    assert ("--guard=block --gate=enforce" in ran.err) == bool(flags)
    await Agent(proxy).says("Add a discount field.")
    assert await modes(proxy) == ("alert", "warn")


async def test_modes_hold_for_an_intercepted_agent(proxy, env, monkeypatch):
    monkeypatch.setattr(support, "STANDFAST", [parts.python_with_mitmproxy(), "-m", "proxy"])

    ran = await proxy.cli("run", "--intercept", "--guard", "block", *AGENT, **env)

    assert await modes(proxy) == ("block", "warn"), ran.err


async def test_a_run_inside_a_run_keeps_the_modes_that_it_does_not_set(proxy, env):
    inner = [*STANDFAST, "run", "--gate", "off", *AGENT]

    await proxy.cli("run", "--guard", "block", "--gate", "enforce", "--", *inner, **env)

    assert await modes(proxy) == ("block", "off")


async def test_the_script_adds_the_modes_where_a_provider_points_at_the_proxy_already(proxy):
    route = {"base": f"{proxy.url}/_guard/block", "origins": "", "upstream": ""}
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hello."}]})
    code = f"""
        await (await import({json.dumps(SCRIPT.as_uri())})).default();
        await (await fetch("{proxy.url}/v1/chat/completions", {{method: "POST", body: {json.dumps(body)}}})).text();
    """
    command = [parts.program("node"), "--input-type=module", "-e", code]

    await asyncio.to_thread(
        subprocess.run, command, env={"STANDFAST_REDIRECT": json.dumps(route)}, check=True
    )

    assert await modes(proxy) == ("block", "warn")


async def test_the_proxy_that_a_run_starts_does_not_take_on_its_modes(home, env, model):
    env |= {"STANDFAST_PORT": "0", "STANDFAST_UPSTREAM": f"{model.url}/v1", "STANDFAST_GUARD": "off"}
    agent = await waiting_agent(home, env, "")

    server = (await standfast(home, "status", "--json")).json["server"]

    await agent.communicate(b"")
    await stops(home)
    assert server["guard"] == "alert"


async def test_a_member_is_told_that_the_teams_rules_keep_the_servers_guard(start, tmp_path):
    team = Team(await start(team=True, guard="block"))
    ana, laptop = await team.add("ana"), tmp_path / "laptop"
    await standfast(laptop, "login", team.proxy.url, stdin=ana.token.encode())

    ran = await standfast(laptop, "run", "--guard", "off", *AGENT)
    status = await standfast(laptop, "status")

    assert "This agent gets guard off, where the proxy has guard block." in ran.err
    assert "The team's rules keep guard block." in ran.err
    assert "Modes    guard block, gate warn" in status.out
    assert "guard was set to off (the team's rules: block) and gate to warn" in " ".join(status.out.split())


async def test_an_agent_that_overrules_the_mode_is_reported(proxy, env):
    own = 'o = urllib.request.build_opener(); o.addheaders = [("x-standfast-guard", "off")]'
    code = f"{ASK}{own}; urllib.request.install_opener(o); ask()"

    ran = await proxy.cli("run", "--guard", "block", "--", sys.executable, "-c", code, **env)

    assert "WITHOUT guard block" in ran.err


async def test_an_older_proxy_is_not_asked_for_what_it_cannot_do(proxy, env, model):
    note = json.loads((proxy.home / "server.json").read_text())
    older = {key: value for key, value in note.items() if key not in ("mode", "guard", "gate", "policy")}
    (proxy.home / "server.json").write_text(json.dumps(older))

    refused = await proxy.cli("run", "--guard", "block", *AGENT, **env)
    assert (refused.code, model.received) == (1, [])
    warned = await proxy.cli("run", *AGENT, STANDFAST_GATE="enforce", **env)

    assert "older release, and cannot give one agent guard block" in refused.err
    assert warned.code == 0
    assert "older release, and cannot give one agent gate enforce" in warned.err
    assert "Modes    unknown" in (await proxy.cli("status")).out


async def test_a_gate_that_cannot_hold_is_reported(start, env):
    ran = await (await start(mode="observe")).cli("run", "--gate", "enforce", *AGENT, **env)

    assert "gate enforce will only warn" in ran.err


async def test_a_misspelt_mode_stops_the_launch(proxy, env, model):
    ran = await proxy.cli("run", "--guard", "stop", *AGENT, **env)

    assert (ran.code, model.received) == (1, [])
    assert "(from --guard): it should be 'off', 'alert' or 'block'" in ran.err
