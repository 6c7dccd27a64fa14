"""Codex and Claude Code as people use them: full-screen, in a terminal, under `standfast run`."""

import json
from contextlib import asynccontextmanager

from tests.launch.agents import Codex
from tests.support.terminal import in_terminal


@asynccontextmanager
async def on_screen(agent, **env):
    """Gives the terminal once the agent waits for a prompt. The questions of a first start are answered."""
    program = [agent.first[0]]
    if isinstance(agent, Codex):
        if "[projects." not in agent.config.read_text():
            with agent.config.open("a") as config:
                config.write(f'[projects."{agent.project}"]\ntrust_level = "trusted"\n')
                config.write('[notice.model_migrations]\n"gpt-5.5" = "gpt-6-sol"\n')
        (agent.config.parent / "auth.json").write_text(json.dumps({"OPENAI_API_KEY": "made-up-key"}))
        ready = "GPT-5.5"
    else:
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["made-up-key"]},
            "projects": {str(agent.project): {"hasTrustDialogAccepted": True}},
        }
        (agent.user / ".claude.json").write_text(json.dumps(answers))
        program, ready = [*program, "--permission-mode=acceptEdits", "--allowedTools=Bash"], "accept edits on"
    command = [*agent.standfast, "run", *agent.flags, "--", *program]
    async with in_terminal(command, agent.env | env, agent.project) as terminal:
        await terminal.until(lambda: ready.lower() in terminal.text.lower())
        yield terminal
