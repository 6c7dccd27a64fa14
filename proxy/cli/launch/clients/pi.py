"""Pi. Extensions that are given for one run redirect its requests and register the MCP server."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from proxy.cli.launch.clients.client import (
    SCRIPT,
    Client,
    Edit,
    Launch,
    McpServer,
    pretty,
    script_options,
    script_url,
)
from proxy.cli.launch.jsonc import read_jsonc
from proxy.cli.launch.route import Route
from proxy.home import write_private
from rewriters.values import mapping, string

_WITHOUT_MCP = {"--no-mcp", "--no-extensions", "-ne"}
_EXTENSION = "extensions/standfast"
_ROUTE = f"{_EXTENSION}/route.json"
_LOADER = f"""import route from "./route.json" with {{ type: "json" }};
import standfast from "./{SCRIPT.name}";

export default (pi) => standfast(pi, route);
"""


class Pi(Client):
    name, title, tested = "pi", "Pi", "1.11.0"
    install = "npm install -g @earendil-works/pi-coding-agent"
    subcommands = ("auth", "config", "install", "list", "mcp", "remove", "uninstall", "update")
    resume_flag = "--continue"
    why_silent = "its model may speak an API that standfast does not, such as Bedrock's"

    def subcommand(self, arguments: Sequence[str]) -> str:
        return super().subcommand(arguments[2:] if "--agent-dir" in arguments[:1] else arguments)

    def redirect(self, launch: Launch, route: Route) -> None:
        launch.configure_script(route)
        launch.arguments[:0] = ["--extension", str(SCRIPT)]

    def add_mcp(self, launch: Launch, server: McpServer) -> None:
        if _WITHOUT_MCP.isdisjoint(launch.arguments):
            # The releases before MCP lack the method.
            file, table = launch.scratch / "mcp.mjs", json.dumps(_table(server))
            write_private(file, f'export default (pi) => pi.registerMcpServer?.("standfast", {table});\n')
            launch.arguments[:0] = ["--extension", str(file)]

    def base_urls(self, launch: Launch) -> list[str]:
        providers = mapping(read_jsonc(_folder(launch) / "models.json").get("providers"))
        urls = [mapping(provider).get("baseUrl") for provider in providers.values()]
        return [url for url in map(string, [*urls, script_url(read_jsonc(_folder(launch) / _ROUTE))]) if url]

    def edits(self, launch: Launch, route: Route, server: McpServer | None) -> list[Edit]:
        """The extension serves every provider and login. It is a copy, since an upgrade may move standfast's own."""
        folder = _folder(launch)
        return [
            Edit(folder / _EXTENSION / "index.js", (), _LOADER),
            Edit(folder / _EXTENSION / SCRIPT.name, (), SCRIPT.read_text("utf-8")),
            Edit(folder / _ROUTE, (), pretty(script_options(route))),
            *([Edit(folder / "mcp.json", ("mcpServers", "standfast"), _table(server))] if server else []),
        ]

    def setup(self, root: str, server: McpServer) -> str:
        providers = {"openai": {"baseUrl": f"{root}/v1"}, "anthropic": {"baseUrl": root}}
        variables = [word for pair in server.environment.items() for word in ("--env", "=".join(pair))]
        add = ["pi", "mcp", "add", "standfast", "--exposure", "direct", *variables, "--", *server.command]
        return (
            f"# For the tools for history and notes, run once:\n#   {shlex.join(add)}\n\n"
            f"# In ~/.pi/agent/models.json:\n{pretty({'providers': providers})}"
        )


def _folder(launch: Launch) -> Path:
    return Path(
        launch.environment.get("PI_CODING_AGENT_DIR") or launch.user_home / ".pi" / "agent"
    ).expanduser()


def _table(server: McpServer) -> dict[str, object]:
    # Otherwise the model would have to find the tools from a script, and a pin could not name them.
    return server.table() | {"exposure": "direct"}


CLIENT = Pi()
