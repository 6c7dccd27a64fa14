"""`standfast console`."""

import webbrowser

from proxy.api.login import saved_login
from proxy.cli.arguments import Browser
from proxy.cli.calling import call
from proxy.home import SetupError, home_path
from proxy.operations.console import LINK_SECONDS, console_link
from proxy.presence import find_server
from proxy.terminal import inert


def console(browser: Browser = True) -> None:
    """Open the web console, signed in. The link is printed too, and works once."""
    if login := saved_login(home_path()):
        url = login.url
    elif server := find_server(home_path()):
        url = server.public_url if server.team else server.url
    else:
        raise SetupError("The console is served by the proxy, which is not running. Start `standfast serve`.")
    open_console(url, call(console_link)["link"], browser=browser)


def open_console(url: str, link: str, *, browser: bool) -> None:
    """Print the address of a link from `console_link` on the server at `url`, and open it."""
    address = url.rstrip("/") + link
    print(f"This link signs you in to the console. It works once, within {LINK_SECONDS // 60} minutes.")
    print(inert(address), flush=True)
    if browser:
        webbrowser.open(address)
