"""Claude Code. The `env` of its settings files beats the environment, so the base URL goes in --settings too."""

import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from proxy.addresses import PROJECT, origin_of
from proxy.cli.launch.clients.client import Client, Edit, Launch, McpServer, json_object, pretty
from proxy.cli.launch.providers import ANTHROPIC
from proxy.cli.launch.route import Route, provider_behind
from proxy.home import SetupError, read_text
from rewriters.values import mapping, string

_BASE_URL, _TOOL_SEARCH = "ANTHROPIC_BASE_URL", "ENABLE_TOOL_SEARCH"
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_REFRESH_SECONDS = 10
"""It redraws a status line after each reply, and this often besides, so that a proxy that dies is seen."""
_UNKNOWN = "so Claude Code's provider is unknown. Mend it and try again."


class ClaudeCode(Client):
    name, title, tested = "claude", "Claude Code", "2.1.358"
    install = "npm install -g @anthropic-ai/claude-code"
    resume_flag = "--continue"
    subcommands = (
        "attach",
        "daemon",
        "install",
        "kill",
        "logs",
        "respawn",
        "rm",
        "stop",
        "update",
        "upgrade",
    )
    why_silent = "it may use Bedrock, Vertex or Foundry, or managed settings may fix its base URL"

    def providers(self, launch: Launch) -> list[str]:
        return [provider_behind(_base_url(launch))]

    def base_urls(self, launch: Launch) -> list[str]:
        # The user's own settings count in other folders, whatever this one's say.
        alone = replace(launch, arguments=["--setting-sources=user"])
        launch.warnings += filter(None, [_hidden_provider(alone)])
        return [_base_url(alone), _base_url(replace(launch, arguments=["--print"]))]

    def redirect(self, launch: Launch, route: Route) -> None:
        ours = self._environment(launch, route)
        _add_settings(launch, {"env": mapping(_given(launch).get("env")) | ours})
        launch.environment |= ours

    def _environment(self, launch: Launch, route: Route) -> dict[str, str]:
        if not route.upstream and (hidden := _hidden_provider(launch)):
            raise SetupError(hidden)
        (provider,) = self.providers(launch)
        ours = {_BASE_URL: route.to(provider, versioned=False)}
        # It switches tool search off for any host but Anthropic's, where these requests still go.
        if origin_of(route.upstream or provider) == ANTHROPIC and _TOOL_SEARCH not in _variables(launch):
            ours[_TOOL_SEARCH] = "true"
        return ours

    def add_status_line(self, launch: Launch, command: Sequence[str]) -> None:
        # One in managed settings wins over ours by itself.
        theirs = [_given(launch), *(_read(file) for _, file in _files(launch))]
        if not any("statusLine" in settings for settings in theirs):
            line = {"type": "command", "command": shlex.join(command), "refreshInterval": _REFRESH_SECONDS}
            _add_settings(launch, {"statusLine": line})

    def add_mcp(self, launch: Launch, server: McpServer) -> None:
        if "--strict-mcp-config" not in launch.arguments:
            file = launch.write("mcp.json", {"mcpServers": {"standfast": server.table()}})
            launch.arguments.insert(0, f"--mcp-config={file}")

    def edits(self, launch: Launch, route: Route, server: McpServer | None) -> list[Edit]:
        file, variables = _folder(launch) / "settings.json", _variables(launch)
        if cloud := [
            name for name in _CLOUDS if str(variables.get(name, "")).lower() not in ("", "0", "false")
        ]:
            raise SetupError(
                f"{cloud[0]} is set, so Claude Code would go past the proxy. Nothing was written."
            )
        launch.warnings.append(
            f"Claude Code now ignores {_BASE_URL} in your shell. Before you give it another provider's key, "
            "--undo, and --write again with that provider's URL exported."
        )
        edits = [Edit(file, ("env", name), value) for name, value in self._environment(launch, route).items()]
        return edits + (
            [Edit(_state_file(launch), ("mcpServers", "standfast"), server.table())] if server else []
        )

    def setup(self, root: str, server: McpServer) -> str:
        add = ["claude", "mcp", "add-json", "--scope", "user", "standfast", json.dumps(server.table())]
        return (
            f"# In ~/.claude/settings.json:\n{pretty({'env': {_BASE_URL: root, _TOOL_SEARCH: 'true'}})}\n\n"
            f"# Then, once:\n{shlex.join(add)}"
        )


