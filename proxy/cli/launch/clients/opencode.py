"""opencode. It merges the JSON in OPENCODE_CONFIG_CONTENT over its configuration files."""

import json
from pathlib import Path
from typing import Any

from proxy.cli.launch.clients.client import (
    SCRIPT,
    Client,
    Edit,
    Launch,
    McpServer,
    json_object,
    pretty,
    script_options,
    script_url,
)
from proxy.cli.launch.jsonc import read_jsonc
from proxy.cli.launch.route import Route
from rewriters.values import mapping, string

_CONTENT = "OPENCODE_CONFIG_CONTENT"
_NAMES = ("opencode.jsonc", "opencode.json")


class Opencode(Client):
    name, title, tested = "opencode", "opencode", "1.19.5"
    install = "npm install -g opencode-ai"
    resume_flag = "--continue"
    why_silent = (
        "--pure keeps standfast's plugin out, an attached server makes its own requests, "
        "or its model may speak an API that standfast does not, such as Bedrock's"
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

    def base_urls(self, launch: Launch) -> list[str]:
        urls = []
        for config in (*map(read_jsonc, _files(launch)), _content(launch)):
            providers = mapping(config.get("provider")).values()
            urls += [mapping(mapping(provider).get("options")).get("baseURL") for provider in providers]
            urls += [
                script_url(plugin[-1]) for plugin in _plugins(config) if isinstance(plugin, list) and plugin
            ]
        return [url for url in map(string, urls) if url]

    def edits(self, launch: Launch, route: Route, server: McpServer | None) -> list[Edit]:
        """The plugin serves every provider and login. It is a copy, since an upgrade may move standfast's own."""
        there = [file for file in _user_files(launch) if file.exists()]
        # A list of plugins in one of these files hides those in the files after it.
        listing = [file for file in there if "plugin" in read_jsonc(file)]
        file = (listing or there or [_user_folder(launch) / "opencode.json"])[0]
        script = file.with_name("standfast.mjs").absolute()
        return [
            Edit(script, (), SCRIPT.read_text("utf-8")),
            Edit(file, ("plugin",), [script.as_uri(), script_options(route)], appended=True),
            *([Edit(file, ("mcp", "standfast"), _mcp(server)["standfast"])] if server else []),
        ]

    def setup(self, root: str, server: McpServer) -> str:
        providers = {name: {"options": {"baseURL": f"{root}/v1"}} for name in ("openai", "anthropic")}
        config = {"provider": providers, "mcp": _mcp(server)}
        return f"# In ~/.config/opencode/opencode.json:\n{pretty(config)}"


def _user_folder(launch: Launch) -> Path:
    return Path(launch.environment.get("XDG_CONFIG_HOME") or launch.user_home / ".config") / "opencode"


def _user_files(launch: Launch) -> list[Path]:
    return [_user_folder(launch) / name for name in (*_NAMES, "config.json")]


def _files(launch: Launch) -> list[Path]:
    folders = [launch.folder, launch.folder / ".opencode", launch.environment.get("OPENCODE_CONFIG_DIR")]
    named = [Path(file)] if (file := launch.environment.get("OPENCODE_CONFIG")) else []
    return [
        *_user_files(launch),
        *named,
        *(Path(folder, name) for folder in folders if folder for name in _NAMES),
    ]


def _plugins(config: dict[str, Any]) -> list[Any]:
    return config["plugin"] if isinstance(config.get("plugin"), list) else []


def _content(launch: Launch) -> dict[str, Any]:
    remedy = "so standfast cannot add to it. Take out any comments."
    return json_object(launch.environment.get(_CONTENT, ""), _CONTENT, remedy)


def _mcp(server: McpServer) -> dict[str, Any]:
    return {
        "standfast": {
            "type": "local",
            "command": list(server.command),
            "environment": dict(server.environment),
        }
    }


CLIENT = Opencode()
