"""`standfast report`."""

import math
from typing import Annotated

import typer
from rich.text import Text

from ledger.errors import NotAllowed
from proxy.cli.arguments import AsJson
from proxy.cli.audit import options
from proxy.cli.calling import call
from proxy.cli.output import console, heading, print_json, table, text
from proxy.operations.survival import Report, audit_report
from proxy.terminal import count


def report(
    objective: Annotated[
        str | None,
        typer.Option(metavar="RATE", help="Exit 1 if survival with pins is lower: 99.5% or 0.995."),
    ] = None,
    session: options.Session = "",
    user: options.User = "",
    since: options.Since = "",
    until: options.Until = "",
    as_json: AsJson = False,
) -> None:
    """Report survival with and without pins, token overhead, cache hits and claims."""
    scope = options.scope(session, user, since, until)
    rate = None if objective is None else _rate(objective)
    with options.errors.status("Counting"):
        found = call(audit_report, objective=rate, **scope)
    if as_json:
        print_json(found)
    else:
        _print_report(found)
    raise typer.Exit(not found["met"])


def _rate(typed: str) -> float:
    try:
        number = float(typed.strip().removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number <= 100:
        raise NotAllowed(f'"{typed}" is no objective. Write a rate, like 99.5% or 0.995.')
    return round(number / 100, 12) if "%" in typed or number > 1 else number


def _percent(rate: float | None) -> str:
    # Rounded down: one loss in a million must not read as 100%.
    return "n/a" if rate is None else f"{math.floor(round(rate * 10_000, 6)) / 100:g}%"


def _print_report(found: Report) -> None:
    for label, moment in (("From", found["since"]), ("To  ", found["until"])):
        if moment:
            console.print(f"{label} {options.local(moment)}")
    console.print(
        f"{count(found['sessions'], 'session')}, {count(found['requests'], 'request')} "
        f"({count(found['turns'], 'turn')}, {found['failed']:,} failed), {count(found['new_windows'], 'new window')}"
    )
    _print_survival(found)
    tokens, claims = found["tokens"], found["claims"]
    lines = {
        "Pin overhead": f"{_percent(tokens['overhead'])} ({tokens['pins']:,} of {tokens['input']:,} input tokens)",
        "Cache hits": f"{_percent(tokens['cache_hits'])} ({tokens['cached']:,} tokens)",
        "Claims": ", ".join(f"{number:,} {verdict}" for verdict, number in claims.items()),
        "Alerts": ", ".join(f"{number:,} {kind}" for kind, number in found["alerts"].items()) or "none",
    }
    if (extractor := found["extractor"])["calls"]:
        lines["Extractor"] = (
            f"{count(extractor['calls'], 'call')} ({extractor['failed']:,} failed), "
            f"{extractor['input']:,} input and {extractor['output']:,} output tokens"
        )
    console.print()
    for label, line in lines.items():
        console.print(Text.assemble((f"{label:<14}", "bold"), text(line)))
    if found["objective"] is not None:
        how = "met" if found["survival"]["at_risk"] else "met, since nothing was at risk"
        verdict = (how, "green") if found["met"] else ("missed", "bold red")
        console.print(
            Text.assemble((f"{'Objective':<14}", "bold"), f"{found['objective'] * 100:g}%: ", verdict)
        )


def _print_survival(found: Report) -> None:
    heading("Survival")
    if not found["survival"]["at_risk"]:
        console.print("Nothing was at risk: no entry has had to outlive its window.")
        return
    listed = table("entries", "with pins", "without pins", "at risk", "absent")
    for name, row in {"all": found["survival"], **found["by_kind"]}.items():
        rates = _percent(row["with_pins"]), _percent(row["without_pins"])
        listed.add_row(
            name, *rates, f"{row['at_risk']:,}", f"{row['absent']:,}", style="bold" * (name == "all")
        )
    console.print(listed)
    if found["most_absent"]:
        worst = ", ".join(f"{session} ({number:,})" for session, number in found["most_absent"].items())
        console.print(f"\nMost absent in {worst}. `standfast audit --carried absent` lists the requests.")
