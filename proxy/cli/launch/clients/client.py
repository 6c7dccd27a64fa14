"""What `run`, `setup` and `doctor` must know about an agent. The base class serves any command without an adapter."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from proxy.addresses import ORIGINS, TO, UNVERSIONED, origin_of
from proxy.cli.launch.providers import (
    ANTHROPIC,
    ANTHROPIC_API,
    APIS,
    GEMINI_API,
    OPENAI,
    OPENAI_API,
    Decision,
    Sources,
    decide,
    named_urls,
)
from proxy.cli.launch.route import Route, gone_past
from proxy.cli.launch.sources import read_sources
from proxy.home import SetupError, write_private
from proxy.relay.routing import shown
from rewriters.values import mapping

SCRIPT = Path(__file__).with_name("redirect.mjs")
"""It redirects the requests of an agent that chooses among providers as it runs."""
_PASSED = "passed"
_ENDS_AT_VERSION = re.compile(r"[^/?]+|[^?]+://[^/?]+/?|[^?]+/v1/?")
"""An upstream's name, a bare host, or a URL whose /v1 is taken off for Anthropic's own SDKs."""


@dataclass(slots=True)
class Launch:
    """An agent's command as the user gave it. Adapters add to the arguments and the environment."""

    program: str
    arguments: list[str]
    environment: dict[str, str]
    folder: Path
    scratch: Path
    """A private folder that lasts as long as the agent."""
    warnings: list[str] = field(default_factory=list)
    """For the user, before the agent starts."""

    @property
    def user_home(self) -> Path:
        return Path(self.environment.get("HOME") or Path.home())

    def sources(self) -> Sources:
        return read_sources(self.program, self.arguments, dict(self.environment), self.folder)

    def options(self, *names: str) -> Iterator[tuple[slice, str]]:
        """Where an option stands and its value, in any spelling: `-c v`, `-cv`, `--config v`, `--config=v`."""
        for index, argument in enumerate(self.arguments):
            if argument == "--":
                return
            for name in names:
                joined = f"{name}=" if name.startswith("--") else name
                if argument == name and index + 1 < len(self.arguments):
                    yield slice(index, index + 2), self.arguments[index + 1]
                elif argument != name and argument.startswith(joined):
                    yield slice(index, index + 1), argument.removeprefix(joined).removeprefix("=")

    def option(self, *names: str) -> str:
        return ["", *(value for _, value in self.options(*names))][-1]

    def write(self, name: str, value: object) -> Path:
        write_private(self.scratch / name, json.dumps(value))
        return self.scratch / name

    def configure_script(self, route: Route) -> None:
        options = script_options(route) | {"passed": str(self.scratch / _PASSED)}
        self.environment["STANDFAST_REDIRECT"] = json.dumps(options)

    def passed_origins(self) -> list[str]:
        """Where the script has sent requests directly."""
        return sorted(unquote(file.name) for file in self.scratch.glob(f"{_PASSED}/*"))


def script_options(route: Route) -> dict[str, object]:
    options = {"base": route.base, "upstream": route.upstream and route.to(route.upstream)}
    return (
        {**options, "relayed": route.relayed}
        if route.team
        else {**options, "origins": str(route.home / ORIGINS)}
    )


def script_url(options: object) -> str:
    """How the URLs begin that the script makes from these options. It is empty for another plugin's."""
    return f"{mapping(options).get('base')}{TO}" if "origins" in mapping(options) else ""


@dataclass(frozen=True, slots=True)
class McpServer:
    command: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)

    def table(self) -> dict[str, Any]:
        return {"command": self.command[0], "args": list(self.command[1:]), "env": dict(self.environment)}


@dataclass(frozen=True, slots=True)
class Edit:
    """One value that `standfast setup --write` puts in a file. The file's name says if it is TOML, dotenv or JSON."""

    file: Path
    keys: tuple[str, ...]
    """The way to the value. With no keys the file is standfast's own, and the value is its text."""
    value: Any
    appended: bool = False
    """The keys lead to a list, and the value is one more item in it."""


