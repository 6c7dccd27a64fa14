"""`standfast setup`."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from proxy import settings
from proxy.addresses import NAMED, origin_of
from proxy.api.login import Login, saved_login
from proxy.cli.launch.clients import CLIENTS, client_for
from proxy.cli.launch.clients.client import Client, Launch, McpServer
from proxy.cli.launch.configs import writing
from proxy.cli.launch.managers import start_command
from proxy.cli.launch.on_demand import installed_command, usual_port
from proxy.cli.launch.route import Route
from proxy.cli.output import say
from proxy.home import SetupError, home_path, make_home
from proxy.network import proxy_for
from proxy.presence import find_server
from proxy.relay.routing import Router
from proxy.settings import Settings


def setup(
    client: Annotated[str, Argument(help=f"One of {', '.join(CLIENTS)}, or `other`.")],
    write: Annotated[
        bool, Option("--write", help="Edit the client's own config, keeping its comments and a backup.")
    ] = False,
    undo: Annotated[bool, Option("--undo", help="Take out what --write put in.")] = False,
    upstream: Annotated[
        str, Option(help="The name of an upstream to send it to. With --write, also a URL.")
    ] = "",
    mcp: Annotated[bool, Option(help="With --write, give it the tools for history and notes.")] = True,
) -> None:
    """Point a client at the proxy for good, so that it needs no `standfast run`.

    With --write the client keeps its own provider and login. Without it, the lines are only printed.
    """
    name = client.strip().lower().replace(" ", "-").removesuffix("-code").removesuffix("-cli")
    if name not in (*CLIENTS, "other"):
        raise SetupError(
            f"standfast has no set-up for `{client}`. Choose from {', '.join(CLIENTS)}, or `other`."
        )
    if write and undo:
        raise SetupError("Choose either --write or --undo.")
    if undo:
        return _undo(client_for(name), home_path().absolute())
    chosen = settings.load()
    home, login = chosen.home.absolute(), saved_login(chosen.home)
    server = McpServer([*installed_command(), "mcp"], {"STANDFAST_HOME": str(home)})
    if write:
        return _write(client_for(name), chosen, login, upstream.strip(), server if mcp else None)
    if login:
        root, note = login.root, "# This holds your token, so keep it out of version control."
        note += f"\n# The client must also trust {login.ca}" if login.ca else ""
    else:
        root = _lasting_url(chosen)
        note = "# The client then needs `standfast serve` to be running, with its provider as the upstream."
    if name in CLIENTS:
        note += f"\n# Or let `standfast setup {name} --write` edit its config, and keep its own provider."
    root += f"{NAMED}{upstream}" if upstream else ""
    return print(f"{note}\n\n{client_for(name).setup(root, server)}")


def _lasting_url(chosen: Settings) -> str:
    """A proxy that `run` started may be on any port, and will go."""
    server, port = find_server(chosen.home), usual_port(chosen)
    return server.url if server and (server.started_by != "run" or not port) else f"http://127.0.0.1:{port}"


def _write(
    client: Client, chosen: Settings, login: Login | None, upstream: str, mcp: McpServer | None
) -> None:
    home, root = make_home(chosen.home).absolute(), login.root if login else _lasting_url(chosen)
    if root.endswith(":0"):
        raise SetupError("A client needs a port that stays the same. Set `port` to another number than 0.")
    known = Router(chosen).providers
    if upstream and not origin_of(upstream) and not login and upstream.lower() not in known:
        raise SetupError(f"--upstream takes a URL, or the name of an upstream: {', '.join(known)}.")
    with tempfile.TemporaryDirectory(prefix="standfast-") as empty:
        # Outside any project, only the user's own files count.
        launch = Launch(client.name, [], dict(os.environ), Path(empty), Path(empty))
        edits = client.edits(launch, Route(home, root, None, bool(login), upstream), mcp)
    for line in writing.write(home, client.name, edits, private=bool(login)):
        say(line, wrap=False)
    say(
        f"{client.title} uses the proxy from its next start. To end that: `standfast setup {client.name} --undo`"
    )
    if login:
        launch.warnings.append("The file now holds your token, so keep it out of version control.")
        launch.warnings += [f"{client.title} must also trust {login.ca}"] if login.ca else []
    else:
        if proxy_for(root):
            launch.warnings.append("Add 127.0.0.1 to NO_PROXY, or its requests will go to your HTTP proxy.")
        server = find_server(home)
        if not server or server.started_by == "run":
            state = "stops with the last `standfast run`" if server else "is not running"
            launch.warnings.append(f"It now needs the proxy, which {state}. Run {start_command(home)}.")
    for warning in launch.warnings:
        say(warning, style="yellow")


def _undo(client: Client, home: Path) -> None:
    if client.name not in writing.clients_written(home):
        return say(f"There is nothing to undo: `setup --write` has not edited the files of {client.title}.")
    for line in writing.undo(home, client.name):
        say(line, wrap=False)
    return say(f"The change holds from the next start of {client.title}.")
