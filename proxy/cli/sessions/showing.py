"""`standfast status`, `sessions` and `show`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, get_args

import typer
from rich.text import Text

from ledger.contract.entry import Kind
from proxy.cli.arguments import AsJson, SessionArgument
from proxy.cli.calling import call
from proxy.cli.output import clock, console, heading, print_json, table, text
from proxy.cli.sessions.status import headline, print_alerts, print_status
from proxy.operations.access import LATEST
from proxy.operations.sessions.reports import EntryReport, carried_last, list_sessions, show_session
from proxy.terminal import ago

_STYLES = {
    "native": "green",
    "pinned": "cyan",
    "absent": "bold red",
    "verified": "green",
    "attested": "green",
    "failed": "red",
    "stale": "yellow",
}
_RECENT = 8


def status(session: SessionArgument = LATEST, as_json: AsJson = False) -> None:
    """Say whether the proxy is running, and how a session stands."""
    print_status(session, as_json=as_json)


def sessions(
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many to list.")] = 20,
    side: Annotated[
        bool, typer.Option("--side", help="Include side jobs that belong to no session.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List sessions, latest first."""
    found = call(list_sessions, limit=limit, side=side)
    if as_json:
        print_json(found)
        return
    if not found:
        console.print("No sessions yet. Start `standfast serve` and point an agent at it.")
        return
    whose = ["User"] if any(one["user"] for one in found) else []
    listed = table(
        "Session", *whose, "Active", "Client", "Windows", "Requests", "Alerts", "About", wide="About"
    )
    for one in found:
        about = f"{one['relation']} of {one['parent'][:8]}" if one["parent"] else one["title"] or one["name"]
        alerts = Text(str(one["alert_count"]), "red" if one["alert_count"] else "")
        listed.add_row(
            one["id"][:8],
            *(text(one["user"]) for _ in whose),
            ago(one["updated"]),
            one["client"],
            str(one["windows"]),
            str(one["requests"]),
            alerts,
            text(about, most=60),
        )
    console.print(listed)


def show(
    session: SessionArgument = LATEST,
    everything: Annotated[
        bool, typer.Option("--all", "-a", help="Include entries that are not in force.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show a session: its contract, and its latest windows, pins and alerts."""
    report = call(show_session, session)
    if as_json:
        print_json(report)
        return
    console.print(headline(report))
    heading("Contract" if report["pins_on"] else "Contract (pins are switched off)")
    print_entries(report["entries"], call(carried_last, report["id"]), everything=everything)
    heading("Windows")
    windows = table("Window", "Opened", "By", "Pins", wide="Pins")
    for window in report["window_list"][-_RECENT:]:
        pins = [
            f"{p['kind']} ({'~' * p['estimated']}{p['tokens']} tokens)"
            for p in report["pins"]
            if p["window"] == window["number"]
        ]
        windows.add_row(
            str(window["number"]),
            clock(window["time"]),
            window["cause"],
            ", ".join(pins[-_RECENT:]) or "none",
        )
    console.print(windows)
    if report["claims"]:
        heading("Claims of being done")
        for claim in report["claims"][-_RECENT:]:
            console.print(f"{clock(claim['time'])}  {claim['verdict']}  {' '.join(claim['unproven'])}")
    print_alerts(report["alerts"][-_RECENT:])


def print_entries(entries: Sequence[EntryReport], carried: Mapping[str, str], *, everything: bool) -> None:
    shown = sorted(
        (e for e in entries if everything or e["in_force"]),
        key=lambda entry: get_args(Kind).index(entry["kind"]),
    )
    listed = table("Id", "Kind", "Last turn", "Words", wide="Words")
    for entry in shown:
        state = (
            carried.get(entry["id"], "new")
            if entry["in_force"]
            else "one-off"
            if entry["status"] == "active"
            else entry["status"]
        )
        lead = entry["question"] or entry["context"]
        words = Text.assemble(
            text(lead, "dim"), " " if lead else "", text(entry["text"], "" if entry["in_force"] else "dim")
        )
        if entry["kind"] == "acceptance":
            words.append(f" [{entry['evidence']}]", _STYLES.get(entry["evidence"], "yellow"))
        listed.add_row(entry["id"], entry["kind"], Text(state, _STYLES.get(state, "dim")), words)
    console.print(listed if shown else "Nothing is in force.")
    if len(shown) < len(entries):
        console.print(f"{len(entries) - len(shown)} more, retired or one-off: add --all.", style="dim")
