import asyncio
import json
import os
import signal
import socket
import sys
import tomllib

import pytest

from proxy.presence import find_server
from tests.launch.waiting import ASK, stops, waiting_agent
from tests.support.model import scripted_model
from tests.support.proxy import STANDFAST, environment, standfast


async def test_an_agent_keeps_its_own_provider_on_a_proxy_that_has_another(proxy, model, tmp_path):
    async with scripted_model() as own:
        ran = await proxy.cli(
            "run",
            "--",
            sys.executable,
            "-c",
            f"{ASK}ask(); sys.exit(7)",
            cwd=tmp_path,
            OPENAI_BASE_URL=f"{own.url}/api",
        )

    assert (ran.code, ran.out) == (7, "Noted, and carrying on with step 1.\n")
    assert (own.last.path, model.received) == ("/api/chat/completions", [])
    (session,) = await proxy.api("sessions")
    assert session["project"] == str(tmp_path)
    assert f"1 request, 1 rule in force. See `standfast show {session['id'][:8]}`" in ran.err


async def test_a_session_resumed_from_another_folder_is_in_the_summary(proxy, env, tmp_path):
    named = "opener = urllib.request.build_opener(); opener.addheaders = [('x-standfast-session', 'shop')]"
    script = f"{ASK}{named}\nurllib.request.install_opener(opener); ask()"
    for folder in (tmp_path / "first", tmp_path / "second"):
        folder.mkdir()
        ran = await proxy.cli("run", "--", sys.executable, "-c", script, cwd=folder, **env)

    (session,) = await proxy.api("sessions")
    assert "No model request arrived" not in ran.err
    assert "begun in other folders" in ran.err
    assert f"1 request, 1 rule in force. See `standfast show {session['id'][:8]}`" in ran.err


async def test_an_upstream_can_be_chosen_and_a_run_inside_a_run_passes_the_proxy_once(proxy, model):
    inner = [*STANDFAST, "run", "--", sys.executable, "-c", f"{ASK}ask()"]

    ran = await proxy.cli("run", "--upstream", "default", "--", *inner)

    assert model.last.path == "/v1/chat/completions", ran.err
    assert [session["requests"] for session in await proxy.api("sessions")] == [1]


async def test_a_proxy_that_run_started_stays_until_the_last_agent_has_gone(home, model, env):
    first, second = await asyncio.gather(waiting_agent(home, env, ""), waiting_agent(home, env, "ask()"))
    server = await asyncio.to_thread(find_server, home)

    _, said = await first.communicate(b"")
    assert b"No model request arrived" in said
    assert b"--intercept" in said
    await asyncio.sleep(1.2)  # time for two looks at the lock
    assert (await asyncio.to_thread(find_server, home)).pid == server.pid
    _, also = await second.communicate(b"")

    assert model.last.path == "/own/chat/completions"
    assert (said + also).count(b"What is kept") == 1
    await stops(home)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_a_signal_reaches_the_agent_and_run_ends_as_the_agent_did(proxy, env, number):
    agent = await waiting_agent(proxy.home, env, "")

    agent.send_signal(number)

    assert await asyncio.wait_for(agent.wait(), 60) == -number


async def test_the_agent_has_the_terminal_and_gets_each_ctrl_c_once(proxy, env):
    script = (
        "import signal, sys, time; got = []; signal.signal(signal.SIGINT, lambda *_: got.append(1))\n"
        "print('ready', sys.stdin.isatty(), flush=True)\n"
        "while not got: time.sleep(0.01)\n"
        "time.sleep(0.5); sys.exit(40 + len(got))"
    )
    ours, theirs = os.openpty()
    process = await asyncio.create_subprocess_exec(
        *(*STANDFAST, "run", "--", sys.executable, "-c", script),
        env=environment(proxy.home, **env),
        preexec_fn=lambda: os.login_tty(theirs),
    )
    os.close(theirs)
    with open(ours, "r+b", buffering=0) as terminal:
        assert b"No rule is kept" in await asyncio.to_thread(terminal.readline)
        assert b"By default" in await asyncio.to_thread(terminal.readline)
        assert await asyncio.to_thread(terminal.readline) == b"ready True\r\n"
        terminal.write(b"\x03")
        assert await asyncio.wait_for(process.wait(), 60) == 41


@pytest.mark.parametrize(("command", "remedy"), [("codx", "Did you mean `codex`?"), ("pi", "npm install -g")])
async def test_an_unknown_command_is_named_before_anything_starts(home, env, tmp_path, command, remedy):
    ran = await standfast(home, "run", "--", command, PATH=str(tmp_path), **env)

    assert (ran.code, home.exists()) == (127, False)
    assert f"`{command}` was not found on PATH" in ran.err
    assert remedy in ran.err


async def test_a_busy_port_is_named_with_its_remedy(home, env):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        ran = await standfast(home, "run", "--port", port, "--", "true", **env)

    assert ran.code == 1
    assert (
        f"Port {port} on 127.0.0.1 is in use. Stop what holds it, or choose another with --port." in ran.err
    )


async def test_after_a_login_the_agent_uses_the_teams_server(start, model, tmp_path):
    team, laptop = await start(team=True), tmp_path / "laptop"
    token = (await team.cli("users", "add", "ada")).out.split()[-1]
    laptop.mkdir()
    (laptop / "login.json").write_text(json.dumps({"url": team.url, "token": token}))

    ran = await standfast(
        laptop, "run", "--", sys.executable, "-c", f"{ASK}ask()", cwd=tmp_path, OPENAI_BASE_URL=""
    )

    assert "1 request" in ran.err
    (session,) = await team.api("sessions")
    assert (session["user"], session["project"]) == ("ada", str(tmp_path))
    assert not (laptop / "serve.log").exists()


async def test_setup_prints_configuration_that_parses_and_names_the_running_proxy(proxy):
    codex, pi, wrong = await asyncio.gather(*(proxy.cli("setup", name) for name in ("Codex", "pi", "vi")))

    config = tomllib.loads(codex.out)
    assert config["openai_base_url"] == f"{proxy.url}/v1"
    assert config["mcp_servers"]["standfast"]["env"] == {"STANDFAST_HOME": str(proxy.home)}
    assert json.loads(pi.out[pi.out.index("{") :])["providers"]["anthropic"]["baseUrl"] == proxy.url
    assert "claude, cline, codex, gemini, opencode, pi" in wrong.err
