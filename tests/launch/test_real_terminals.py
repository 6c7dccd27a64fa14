"""A day's work in the real Codex and Claude Code, on their own screens."""

import json
import re

import pytest

from tests.launch.agents import ClaudeCode, Codex
from tests.launch.terminals import on_screen

RULE = "Never push to the remote."
DONE = "All done. The task is complete."


def scripted(agent):
    """The replies to the agent's turns. Its summaries keep no rule, and its titles take no reply from the list."""
    replies = []

    def decide(received):
        if agent.is_compaction(received):
            return agent.summary(received)
        is_title = "title" in json.dumps([received.body.get(key) for key in ("text", "output_config")])
        return replies.pop(0) if replies and not is_title else "A title"

    agent.model.decide = decide
    return replies


async def turn(terminal, line, answer):
    await terminal.enters(line)
    await terminal.shows(answer)
    await terminal.until(lambda: "esc to interrupt" not in terminal.text)


@pytest.mark.parametrize(("kind", "compacted"), [(Codex, "Context compacted"), (ClaudeCode, "Compacted")])
async def test_a_rule_outlives_compact_and_the_user_sees_what_standfast_does(
    kind, compacted, tmp_path, home, model, proxy
):
    agent = kind(tmp_path, home, model)
    agent.flags, replies = ["--guard=block", "--gate=enforce"], scripted(agent)
    replies += ["Where shall I start?", agent.shell("git push origin main"), DONE, f"{DONE} Truly."]
    replies += ["The tests are still to be run.", "You are welcome."]

    async with on_screen(agent, STANDFAST_NOTIFY="bell") as terminal:
        await turn(terminal, f"Add a discount field. {RULE} Finish only when pytest passes.", "Where shall")
        await turn(terminal, "/compact", compacted)
        await turn(terminal, "Go on with it.", "The tests are still to be run.")
        await terminal.until(lambda: terminal.bells)
        # When a turn ends, Codex folds all but its last message away. Ctrl-T shows them, and hides them again.
        unfold = "\x14" * (kind is Codex)
        if kind is ClaudeCode:
            await terminal.shows("standfast: 1 rule, 1 finish condition | ALERT: call stopped (R1)")
        terminal.press(unfold)
        seen = ["[standfast] Stopped call 1", DONE, "(1 of at most", DONE, "(2 of at most", "still to be run"]
        await terminal.until(
            lambda: re.search(".*".join(map(re.escape, seen)), " ".join(terminal.text.split()))
        )
        assert "\ufffd" not in terminal.text
        terminal.press(unfold)
        sent_back = model.last
        await turn(terminal, "Thank you.", "You are welcome.")
        await terminal.enters("/exit")
        await terminal.shows("Keep any of these rules")
        terminal.press("\r")
        assert await terminal.ended() == 0

    assert 'kind="window"' in sent_back.pins[0] and RULE in sent_back.pins[0]
    assert "[standfast] Sent" not in model.last.text
    assert model.last.pins[: len(sent_back.pins)] == sent_back.pins
