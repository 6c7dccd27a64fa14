"""`standfast run` when the proxy dies under it."""

import asyncio
import os
import signal

import pytest

from proxy.presence import announcement, find_server
from tests.launch.agents import ClaudeCode, Codex
from tests.launch.waiting import replaced, stops, waiting_agent
from tests.support.proxy import ProxyProcess, client

SDK = """
import openai
client = openai.OpenAI(api_key="made-up-key")
reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])
print(reply.choices[0].message.content)
"""


async def test_several_runs_restart_a_killed_proxy_once_and_within_an_sdks_own_retries(home, model, env):
    agents = await asyncio.gather(*(waiting_agent(home, env, SDK) for _ in range(2)))
    first = await asyncio.to_thread(find_server, home)

    os.kill(first.pid, signal.SIGKILL)
    ended = await asyncio.gather(*(agent.communicate(b"") for agent in agents))

    for out, said in ended:
        assert out.startswith(b"Noted"), said
        assert said.count(b"was restarted") == 1
    assert (home / "serve.log").read_text().count(f"BASE_URL={first.url}/v1") == 2
    await stops(home)


@pytest.mark.parametrize("kind", [Codex, ClaudeCode])
async def test_a_real_client_finishes_the_turn_in_which_the_proxy_was_killed(kind, tmp_path, home, model):
    agent, killed = kind(tmp_path, home, model), []

    def decide(received):
        if not killed and "migrations/" in received.text:
            killed.append(announcement(home).pid)
            os.kill(killed[0], signal.SIGKILL)
        return "The turn is complete."

    model.decide = decide
    printed = await agent.says("Never edit migrations/.")

    assert "The turn is complete." in printed.split("was restarted")[0]
    assert printed.count("was restarted") == 1
    await stops(home)


async def test_the_new_proxy_has_the_flags_of_the_one_that_was_started_by_hand(serve, home, model, env):
    proxy = await serve("--guard", "block", "--pin-budget", "900", STANDFAST_ARCHIVE="hashes")
    others = {"STANDFAST_UPSTREAM": f"{model.url}/another-provider", "STANDFAST_GATE": "off"}
    agent = await waiting_agent(home, env | others, "ask()", "--upstream", "default")

    await proxy.kill()
    new = await replaced(home, proxy.process.pid)
    await agent.communicate(b"")

    assert model.last.path == "/v1/chat/completions"
    assert (new.url, new.guard, new.gate, new.pin_budget) == (proxy.url, "block", "warn", 900)
    assert new.variables["STANDFAST_ARCHIVE"] == "hashes"
    await stops(home)


async def test_a_proxy_that_cannot_start_is_given_up_and_the_cause_comes_after_the_agent(serve, home, env):
    proxy = await serve()
    agent = await waiting_agent(home, env, "print('last words', file=sys.stderr); sys.exit(3)")
    (home / "config.toml").write_text("pin_budget = 1")

    await proxy.kill()
    async with asyncio.timeout(120):
        while not (log := home / "serve.log").exists() or log.read_text().count("Bad setting") < 5:
            await asyncio.sleep(0.05)
    _, said = await agent.communicate(b"")

    assert agent.returncode == 3
    assert (
        b"stayed down after 5 restarts. The proxy did not start. Bad setting" in said.split(b"last words")[1]
    )


async def test_serve_takes_the_port_from_a_proxy_that_run_started(home, model, env):
    agent = await waiting_agent(home, env, "ask()")
    first = await asyncio.to_thread(find_server, home)
    async with client() as http:
        proxy = ProxyProcess(home, model, http, (), {})
        proxy.port = first.url.rpartition(":")[2]
        try:
            await proxy.start()
            out, _ = await agent.communicate(b"")
            assert out.startswith(b"Noted")
            assert (await asyncio.to_thread(find_server, home)).pid == proxy.process.pid
        finally:
            await proxy.kill()
