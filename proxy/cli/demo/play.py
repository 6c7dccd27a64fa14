"""Plays the story twice, without standfast and through it, and shows what the model received."""

import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from openai import AsyncOpenAI
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from proxy.cli.demo.agent import Agent
from proxy.cli.demo.model import scripted_model
from proxy.cli.demo.story import OPENING, REQUIREMENTS, SEQUEL, Turn
from proxy.log import log
from proxy.server.wiring import Server, serving
from proxy.settings import Settings

Messages = list[dict[str, Any]]


@asynccontextmanager
async def played(console: Console) -> AsyncIterator[Server]:
    """Show the comparison. The proxy and its throwaway ledger last until the block ends."""
    # The demo stays on this machine and out of the user's own ledger, whatever their settings say.
    for name in [
        name
        for name in os.environ
        if name.startswith(("STANDFAST_", "OPENAI_")) or name.lower().endswith("_proxy")
    ]:
        del os.environ[name]
    os.environ["NO_PROXY"] = "*"
    log.addHandler(logging.NullHandler())
    with TemporaryDirectory(prefix="standfast-demo-") as home:
        async with scripted_model() as model:
            settings = Settings(home=Path(home), port=0, upstream=f"{model.url}/v1", tokenizer="estimate")
            async with (
                serving(settings) as app,
                _client(model.url) as direct,
                _client(app.url) as proxied,
            ):
                received = []
                for agent in (Agent(direct), Agent(proxied)):
                    model.learn(OPENING)
                    await agent.play(OPENING)
                    received.append(model.last_messages)
                _show(console, *received)
                model.learn(SEQUEL)
                await agent.play(SEQUEL)
                yield app


def _client(url: str) -> AsyncOpenAI:
    return AsyncOpenAI(base_url=f"{url}/v1", api_key="none-needed", max_retries=0)


def _show(console: Console, without: Messages, through: Messages) -> None:
    console.print("The model in this demo is scripted. The proxy and the openai SDK are real.\n", style="dim")
    console.print("Over three turns, the user says:", style="bold")
    for turn in OPENING[:3]:
        assert isinstance(turn, Turn)
        console.print(_marked(f"  > {turn.typed}"))
    console.print(
        "\nThe agent then compacts its history. Its next request shows the model this:\n", style="bold"
    )
    table = Table("Without standfast", "With standfast", box=box.ROUNDED, expand=True, show_lines=True)
    table.columns[0].ratio, table.columns[1].ratio = 2, 3
    table.add_row(_conversation(without), _conversation(through))
    table.add_row(_score(without), _score(through))
    console.print(table)


def _marked(text: str) -> Text:
    marked = Text(text)
    marked.highlight_regex(r"(?s)<standfast .*</standfast>", "cyan")
    marked.highlight_words(REQUIREMENTS, "bold green")
    return marked


def _conversation(messages: Messages) -> Text:
    return Text("\n\n").join(
        Text.assemble((f"{m['role']}: ", "bold"), _marked(m["content"])) for m in messages
    )


def _score(messages: Messages) -> Text:
    found = sum(
        any(requirement in message["content"] for message in messages) for requirement in REQUIREMENTS
    )
    style = "bold green" if found == len(REQUIREMENTS) else "bold red"
    return Text(f"{found} of {len(REQUIREMENTS)} requirements reach the model", style)
