"""What `standfast run` says of a project's rules and offers to keep, in a real terminal."""

import sys

import pytest

from tests.gemini.cli import GeminiCli
from tests.launch.agents import ClaudeCode, Codex, Opencode, Pi
from tests.launch.terminals import on_screen
from tests.launch.test_real_cline import Cline
from tests.launch.test_real_terminals import scripted, turn
from tests.rules.folders import KEPT, MIGRATIONS, PUSH, agent_in, git, repository
from tests.support.codex import finished
from tests.support.proxy import STANDFAST, environment
from tests.support.terminal import in_terminal

ASKS = "Enter keeps none:"
AGENT = """
import json, os, sys, urllib.request
body = {"model": "m", "messages": [{"role": "user", "content": sys.argv[1]}]}
urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode())
sys.exit(7)
"""


@pytest.fixture
def run(proxy, home, model, shop):
    env = environment(home, OPENAI_BASE_URL=f"{model.url}/v1")
    command = [*STANDFAST, "run", "--", sys.executable, "-c", AGENT]
    return lambda words, before=(): in_terminal([*before, *command, words], env, shop / "src")


async def kept(proxy):
    return [rule["text"] for rule in await proxy.api("rules")]


async def test_one_answer_keeps_several_and_what_was_declined_is_not_offered_again(proxy, run, shop):
    await agent_in(proxy, shop).says(f"Fix the login page. {PUSH}")
    rules = f"{MIGRATIONS} Never use emoji. {PUSH}"

    async with run(f"Add a discount field. {rules}") as terminal:
        terminal.press("all\r")  # meant for the agent
        await terminal.shows(f"1 {PUSH} (typed in 2 sessions) 2 {MIGRATIONS} 3 Never use emoji.")
        await terminal.shows(ASKS)
        terminal.press("4\r")
        await terminal.until(lambda: terminal.text.count(ASKS) == 2)
        terminal.press("1, 2\r")
        assert await terminal.ended() == 7
    assert await kept(proxy) == [PUSH, MIGRATIONS]

    async with run(f"Add a coupon field. {rules}") as terminal:
        assert await terminal.ended() == 7
    assert (
        b'2 kept rules (`standfast rules`). To continue "Add a discount field." (just now)' in terminal.output
    )
    assert "Keep" not in terminal.text


async def test_enter_the_end_of_input_and_ctrl_c_keep_nothing(proxy, run):
    for key in ("\x03", "\x04", "\r"):
        async with run(f"Add a discount field. {PUSH}") as terminal:
            await terminal.shows(ASKS)
            terminal.press(key)
            assert await terminal.ended() == 7
        assert "Nothing was kept" in terminal.text and "Traceback" not in terminal.text
    assert await kept(proxy) == []


@pytest.mark.parametrize("script", ['"$@"; exit $?', 'exec "$@" </dev/null'])
async def test_a_script_is_never_asked_and_is_told_the_command(proxy, run, shop, script):
    async with run(f"Add a discount field. {PUSH}", ["sh", "-c", script, "sh"]) as terminal:
        assert await terminal.ended() == 7
    assert ASKS not in terminal.text and await kept(proxy) == []
    await proxy.cli(*terminal.text.rpartition(": standfast ")[2].split())
    assert await kept(proxy) == [PUSH]


@pytest.mark.parametrize("kind", [Codex, ClaudeCode, Opencode])
async def test_a_real_client_that_is_set_up_for_good_gets_the_rules_in_a_worktree(
    kind, proxy, home, tmp_path
):
    agent, worktree = kind(tmp_path, home, proxy.model), tmp_path / "fix"
    agent.config.write_text(agent.config.read_text().replace(proxy.model.url, proxy.url))
    agent.env |= {
        key: value.replace(proxy.model.url, proxy.url) for key, value in agent.env.items() if "BASE" in key
    }
    git(repository(agent.project, "src"), "worktree", "add", worktree)
    await proxy.cli("rules", "add", PUSH, cwd=agent.project)

    await finished(agent.first, "Say hello.", worktree / "src", agent.env | {"PWD": str(worktree / "src")})

    assert any(f"{KEPT}\n[P1] {PUSH}" in pin for received in proxy.model.received for pin in received.pins)
    assert (await proxy.api("sessions"))[0]["project"] == str(worktree if kind is Codex else worktree / "src")


@pytest.mark.parametrize("kind", [Pi, Cline, GeminiCli])
async def test_the_other_real_clients_get_the_rules_and_keep_one_from_the_chat(kind, proxy, home, tmp_path):
    agent, line = kind(tmp_path, home, proxy.model), f"standfast: rules add {MIGRATIONS}"
    await proxy.cli("rules", "add", PUSH, cwd=repository(agent.project))

    await (agent.does if kind is Cline else agent.says)(line)

    pin = next(pin for received in proxy.model.received for pin in received.pins)
    assert f"{KEPT}\n[P1] {PUSH}\n[P2] {MIGRATIONS}" in pin


@pytest.mark.parametrize(("kind", "anew"), [(Codex, "/new"), (ClaudeCode, "/clear")])
async def test_a_kept_rule_outlives_clear_and_one_that_was_only_typed_does_not(
    kind, anew, proxy, home, tmp_path
):
    agent = kind(tmp_path, home, proxy.model)
    scripted(agent).extend(["Where shall I start?", "Here I am again."])

    async with on_screen(agent) as terminal:
        await turn(terminal, f"Add a discount field. {MIGRATIONS}", "Where shall")
        await proxy.cli("rules", "add", PUSH, cwd=agent.project)
        await terminal.enters(anew)
        await terminal.until(lambda: anew not in terminal.screen.display[terminal.screen.cursor.y])
        await turn(terminal, "Say hello.", "Here I am again.")

    last = [received for received in proxy.model.received if received.pins][-1]
    assert f"{KEPT}\n[P1] {PUSH}" in last.pins[0] and MIGRATIONS not in last.text
