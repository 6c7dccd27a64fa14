"""What is Pi's own. test_real_agents.py takes it through a compaction."""

from tests.launch.agents import TASK, Pi
from tests.support.codex import finished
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


async def test_pi_that_is_set_up_for_good_keeps_its_provider(tmp_path, home, model, serve):
    proxy, agent = (
        await serve("--upstream", f"{model.url}/not-the-agents-provider"),
        Pi(tmp_path, home, model),
    )

    await finished([*agent.standfast, "setup", "pi", "--write"], "", agent.project, agent.env)
    await finished(agent.first, TASK, agent.project, agent.env)

    assert model.last.path == "/v1/chat/completions"
    assert "mcp__standfast__" in str(model.last.body["tools"])
    assert [session["project"] for session in await proxy.api("sessions")] == [str(agent.project)]
