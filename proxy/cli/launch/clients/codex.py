"""Codex. It ignores OPENAI_BASE_URL, so its provider is read from its configuration and overridden with -c."""

import json
import subprocess
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from proxy.cli.launch.clients.client import Client, Edit, Launch, McpServer
from proxy.cli.launch.providers import OPENAI
from proxy.cli.launch.route import Route, provider_behind
from proxy.home import SetupError, read_toml
from proxy.team.credentials import AFTER_PROJECT
from rewriters.values import mapping, string

CHATGPT = "https://chatgpt.com/backend-api/codex"
_TOKEN, _PROJECT = "STANDFAST_TEAM_TOKEN", "OPENAI_PROJECT"
_NO_MODEL = {"login", "logout", "help", "--help", "-h", "--version", "-V"}
_UNATTENDED = {"exec", "e", "review"}
_LOCAL_PORTS = {"ollama": 11434, "lmstudio": 1234}


class Codex(Client):
    name, title, tested = "codex", "Codex", "0.177.3"
    install = "npm install -g @openai/codex"
    why_silent = (
        "a managed configuration may fix its provider, or the session ran in the cloud or on a remote server"
    )

    def providers(self, launch: Launch) -> list[str]:
        return [provider_behind(url) for url in self.base_urls(launch)] or [OPENAI, CHATGPT]

    def base_urls(self, launch: Launch) -> list[str]:
        return [url] if (url := _provider(launch)[1]) else []

    def project(self, launch: Launch) -> Path:
        return (launch.folder / launch.option("-C", "--cd")).resolve()

    def redirect(self, launch: Launch, route: Route) -> None:
        if _NO_MODEL & set(launch.arguments[:1]):
            return
        name, url = _provider(launch)
        url = url or route.upstream or _by_login(launch)
        if name in _LOCAL_PORTS:
            launch.environment["CODEX_OSS_BASE_URL"] = route.to(url)
            return
        if route.team:
            route, token = route.without_token()
            _pass_token(launch, name, token)
            self.keep_in_process(launch)  # a daemon has an environment of its own
        _override(launch, ".".join(_url_keys(name)), route.to(url))

    def keep_in_process(self, launch: Launch) -> None:
        if not {*_NO_MODEL, *_UNATTENDED, "--no-daemon", "--remote"} & set(launch.arguments):
            launch.arguments.insert(0, "--no-daemon")

    def add_mcp(self, launch: Launch, server: McpServer) -> None:
        if "standfast" not in mapping(_config(launch).get("mcp_servers")):
            _override(launch, "mcp_servers.standfast", server.table())

    def resume(self, arguments: Sequence[str]) -> list[str]:
        return ["exec"] * ("exec" in arguments) + ["resume", "--last"]

    def edits(self, launch: Launch, route: Route, server: McpServer | None) -> list[Edit]:
        file, (name, url) = _home(launch) / "config.toml", _provider(launch)
        if name in _LOCAL_PORTS:
            raise SetupError(f"Codex's config cannot give `{name}` a base URL. Use `standfast run -- codex`.")
        if not (url or route.upstream):
            url = _by_login(launch)
            login = "a ChatGPT login" if url == CHATGPT else "an API key"
            launch.warnings.append(
                f"This is the address for {login}. If you change how Codex logs in, --undo and --write again."
            )
        edits = [Edit(file, _url_keys(name), route.to(url))]
        return edits + ([Edit(file, ("mcp_servers", "standfast"), server.table())] if server else [])

    def setup(self, root: str, server: McpServer) -> str:
        table = "\n".join(f"{key} = {_toml(value)}" for key, value in server.table().items())
        return (
            "# In ~/.codex/config.toml, above the first [table].\n"
            f"# With a ChatGPT login, start the proxy with --upstream {CHATGPT}\n"
            "# With a provider of your own, set its base_url to this URL instead.\n"
            f'openai_base_url = "{root}/v1"\n\n[mcp_servers.standfast]\n{table}'
        )


def _home(launch: Launch) -> Path:
    return Path(launch.environment.get("CODEX_HOME") or launch.user_home / ".codex")


def _url_keys(provider: str) -> tuple[str, ...]:
    return ("openai_base_url",) if provider == "openai" else ("model_providers", provider, "base_url")


