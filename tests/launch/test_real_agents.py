import pytest

from tests.launch.agents import ClaudeCode, Codex, Opencode, Pi


@pytest.mark.parametrize("kind", [Codex, ClaudeCode, Opencode, Pi])
async def test_run_carries_the_rules_through_a_real_compaction(kind, tmp_path, home, model, serve):
    proxy = await serve("--upstream", f"{model.url}/not-the-agents-provider")
    agent = kind(tmp_path, home, model)
    config = agent.config.read_bytes()

    printed = await agent.outlives_a_compaction()

    assert "Resume through the proxy" in printed
    assert agent.config.read_bytes() == config
    (session,) = await proxy.api("sessions")
    assert (session["project"], session["windows"]) == (str(agent.project), 2)
