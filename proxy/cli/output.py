"""What every command prints with. Recorded text goes through `text`, so it is never read as markup."""

import json
from datetime import datetime
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from proxy.terminal import inert, one_line

if TYPE_CHECKING:
    from rich.table import Table

console = Console(highlight=False, markup=False, emoji=False)


def print_json(value: object) -> None:
    # JSON escapes the C0 controls itself; the others that a terminal obeys are escaped here.
    print(inert(json.dumps(value, indent=2, ensure_ascii=False)))


def text(value: str, style: str = "", most: int | None = None) -> Text:
    return Text(one_line(value, most), style)


def table(*headings: str, wide: str = "") -> "Table":
    """Only the `wide` column wraps."""
    from rich import box
    from rich.table import Table

    made = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="bold", collapse_padding=True
    )
    for heading in headings:
        made.add_column(heading, no_wrap=heading != wide, overflow="fold")
    return made


def heading(title: str) -> None:
    console.print(f"\n{title}", style="bold")


def clock(timestamp: str) -> str:
    """A time in the local zone, with its date unless that is today."""
    moment = datetime.fromisoformat(timestamp).astimezone()
    return moment.strftime("%H:%M:%S" if moment.date() == datetime.now().date() else "%Y-%m-%d %H:%M")