def _config(launch: Launch) -> dict[str, Any]:
    """The layers that may choose a provider, which a project's own file may not."""
    config: dict[str, Any] = {}
    profile = launch.option("-p", "--profile")
    files = [Path("/etc/codex/config.toml")]
    files += [] if "--ignore-user-config" in launch.arguments else [_home(launch) / "config.toml"]
    files += [_home(launch) / f"{profile}.config.toml"] if profile else []
    for file in files:
        _merge(config, read_toml(file) if file.is_file() else {})
    _merge(config, mapping(mapping(config.get("profiles")).get(profile or string(config.get("profile")))))
    for _, override in launch.options("-c", "--config"):
        key, _, text = override.partition("=")
        value: Any = text.strip().strip("\"'")
        with suppress(tomllib.TOMLDecodeError):
            value = tomllib.loads(f"value = {text}")["value"]
        for part in reversed(key.strip().split(".")):
            value = {part: value}
        _merge(config, value)
    return config


def _merge(into: dict[str, Any], layer: dict[str, Any]) -> None:
    for key, value in layer.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = value


def _provider(launch: Launch) -> tuple[str, str]:
    """Its name, and its base URL unless that is left to the login."""
    config, environment = _config(launch), launch.environment
    name = string(config.get("model_provider")) or "openai"
    if "--oss" in launch.arguments:
        name = launch.option("--local-provider") or string(config.get("oss_provider"))
        if not name:
            raise SetupError(
                "standfast must know Codex's provider beforehand. Add --local-provider to --oss."
            )
    if name == "openai":
        return name, string(config.get("openai_base_url"))
    if name in _LOCAL_PORTS:
        port = environment.get("CODEX_OSS_PORT") or _LOCAL_PORTS[name]
        return name, environment.get("CODEX_OSS_BASE_URL") or f"http://localhost:{port}/v1"
    provider = mapping(mapping(config.get("model_providers")).get(name))
    if not provider or "aws" in provider or "." in name:
        raise SetupError(
            f"standfast cannot stand in front of Codex's provider `{name}`: it is not defined under "
            "[model_providers], has a dot in its name, or signs its requests. Choose another with -c model_provider=."
        )
    return name, string(provider.get("base_url"))


def _by_login(launch: Launch) -> str:
    """Where Codex goes when no base URL is set depends on how it is logged in."""
    unattended = bool(_UNATTENDED & set(launch.arguments))
    if unattended and launch.environment.get("CODEX_API_KEY"):
        return OPENAI
    # Codex is asked, since the login may be in a keyring, and its tokens are none of our business.
    try:
        status = subprocess.run(
            [launch.program, "login", "status"],
            env=launch.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(
            "`codex login status` did not answer, so Codex's provider is unknown. Name it with --upstream URL."
        ) from error
    said = (status.stdout + status.stderr).lower()
    if "not logged in" in said and not (unattended or launch.environment.get("CODEX_API_KEY")):
        raise SetupError(
            "Codex is not logged in, and its provider depends on the login. Run `codex login` first."
        )
    return OPENAI if status.returncode or "api key" in said else CHATGPT


def _pass_token(launch: Launch, provider: str, token: str) -> None:
    """The token goes in a header that Codex fills from its environment: every account can read a command line."""
    if provider == "openai":
        # The built-in provider takes no new header, but sends this variable as OpenAI-Project.
        variable, own = _PROJECT, launch.environment.get(_PROJECT, "").partition(AFTER_PROJECT)[0]
        launch.environment[variable] = f"{own}{AFTER_PROJECT}{token}"
    else:
        variable, own = _TOKEN, ""
        launch.environment[variable] = token
        _override(launch, f"model_providers.{provider}.env_http_headers.x-standfast-token", variable)
    # The commands that the model runs do not get it.
    _override(launch, f"shell_environment_policy.set.{variable}", own)


def _override(launch: Launch, key: str, value: object) -> None:
    # Beside the user's last -c: one after a subcommand hides all of those before it.
    at = max((where.stop for where, _ in launch.options("-c", "--config")), default=0)
    launch.arguments[at:at] = ["-c", f"{key}={_toml(value)}"]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(inner)}" for key, inner in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


CLIENT = Codex()