class Client:
    name = ""
    title = "this command"
    install = ""
    tested = ""
    """The version that the tests drive."""
    why_silent = "it may ignore OPENAI_BASE_URL and ANTHROPIC_BASE_URL, or set a base URL of its own"
    """Why no request may have arrived from it."""
    resume_flag = ""
    subcommands: Collection[str] = ()
    """Those that ask no model. Behind an option of ours, the agent might take one for a prompt."""

    def subcommand(self, arguments: Sequence[str]) -> str:
        """The sub-command that these arguments ask for, if it is to run as it is."""
        return next((first for first in arguments[:1] if first in self.subcommands), "")

    def providers(self, launch: Launch) -> list[str]:
        """The base URLs that it would use by itself, as far as they can be told beforehand."""
        return [*named_urls(launch.sources()), OPENAI, ANTHROPIC]

    def intercepted(self, launch: Launch, route: Route) -> list[str]:
        """The providers whose connections `run --intercept` decrypts."""
        refused = _refused_gemini(launch, route, named_urls(launch.sources(), (GEMINI_API,)))
        return [url for url in self.providers(launch) if url not in refused]

    def project(self, launch: Launch) -> Path:
        return launch.folder

    def redirect(self, launch: Launch, route: Route) -> None:
        """Send its model requests through the proxy, where it is known how they would go on from there."""
        sources, assumed = launch.sources(), []
        for api in APIS:
            teams = route.team and api is OPENAI_API
            found = decide(api, sources, any_key=teams)
            if api is GEMINI_API:
                # An upstream for the other APIs may be another vendor's, which must not get Google's key.
                if _refused_gemini(launch, route, found.urls.values()):
                    continue
            elif route.upstream and (api.usual or found.urls):
                found = Decision(dict.fromkeys(api.urls, route.upstream))
            # On a team's server, a command that names no provider gets the team's.
            teams &= found.assumed
            way = replace(route, upstream="") if api is GEMINI_API else route
            for name, url in found.urls.items():
                ours = f"{route.base}/v1" if teams else way.to(url, versioned=api.versioned)
                # A URL of the user's own is left as each SDK would use it. An older proxy gives a run no id.
                chosen = url == ANTHROPIC or _ENDS_AT_VERSION.fullmatch(route.upstream)
                marked = api is ANTHROPIC_API and chosen and route.run
                launch.environment[name] = ours + UNVERSIONED if marked else ours
            if found.assumed:
                assumed.append(f"{api.urls[0]} leads to " + ("the team's upstream" if teams else api.usual))
            elif found.file:
                leads = " and ".join(f"{name} leads to {shown(url)}" for name, url in found.urls.items())
                launch.warnings.append(f"{leads}, as {found.file} says.")
            elif found.doubt:
                flags = "--intercept" if api is GEMINI_API else "--upstream URL or --intercept"
                launch.warnings.append(
                    f"{api.urls[0]} is left unset: {found.doubt}. Requests that depend on it go past the "
                    f"proxy and get no pins. To bring them in, export it, or add {flags}."
                )
        if assumed:
            launch.warnings.append(
                f"By default, {' and '.join(assumed)}. If the command's own code or settings fall back on another "
                "provider, its key would go to the wrong one: export the variable, or add --intercept."
            )

    def keep_in_process(self, launch: Launch) -> None:
        """Stop it from using a daemon: interception reaches only the process that it launches."""

    def add_mcp(self, launch: Launch, server: McpServer) -> None:
        """Offer it the tools for history and notes, if it speaks MCP."""

    def add_status_line(self, launch: Launch, command: Sequence[str]) -> None:
        """Have it show what this command prints, if it can and the user has no status line of their own."""

    def resume(self, arguments: Sequence[str]) -> list[str]:
        """The arguments that take up its latest session, if they are known."""
        return self.resume_flag.split()

    def base_urls(self, launch: Launch) -> list[str]:
        """The base URLs that its own files and variables name. `doctor` looks for the proxy among them."""
        return self.providers(launch)

    def edits(self, launch: Launch, route: Route, server: McpServer | None) -> list[Edit]:
        """What its user-wide files need so that it always goes through the proxy, to the provider that it has now."""
        raise SetupError(
            f"standfast knows no file to edit for {self.title}. Leave out --write to see the lines."
        )

    def setup(self, root: str, server: McpServer) -> str:
        """The permanent configuration, for a proxy at `root`."""
        return (
            f"# In your shell's profile:\nexport OPENAI_BASE_URL={root}/v1\nexport ANTHROPIC_BASE_URL={root}\n\n"
            f"# For a client that speaks MCP:\n{pretty({'mcpServers': {'standfast': server.table()}})}"
        )


def _refused_gemini(launch: Launch, route: Route, urls: Iterable[str]) -> list[str]:
    """Those of Gemini's base URLs that a team's server would refuse. The user is warned of each."""
    refused = [url for url in dict.fromkeys(urls) if not route.takes_gemini_to(url)]
    launch.warnings += [gone_past(origin_of(url)) for url in refused]
    return refused


def json_object(text: str, source: str, remedy: str) -> dict[str, Any]:
    try:
        return mapping(json.loads(text.strip() or "{}"))
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{source} is not valid JSON ({error}), {remedy}") from error


def pretty(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
