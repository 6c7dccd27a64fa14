"""Real clients that name no thread, given the tools by `standfast run`."""

import pytest

from tests.launch.agents import ClaudeCode, Opencode
from tests.support.wire import Turn


@pytest.mark.parametrize(
    ("client", "tool", "flags"),
    [
        (ClaudeCode, "mcp__standfast__search_history", ["--allowedTools=mcp__standfast"]),
        (Opencode, "standfast_search_history", []),
    ],
)
async def test_a_client_that_names_no_thread_searches_its_own_session(
    tmp_path, home, model, client, tool, flags
):
    agent = client(tmp_path, home, model)
    agent.first += flags
    calls = [Turn(calls=[(tool, {"query": "ticket"})])]
    model.decide = lambda received: calls.pop() if calls and received.body.get("tools") else "Seen."
    await agent.says("Look at ticket T-88213.")
    answers = [r.text.partition("] Excerpts")[2] for r in model.received]
    assert any("user message" in answer and "T-88213" in answer for answer in answers), model.last.items[-1]
