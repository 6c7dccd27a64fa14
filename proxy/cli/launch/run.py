"""`standfast run`: find the proxy, connect the agent to it, run the agent, and report."""

import difflib
import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ledger.errors import StandfastError
from proxy import settings
from proxy.addresses import origin_of
from proxy.api.login import Login, saved_login
from proxy.cli.calling import call
from proxy.cli.launch import kept, modes, network
from proxy.cli.launch.alerts import alerts_shown, new_run
from proxy.cli.launch.clients import CLIENTS, client_for
from proxy.cli.launch.clients.client import Client, Launch, McpServer
from proxy.cli.launch.on_demand import STANDFAST, ensure_server, log_size, upstream_failures
from proxy.cli.launch.providers import OPENAI, OPENAI_API, decide
from proxy.cli.launch.route import Route, gone_past
from proxy.cli.launch.summary import summary
from proxy.cli.launch.watching import watched
from proxy.cli.status import team_modes
from proxy.home import SetupError, make_home
from proxy.intercept import require_mitmproxy
from proxy.intercept.scope import distrust_message, model_hosts
from proxy.leases import AGENTS, take_lock
from proxy.operations.listing import list_sessions
from proxy.operations.sessions import SessionSummary
from proxy.presence import Presence
from proxy.settings import Settings
from proxy.terminal import inert

_NOT_FOUND = 127


@dataclass(frozen=True, slots=True)
class _Options:
    """What the user typed after `standfast run`."""

    command: list[str]
    client: Client
    intercept: bool
    upstream: str
    mcp: bool
    flagged_modes: modes.Modes

    def again(self) -> str:
        """The command that resumes the agent's latest session in the same way."""
        flags = ["--intercept"] * self.intercept + ["--upstream", self.upstream] * bool(self.upstream)
        flags += ["--no-mcp"] * (not self.mcp) + [
            f"--{key}={mode}" for key, mode in self.flagged_modes.items()
        ]
        resume = self.client.resume(self.command[1:])
        return shlex.join(["standfast", "run", *flags, "--", self.command[0], *resume]) + (
            "" if resume else " …"
        )


def run(
    command: Annotated[list[str], Argument(help="The agent and its arguments, after `--`.", metavar="AGENT")],
    intercept: Annotated[
        bool, Option("--intercept", help="Be its HTTPS proxy, for an agent whose base URL is fixed.")
    ] = False,
    upstream: Annotated[
        str, Option(help="A URL, or an upstream's name, to use in place of the agent's own provider.")
    ] = "",
    port: Annotated[
        int | None, Option(help="The port, if the proxy has to be started. Default: 7878.")
    ] = None,
    mcp: Annotated[bool, Option(help="Give the agent the tools for history and notes.")] = True,
    guard: Annotated[
        str | None, Option(help="On a call of this agent's that breaks a rule: off, alert or block.")
    ] = None,
    gate: Annotated[
        str | None, Option(help='On this agent\'s unproven "done": off, warn or enforce.')
    ] = None,
) -> None:
    """Launch an agent through the proxy, with its own provider and login: standfast run -- codex

    It knows codex, claude, cline, gemini, opencode and pi. Any other command
    gets OPENAI_BASE_URL and ANTHROPIC_BASE_URL, unless that could send its key
    to another provider.
    """
    if os.name != "posix":
        raise SetupError(
            "`standfast run` needs Linux, macOS or WSL. Use `standfast serve` and `standfast setup`."
        )
    from proxy.cli.launch.child import end_like, run_child

    chosen = settings.load(port=port, guard=guard, gate=gate)
    flagged = {key: getattr(chosen, key) for key, flag in (("guard", guard), ("gate", gate)) if flag}
    options = _Options(command, client_for(command[0]), intercept, upstream.strip(), mcp, flagged)
    _check(command[0], options.client, intercept, options.upstream)
    if subcommand := options.client.subcommand(command[1:]):
        _say(f"`{Path(command[0]).name} {subcommand}` starts no conversation, so it runs without the proxy.")
        end_like(run_child(command, dict(os.environ), None))
    home = make_home(chosen.home).absolute()
    login, afterwards = saved_login(home), list[str]()
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="standfast-"))
        launch = Launch(command[0], command[1:], dict(os.environ), Path.cwd(), Path(scratch))
        lease = None if login else take_lock(home / AGENTS, shared=True)
        proxy = login or _local_server(chosen)
        route = _route(options, launch, chosen, proxy)
        stack.enter_context(_connected(options, launch, chosen, route, login, afterwards.append))
        # A team's server that cannot be reached is better found now than in the middle of a turn.
        before = call(list_sessions, side=True) if login else _sessions() or []
        logged = log_size(home)
        _say(*kept.opening(route, options.client.name), *launch.warnings)
        if isinstance(proxy, Presence):
            stack.enter_context(watched(proxy, chosen, afterwards.append))
        stack.enter_context(alerts_shown(route, chosen.notify))
        began = time.time()
        code = run_child([launch.program, *launch.arguments], launch.environment, lease)
    with suppress(OSError):  # the terminal may be gone
        _say(*dict.fromkeys(afterwards), *upstream_failures(home, logged))
        _report(options, route, before)
        kept.offer(route, began, code, _say)
    end_like(code)


