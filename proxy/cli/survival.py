"""Whether entries reached the model: `standfast report`, and `standfast audit --at TIME --rule TEXT`."""

import math
from datetime import datetime
from typing import Annotated, Unpack

from rich.padding import Padding
from rich.text import Text
from typer import Exit, Option

from ledger.errors import NotAllowed
from ledger.text import count
from ledger.words import ALERTS, CLAIMS, KINDS, WAYS, origin_words
from proxy.cli.arguments import AsJson
from proxy.cli.calling import call
from proxy.cli.filters import with_filters
from proxy.cli.output import (
    STYLES,
    console,
    errors,
    exit_if_json,
    explain,
    heading,
    print_fields,
    print_table,
    say,
    text,
)
from proxy.cli.requests import outcome
from proxy.operations.audit import Scope
from proxy.operations.requests import RequestReport
from proxy.operations.survival import Finding, Report, audit_at, audit_report
from proxy.terminal import inert
from proxy.times import read_time, spelled, spelled_locally

_MOST_NAMED = 5
_UNANSWERED = {
    "failed": "with an error",
    "unconfirmed": "with no output",
    "pending": "with no reply on record",
}


@with_filters
def report(
    objective: Annotated[
        str | None,
        Option(metavar="RATE", help="Exit 1 if the model saw your rules less often: 99.5% or 0.995."),
    ] = None,
    as_json: AsJson = False,
    **scope: Unpack[Scope],
) -> None:
    """Report how often the model still saw your rules, with pins and without, and what the pins cost."""
    rate = None if objective is None else _rate(objective)
    with errors.status("Counting"):
        found = call(audit_report, objective=rate, **scope)
    exit_if_json(as_json, found, failed=not found["met"])
    _print_report(found)
    explain("window pin")
    raise Exit(not found["met"])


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
            say(f"{label} {spelled_locally(moment)}")
    say(
        f"{count(found['sessions'], 'session')}, {count(found['requests'], 'request')} "
        f"({count(found['turns'], 'turn')}, {found['failed']:,} failed), {count(found['new_windows'], 'new window')}"
    )
    if rest := [
        f"{n:,} {_UNANSWERED[name]}" for name, n in found["outcomes"].items() if n and name in _UNANSWERED
    ]:
        say(f"No model is known to have read these, so the figures leave them out: {', '.join(rest)}.")
    _print_survival(found)
    tokens, claims = found["tokens"], found["claims"]
    fields = {
        "Pin overhead": f"{_percent(tokens['overhead'])} ({tokens['pins']:,} of {tokens['input']:,} input tokens)",
        "Cache hits": f"{_percent(tokens['cache_hits'])} ({tokens['cached']:,} tokens)",
        'Claims of "done"': ", ".join(f"{number:,} {CLAIMS[verdict]}" for verdict, number in claims.items()),
        "Alerts": ", ".join(f"{ALERTS[kind]} ({number:,})" for kind, number in found["alerts"].items())
        or "none",
    }
    if (extractor := found["extractor"])["calls"]:
        fields["Rule search"] = (
            f"{count(extractor['calls'], 'call')} ({extractor['failed']:,} failed), "
            f"{extractor['input']:,} input and {extractor['output']:,} output tokens"
        )
    say()
    print_fields(fields, 18)
    if found["objective"] is not None:
        how = "met" if found["survival"]["at_risk"] else "met, since there was nothing to count"
        verdict = Text(how, "green") if found["met"] else Text("missed", "bold red")
        say(Text("Objective".ljust(18), "bold"), f"{found['objective'] * 100:g}%: ", verdict)


