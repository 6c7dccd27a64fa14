"""Real git repositories, and agents that work in them."""

import os
import secrets
import subprocess

from tests.support.agent import Agent

MIGRATIONS, PUSH = "Never edit db/migrations/.", "Never push to main."
KEPT = "Rules that the user has kept for every session in this project:"


def git(folder, *arguments):
    settings = ["user.name=Ada", "user.email=ada@example.test", "protocol.file.allow=always"]
    subprocess.run(
        ["git", *(word for setting in settings for word in ("-c", setting)), *map(str, arguments)],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"},
        check=True,
        capture_output=True,
    )


def repository(top, *folders):
    for folder in (".", *folders):
        (top / folder).mkdir(parents=True, exist_ok=True)
        (top / folder / "README").write_text("A shop.\n")
    git(top, "init")
    git(top, "add", ".")
    git(top, "commit", "-m", "Begin")
    return top


def agent_in(proxy, folder, dialect="chat", **headers):
    """A person's own agent that is set up for good, so only its system prompt names the folder."""
    agent = Agent(proxy, dialect, headers={"x-opencode-session-id": secrets.token_hex(8)} | headers)
    agent.instructions += f"\n<env>\n  Working directory: {folder}\n</env>"
    return agent


async def kept_in(proxy, folder):
    """The kept rules that a new session in this folder starts with."""
    agent = agent_in(proxy, folder)
    await agent.says("Say hello.")
    return [entry["text"] for entry in await agent.entries(source="policy", status="active")]
