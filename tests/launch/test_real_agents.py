import re
import subprocess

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


@pytest.mark.parametrize(
    ("kind", "arguments", "listed"),
    [
        (Codex, ["mcp", "list"], r"standfast .* -m proxy mcp .*STANDFAST_HOME"),
        (
            ClaudeCode,
            ["--print", "--verbose", "--output-format=stream-json"],
            r'"mcp_servers":\[\{"name":"standfast"',
        ),
        (Opencode, ["mcp", "list"], r"standfast .*connected"),
    ],
)
async def test_run_gives_the_agent_the_mcp_server(kind, arguments, listed, tmp_path, home, model, proxy):
    agent = kind(tmp_path, home, model)
    agent.first[1:] = arguments

    assert re.search(listed, await agent.says("Hello."))


@pytest.mark.parametrize(
    ("file", "folder"),
    [
        ("user/.claude.json", "shop"),
        ("shop/.claude/settings.local.json", "shop/api"),
        ("shop/.claude/settings.local.json", "worktree"),
    ],
)
async def test_claude_code_keeps_a_gateway_from_any_of_its_files(file, folder, tmp_path, home, model, serve):
    proxy = await serve(HTTPS_PROXY=model.url)
    agent = ClaudeCode(tmp_path, home, model)
    git = ["git", "-C", agent.project, "-c", "user.name=a", "-c", "user.email=a@example.test"]
    for command in (["init"], ["commit", "--allow-empty", "-m", "a"], ["worktree", "add", "../worktree"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    agent.project = tmp_path / folder
    for made in (agent.project, (tmp_path / file).parent):
        made.mkdir(exist_ok=True)
    agent.config.rename(tmp_path / file)

    await agent.says("Hello.")

    assert model.last.headers["x-api-key"] == "made-up-key"
    assert await proxy.api("sessions")
