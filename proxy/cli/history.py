"""`standfast history`: search, list and read what a session's windows held."""

import sys
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from ledger.prompt import Role
from ledger.recovery.history import address
from ledger.words import CAUSES, ROLES
from proxy.cli.arguments import AsJson, SessionOption
from proxy.cli.calling import call
from proxy.cli.output import clock, exit_if_json, explain, print_table, say, text
from proxy.operations import history
from proxy.operations.access import LATEST
from proxy.terminal import inert

app = Typer(
    no_args_is_help=True,
    help="Search and read messages, also those that the model no longer sees.",
)

Window = Annotated[int | None, Option("--window", "-w", min=0, help="Only this window.")]
OfRole = Annotated[Role | None, Option("--role", help="Only this kind. `context` is what the client added.")]
Limit = Annotated[int, Option("--limit", "-n", min=1, max=999, help="How many to show.")]
Offset = Annotated[int, Option(min=0, help="How many to skip.")]


@app.command()
def search(
    words: Annotated[list[str], Argument(help="Words or parts of words. All must occur.")],
    session: SessionOption = LATEST,
    window: Window = None,
    role: OfRole = None,
    limit: Limit = 20,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """Find messages, latest first. Exits with 1 if there is none."""
    hits = call(history.search_history, session, " ".join(words), window, role, True, limit + 1, offset)
    exit_if_json(as_json, hits[:limit], failed=not hits)
    _print_items(hits, limit, offset, "No message holds all of that. Try fewer words, or a part of one.")
    raise Exit(not hits)


@app.command()
def windows(session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """List the windows."""
    found = call(history.list_windows, session)
    exit_if_json(as_json, found)
    rows = [
        (w["window_id"], clock(w["time"]), w["turns"], w["first_item"], w["items"], CAUSES[w["cause"]])
        for w in found
    ]
    print_table(rows, "Window", "Opened", "Turns", "First message", "Messages", "Opened because")
    explain("window")


@app.command()
def items(
    session: SessionOption = LATEST,
    window: Window = None,
    role: OfRole = None,
    limit: Limit = 100,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List messages, oldest first."""
    found = call(history.list_items, session, window, role, limit + 1, offset)
    exit_if_json(as_json, found[:limit])
    _print_items(found, limit, offset, "There is no such message.")


@app.command()
def read(
    item: Annotated[str, Argument(help="A message's number, or a standfast:// pointer.", metavar="MESSAGE")],
    session: SessionOption = LATEST,
    start: Annotated[int, Option(min=0, help="The first character, from 0.")] = 0,
    stop: Annotated[int | None, Option(min=0, help="The character to stop before.")] = None,
    raw: Annotated[bool, Option("--raw", help="Exactly: with credentials and control codes.")] = False,
) -> None:
    """Print a message, or a range of its characters."""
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


def _print_items(found: list[history.Hit], limit: int, offset: int, empty: str) -> None:
    rows = []
    for hit in found[:limit]:
        what, excerpt = text(hit["tool"] or ROLES[hit["role"]], most=24), text(hit["excerpt"], most=240)
        rows.append((hit["item_id"], hit["window_id"], what, f"{hit['characters']:,}", excerpt))
    print_table(rows, "Message", "Window", "What", "Size", "Text", empty=empty)
    if len(found) > limit:
        say(f"There are more: add --offset {offset + limit}.", style="dim")
    if rows:
        explain("window")
