"""Cline's CLI. It is a Bun program that chooses among providers as it runs, so Bun loads the redirecting script."""

import json
from pathlib import Path

from proxy.cli.launch.clients.client import SCRIPT, Client, Edit, Launch, McpServer, pretty
from proxy.cli.launch.jsonc import read_jsonc
from proxy.cli.launch.providers import ANTHROPIC, OPENAI
from proxy.cli.launch.route import Route, provider_behind
from proxy.home import SetupError, write_private
from rewriters.values import mapping, string

_OPTIONS = "BUN_OPTIONS"
_USUAL = {
    "anthropic": f"{ANTHROPIC}/v1",
    "openai-native": OPENAI,
    "openai-compatible": OPENAI,
    "openrouter": "https://openrouter.ai/api/v1",
    "deepseek": "https://api.deepseek.com/v1",
}


class Cline(Client):
    name, title, tested = "cline", "Cline", "3.0.76"
    install = "npm install -g cline"
    subcommands = (
        "auth",
        "config",
        "doctor",
        "hook",
        "hub",
        "mcp",
        "plugin",
        "schedule",
        "skill",
        "update",
        "version",
    )
    why_silent = (
        "a release before 3 needs `standfast setup cline`, "
        "or its model may speak an API that standfast does not, such as Bedrock's or Ollama's own"
    )

    def providers(self, launch: Launch) -> list[str]:
        return [*map(provider_behind, self.base_urls(launch)), *_USUAL.values(), "https://api.cline.bot"]

    def base_urls(self, launch: Launch) -> list[str]:
        return [url for url in _saved(launch).values() if url]

    def project(self, launch: Launch) -> Path:
        return (launch.folder / launch.option("-c", "--cwd")).resolve()

    def redirect(self, launch: Launch, route: Route) -> None:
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
        launch.environment["CLINE_SESSION_BACKEND_MODE"] = "local"

    def edits(self, launch: Launch, route: Route, server: McpServer | None) -> list[Edit]:
        saved, folder = _saved(launch), _settings(launch)
        urls = {name: url for name, own in saved.items() if (url := own or _USUAL.get(name))}
        if not urls:
            raise SetupError(
                f"Cline has no provider with a base URL that standfast knows, in {folder / 'providers.json'}. "
                "Add one with `cline auth`, or use `standfast run -- cline`, which needs none."
            )
        if others := [name for name in saved if name not in urls]:
            launch.warnings.append(
                f"These providers of Cline's go through the proxy only under `standfast run`: {', '.join(others)}."
            )
        edits = [
            Edit(folder / "providers.json", ("providers", name, "settings", "baseUrl"), route.to(url))
            for name, url in urls.items()
        ]
        servers = Path(
            launch.environment.get("CLINE_MCP_SETTINGS_PATH") or folder / "cline_mcp_settings.json"
        )
        # By default it goes without a server that takes 10 seconds to start, as on a busy machine.
        table = server and server.table() | {"timeout": 60}
        return edits + ([Edit(servers, ("mcpServers", "standfast"), table)] if table else [])

    def setup(self, root: str, server: McpServer) -> str:
        return (
            "# These URLs lead to OpenAI and Anthropic, and your key goes with them. For any other provider,\n"
            "# first set `upstream` in standfast's config.toml to its URL.\n\n"
            "# For the CLI, once. Put in your own key and model:\n"
            f"cline auth --provider openai-compatible --baseurl {root}/v1 --apikey KEY --modelid MODEL\n\n"
            "# In the editor, also for Roo Code and Kilo Code, set the provider's base URL:\n"
            f"#   OpenAI Compatible   {root}/v1\n#   Anthropic           {root}\n\n"
            "# In ~/.cline/data/settings/cline_mcp_settings.json, or the editor's MCP settings:\n"
            f"{pretty({'mcpServers': {'standfast': server.table()}})}"
        )


def _settings(launch: Launch) -> Path:
    home = Path(launch.environment.get("CLINE_DIR") or launch.user_home / ".cline")
    return Path(launch.environment.get("CLINE_DATA_DIR") or home / "data") / "settings"


def _saved(launch: Launch) -> dict[str, str]:
    """The providers that the user has set up, each with its base URL if one is saved."""
    providers = mapping(read_jsonc(_settings(launch) / "providers.json").get("providers"))
    return {
        name: string(mapping(mapping(one).get("settings")).get("baseUrl")) for name, one in providers.items()
    }


CLIENT = Cline()
