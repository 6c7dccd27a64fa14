"""Gemini CLI. Each way of signing in has a variable for its base URL, and `/auth` may switch among them."""

import io
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from proxy.addresses import origin_of
from proxy.cli.launch.clients.client import Client, Edit, Launch, McpServer
from proxy.cli.launch.jsonc import read_jsonc
from proxy.cli.launch.route import Route, gone_past
from proxy.home import SetupError, read_text
from rewriters.dialects.gemini import DIALECT as GEMINI
from rewriters.values import mapping, string

_API, _VERTEX, _LOGIN = _URLS = "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT"
_WITH_KEY = "gemini-api-key"
_URL_OF = {
    _WITH_KEY: _API,
    "vertex-ai": _VERTEX,
    "oauth-personal": _LOGIN,
    "compute-default-credentials": _LOGIN,
}
_GUESSES = {"GCA": _LOGIN, "VERTEXAI": _VERTEX}
_SIGN_IN = ("security", "auth", "selectedType")


class GeminiCli(Client):
    name, title, tested = "gemini", "Gemini CLI", "0.72.0"
    install = "npm install -g @google/gemini-cli"
    resume_flag = "--resume latest"
    why_silent = "it may run in a container (--sandbox), which cannot reach this machine's proxy"

    def providers(self, launch: Launch) -> list[str]:
        return list(_providers(_variables(launch)).values())

    def base_urls(self, launch: Launch) -> list[str]:
        return [*self.providers(_at_home(launch)), *self.providers(launch)]

    def intercepted(self, launch: Launch, route: Route) -> list[str]:
        return list(_relayed(launch, route, _variables(launch)).values())

    def redirect(self, launch: Launch, route: Route) -> None:
        variables = _variables(launch)
        ours = _through(launch, route, variables)
        # Without a terminal it guesses the sign-in from its variables, and takes this one for a sign of a gateway.
        if _API in ours and _is_headless(launch) and not (_setting(launch, *_SIGN_IN) or variables.get(_API)):
            if _guesses_key(variables):
                launch.environment.setdefault("GEMINI_CLI_AUTH_OVERRIDE", _WITH_KEY)
            else:
                del ours[_API]
        launch.environment |= ours

    def add_mcp(self, launch: Launch, server: McpServer) -> None:
        # It has no flag for this, and reads a further settings file only if root owns it.
        if not _setting(launch, "mcpServers", "standfast"):
            launch.warnings.append(
                "Gemini CLI takes the tools for history and notes only from its own settings. Rules are kept "
                f"without them. To add them once, run `{_adding(server)}`. --no-mcp hides this line."
            )

    def edits(self, launch: Launch, route: Route, server: McpServer | None) -> list[Edit]:
        variables, settings = _variables(_at_home(launch)), _home(launch) / ".gemini" / "settings.json"
        # It reads one such file, so a new one would hide the key in the other.
        dotenv = next(filter(Path.is_file, _user_dotenvs(launch)), _user_dotenvs(launch)[0])
        edits = [Edit(dotenv, (name,), url) for name, url in _through(launch, route, variables).items()]
        if not _setting(launch, *_SIGN_IN) and _guesses_key(variables):
            edits.append(Edit(settings, _SIGN_IN, _WITH_KEY))
        launch.warnings.append(
            f"Gemini CLI takes these URLs from {dotenv} only in a folder that it trusts and that has no .env of its "
            "own, and never in place of a variable in your shell. Elsewhere use `standfast run -- gemini`."
        )
        return edits + ([Edit(settings, ("mcpServers", "standfast"), server.table())] if server else [])

    def setup(self, root: str, server: McpServer) -> str:
        exports = "".join(f"export {name}={root}\n" for name in _URLS)
        return (
            f"# Open `gemini` once and sign in. Then, in your shell's profile:\n{exports}\n"
            f"# Then, once:\n{_adding(server)}"
        )


def _providers(variables: dict[str, str]) -> dict[str, str]:
    """Where each variable leads now."""
    place = variables.get("GOOGLE_CLOUD_LOCATION", "")
    if variables.get("GOOGLE_API_KEY") and place not in ("us", "eu"):
        place = "global"
    usual = GEMINI.home, GEMINI.home_of(f"/v1beta1/locations/{place}"), GEMINI.home_of("/v1internal")
    return {name: variables.get(name) or url for name, url in zip(_URLS, usual, strict=True)}


