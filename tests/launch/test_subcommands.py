"""An agent may know a sub-command only as its first argument, and send it to the model from behind an option."""

import pytest

from tests.launch.agents import ClaudeCode, Pi
from tests.launch.test_real_cline import Cline
from tests.support.proxy import standfast


@pytest.mark.parametrize(
    ("kind", "arguments", "words"),
    [
        (Pi, "mcp list", "No MCP servers"),
        (Pi, "--agent-dir other auth --help", "pi auth"),
        (ClaudeCode, "logs no-such-job", "no-such-job"),
        (Cline, "version", "3."),
    ],
)
async def test_a_sub_command_does_not_become_a_prompt(kind, arguments, words, tmp_path, home, model):
    agent = kind(tmp_path, home, model)

    ran = await standfast(
        home, "run", "--", agent.first[0], *arguments.split(), cwd=agent.project, **agent.env
    )

    assert not model.received
    assert words in ran.out + ran.err
    assert "runs without the proxy" in ran.err and "No model request" not in ran.err