def _print_survival(found: Report) -> None:
    heading("How often the model still saw your words")
    if not found["survival"]["at_risk"]:
        say("Nothing to count: no answered turn has come in a later window than your words.")
        return
    rows = []
    for name, row in {"all": found["survival"], **found["by_kind"]}.items():
        rates = (_percent(row["with_pins"]), _percent(row["without_pins"]))
        cells = (KINDS[name], *rates, f"{row['at_risk']:,}", f"{row['absent']:,}")
        rows.append([Text(cell, "bold" if name == "all" else "") for cell in cells])
    print_table(rows, "kind", "with pins", "without pins", "chances", "missing")
    say(
        "A chance is one rule or statement in one answered turn, after the window in which it came.",
        style="dim",
    )
    if found["most_absent"]:
        worst = ", ".join(f"{session} ({number:,})" for session, number in found["most_absent"].items())
        say(f"\nMost often missing in {worst}. `standfast audit --carried absent` lists the requests.")


def ask(at: str, rule: str, session: str, user: str, *, as_json: bool) -> None:
    """Exits 1 if there is nothing to answer from. A "no" is an answer."""
    moment = read_time(at)
    found = call(audit_at, moment.isoformat(), rule, session, user=user)
    found["asked"], findings = spelled(moment), found["findings"]
    exit_if_json(as_json, found, failed=not findings)
    say(f"At {found['asked']}", style="bold")
    if not found["searched"]:
        say(f"No session{f' of {user}' if user else ''} had started by then.")
    elif not findings:
        which = "with those words" if rule else "in force"
        lacks = (
            f"That session had no rule {which}."
            if session
            else f"No session at work then had a rule {which} ({found['searched']} searched)."
        )
        hint = f"Try {'fewer words' if rule else 'another time'}, or {'leave out ' * bool(session)}--session."
        say(f"{lacks} {hint} `standfast audit grep TEXT` searches the requests themselves.")
    elif not found["exact"]:
        say("No rule holds all of those words. These come nearest:")
    for index, finding in enumerate(findings):
        if not index or findings[index - 1]["session"] != finding["session"]:
            owner = f" of {finding['user']}" if finding["user"] else ""
            say("\n", text(f"Session {finding['session']}{owner}: {finding['title']}", most=160))
            _print_turn("Last turn", finding["request"], moment)
            _print_turn("Next turn", finding["next_request"], moment)
        _print_finding(finding)
    if findings and (lacking := found.get("lacking")):  # an older server does not say
        named = ", ".join(lacking[:_MOST_NAMED]) + (", …" if len(lacking) > _MOST_NAMED else ".")
        others = count(len(lacking), "other session")
        say(f"\n{others} at work then had no rule with those words: {named}", style="yellow")
    if found["more"]:
        say("\nMore sessions were at work than were searched. Name one with --session or --user.")
    if findings:
        explain("window pin")
    raise Exit(not findings)


def _print_turn(label: str, request: RequestReport | None, moment: datetime) -> None:
    if request is None:
        return
    seconds = round((datetime.fromisoformat(request["time"]) - moment).total_seconds())
    units = ((86400, "day"), (3600, "hour"), (60, "minute"))
    size, unit = next((pair for pair in units if abs(seconds) >= 2 * pair[0]), (1, "second"))
    distance = f"{count(abs(seconds) // size, unit)} {'later' if seconds > 0 else 'earlier'}"
    facts = f"request {request['number']} (id {request['id']}), {distance}, window {request['window']}"
    say(f"  {label}: {facts}, status ", outcome(request), style="dim")


def _print_finding(finding: Finding) -> None:
    entry, following = finding["entry"], finding["next_request"]
    answer = text(finding["answer"], STYLES.get(finding["verdict"], "yellow"))
    then = following["carried"].get(entry["id"]) if following and following["answered"] else None
    origin = f" ({origin_words(entry['origin'])})" if entry["origin"] else ""
    lines = (
        Text.assemble(
            (entry["id"], "bold"), f" {KINDS[entry['kind']]}{inert(origin)}: ", text(entry["text"])
        ),
        Text.assemble(
            answer, f" In the next turn it was {WAYS[then]}." if then and then != finding["verdict"] else ""
        ),
        Text(f"Given on {spelled_locally(entry['time'])}.", "dim"),
    )
    console.print(Padding(Text("\n").join(lines), (1, 0, 0, 2), expand=False))