def _relayed(launch: Launch, route: Route, variables: dict[str, str]) -> dict[str, str]:
    """The providers that the proxy would not refuse. The user is warned if the one in use is not among them."""
    urls = _providers(variables)
    relayed = {name: url for name, url in urls.items() if route.upstream or route.takes_gemini_to(url)}
    guessed = [name for way, name in _GUESSES.items() if variables.get(f"GOOGLE_GENAI_USE_{way}") == "true"]
    in_use = _URL_OF.get(string(_setting(launch, *_SIGN_IN))) or [*guessed, _API][0]
    if in_use not in relayed:
        launch.warnings.append(gone_past(origin_of(urls[in_use])))
    return relayed


def _through(launch: Launch, route: Route, variables: dict[str, str]) -> dict[str, str]:
    """It adds the API's version to each URL itself."""
    urls = _relayed(launch, route, variables)
    return {name: route.to(url, versioned=False).removesuffix("/v1beta") for name, url in urls.items()}


def _adding(server: McpServer) -> str:
    variables = [f"--env={name}={value}" for name, value in server.environment.items()]
    program, *arguments = server.command
    return shlex.join(
        ["gemini", "mcp", "add", "--scope=user", *variables, "standfast", program, "--", *arguments]
    )


def _guesses_key(variables: dict[str, str]) -> bool:
    others = (variables.get(f"GOOGLE_GENAI_USE_{way}") for way in _GUESSES)
    return bool(variables.get("GEMINI_API_KEY")) and "true" not in others


def _is_headless(launch: Launch) -> bool:
    piped = not (sys.stdin.isatty() and sys.stdout.isatty())
    return piped or launch.environment.get("CI") == "true" or bool(launch.option("-p", "--prompt"))


def _home(launch: Launch) -> Path:
    return Path(launch.environment.get("GEMINI_CLI_HOME") or launch.user_home)


def _at_home(launch: Launch) -> Launch:
    """A .env file in or above any other folder would hide the user's own."""
    return replace(launch, folder=_home(launch))


def _user_dotenvs(launch: Launch) -> list[Path]:
    return [_home(launch) / ".gemini" / ".env", _home(launch) / ".env"]


def _setting(launch: Launch, *keys: str, in_project: bool = True) -> Any:
    """The project's value, or else the user's."""
    for folder in (launch.folder,) * in_project + (_home(launch),):
        value: Any = read_jsonc(folder / ".gemini" / "settings.json")
        for key in keys:
            value = mapping(value).get(key)
        if value is not None:
            return value
    return None


def _variables(launch: Launch) -> dict[str, str]:
    """Its environment as it will see it, with the first .env file on the way up from the folder."""
    own, trusted = _user_dotenvs(launch), _trusts_project(launch)
    ignored = "--ignore-env" in launch.arguments or _setting(
        launch, "advanced", "ignoreLocalEnv", in_project=trusted
    )
    files = [
        above / name for above in (launch.folder, *launch.folder.parents) for name in (".gemini/.env", ".env")
    ]
    files = [file for file in files if not ignored or file in own or file.parent.name == ".gemini"]
    file = next(filter(Path.is_file, [*files, *own]), None)
    read = dotenv_values(stream=io.StringIO(read_text(file)), interpolate=False) if file else {}
    found = {name: value for name, value in read.items() if value and name not in launch.environment}
    if not trusted and file not in own and (named := [name for name in _URLS if name in found]):
        # Gemini CLI would ignore it. A cloned repository must not get the user's key through us.
        raise SetupError(
            f"{file} sets {named[0]}, and Gemini CLI has not been told to trust this folder. "
            "Check the file, open `gemini` here once to answer its question, and try again."
        )
    return found | launch.environment


def _trusts_project(launch: Launch) -> bool:
    environment = launch.environment
    told = "true" if "--skip-trust" in launch.arguments else environment.get("GEMINI_CLI_TRUST_WORKSPACE")
    if environment.get("GEMINI_RESTRICTED_MODE") == "true" or told == "false":
        return False
    if told == "true" or _setting(launch, "security", "folderTrust", "enabled", in_project=False) is False:
        return True
    usual = _home(launch) / ".gemini" / "trustedFolders.json"
    rules = read_jsonc(Path(environment.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual))
    for path in sorted(rules, key=len, reverse=True):
        folder = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
        if launch.folder.resolve().is_relative_to(folder.resolve()):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


CLIENT = GeminiCli()
