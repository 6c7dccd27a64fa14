"""`standfast audit`, and those of its commands that list requests."""

import json
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import Annotated, TypedDict, Unpack

from rich.text import Text
from typer import Argument, Context, Exit, Option, Typer

from ledger.errors import NotAllowed
from ledger.text import count
from ledger.words import REQUESTS, WAYS
from proxy.cli import chain, comparison, export, proofs, requests, survival
from proxy.cli.arguments import AsJson, Raw
from proxy.cli.calling import call
from proxy.cli.filters import with_filters
from proxy.cli.output import STYLES, clock, console, errors, exit_if_json, explain, print_table, say, text
from proxy.operations.audit import Filters, Scope, audit_grep, audit_log, audit_tail
from proxy.operations.requests import RequestReport
from proxy.terminal import inert
from proxy.times import spelled_locally

Limit = Annotated[int, Option("--limit", "-n", min=1, max=1000, help="How many of the latest.")]
Before = Annotated[
    int,
    Option(min=0, metavar="REQUEST", help="Only those before the request with this id.", show_default=False),
]

_POLL_SECONDS = 0.3
_WIDE = 120
_LEGEND = (
    "The last column counts your rules and other statements. They were still in the conversation, but for those that "
    "were pinned, or missing: the model could not see them."
)
_QUESTION = "The auditor's question"


@with_filters
def audit(
    context: Context,
    at: Annotated[
        str, Option(metavar="TIME", help='"wednesday 3pm", "2h ago", ISO.', rich_help_panel=_QUESTION)
    ] = "",
    rule: Annotated[
        str, Option(metavar="TEXT", help="Some of its words, or its id.", rich_help_panel=_QUESTION)
    ] = "",
    limit: Limit = 30,
    before: Before = 0,
    as_json: AsJson = False,
    **filters: Unpack[Filters],
) -> None:
    """List requests with what each carried, or ask whether the model could see a rule at a time."""
    given = [p.opts[0] for p in context.command.params if context.params[str(p.name)] not in (p.default, "")]
    if context.invoked_subcommand:
        if given:
            raise NotAllowed(f"Put {', '.join(given)} after `{context.invoked_subcommand}`.")
        return
    if at or rule:
        if unused := [
            flag for flag in given if flag not in ("--at", "--rule", "--session", "--user", "--json")
        ]:
            raise NotAllowed(
                f"--at and --rule go with --session and --user, and not with {', '.join(unused)}."
            )
        survival.ask(at or "now", rule, filters["session"], filters["user"], as_json=as_json)
        return
    found = call(audit_log, limit=limit, before=before, **filters)
    exit_if_json(as_json, found)
    if not found["requests"]:
        say("No request matches." if given else "No request has been recorded yet.")
        return
    rows = [_cells(request, wide=console.width >= _WIDE) for request in reversed(found["requests"])]
    print_table([row.values() for row in rows], *rows[0])
    say(f"\n{_LEGEND}", style="dim")
    more = f" For earlier ones add --before {found['next']}." if found["next"] else ""
    say(
        f"{_zone()} Ids skip numbers; `place` counts within a session. `standfast audit show ID` opens one, and "
        f"`audit diff ID` says what was new in it.{more}",
        style="dim",
    )
    explain("window pin")


def _cells(request: RequestReport, *, wide: bool) -> dict[str, object]:
    def tokens(number: int) -> str:
        return f"{number:,}" if number else ""

    return {
        "id": request["id"],
        "time": clock(request["time"]),
        "user": text(request["user"], most=16) or None,
        "session": request["session"] if wide else request["session"][:6],
        "place": f"#{request['number']}",
        "window": request["window"],
        "kind": REQUESTS[request["kind"]],
        "model": text(request["model"], most=20) if wide else None,
        "status": requests.outcome(request),
        "tokens": tokens(request["usage"]["input"]) if wide else None,
        "cached": tokens(request["usage"]["cached"]) if wide else None,
        "pin": tokens(request["pin_tokens"]) if wide else None,
        "carried": _carried(request),
    }


