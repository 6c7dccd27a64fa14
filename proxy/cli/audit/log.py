"""`standfast audit`, `audit grep` and `audit tail`."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated

import typer
from rich.text import Text

from ledger.errors import NotAllowed
from proxy.cli.arguments import AsJson
from proxy.cli.audit import options
from proxy.cli.audit.options import local
from proxy.cli.audit.question import ask
from proxy.cli.audit.show import STYLES, outcome
from proxy.cli.calling import call
from proxy.cli.output import clock, console, print_json, table, text
from proxy.operations.audit import audit_grep, audit_log, audit_tail
from proxy.operations.requests import RequestReport
from proxy.terminal import count, inert

_POLL_SECONDS = 0.3
_WIDE = 120
_QUESTION = "The auditor's question"


def audit(
    context: typer.Context,
    at: Annotated[
        str, typer.Option(metavar="TIME", help='"wednesday 3pm", "2h ago", ISO.', rich_help_panel=_QUESTION)
    ] = "",
    rule: Annotated[
        str, typer.Option(metavar="TEXT", help="Some of its words, or its id.", rich_help_panel=_QUESTION)
    ] = "",
    session: options.Session = "",
    user: options.User = "",
    since: options.Since = "",
    until: options.Until = "",
    kind: options.Kind = None,
    model: options.Model = "",
    client: options.Client = "",
    window: options.Window = None,
    carried: options.Carried = None,
    failed: options.Failed = False,
    limit: options.Limit = 30,
    before: options.Before = 0,
    as_json: AsJson = False,
) -> None:
    """List requests with what each carried, or ask whether the model could see a rule at a time."""
    given = {
        p.name: p.opts[0] for p in context.command.params if context.params.get(p.name or "") != p.default
    }
    if context.invoked_subcommand:
        if given:
            raise NotAllowed(f"Put {', '.join(given.values())} after `{context.invoked_subcommand}`.")
        return
    if at or rule:
        if unused := [
            flag for name, flag in given.items() if name not in ("at", "rule", "session", "user", "as_json")
        ]:
            raise NotAllowed(
                f"--at and --rule go with --session and --user, and not with {', '.join(unused)}."
            )
        ask(at or "now", rule, session, user, as_json=as_json)
        return
    found = call(
        audit_log,
        **options.scope(session, user, since, until),
        kind=kind or "",
        model=model,
        client=client,
        window=window,
        carried=carried or "",
        failed=failed,
        limit=limit,
        before=before,
    )
    if as_json:
        print_json(found)
        return
    if not found["requests"]:
        console.print("No request matches." if given else "No request has been recorded yet.")
        return
    _print_requests(found["requests"][::-1])
    more = f" For earlier ones add --before {found['next']}." if found["next"] else ""
    console.print(f"\n{_zone()} `standfast audit show ID` opens one.{more}", style="dim")


def _zone() -> str:
    return f"Times are in {local(datetime.now().isoformat()).split(' ', 3)[3]}."


def _carried(request: RequestReport) -> Text:
    ways = Counter[str](request["carried"].values())
    return Text(" ").join(Text(f"{ways[way]} {way}", style) for way, style in STYLES.items() if way in ways)


def _print_requests(requests: Sequence[RequestReport]) -> None:
    team, wide = any(request["user"] for request in requests), console.width >= _WIDE
    names = (
        "id",
        "time",
        "user",
        "session",
        "win",
        "kind",
        "model",
        "status",
        "tokens",
        "cached",
        "pin",
        "entries",
    )
    left_out = {*(() if team else ("user",)), *(() if wide else ("model", "cached", "pin"))}
    listed = table(*(name for name in names if name not in left_out), wide="entries")
    for request in requests:
        usage = request["usage"]
        cells: tuple[str | Text, ...] = (
            *(str(request["id"]), clock(request["time"]), text(request["user"], most=16)),
            *(
                request["session"] if wide else request["session"][:6],
                str(request["window"]),
                request["kind"],
            ),
            *(text(request["model"], most=20), outcome(request)),
            *(f"{n:,}" if n else "" for n in (usage["input"], usage["cached"], request["pin_tokens"])),
            _carried(request),
        )
        listed.add_row(*(cell for name, cell in zip(names, cells, strict=True) if name not in left_out))
    console.print(listed)


def grep(
    string: Annotated[str, typer.Argument(help="Taken literally.")],
    ignore_case: Annotated[bool, typer.Option("--ignore-case", "-i", help="Match any letter case.")] = False,
    session: options.Session = "",
    user: options.User = "",
    since: options.Since = "",
    until: options.Until = "",
    limit: options.Limit = 30,
    before: options.Before = 0,
    raw: options.Raw = False,
    as_json: AsJson = False,
) -> None:
    """Find the requests that held a string: from the client, in a pin or in the reply. Exits 1 if none did."""
    scope = options.scope(session, user, since, until)
    with options.errors.status("Searching"):
        found = call(
            audit_grep, string, ignore_case=ignore_case, raw=raw, limit=limit, before=before, **scope
        )
    if as_json:
        print_json(found)
        raise typer.Exit(not found["hits"])
    listed, last = table("id", "time", "session", "in", "text", wide="text"), ""
    for hit in reversed(found["hits"]):
        request, excerpt = hit["request"], Text(inert(" ".join(hit["excerpt"].split())))
        excerpt.highlight_words([string], "bold yellow", case_sensitive=not ignore_case)
        shown, last = Text("the same", "dim") if hit["excerpt"] == last else excerpt, hit["excerpt"]
        listed.add_row(
            str(request["id"]), clock(request["time"]), request["session"], " ".join(hit["where"]), shown
        )
    if found["hits"]:
        console.print(listed, "")
    notes = [f"Found in {len(found['hits'])} of {count(found['searched'], 'request')} searched."]
    if found["unsearchable"]:
        notes.append(
            f"{found['unsearchable']:,} more could not be searched, since their bodies are not kept."
        )
    if found["next"]:
        notes.append(f"For earlier ones add --before {found['next']}.")
    console.print(" ".join(notes), style="dim")
    raise typer.Exit(not found["hits"])


def tail(
    session: options.Session = "",
    user: options.User = "",
    lines: Annotated[
        int, typer.Option("--lines", "-n", min=0, max=1000, help="Earlier ones to start with.")
    ] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each.")] = False,
) -> None:
    """Print each request as it ends, until Ctrl-C."""
    after = call(audit_tail, None, session, user)["next"]
    latest = call(audit_log, session=session, user=user, limit=lines)["requests"] if lines else []
    batch = [request for request in reversed(latest) if request["status"]]
    shown = {request["id"] for request in batch}
    options.errors.print(f"Following. {_zone()} Ctrl-C stops.", style="dim")
    with suppress(KeyboardInterrupt):
        while True:
            for request in batch:
                if as_json:
                    print(json.dumps(request), flush=True)
                else:
                    console.print(_line(request), soft_wrap=True)
            time.sleep(0 if batch else _POLL_SECONDS)
            ended = call(audit_tail, after, session, user)
            after, batch = ended["next"], [r for r in ended["requests"] if r["id"] not in shown]


def _line(request: RequestReport) -> Text:
    wide = console.width >= _WIDE or not console.is_terminal
    cells = (
        f"{clock(request['time'])}  {request['id']:>5}  {request['session'][: None if wide else 6]}",
        text(request["user"], most=16),
        f"{'window' if wide else 'win'} {request['window']}  {request['kind']:<10}",
        outcome(request),
        f"{request['total_ms'] / 1000:5.1f} s",
        f"{request['usage']['input']:>7,} tokens" if wide else "",
        _carried(request),
    )
    return Text("  ").join(Text.assemble(cell) for cell in cells if cell)
