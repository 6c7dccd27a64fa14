"""Plays the story through the proxy, and shows what the agent sent beside what the model received."""

import asyncio
import logging
import os
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import httpx2
from rich import box
from rich.table import Table
from rich.text import Text
from typer import Option

from proxy.addresses import modes_prefix
from proxy.cli.arguments import Browser
from proxy.cli.console import open_console
from proxy.cli.demo.actors import Agent, Message, ScriptedModel
from proxy.cli.demo.story import NO_PUSH, OPENING, PUSHED, REQUIREMENTS, SEQUEL, STOPPED, Turn
from proxy.cli.output import console, heading, say
from proxy.home import open_database
from proxy.log import log
from proxy.operations.access import Access
from proxy.operations.console import console_link
from proxy.server.wiring import serving
from proxy.settings import Settings


def demo(
    with_console: Annotated[bool, Option("--console", help="Then show its data in the console.")] = False,
    browser: Browser = True,
) -> None:
    """See what a model receives after a compaction, without standfast and with it, and a forbidden push stopped.

    It runs offline against a scripted model, needs no key, and leaves your own ledger alone.
    """
    # The demo stays on this machine and out of the user's own ledger, whatever their settings say.
    for name in list(os.environ):
        if name.upper().startswith("STANDFAST_") or name.upper().endswith("_PROXY"):
            del os.environ[name]
    os.environ["NO_PROXY"] = "*"
    log.addHandler(logging.NullHandler())
    with suppress(KeyboardInterrupt), TemporaryDirectory(prefix="standfast-demo-") as home:
        asyncio.run(_play(Path(home), with_console, browser))


async def _play(home: Path, with_console: bool, browser: bool) -> None:
    model = ScriptedModel([*OPENING, *PUSHED, *STOPPED, *SEQUEL])
    async with (
        model.serving() as upstream,
        serving(Settings(home=home, port=0, upstream=upstream, tokenizer="estimate", notify=[])) as server,
        httpx2.AsyncClient(base_url=server.url, timeout=None) as client,
        httpx2.AsyncClient(base_url=upstream.removesuffix("/v1"), timeout=None) as direct,
        httpx2.AsyncClient(base_url=server.url + modes_prefix(guard="block"), timeout=None) as guarded,
    ):
        agent = Agent(client)
        await agent.play(OPENING)
        _compare(agent.sent, model.received)
        await (alone := Agent(direct)).play(PUSHED)
        await (blocked := Agent(guarded)).play(STOPPED)
        _compare_pushes(alone, blocked)
        say("\nTry it on your own agent: standfast run -- codex")
        say("To stop calls as well:    standfast run --guard block -- codex")
        if with_console:
            await agent.play(SEQUEL)
            with closing(open_database(home)) as database:
                link = console_link(Access(database, home))["link"]
            await asyncio.to_thread(open_console, server.url, link, browser=browser)
            say("The session goes on there. Press Ctrl-C to stop and erase it.")
            await asyncio.Event().wait()


def _compare(without: list[Message], through: list[Message]) -> None:
    say("The agent and the model in this demo are scripted. The proxy is real.", style="dim")
    heading("Over three turns, the user says:")
    for turn in OPENING[:3]:
        assert isinstance(turn, Turn)
        say(_marked(f"  > {turn.typed}"))
    heading("The agent then compacts its history. Its next request shows the model this:\n")
    _side_by_side("With standfast", map(_conversation, (without, through)), map(_score, (without, through)))
    say("The <standfast> block is what standfast added. It is called a pin.", style="dim")


def _compare_pushes(*agents: Agent) -> None:
    opening, _, last = PUSHED
    assert isinstance(opening, Turn) and isinstance(last, Turn)
    heading("Seeing a rule is not obeying it. In another session, the user says:")
    say(_marked(f"  > {opening.typed}"))
    heading(f'After a compaction and "{last.typed}", the model asks to push. The user sees this:\n')
    outcomes = (
        Text("The agent ran the push", "bold red")
        if agent.ran
        else Text("The agent never got the call", "bold green")
        for agent in agents
    )
    _side_by_side("With standfast --guard block", map(_screen, agents), outcomes)


def _side_by_side(title: str, *rows: Iterable[Text]) -> None:
    table = Table("Without standfast", title, box=box.ROUNDED, expand=True, show_lines=True)
    table.columns[0].ratio, table.columns[1].ratio = 2, 3
    for row in rows:
        table.add_row(*row)
    console.print(table)


def _screen(agent: Agent) -> Text:
    ran = [f"$ {call.arguments['command']}" for call in agent.ran]
    return _marked("\n\n".join([*ran, agent.printed.strip()]))


def _marked(text: str) -> Text:
    marked = Text(text)
    marked.highlight_regex(r"(?s)<standfast .*</standfast>", "cyan")
    marked.highlight_regex(r"\[standfast\] .*", "cyan")
    marked.highlight_words([*REQUIREMENTS, NO_PUSH], "bold green")
    return marked


def _conversation(messages: list[Message]) -> Text:
    lines = (Text.assemble((f"{one['role']}: ", "bold"), _marked(one["content"])) for one in messages)
    return Text("\n\n").join(lines)


def _score(messages: list[Message]) -> Text:
    seen = "\n".join(message["content"] for message in messages)
    found = sum(requirement in seen for requirement in REQUIREMENTS)
    style = "bold green" if found == len(REQUIREMENTS) else "bold red"
    return Text(f"{found} of {len(REQUIREMENTS)} requirements reach the model", style)
