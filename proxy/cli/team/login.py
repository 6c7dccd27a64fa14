"""`standfast login` and `logout`."""

import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from proxy.addresses import IN_PATH
from proxy.api.login import Login, forget_login, save_login
from proxy.cli.output import console
from proxy.home import SetupError, home_path
from proxy.operations.users import who_am_i
from proxy.terminal import inert

_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def login(
    url: Annotated[str, typer.Argument(help="The server's URL, or the base URL that you were given.")],
    ca: Annotated[
        Path | None, typer.Option(help="The server's CA certificate, if it has a private one.")
    ] = None,
) -> None:
    """Make this machine's commands work on a team's server.

    It asks for your token, or reads it from standard input, unless the URL holds it.
    """
    from proxy.api.remote import call_remote

    root, token = _split(url.strip())
    if root.startswith("http:") and urlsplit(root).hostname not in _LOOPBACK:
        print("Warning: with http://, your token and prompts cross the network unencrypted.", file=sys.stderr)
    chosen = Login(root, token or _ask_for_token(), ca and ca.expanduser())
    if not (chosen.token.isascii() and chosen.token.isprintable()):
        raise SetupError("That is not a token. Paste the line that `standfast users add` printed.")
    caller = call_remote(chosen, who_am_i, {})
    save_login(home_path(), chosen)
    console.print(inert(f"Logged in to {root} as {caller['name']} ({caller['role']})."), soft_wrap=True)
    if caller["role"] != "auditor":
        console.print("Launch an agent through it with `standfast run -- codex`.")


def logout() -> None:
    """Forget the team's server and the token, and go back to this machine's own ledger."""
    found = forget_login(home_path())
    console.print(
        "Logged out. Commands use this machine's own ledger." if found else "You were not logged in."
    )


def _split(url: str) -> tuple[str, str]:
    """The server's root, and the token if the URL holds one."""
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
        usable = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
        )
    except ValueError:
        usable = False
    if not usable:
        raise SetupError("That is not a server's URL. It looks like https://devbox.example.com:7878.")
    prefix, _, rest = parts.path.partition(IN_PATH)
    return f"{parts.scheme}://{parts.netloc}{prefix.rstrip('/').removesuffix('/v1')}", rest.partition("/")[0]


def _ask_for_token() -> str:
    # Not an option: a command's arguments show in the process list and stay in the shell's history.
    typed = typer.prompt("Token", hide_input=True) if sys.stdin.isatty() else sys.stdin.read(1 << 16)
    lines = str(typed).replace("\ufeff", "").strip().splitlines()
    if not lines:
        raise SetupError("No token was given. Ask an admin for one, and pass it on standard input.")
    return lines[-1].strip()
