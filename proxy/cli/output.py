"""What every command prints with. Nothing that passes through here is read as markup or as a control code."""

import json
import sys
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from ledger.words import WAYS, explained
from proxy.terminal import inert, one_line

if TYPE_CHECKING:
    from rich.progress import Progress

console = Console(highlight=False, markup=False, emoji=False)
errors = Console(stderr=True, highlight=False, markup=False, emoji=False)

STYLES = {
    **dict.fromkeys(("native", "verified", "attested", "ok"), "green"),
    **dict.fromkeys(("stale", "warning", "changed", "missing"), "yellow"),
    **dict.fromkeys(("absent", "unanswered", "failed", "degraded"), "bold red"),
    "pinned": "cyan",
}


def say(*parts: str | Text, style: str = "", wrap: bool = True) -> None:
    """Print one line. Switch `wrap` off for a line that holds something to copy."""
    safe = (inert(part) if isinstance(part, str) else part for part in parts)
    console.print(Text.assemble(*safe, style=style), soft_wrap=not wrap)


def heading(title: str) -> None:
    say(f"\n{title}", style="bold")


def text(value: str, style: str = "", most: int | None = None) -> Text:
    """Recorded text, on one line and with credentials masked."""
    return Text(one_line(value, most), style)


def state(word: str, otherwise: str = "") -> Text:
    """A word such as `pinned` or `failed`, in the colour that it has everywhere."""
    return text(WAYS[word], STYLES.get(word, otherwise))


def explain(*words: str) -> None:
    """Close with what these words mean, for someone who meets them here first."""
    say("\n", "\n".join(explained(" ".join(words))), style="dim")


def print_json(value: object) -> None:
    # JSON escapes the C0 controls itself; the others that a terminal obeys are escaped here.
    print(inert(json.dumps(value, indent=2, ensure_ascii=False)))


def exit_if_json(as_json: bool, value: object, *, failed: bool = False) -> None:
    """With --json, print the value and end the command."""
    if as_json:
        print_json(value)
        sys.exit(int(failed))


def print_table(rows: Iterable[Iterable[object]], *headings: str, empty: str = "") -> None:
    """Only the last column wraps, and a column that holds nothing but None is left out."""
    from rich.box import SIMPLE_HEAD
    from rich.table import Table

    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    columns = []
    for title, *cells in zip(headings, *rows, strict=True):
        if any(cell is not None for cell in cells):
            table.add_column(title, no_wrap=title != headings[-1], overflow="fold")
            columns.append(map(_cell, cells))
    for row in zip(*columns, strict=True):
        table.add_row(*row)
    if columns or empty:
        console.print(table if columns else empty)


def _cell(value: object) -> Text:
    return value if isinstance(value, Text) else text("" if value is None else str(value))


def print_fields(fields: dict[str, str], width: int) -> None:
    """A labelled line for each field that has a value."""
    for label, value in fields.items():
        if value:
            say(Text(label.ljust(width), "bold"), text(value))


def progress() -> "Progress":
    """A bar on the terminal, and nothing in a pipe or a log."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    return Progress(
        *columns, console=errors, transient=True, redirect_stdout=False, disable=not errors.is_terminal
    )


def clock(timestamp: str) -> str:
    """A time in the local zone, with its date unless that is today."""
    moment = datetime.fromisoformat(timestamp).astimezone()
    return moment.strftime("%H:%M:%S" if moment.date() == datetime.now().date() else "%Y-%m-%d %H:%M")
