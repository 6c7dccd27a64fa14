"""The filters that the audit commands share."""

from datetime import datetime
from typing import Annotated, Literal

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from proxy.operations.audit import Scope
from proxy.times import read_time, spelled

_PANEL = "Filters"

Session = Annotated[
    str,
    typer.Option("--session", "-s", help="Its id, the start of its id, or its name.", rich_help_panel=_PANEL),
]
User = Annotated[str, typer.Option(help="On a team: one user's only.", rich_help_panel=_PANEL)]
Since = Annotated[
    str, typer.Option(help='"2h ago", "monday", "2026-12-23 15:00".', metavar="TIME", rich_help_panel=_PANEL)
]
Until = Annotated[str, typer.Option(help="A day counts whole.", metavar="TIME", rich_help_panel=_PANEL)]
Kind = Annotated[
    Literal["turn", "compaction", "side", "extractor"] | None,
    typer.Option(case_sensitive=False, rich_help_panel=_PANEL),
]
Model = Annotated[str, typer.Option(help="Any part of its name.", rich_help_panel=_PANEL)]
Client = Annotated[str, typer.Option(help="Such as codex, or generic.", rich_help_panel=_PANEL)]
Window = Annotated[int | None, typer.Option(min=0, help="Its number.", rich_help_panel=_PANEL)]
Carried = Annotated[
    Literal["native", "pinned", "absent"] | None,
    typer.Option(help="Some entry was carried this way.", case_sensitive=False, rich_help_panel=_PANEL),
]
Failed = Annotated[
    bool, typer.Option("--failed", help="Those that ended in an error.", rich_help_panel=_PANEL)
]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, max=1000, help="How many of the latest.")]
Before = Annotated[int, typer.Option(min=0, metavar="REQUEST", help="Go on from here.", show_default=False)]
Raw = Annotated[bool, typer.Option("--raw", help="Do not mask credentials.")]

errors = Console(stderr=True, highlight=False, markup=False, emoji=False)


def scope(session: str, user: str, since: str, until: str) -> Scope:
    """A typed time is read here, in the zone of whoever typed it: a team's server may be in another."""
    return Scope(
        session=session,
        user=user,
        since=since and read_time(since, edge="start").isoformat(),
        until=until and read_time(until, edge="end").isoformat(),
    )


def local(timestamp: str) -> str:
    return spelled(datetime.fromisoformat(timestamp).astimezone())


def progress() -> Progress:
    """A bar on the terminal, and nothing in a pipe or a log."""
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    return Progress(
        *columns, console=errors, transient=True, redirect_stdout=False, disable=not errors.is_terminal
    )
