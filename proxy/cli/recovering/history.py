"""`standfast history`: search, list and read what a session's windows held."""

import sys
from typing import Annotated

import typer

from ledger.prompt import Role
from ledger.recovery.history import ROLE_NAMES, address
from proxy.cli.arguments import AsJson, SessionOption
from proxy.cli.calling import call
from proxy.cli.output import clock, console, print_json, table, text
from proxy.operations import history
from proxy.operations.access import LATEST
from proxy.terminal import inert

app = typer.Typer(add_completion=False, no_args_is_help=True, help="Search and read what old windows held.")

Window = Annotated[int | None, typer.Option("--window", "-w", min=0, help="Only this window.")]
OfRole = Annotated[Role | None, typer.Option("--role", help="Only items of this kind.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, max=999, help="How many to show.")]
Offset = Annotated[int, typer.Option(min=0, help="How many to skip.")]


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(help="Words or parts of words. All must occur.")],
    session: SessionOption = LATEST,
    window: Window = None,
    role: OfRole = None,
    limit: Limit = 20,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """Find items, latest first. Exits with 1 if there is none."""
    hits = call(history.search_history, session, " ".join(words), window, role, True, limit + 1, offset)
    _print_items(
        hits, limit, offset, as_json, "No item holds all of that. Try fewer words, or a part of one."
    )
    raise typer.Exit(0 if hits else 1)


@app.command()
def windows(session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """List the windows."""
    found = call(history.list_windows, session)
    if as_json:
        return print_json(found)
    rows = table("Window", "Opened", "By", "Turn requests", "First item", "Items")
    for w in found:
        cells = (w["window_id"], clock(w["time"]), w["cause"], w["turns"], w["first_item"], w["items"])
        rows.add_row(*map(str, cells))
    return console.print(rows)


@app.command()
def items(
    session: SessionOption = LATEST,
    window: Window = None,
    role: OfRole = None,
    limit: Limit = 100,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List items, oldest first."""
    found = call(history.list_items, session, window, role, limit + 1, offset)
    _print_items(found, limit, offset, as_json, "There is no such item.")


@app.command()
def read(
    item: Annotated[str, typer.Argument(help="An item's id, or a standfast:// pointer.")],
    session: SessionOption = LATEST,
    start: Annotated[int, typer.Option(min=0, help="The first character, from 0.")] = 0,
    stop: Annotated[int | None, typer.Option(min=0, help="The character to stop before.")] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Exactly: with credentials and control codes.")] = False,
) -> None:
    """Print an item, or a range of its characters."""
    if session == LATEST:
        session = address(item).session or session
    while True:
        part = call(history.read_item, session, item, start, stop, raw)
        if raw:
            sys.stdout.buffer.write(part["text"].encode())
        else:
            print(inert(part["text"]), end="")
        # The latest session may be another by the next part.
        session, start = part["session"], part["stop"]
        if start in (stop, part["characters"]):
            break
    if not raw and not part["text"].endswith("\n"):
        print()


def _print_items(found: list[history.Hit], limit: int, offset: int, as_json: bool, otherwise: str) -> None:
    if as_json:
        return print_json(found[:limit])
    rows = table("Item", "Window", "What", "Size", "Text", wide="Text")
    for hit in found[:limit]:
        rows.add_row(
            str(hit["item_id"]),
            str(hit["window_id"]),
            text(hit["tool"] or ROLE_NAMES[hit["role"]], most=24),
            f"{hit['characters']:,}",
            text(hit["excerpt"], most=240),
        )
    console.print(rows if found else otherwise)
    if len(found) > limit:
        console.print(f"There are more: add --offset {offset + limit}.", style="dim")
    return None
