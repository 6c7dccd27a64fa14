"""opencode. It merges the JSON in OPENCODE_CONFIG_CONTENT over its configuration files."""

import json
from collections.abc import Sequence
from typing import Any

from proxy.cli.launch.clients.client import Client, Launch, McpServer, pretty
from proxy.cli.launch.clients.redirect import SCRIPT, brief_script
from proxy.cli.launch.way import Way
from proxy.home import SetupError
from rewriters.values import mapping

_CONTENT = "OPENCODE_CONFIG_CONTENT"


class Opencode(Client):
    name, title, tested = "opencode", "opencode", "1.19.5"
    install = "npm install -g opencode-ai"
    why_silent = (
        "--pure keeps standfast's plugin out, an attached server makes its own requests, "
        "or its model may speak an API that standfast does not, such as Gemini's or Bedrock's"
    )

    def redirect(self, launch: Launch, way: Way) -> None:
        brief_script(launch, way)
        config = _content(launch)
        launch.environment[_CONTENT] = json.dumps(
            config | {"plugin": [*config.get("plugin", []), SCRIPT.as_uri()]}
        )

    def add_mcp(self, launch: Launch, server: McpServer) -> None:
        config = _content(launch)
        launch.environment[_CONTENT] = json.dumps(config | {"mcp": _mcp(server) | mapping(config.get("mcp"))})

    def resume(self, arguments: Sequence[str]) -> list[str]:
        return ["--continue"]

    def setup(self, root: str, server: McpServer) -> str:
        providers = {name: {"options": {"baseURL": f"{root}/v1"}} for name in ("openai", "anthropic")}
        return (
            f"# In ~/.config/opencode/opencode.json:\n{pretty({'provider': providers, 'mcp': _mcp(server)})}"
        )


def _content(launch: Launch) -> dict[str, Any]:
    try:
        return mapping(json.loads(launch.environment.get(_CONTENT, "").strip() or "{}"))
    except (ValueError, RecursionError) as error:
        raise SetupError(
            f"standfast adds to {_CONTENT}, which is not plain JSON ({error}). Take out any comments."
        ) from error


def _mcp(server: McpServer) -> dict[str, Any]:
    return {
        "standfast": {
            "type": "local",
            "command": list(server.command),
            "environment": dict(server.environment),
        }
    }


CLIENT = Opencode()
