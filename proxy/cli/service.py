"""`standfast service`."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from proxy import settings
from proxy.api.login import is_logged_in
from proxy.cli.arguments import AsJson
from proxy.cli.launch.configs.writing import clients_written
from proxy.cli.launch.managers import adopt_service_settings, manager
from proxy.cli.launch.managers.base import Manager
from proxy.cli.launch.on_demand import START_SECONDS, installed_command, last_words, log_size, usual_port
from proxy.cli.output import exit_if_json, say
from proxy.home import LOG, SetupError, home_path, make_home, write_private
from proxy.leases import SERVICE
from proxy.network import CA_VARIABLES
from proxy.presence import Presence, find_server
from proxy.server.greeting import notice_due
from proxy.server.listening import listen
from proxy.server.restarting import variable_of
from proxy.settings import Settings

app = Typer(
    help="Keep the proxy running, also after a restart of the machine. It uses your own systemd or launchd.",
    no_args_is_help=True,
)

_PATHS = (*CA_VARIABLES, "SSL_CERT_DIR", "TIKTOKEN_CACHE_DIR")
_CARRIED = re.compile(r"(?i:(https?|all|no)_proxy)|OTEL_\w+|PG[A-Z]+|PYTHONPATH")
"""A service gets none of the shell's variables, and the proxy needs these to reach what the agent reached."""


@app.command()
def install(
    port: Annotated[int | None, Option(help="Port to listen on. Default: 7878.")] = None,
    upstream: Annotated[
        str | None, Option(help="Base URL of the model API, for clients whose own URL names no provider.")
    ] = None,
) -> None:
    """Start the proxy now and at each login, and again whenever it dies.

    It keeps this shell's STANDFAST_*, proxy and CA variables, and reads config.toml at each start.
    Install again to change them.
    """
    system, home = manager(), home_path().absolute()
    system.check()
    if os.path.lexists(system.file) and not system.variables():
        raise SetupError(f"{system.file} was not written by standfast. Move it away, and try again.")
    # Clients may be set up for the port and the upstream that were chosen before.
    adopt_service_settings(home)
    flags = {"port": port, "upstream": upstream}
    chosen = settings.load(**flags)
    usual = usual_port(settings.load())
    if chosen.port == 0:
        raise SetupError("A service needs a port that stays the same. Choose one with --port.")
    if chosen.team:
        raise SetupError("This service is for one person. For a team's server, use deploy/install.sh.")
    carried = _carried(chosen) | {variable_of(k): str(v) for k, v in flags.items() if v is not None}
    variables = carried | {"STANDFAST_HOME": str(home), SERVICE: "1"}
    command = [*installed_command(), "serve"]
    if odd := [
        name
        for name, value in {**variables, "The program's path": command[0]}.items()
        if not value.isprintable()
    ]:
        raise SetupError(
            f"{odd[0]} holds a line break or another character that a service's file cannot hold."
        )
    _check_room(system, make_home(home), chosen.host, chosen.port)
    if notice := notice_due(chosen):  # nobody reads the log
        say(notice, "\n", wrap=False)
    earlier = system.variables().get("STANDFAST_HOME", str(home))
    system.stop()
    try:
        system.file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"Cannot write {system.file}: {error.strerror}.") from error
    # A proxy's URL or an upstream's may hold a password.
    write_private(system.file, system.describe(command, variables, home / LOG))
    say(f"Wrote {system.file}", wrap=False)
    if carried:
        say(f"It keeps {', '.join(carried)}.")
    if earlier != str(home):
        say(f"It replaces the service for the home {earlier}.", wrap=False)
    _start(system, home)
    say(system.lifetime())
    for client in clients_written(home) if chosen.port != usual else ():
        say(f"If {client} was set up for port {usual}, run `standfast setup {client} --write` again.")
    if is_logged_in(home):
        say(
            "You are logged in to a team's server, so `run` and `setup` use that one until `standfast logout`."
        )
    elif not clients_written(home):
        say("Next, point a client at it: `standfast setup codex --write`. `standfast run` uses it too.")


