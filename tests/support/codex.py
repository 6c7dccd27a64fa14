"""The real Codex CLI, offline, in a home of its own."""

import asyncio
import contextlib
import json
import os
import signal

from tests.support import parts
from tests.support.wire import Turn

WINDOW = 272_000
FULL = 270_000
"""A reply that reports this many input tokens makes Codex compact before its next request."""


async def finished(command, text, cwd, env, seconds=150):
    """Run a client to its end with `text` on its input, and give what it printed."""
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=cwd,
        env=env,
        start_new_session=True,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        output, _ = await asyncio.wait_for(process.communicate(text.encode()), seconds)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
    assert process.returncode == 0, output.decode(errors="replace")[-3000:]
    return output.decode(errors="replace")


def offline(home, model):
    """A bare environment, in which whatever is bound for another host goes to the scripted model and is refused."""
    proxies = {"HTTP_PROXY": model.url, "HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1,localhost"}
    return {"HOME": str(home), "PATH": parts.PATH, **proxies}


class Codex:
    """`websocket` picks the built-in provider, with opaque compaction; otherwise it is HTTP and text summaries."""

    def __init__(self, folder, proxy, *, websocket=True, config=""):
        self.program, self.home, self.project = (
            parts.program("codex"),
            folder / "codex-home",
            folder / "project",
        )
        self.home.mkdir()
        self.project.mkdir(exist_ok=True)
        self.env = offline(self.home, proxy.model) | {
            "CODEX_HOME": str(self.home),
            "CODEX_API_KEY": "made-up-key",
        }
        self.turns = 0
        (self.home / "config.toml").write_text(f"""
model = "gpt-5.5"
model_context_window = {WINDOW}
model_provider = "{"openai" if websocket else "plain"}"
openai_base_url = "{proxy.url}/v1"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
{config}
[model_providers.plain]
name = "plain"
base_url = "{proxy.url}/v1"
env_key = "CODEX_API_KEY"

[analytics]
enabled = false

[feedback]
enabled = false

[features]
apps = false
plugins = false
daemon_auto_start = false
shell_snapshot = false
""")

    async def says(self, text):
        self.turns += 1
        command = [
            self.program,
            "exec",
            "--skip-git-repo-check",
            *(["resume", "--last", "-"] * (self.turns > 1)),
        ]
        return await finished(command, text, self.project, self.env)


def request_kind(received):
    return json.loads(received.body["client_metadata"]["x-codex-turn-metadata"])["request_kind"]


def summary_for(received):
    """The answer to a compaction request, of either kind. It keeps no rule."""
    summary = "The agent has looked through the project and read a log. Nothing is blocked at the moment."
    opaque = received.items[-1].get("type") == "compaction_trigger"
    return (
        Turn(compaction=os.urandom(24).hex(), input_tokens=100) if opaque else Turn(summary, input_tokens=100)
    )


def shell(command):
    return Turn(calls=[("exec_command", {"cmd": command})])