def _route(options: _Options, launch: Launch, chosen: Settings, proxy: Login | Presence) -> Route:
    """The agent's way to the proxy, with the modes that it asked for."""
    asked, team = modes.asked_for(chosen), isinstance(proxy, Login)
    if isinstance(proxy, Login):
        root, in_use = proxy.root, team_modes() if asked else {}
    else:
        root, in_use = proxy.url, asdict(proxy)
        unguided = not (options.upstream or options.intercept or options.client.name)
        if unguided and proxy.upstream != OPENAI and decide(OPENAI_API, launch.sources()).assumed:
            _say(
                f"The command keeps its own provider. To send it to {proxy.upstream}, add `--upstream default`."
            )
    _say(*modes.check(asked, in_use, team=team, flagged=bool(options.flagged_modes)))
    asked = asked if in_use.get("guard") else {}
    # Another `standfast run` inside this one then asks for the same.
    launch.environment |= {f"STANDFAST_{key.upper()}": mode for key, mode in asked.items()}
    project = options.client.project(launch)
    return Route(chosen.home.absolute(), root, project, team, options.upstream, asked, new_run(proxy))


@contextmanager
def _connected(
    options: _Options,
    launch: Launch,
    chosen: Settings,
    route: Route,
    login: Login | None,
    say_later: Callable[[str], None],
) -> Iterator[None]:
    """Turns the agent's requests towards the proxy, and gives it the MCP server."""
    client, ca = options.client, login.ca if login else None
    with ExitStack() as stack:
        if options.intercept:
            client.keep_in_process(launch)
            hosts = model_hosts(chosen, client.intercepted(launch, route))
            stack.enter_context(
                network.intercepted(launch, route, hosts, ca, lambda host: say_later(distrust_message(host)))
            )
        else:
            client.redirect(launch, route)
            network.reach_directly(launch, route)
            if ca:
                network.trust_team(launch, ca)
        if options.mcp:
            client.add_mcp(launch, McpServer([*STANDFAST, "mcp"], {"STANDFAST_HOME": str(route.home)}))
        if chosen.statusline:
            client.add_status_line(launch, ["env", f"STANDFAST_HOME={route.home}", *STANDFAST, "statusline"])
        yield
    for origin in launch.passed_origins():
        say_later(gone_past(origin))


def _report(options: _Options, route: Route, before: Sequence[SessionSummary]) -> None:
    """What the agent's sessions came to, once it has ended."""
    if (after := _sessions()) is not None:
        agent, why = Path(options.command[0]).name, _why_silent(options.client, options.intercept)
        _say(*summary(before, after, str(route.project), agent, why, options.again(), route.modes))


def _check(program: str, client: Client, intercept: bool, upstream: str) -> None:
    if not shutil.which(program):
        close = difflib.get_close_matches(program, CLIENTS, 1)
        if os.sep in program and os.path.exists(program):
            _say(f"`{program}` is not an executable file. Try `chmod +x`, or name its interpreter first.")
        elif client.install:
            _say(f"`{program}` was not found on PATH. Install {client.title} with `{client.install}`.")
        else:
            hint = f"Did you mean `{close[0]}`?" if close else "Install it, or give its full path."
            _say(f"`{program}` was not found on PATH. {hint}")
        raise Exit(_NOT_FOUND)
    if upstream and not origin_of(upstream) and not upstream.replace("-", "").replace("_", "").isalnum():
        raise SetupError(
            "--upstream takes a URL, such as http://localhost:8080/v1, or the name of an upstream."
        )
    if intercept and upstream:
        raise SetupError(
            "With --intercept each request goes to the host that the agent asked for. Drop --upstream."
        )
    if intercept:
        require_mitmproxy()


def _local_server(chosen: Settings) -> Presence:
    server = None if chosen.team else ensure_server(chosen, _say)
    if server is None or server.team:
        raise SetupError(
            "The proxy on this home serves a team, so it needs your token. Run `standfast login URL`."
        )
    return server


def _sessions() -> Sequence[SessionSummary] | None:
    try:
        return call(list_sessions, side=True)
    except StandfastError as error:
        _say(str(error))  # the proxy relays without its ledger, so the agent runs all the same
        return None


def _why_silent(client: Client, intercept: bool) -> str:
    if intercept:
        return "it may ignore HTTPS_PROXY, or its provider may be missing from `intercept_hosts`."
    return f"{client.why_silent}." + ("" if client.name else " Try `standfast run --intercept`.")


def _say(*messages: str) -> None:
    for message in messages:
        print(f"standfast: {inert(message)}", file=sys.stderr, flush=True)