def _carried(request: RequestReport) -> Text:
    ways = Counter[str](request["carried"].values())
    if ways and not request["answered"]:
        return Text(f"{ways.total() - ways['absent']} only sent", "dim")
    rest = [Text(f"{ways[way]} {WAYS[way]}", STYLES[way]) for way in ("pinned", "absent") if way in ways]
    return Text(", ").join([Text(f"{ways.total()} in force"), *rest] if ways else [])


def _zone() -> str:
    return f"Times are in {spelled_locally(datetime.now().isoformat()).split(' ', 3)[3]}."


@with_filters
def grep(
    string: Annotated[str, Argument(help="Taken literally.")],
    ignore_case: Annotated[bool, Option("--ignore-case", "-i", help="Match any letter case.")] = False,
    limit: Limit = 30,
    before: Before = 0,
    raw: Raw = False,
    as_json: AsJson = False,
    **scope: Unpack[Scope],
) -> None:
    """Find the requests that held a string: from the client, in a pin or in the reply. Exits 1 if none did."""
    with errors.status("Searching"):
        found = call(
            audit_grep, string, ignore_case=ignore_case, raw=raw, limit=limit, before=before, **scope
        )
    exit_if_json(as_json, found, failed=not found["hits"])
    rows, last = [], ""
    for hit in reversed(found["hits"]):
        request, excerpt = hit["request"], Text(inert(" ".join(hit["excerpt"].split())))
        excerpt.highlight_words([string], "bold yellow", case_sensitive=not ignore_case)
        shown, last = Text("the same", "dim") if hit["excerpt"] == last else excerpt, hit["excerpt"]
        rows.append(
            (
                request["id"],
                clock(request["time"]),
                request["session"],
                f"#{request['number']}",
                None if request["outcome"] == "answered" else requests.outcome(request),
                " ".join(hit["where"]),
                shown,
            )
        )
    print_table(rows, "id", "time", "session", "place", "status", "in", "text")
    notes = [f"Found in {len(rows)} of {count(found['searched'], 'request')} searched."]
    if found["unsearchable"]:
        notes.append(
            f"{found['unsearchable']:,} more could not be searched, since their bodies are not kept."
        )
    if found["next"]:
        notes.append(f"For earlier ones add --before {found['next']}.")
    say("\n" if rows else "", " ".join(notes), style="dim")
    raise Exit(not rows)


class _Whose(TypedDict):
    session: str
    user: str


@with_filters
def tail(
    lines: Annotated[int, Option("--lines", "-n", min=0, max=1000, help="Earlier ones to start with.")] = 10,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each.")] = False,
    **whose: Unpack[_Whose],
) -> None:
    """Print each request as it ends, until Ctrl-C."""
    after = call(audit_tail, None, **whose)["next"]
    latest = call(audit_log, limit=lines, **whose)["requests"] if lines else []
    batch = [request for request in reversed(latest) if request["status"]]
    shown = {request["id"] for request in batch}
    errors.print(f"Following. {_zone()} Ctrl-C stops.", style="dim")
    with suppress(KeyboardInterrupt):
        while True:
            for request in batch:
                if as_json:
                    print(json.dumps(request), flush=True)
                else:
                    say(_line(request), wrap=False)
            time.sleep(0 if batch else _POLL_SECONDS)
            ended = call(audit_tail, after, **whose)
            after, batch = ended["next"], [r for r in ended["requests"] if r["id"] not in shown]


def _line(request: RequestReport) -> Text:
    wide = console.width >= _WIDE or not console.is_terminal
    cells = (
        f"{clock(request['time'])}  id {request['id']:<5}",
        f"{request['session'][: None if wide else 6]} #{request['number']:<3}",
        text(request["user"], most=16),
        f"window {request['window']}  {REQUESTS[request['kind']]:<10}",
        requests.outcome(request),
        f"{request['total_ms'] / 1000:5.1f} s",
        f"{request['usage']['input']:>7,} tokens" if wide else "",
        _carried(request),
    )
    return Text("  ").join(Text.assemble(cell) for cell in cells if cell)


app = Typer(callback=audit, invoke_without_command=True)
app.command("list")(audit)
for command in (
    requests.show,
    comparison.diff,
    grep,
    tail,
    export.export,
    proofs.proof,
    chain.verify,
    chain.head,
):
    app.command()(command)
