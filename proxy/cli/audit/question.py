"""`standfast audit --at TIME --rule TEXT`."""

from datetime import datetime

import typer
from rich.padding import Padding
from rich.text import Text

from proxy.cli.audit.options import local
from proxy.cli.audit.show import STYLES, outcome
from proxy.cli.calling import call
from proxy.cli.output import console, print_json, text
from proxy.operations.requests import RequestReport
from proxy.operations.survival import Finding, audit_at
from proxy.terminal import count
from proxy.times import read_time, spelled


def ask(at: str, rule: str, session: str, user: str, *, as_json: bool) -> None:
    """Exits 1 if there is nothing to answer from. A "no" is an answer."""
    moment = read_time(at)
    found = call(audit_at, moment.isoformat(), rule, session, user=user)
    found["asked"] = spelled(moment)
    if as_json:
        print_json(found)
        raise typer.Exit(not found["findings"])
    console.print(f"At {found['asked']}", style="bold")
    if not found["searched"]:
        console.print("No session had started by then.")
    elif not found["findings"]:
        lacks = "has an entry with those words" if rule else "had an entry in force"
        console.print(
            f"No session at work then {lacks} ({found['searched']} searched). Try fewer words, or --session. "
            "`standfast audit grep TEXT` searches the requests themselves."
        )
    elif not found["exact"]:
        console.print("No entry holds all of those words. These come nearest:")
    for index, finding in enumerate(found["findings"]):
        _print_finding(
            finding, moment, first=not index or found["findings"][index - 1]["session"] != finding["session"]
        )
    if found["more"]:
        console.print("\nMore sessions were at work than were searched. Name one with --session or --user.")
    raise typer.Exit(not found["findings"])


def _print_finding(finding: Finding, moment: datetime, *, first: bool) -> None:
    if first:
        owner = f" of {finding['user']}" if finding["user"] else ""
        console.print(
            Text.assemble("\n", text(f"Session {finding['session']}{owner}: {finding['title']}", most=160))
        )
        for label, request in (("Last turn", finding["request"]), ("Next turn", finding["next_request"])):
            if request:
                console.print(Text.assemble(f"  {label}: ", _turn(request, moment), style="dim"))
    entry, following = finding["entry"], finding["next_request"]
    then = following["carried"].get(entry["id"]) if following else None
    lines = (
        Text.assemble((entry["id"], "bold"), f" {entry['kind']}: ", text(entry["text"])),
        Text.assemble(
            text(finding["answer"], STYLES.get(finding["verdict"], "yellow")),
            f" In the next turn it was {then}." if then and then != finding["verdict"] else "",
        ),
        Text(f"Said on {local(entry['time'])}.", "dim"),
    )
    console.print(Padding(Text("\n").join(lines), (1, 0, 0, 2), expand=False))


def _turn(request: RequestReport, moment: datetime) -> Text:
    seconds = round((datetime.fromisoformat(request["time"]) - moment).total_seconds())
    units = ((86400, "day"), (3600, "hour"), (60, "minute"))
    size, unit = next((pair for pair in units if abs(seconds) >= 2 * pair[0]), (1, "second"))
    distance = f"{count(abs(seconds) // size, unit)} {'later' if seconds > 0 else 'earlier'}"
    return Text.assemble(
        f"request {request['id']}, {distance}, window {request['window']}, status ", outcome(request)
    )