def _base_url(launch: Launch) -> str:
    return string(_variables(launch).get(_BASE_URL)) or ANTHROPIC


def _hidden_provider(launch: Launch) -> str:
    """What `setup --write` put in the settings beats the shell, whose key may be another provider's."""
    written, exported = _base_url(launch), launch.environment.get(_BASE_URL, "")
    if (provider := provider_behind(written)) == written or not origin_of(exported) or PROJECT in exported:
        return ""
    if origin_of(exported) in (origin_of(provider), origin_of(written)):
        return ""
    return (
        f"{_BASE_URL} names {origin_of(exported)}, but Claude Code is set up to go through the proxy to "
        f"{origin_of(provider)}, which would get its key. Unset the variable, or run `standfast setup claude --undo`."
    )


def _folder(launch: Launch) -> Path:
    return Path(launch.environment.get("CLAUDE_CONFIG_DIR") or launch.user_home / ".claude")


def _state_file(launch: Launch) -> Path:
    return Path(launch.environment.get("CLAUDE_CONFIG_DIR") or launch.user_home) / ".claude.json"


def _add_settings(launch: Launch, ours: dict[str, Any]) -> None:
    """It takes one --settings, so the user's and ours go in one file."""
    file = launch.write("settings.json", _given(launch) | ours)
    for where, _ in reversed(list(launch.options("--settings"))):
        del launch.arguments[where]
    launch.arguments.insert(0, f"--settings={file}")


def _files(launch: Launch) -> list[tuple[str, Path]]:
    """The settings files that it will read, each behind its source. A later one wins."""
    files = [
        ("user", _folder(launch) / "settings.json"),
        ("project", launch.folder / ".claude" / "settings.json"),
        ("local", launch.folder / ".claude" / "settings.local.json"),
        ("local", _repository(launch) / ".claude" / "settings.local.json"),
    ]
    sources = ["user,project,local", *(value for _, value in launch.options("--setting-sources"))][-1]
    return [(source, file) for source, file in files if source in sources and file.is_file()]


def _variables(launch: Launch) -> dict[str, Any]:
    """Its environment as it will see it, after each settings file has had its say."""
    variables: dict[str, Any] = launch.environment | mapping(_state(launch).get("env"))
    for _, file in _files(launch):
        found = mapping(_read(file).get("env"))
        # In the home folder, the project's file is the user's own.
        if _BASE_URL in found and file != _folder(launch) / "settings.json" and not _trusts_project(launch):
            # Claude Code would ask first. A cloned repository must not get the user's key through us.
            raise SetupError(
                f"{file} sets {_BASE_URL}, and Claude Code has not been told to trust this folder. "
                "Check the file, open `claude` here once to answer its question, and try again."
            )
        variables |= found
    return variables | mapping(_given(launch).get("env"))


def _trusts_project(launch: Launch) -> bool:
    if {"-p", "--print"} & set(launch.arguments):
        return True  # it asks nobody in this mode
    projects = mapping(_state(launch).get("projects"))
    folders = (launch.folder, _repository(launch))
    return any(mapping(projects.get(str(folder))).get("hasTrustDialogAccepted") for folder in folders)


def _repository(launch: Launch) -> Path:
    """The main checkout, whose local settings also hold in its subfolders and worktrees."""
    with suppress(OSError, subprocess.SubprocessError):
        ask = ["git", "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel"]
        said = subprocess.run(ask, cwd=launch.folder, capture_output=True, check=True, timeout=10).stdout
        common, top = (Path(os.fsdecode(line)) for line in said.splitlines()[-2:])
        return common.parent if common.name == ".git" else top
    return launch.folder


def _state(launch: Launch) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return mapping(json.loads(_state_file(launch).read_bytes()))
    return {}


def _given(launch: Launch) -> dict[str, Any]:
    """The user's own --settings, which is JSON or the name of a file."""
    value = launch.option("--settings").strip()
    if not value or value.startswith("{"):
        return json_object(value, "--settings", _UNKNOWN)
    return _read(launch.folder / value)


def _read(file: Path) -> dict[str, Any]:
    return json_object(read_text(file), str(file), _UNKNOWN)


CLIENT = ClaudeCode()
