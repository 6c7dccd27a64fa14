"""What is Pi's own. test_real_agents.py takes it through a compaction."""

import pytest

from tests.launch.agents import TASK, Pi
from tests.support.wire import Turn


async def test_run_gives_pi_the_tools_for_history_and_notes(tmp_path, home, model, serve):
    proxy, agent = await serve(), Pi(tmp_path, home, model)

    def decide(received):
        names = [tool["function"]["name"] for tool in received.body["tools"]]
        search = next(name for name in names if "standfast" in name and "search" in name)
        return Turn(calls=[(search, {"query": "discount"})]) if len(model.received) == 1 else "Found it."

    model.decide = decide
    await agent.says(TASK)

    assert "discount field" in model.last.items[-1]["content"]
    assert [session["client"] for session in await proxy.api("sessions")] == ["pi"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["mcp", "list"], "No MCP servers"), (["--agent-dir", "other", "auth", "--help"], "pi auth")],
)
async def test_a_sub_command_does_not_become_a_prompt(arguments, words, tmp_path, home, model, proxy):
    agent = Pi(tmp_path, home, model)
    agent.first[1:] = arguments

    printed = await agent.says("")

    assert not model.received
    assert words in printed
