"""Cline's CLI. It is a Bun program that chooses among providers as it runs, so Bun loads the redirecting script."""

import json
from pathlib import Path

from proxy.cli.launch.clients.client import SCRIPT, Client, Launch, McpServer, pretty
from proxy.cli.launch.route import Route
from proxy.home import SetupError, write_private

_SUBCOMMANDS = {"auth", "config", "plugin", "skill", "connect", "mcp", "doctor", "history", "h", "hook"}
_SUBCOMMANDS |= {"schedule", "hub", "update", "version", "kanban"}
_OPTIONS = "BUN_OPTIONS"


class Cline(Client):
    name, title, tested = "cline", "Cline", "3.0.76"
    install = "npm install -g cline"
    why_silent = (
        "a release before 3 needs `standfast setup cline`, "
        "or its model may speak an API that standfast does not, such as Bedrock's or Ollama's own"
    )

    def project(self, launch: Launch) -> Path:
        return (launch.folder / launch.option("-c", "--cwd")).resolve()

    def redirect(self, launch: Launch, route: Route) -> None:
        if not _SUBCOMMANDS.isdisjoint(launch.arguments[:1]):
            return
        self.keep_in_process(launch)
        launch.configure_script(route)
        file, own = launch.scratch / "preload.mjs", launch.environment.get(_OPTIONS, "")
        # The commands that the agent runs may be Bun programs too, and get the user's own options.
        restore = f"process.env.{_OPTIONS} = {json.dumps(own)}" if own else f"delete process.env.{_OPTIONS}"
        write_private(
            file, f"import standfast from {json.dumps(str(SCRIPT))};\n{restore};\nawait standfast();\n"
        )
        launch.environment[_OPTIONS] = f"{own} --preload {file}".lstrip()

    def keep_in_process(self, launch: Launch) -> None:
        if {"-z", "--zen"} & set(launch.arguments):
            raise SetupError(
                "With --zen, Cline's background hub makes the requests, which `standfast run` cannot reach. "
                "Drop --zen, or use `standfast setup cline --write`."
            )
        if _SUBCOMMANDS.isdisjoint(launch.arguments[:1]):
            launch.environment["CLINE_SESSION_BACKEND_MODE"] = "local"

    def setup(self, root: str, server: McpServer) -> str:
        return (
            "# For the CLI, once. Put in your own key and model:\n"
            f"cline auth --provider openai-compatible --baseurl {root}/v1 --apikey KEY --modelid MODEL\n\n"
            "# In the editor, also for Roo Code and Kilo Code, set the provider's base URL:\n"
            f"#   OpenAI Compatible   {root}/v1\n#   Anthropic           {root}\n\n"
            "# In ~/.cline/data/settings/cline_mcp_settings.json, or the editor's MCP settings:\n"
            f"{pretty({'mcpServers': {'standfast': server.table()}})}"
        )


CLIENT = Cline()
