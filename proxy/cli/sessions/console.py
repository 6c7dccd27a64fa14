"""`standfast console`."""

import webbrowser
from typing import Annotated

import typer

from proxy.api.login import saved_login
from proxy.cli.calling import call
from proxy.home import SetupError, home_path
from proxy.operations.console import LINK_SECONDS, console_link
from proxy.presence import find_server
from proxy.terminal import inert


def console(
    browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the browser, or only print the link.")
    ] = True,
) -> None:
    """Open the web console, signed in. The link is printed too, and works once."""
    open_console(_server_url(), call(console_link)["link"], browser=browser)


def open_console(url: str, link: str, *, browser: bool = True) -> None:
    """Print the address of a link from `console_link` on the server at `url`, and open it."""
    address = url.rstrip("/") + link
    print(f"This link signs you in to the console. It works once, within {LINK_SECONDS // 60} minutes.")
    print(inert(address), flush=True)
    if browser:
        webbrowser.open(address)


def _server_url() -> str:
    home = home_path()
    if login := saved_login(home):
        return login.url
    server = find_server(home)
    if server is None:
        raise SetupError("The console is served by the proxy, which is not running. Start `standfast serve`.")
    return server.public_url if server.team else server.url
