"""`standfast setup`."""

import sys
import sysconfig
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from proxy import settings
from proxy.addresses import NAMED
from proxy.api.login import saved_login
from proxy.cli.launch.clients import CLIENTS, client_for
from proxy.cli.launch.clients.client import McpServer
from proxy.home import SetupError
from proxy.presence import find_server


def setup(
    client: Annotated[str, Argument(help=f"One of {', '.join(CLIENTS)}, or `other`.")],
    upstream: Annotated[str, Option(help="The name of an upstream to send it to.")] = "",
) -> None:
    """Print the permanent configuration for a client. Nothing is written."""
    name = client.strip().lower().replace(" ", "-").removesuffix("-code")
    if name not in (*CLIENTS, "other"):
        raise SetupError(
            f"standfast has no set-up for `{client}`. Choose from {', '.join(CLIENTS)}, or `other`."
        )
    chosen = settings.load()
    if login := saved_login(chosen.home):
        root, note = login.root, "# This holds your token, so keep it out of version control."
        note += f"\n# The client must also trust {login.ca}" if login.ca else ""
    else:
        server = find_server(chosen.home)
        root = server.url if server else f"http://127.0.0.1:{chosen.port}"
        note = "# The client then needs `standfast serve` to be running, with its provider as the upstream."
    root += f"{NAMED}{upstream}" if upstream else ""
    mcp = McpServer([str(_script()), "mcp"], {"STANDFAST_HOME": str(chosen.home.absolute())})
    print(f"{note}\n\n{client_for(name).setup(root, mcp)}")


def _script() -> Path:
    """The path by which standfast was called. If that is a link, it outlasts a new installation."""
    called = Path(sys.argv[0]).absolute()
    return called if called.stem == "standfast" else Path(sysconfig.get_path("scripts"), "standfast")
