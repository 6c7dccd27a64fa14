"""`standfast status`, `sessions` and `show`."""

from collections.abc import Sequence
from typing import Annotated

import typer
from rich.text import Text

from proxy.cli.arguments import AsJson, SessionArgument
from proxy.cli.calling import call
from proxy.cli.output import clock, console, heading, print_json, table, text
from proxy.cli.sessions.status import headline, last_turn, print_alerts, print_status
from proxy.operations.access import LATEST
from proxy.operations.sessions import (
    Contract,
    EntryReport,
    SessionReport,
    arranged,
    carried_last,
    lacking,
    list_sessions,
    show_session,
)
from proxy.terminal import ago, count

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
_MOST_CHARACTERS = 300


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
        bool, typer.Option("--all", "-a", help="Include what is only quoted, and what is retired.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show a session: its contract, and its latest windows, pins and alerts."""
    report = call(show_session, session)
    if as_json:
        print_json(report)
        return
    console.print(headline(report))
    print_contract(report, everything=everything)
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
            console.print(f"{clock(claim['time'])}  {claim['verdict']}  {lacking(claim)}")
    print_alerts(report["alerts"][-_RECENT:])


def print_contract(report: SessionReport, *, everything: bool) -> None:
    contract, carried = arranged(report), call(carried_last, report["id"])
    if contract.suggested:
        more = len(report["likely_rules"]) > len(contract.suggested)
        heading(
            f"Likely rules (the best {len(contract.suggested)} of {len(report['likely_rules']):,})"
            if more
            else "Likely rules"
        )
        likely = table("Id", "Turn", "Words", wide="Words")
        for entry in contract.suggested:
            likely.add_row(entry["id"], str(entry["turn"]), _words(entry, contract, everything=everything))
        console.print(likely)
        console.print(
            "`standfast contract confirm ID...` makes them rules. `dismiss ID...` leaves them quoted.",
            style="dim",
        )

    def print_entries(title: str, entries: Sequence[EntryReport]) -> None:
        heading(title)
        listed = table("Id", "Kind", "Last turn", "Words", wide="Words")
        for entry in entries:
            idle = "one-off" if entry["status"] == "active" else entry["status"]
            state = carried.get(entry["id"], "new") if entry["in_force"] else idle
            words = _words(entry, contract, everything=everything)
            listed.add_row(entry["id"], entry["kind"], Text(state, _STYLES.get(state, "dim")), words)
        console.print(listed if entries else "No rule, condition or goal is in force.")

    print_entries("In force" if report["pins_on"] else "In force (pins are switched off)", contract.listed)
    if everything:
        for title, entries in (("Also said", contract.quoted), ("No longer in force", contract.retired)):
            if entries:
                print_entries(title, entries)
        return
    rest = []
    if contract.quoted:
        ways = last_turn(carried.get(entry["id"]) for entry in contract.quoted)
        rest.append(f"{count(len(contract.quoted), 'other statement')}, only quoted{ways}.")
    if contract.retired:
        rest.append(f"{len(contract.retired):,} no longer in force.")
    if rest:
        console.print(f"\n{' '.join(rest)} Add --all to see them.", style="dim")


def _words(entry: EntryReport, contract: Contract, *, everything: bool) -> Text:
    def clipped(words: str, style: str = "") -> Text:
        return text(words, style, None if everything else _MOST_CHARACTERS)

    lead = entry["question"] or entry["context"]
    words = Text.assemble(
        ("[pasted] " * entry["pasted"], "yellow"),
        clipped(lead, "dim"),
        " " if lead else "",
        clipped(entry["text"], "" if entry["in_force"] else "dim"),
    )
    if entry["kind"] == "acceptance":
        words.append(f" [{entry['evidence']}]", _STYLES.get(entry["evidence"], "yellow"))
    if entry["labelled_by"] == "user":
        words.append(*((" [dismissed]", "dim") if entry["kind"] == "said" else (" [confirmed]", "green")))
    rivals = [other["id"] for other in contract.listed if other["id"] in entry["conflicts"]]
    if rivals and entry["in_force"]:
        words.append(f" [may conflict with {' '.join(rivals)}]", "yellow")
    for old in contract.earlier.get(entry["id"], ()):
        words += Text.assemble(
            f"\nchanges {old['id']}: ", clipped(f"{old['context']} {old['text']}"), style="dim"
        )
    return words
