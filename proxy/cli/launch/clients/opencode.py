"""opencode. It merges the JSON in OPENCODE_CONFIG_CONTENT over its configuration files."""

import json
from typing import Any

from proxy.cli.launch.clients.client import SCRIPT, Client, Launch, McpServer, json_object, pretty
from proxy.cli.launch.route import Route
from rewriters.values import mapping

_CONTENT = "OPENCODE_CONFIG_CONTENT"


class Opencode(Client):
    name, title, tested = "opencode", "opencode", "1.19.5"
    install = "npm install -g opencode-ai"
    resume_flag = "--continue"
    why_silent = (
        "--pure keeps standfast's plugin out, an attached server makes its own requests, "
        "or its model may speak an API that standfast does not, such as Gemini's or Bedrock's"
    )

    def redirect(self, launch: Launch, route: Route) -> None:
        launch.configure_script(route)
        config = _content(launch)
        config["plugin"] = [*config.get("plugin", []), SCRIPT.as_uri()]
        launch.environment[_CONTENT] = json.dumps(config)

    def add_mcp(self, launch: Launch, server: McpServer) -> None:
        config = _content(launch)
        config["mcp"] = _mcp(server) | mapping(config.get("mcp"))
        launch.environment[_CONTENT] = json.dumps(config)

    def setup(self, root: str, server: McpServer) -> str:
        providers = {name: {"options": {"baseURL": f"{root}/v1"}} for name in ("openai", "anthropic")}
        config = {"provider": providers, "mcp": _mcp(server)}
        return f"# In ~/.config/opencode/opencode.json:\n{pretty(config)}"


def _content(launch: Launch) -> dict[str, Any]:
    remedy = "so standfast cannot add to it. Take out any comments."
    return json_object(launch.environment.get(_CONTENT, ""), _CONTENT, remedy)


def _mcp(server: McpServer) -> dict[str, Any]:
    return {"standfast": {"type": "local", "command": server.command, "environment": server.environment}}


CLIENT = Opencode()
