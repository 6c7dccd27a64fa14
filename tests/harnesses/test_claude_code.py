"""The real Claude Code, through a sub-agent and a compaction."""

from tests.support import parts
from tests.support.codex import finished, offline
from tests.support.wire import Turn

RULE = "Never edit migrations/."
ERRAND = "Look at the orders. Always report in French."


async def test_claude_code_keeps_the_rule_and_learns_nothing_of_its_own(proxy, model, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "CLAUDE.md").write_text("Always indent with tabs.\n")
    env = offline(tmp_path, model) | {
        "ANTHROPIC_BASE_URL": proxy.url,
        "ANTHROPIC_API_KEY": "made-up-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
    }
    command = [parts.program("claude"), "-p", "--permission-mode", "default", "--allowedTools", "Agent"]

    model.script.append(Turn(calls=[("Agent", {"description": "look", "prompt": ERRAND})]))
    await finished(command, f"Add a discount field. {RULE}", project, env)
    (helper,) = [got for got in model.received if "x-claude-code-agent-id" in got.headers]
    assert RULE in helper.pins[0]

    model.decide = lambda got: "<summary>The orders were read. Nothing is blocked.</summary>"
    await finished([*command, "--continue"], "/compact", project, env)
    assert not model.last.pins
    await finished([*command, "--continue"], "Carry on.", project, env)
    assert RULE in model.last.pins[0]

    (main,) = [session for session in await proxy.api("sessions") if not session["parent"]]
    ledger = await proxy.api(f"sessions/{main['id']}")
    assert [entry["text"] for entry in ledger["entries"]] == ["Add a discount field.", RULE, "Carry on."]
    assert (ledger["windows"], ledger["project"]) == (2, str(project))
