"""`standfast demo`."""

import asyncio
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from proxy.cli.output import console

if TYPE_CHECKING:
    from proxy.server.wiring import Server


def demo(
    with_console: Annotated[
        bool, Option("--console", help="Then open the console on the demo's data.")
    ] = False,
    browser: Annotated[bool, Option("--open/--no-open", help="With --console: open a browser.")] = True,
) -> None:
    """See what a model receives after a compaction, without standfast and with it.

    It runs offline against a scripted model, needs no key, and leaves your own ledger alone.
    """
    with suppress(KeyboardInterrupt):
        asyncio.run(_run(with_console, browser))


async def _run(with_console: bool, browser: bool) -> None:
    from proxy.cli.demo.play import played

    async with played(console) as app:
        console.print("\nTry it on your own agent: standfast run -- codex   (or: standfast serve)")
        if with_console:
            await asyncio.to_thread(_open_console, app, browser)
            console.print("The session goes on there. Press Ctrl-C to stop and erase it.")
            await asyncio.Event().wait()


def _open_console(app: "Server", browser: bool) -> None:
    from proxy.cli.sessions.console import open_console
    from proxy.operations.access import Access
    from proxy.operations.console import console_link

    with closing(app.connect()) as database:
        link = console_link(Access(database, app.settings.home))["link"]
    open_console(app.url, link, browser=browser)
