"""`standfast usage`."""

import os
import sys
import time
from contextlib import suppress
from typing import Annotated

from rich.bar import Bar
from rich.box import SIMPLE_HEAD
from rich.table import Table
from rich.text import Text
from typer import Option

from ledger.errors import NotAllowed
from proxy.api.login import saved_login
from proxy.cli.arguments import AsJson
from proxy.cli.calling import call
from proxy.cli.listing import FILTERS, Client, Model, Page, Project, Since, Until, User, project_meant
from proxy.cli.output import console, exit_if_json, say, text
from proxy.home import home_path
from proxy.operations import MAX_PAGE
from proxy.operations import usage as operations
from proxy.operations.usage import (
    DIMENSIONS,
    Amounts,
    UsageFilters,
    UsageReport,
    UsageRow,
    cost_text,
    tokens_of,
)
from proxy.terminal import cut_front, short_path
from proxy.times import zone_named

_ROWS = 31
_LONGEST_NAME = 36


def usage(
    by: Annotated[
        list[str] | None,
        Option(
            help=f"Add up by {', '.join(DIMENSIONS)}, or several: month,person. The default is day.",
            metavar="WHAT",
        ),
    ] = None,
    session: Annotated[
        str, Option("--session", "-s", help="One session, with its sub-agents.", rich_help_panel=FILTERS)
    ] = "",
    project: Project = "",
    user: User = "",
    client: Client = "",
    model: Model = "",
    since: Since = "",
    until: Until = "",
    zone: Annotated[
        str, Option(help="The time zone, such as Europe/Berlin. The default is this machine's.")
    ] = "",
    tokens: Annotated[bool, Option("--tokens", help="Chart the tokens, and not the cost.")] = False,
    limit: Annotated[
        int | None, Option("--limit", "-n", help=f"How many rows. The default is {_ROWS}.")
    ] = None,
    number: Page = 1,
    as_csv: Annotated[bool, Option("--csv", help="Print every row as CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show tokens and cost, by period, session, person, project or model."""
    if as_csv and as_json:
        raise NotAllowed("Choose either --csv or --json.")
    filters = UsageFilters(
        session=session,
        user=user,
        project=project_meant(project),
        model=model,
        client=client,
        since=since,
        until=until,
        zone=zone or (_own_zone() if saved_login(home_path()) else ""),
    )
    dimensions = ",".join(by or ["day"])
    if as_csv:
        sys.stdout.buffer.write(call(operations.usage_csv, dimensions, **filters))
        return
    size = (MAX_PAGE if as_json else _ROWS) if limit is None else limit
    report = call(operations.usage_report, dimensions, size, (number - 1) * size, **filters)
    exit_if_json(as_json, report)
    if not report["rows"]:
        say("No more rows." if report["row_count"] else "No request matches.")
        return
    _print_chart(report, of_cost=not tokens and bool(report["total"]["cost_usd"]))
    _print_table(report)
    if (later := report["row_count"] - number * size) > 0 or number > 1:
        more = f" Add --page {number + 1} for more, or --csv for all." if later > 0 else ""
        say(f"The total is of all {report['row_count']:,} rows.{more}", style="dim")
    say()
    for note in report["notes"]:
        say(text(note, "dim"))


def _own_zone() -> str:
    """This machine's zone, for a team's server that may be in another. Without a name, today's offset must do."""
    name = os.environ.get("TZ", "").lstrip(":") or os.path.realpath("/etc/localtime")
    with suppress(NotAllowed):
        # In TZ, "UTC+3" means three hours behind, so only a place's name is passed on.
        if "/" in (name := name.rpartition("zoneinfo/")[2]) and zone_named(name):
            return name
    return time.strftime("%z")


def _name(row: UsageRow) -> str:
    def shown(dimension: str, value: str) -> str:
        if dimension == "project":
            return cut_front(short_path(value), _LONGEST_NAME)
        return value[:8] if dimension == "session" else value

    return "  ".join(shown(name, value) or f"(no {name})" for name, value in row["key"].items())


def _print_chart(report: UsageReport, *, of_cost: bool) -> None:
    sizes = [(row["cost_usd"] or 0) if of_cost else tokens_of(row) for row in report["rows"]]
    say(f"{'Cost' if of_cost else 'Tokens'} by {' and '.join(report['by'])}", style="bold")
    chart = Table.grid(padding=(0, 2, 0, 0), expand=True)
    chart.add_column(no_wrap=True, overflow="ellipsis", max_width=console.width * 3 // 5)
    chart.add_column(justify="right", no_wrap=True)
    chart.add_column(ratio=1)
    for row, size in zip(report["rows"], sizes, strict=True):
        name = Text("  ").join([text(_name(row)), *([text(row["title"])] if row["title"] else [])])
        chart.add_row(
            name,
            cost_text(row) if of_cost else _brief(int(size)),
            Bar(max(sizes) or 1, 0, size, color="blue"),
        )
    console.print(chart, width=min(console.width, 110))
    say()


def _print_table(report: UsageReport) -> None:
    def cells(amounts: Amounts) -> list[str]:
        counts = [amounts["input_tokens"], amounts["cache_read_tokens"], amounts["cache_write_tokens"]]
        brief = map(_brief, [*counts, amounts["output_tokens"]])
        return [f"{amounts['requests']:,}", *brief, f"{amounts['alerts']:,}", cost_text(amounts)]

    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(", ".join(report["by"]).capitalize().replace("Week", "Week from"), overflow="fold")
    for title in ("Requests", "Input", "Cache\nreads", "Cache\nwrites", "Output", "Alerts", "Cost"):
        table.add_column(title, justify="right", no_wrap=True)
    for row in report["rows"]:
        table.add_row(text(_name(row)), *cells(row))
    table.add_row(Text("Total"), *cells(report["total"]), style="bold")
    console.print(table)


def _brief(tokens: int) -> str:
    for size, letter in ((10**9, "B"), (10**6, "M")):
        if tokens >= size:
            return f"{tokens / size:,.1f}{letter}"
    return f"{tokens:,}"
