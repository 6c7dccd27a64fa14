"""`standfast sessions`."""

from typing import Annotated

from rich.text import Text
from typer import Option

from proxy.cli.arguments import AsJson, Limit
from proxy.cli.calling import call
from proxy.cli.output import exit_if_json, print_table, text
from proxy.operations import listing as operations
from proxy.terminal import ago


def sessions(
    limit: Limit = 20,
    side: Annotated[bool, Option("--side", help="Include side jobs that belong to no session.")] = False,
    as_json: AsJson = False,
) -> None:
    """List sessions, latest first."""
    found = call(operations.list_sessions, limit=limit, side=side)
    exit_if_json(as_json, found)
    rows = []
    for one in found:
        about = f"{one['relation']} of {one['parent'][:8]}" if one["parent"] else one["title"] or one["name"]
        alerts = Text(str(one["alert_count"]), "red" if one["alert_count"] else "")
        who = (one["id"][:8], one["user"] or None, ago(one["updated"]), one["client"])
        rows.append((*who, one["windows"], one["requests"], alerts, text(about, most=60)))
    headings = ("Session", "User", "Active", "Client", "Windows", "Requests", "Alerts", "About")
    print_table(rows, *headings, empty="No sessions yet. Start `standfast serve` and point an agent at it.")