@app.command()
def status(as_json: AsJson = False) -> None:
    """Say whether the service runs. Exits 1 if it does not."""
    system = manager()
    installed = bool(system.variables())
    home = _home(system) if installed else home_path()
    if installed:
        system.check()
    pid, failed = system.state() if installed else (0, False)
    server = find_server(home)
    ours = server if server and server.started_by == "service" else None
    word = "running" if ours else "starting" if pid else "failed" if failed else "stopped"
    answer = {
        "installed": installed,
        "running": bool(ours),
        "state": word if installed else "not installed",
        "url": ours.url if ours else None,
        "pid": pid or None,
        "file": str(system.file),
        "home": str(home),
        "log": str(home / LOG),
    }
    exit_if_json(as_json, answer, failed=not ours)
    if ours:
        say(_running(ours), wrap=False)
        say(system.lifetime())
    elif not installed:
        say("The service is not installed. `standfast service install` keeps the proxy running.")
    elif word == "starting":
        say("The service is starting or stopping.")
    else:
        cause = f"The service has failed. {last_words(home)}" if failed else "The service is stopped."
        say(f"{cause} Start it with `standfast service start`.")
    if server and not ours:
        say(_other(server))
    if installed:
        say(f"File  {system.file}\nHome  {home}\nLog   {home / LOG}", wrap=False)
    raise Exit(not ours)


@app.command()
def start() -> None:
    """Start the service again after a stop."""
    system = _installed()
    if (server := find_server(_home(system))) and server.started_by == "service":
        return say(_running(server), wrap=False)
    return restart()


@app.command()
def restart() -> None:
    """Let open replies finish, and start anew. Do this after an upgrade, or a change to config.toml."""
    system = _installed()
    home = _home(system)
    # A mistake in the settings is better found while the old proxy still runs.
    os.environ.update({k: v for k, v in system.variables().items() if k.startswith("STANDFAST_")})
    settings.load()
    system.stop()
    _start(system, make_home(home))


@app.command()
def stop() -> None:
    """Stop the service until `standfast service start`, or your next login."""
    system = _installed()
    system.stop()
    say("The service is stopped until `standfast service start`, or your next login.")
    _warn_of_clients(_home(system))


@app.command()
def uninstall() -> None:
    """Stop the service and remove it. Your sessions and rules stay."""
    system = manager()
    if not system.variables():
        return say("The service is not installed.")
    home = _home(system)
    try:
        system.stop()
    except SetupError:
        if (server := find_server(home)) and server.started_by == "service":
            raise
    system.remove()
    say(f"Removed {system.file}\nYour sessions and rules stay in {home}", wrap=False)
    return _warn_of_clients(home)


def _installed() -> Manager:
    system = manager()
    system.check()
    if not system.variables():
        raise SetupError("The service is not installed. Run `standfast service install`.")
    return system


def _home(system: Manager) -> Path:
    return Path(system.variables()["STANDFAST_HOME"])


def _carried(chosen: Settings) -> dict[str, str]:
    """A path is made absolute, since the service starts in another folder."""
    own = {variable_of(key): value for key, value in chosen if key != "home"}
    return {
        name: str(Path(value).expanduser().absolute())
        if name in _PATHS or isinstance(own.get(name), Path)
        else value
        for name, value in sorted(os.environ.items())
        if value and (name in own or name in _PATHS or _CARRIED.fullmatch(name))
    }


def _check_room(system: Manager, home: Path, host: str, port: int) -> None:
    """The service takes the port from its earlier self, or from a proxy that `run` started, and from nothing else."""
    server = find_server(home)
    if server and not server.started_by:
        raise SetupError(f"{_other(server)} Stop it, and try again.")
    with suppress(KeyError):
        server = server or find_server(_home(system))
    if not (server and server.started_by and server.url.endswith(f":{port}")):
        listen(host, port).close()


def _start(system: Manager, home: Path) -> None:
    (home / LOG).touch(0o600)
    logged, deadline = log_size(home), time.monotonic() + START_SECONDS
    system.start()
    while not ((server := find_server(home)) and server.started_by == "service"):
        if system.state().failed or time.monotonic() > deadline:
            system.stop()
            raise SetupError(
                f"The service did not start. {last_words(home, logged)} Then run `standfast service start`."
            )
        time.sleep(0.1)
    say(_running(server), wrap=False)


def _running(server: Presence) -> str:
    health = "" if server.health == "ok" else f" It is {server.health}: its log gives the cause."
    return f"The service is running at {server.url}, as process {server.pid}.{health}"


def _other(server: Presence) -> str:
    command = "run" if server.started_by else "serve"
    whose = f"that `standfast {command}` started" if server.variables else "of an earlier release"
    return f"A proxy {whose} is running at {server.url}, as process {server.pid}."


def _warn_of_clients(home: Path) -> None:
    for client in clients_written(home):
        say(
            f"{client} is still set up for the proxy, and needs it. To end that: `standfast setup {client} --undo`"
        )
