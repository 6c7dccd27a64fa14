"""`standfast audit show`, and how other commands mention a request."""

import sys
from typing import Annotated, Literal

from rich.text import Text
from typer import Argument, Option

from ledger.errors import NotFound
from ledger.text import count
from ledger.words import KINDS, REQUESTS, origin_words
from proxy.cli.arguments import AsJson, Raw
from proxy.cli.calling import call
from proxy.cli.output import (
    console,
    exit_if_json,
    explain,
    heading,
    print_fields,
    print_table,
    say,
    state,
    text,
)
from proxy.operations.access import LATEST
from proxy.operations.audit import audit_log
from proxy.operations.requests import Diff, RequestReport, masked_body, request_body, request_diff
from proxy.terminal import inert
from proxy.times import spelled_locally

_NOT_KEPT = {
    "hashes": 'Only hashes were kept (archive = "hashes").',
    "erased": "Its bodies have been erased.",
}


def outcome(request: RequestReport) -> Text:
    """Its status, with what became of it unless that is a plain answer."""
    name = request["outcome"]
    words = f"{request['status'] or ''} {name * (name != 'answered')}".strip()
    return Text(words, {"answered": "", "failed": "red"}.get(name, "yellow"))


def mention(request: RequestReport) -> str:
    """It follows the word "request"."""
    return f"{request['number']} of session {request['session']} (id {request['id']})"


def latest_request() -> int:
    if not (latest := call(audit_log, limit=1, session=LATEST)["requests"]):
        raise NotFound("No request has been recorded yet. Start an agent with `standfast run -- codex`.")
    return latest[0]["id"]


def show(
    request: Annotated[int | None, Argument(help="Its id. Without one, the latest.", metavar="ID")] = None,
    body: Annotated[
        Literal["client", "upstream", "reply"] | None,
        Option(help="Print only this body. With --raw, into a file or a pipe: the exact bytes."),
    ] = None,
    raw: Raw = False,
    as_json: AsJson = False,
) -> None:
    """Show one request: its record, what it carried, and what standfast changed before passing it on."""
    request = latest_request() if request is None else request
    if body:
        data = call(request_body if raw else masked_body, request, body)
        if sys.stdout.isatty():
            print(inert(data.decode(errors="replace")))
        else:
            sys.stdout.buffer.write(data)
        return
    diff = call(request_diff, request, raw)
    exit_if_json(as_json, diff)
    _print_record(diff["request"])
    if diff["entries"]:
        record = diff["request"]
        heading("Carried" if record["answered"] else "Sent, though no model is known to have read it")
        rows = []
        for entry in diff["entries"]:
            way = record["carried"][entry["id"]]
            how = state(way) if record["answered"] else Text(state(way).plain, "dim")
            rows.append(
                (
                    entry["id"],
                    KINDS[entry["kind"]],
                    origin_words(entry["origin"]) or None,
                    how,
                    text(entry["text"], most=300),
                )
            )
        print_table(rows, "id", "kind", "from", "how", "text")
    _print_diff(diff)
    explain("window pin upstream")


def _print_record(request: RequestReport) -> None:
    usage, by = request["usage"], f", by {request['user']}" if request["user"] else ""
    fields = {
        "Request": f"id {request['id']}, a {REQUESTS[request['kind']]} request on {spelled_locally(request['time'])}",
        "Session": f"{request['session']}{by}: its request {request['number']}, in window {request['window']}",
        "Outcome": f"It {request['outcome_text']}.",
        "Client": f"{request['client']}, {request['dialect']} over {request['transport']}, {request['size']:,} bytes",
        "Upstream": f"{request['upstream']} {request['path']}, model {request['model'] or 'not named'}",
        "Reply": f"status {request['status']}; held {request['added_ms']:.1f} ms, first byte at "
        f"{request['first_byte_ms']:,.0f} ms, ended at {request['total_ms']:,.0f} ms"
        if request["status"]
        else "",
        "Tokens": f"{usage['input']:,} in ({usage['cached']:,} cached, {request['pin_tokens']:,} in pins), "
        f"{usage['output']:,} out"
        if usage["input"] or usage["output"]
        else "",
        "Repeats": f"the request with id {request['repeats']}" if request["repeats"] else "",
    }
    print_fields(fields, 9)


def _print_diff(diff: Diff) -> None:
    heading("Client against upstream")
    if not diff["changed"]:
        say("No difference: it was forwarded byte for byte.")
    if diff["changes"]:
        say("--- client\n+++ upstream", style="bold")
    for change in diff["changes"]:
        say(f"@@ byte {change['offset']:,} @@", style="cyan")
        print_lines(" ", "…" + " ".join(change["before"].split()), "dim")
        print_lines("-", change["removed"], "red")
        print_lines("+", change["added"], "green")
        print_lines(" ", " ".join(change["after"].split()) + "…", "dim")
    if note := _NOT_KEPT.get(diff["request"]["content"]):
        say(note)
    if diff["pins"] and not diff["changes"]:
        heading(
            f"{'The model saw' if diff['request']['answered'] else 'It had'} {count(len(diff['pins']), 'pin')}"
        )
        for pin in diff["pins"]:
            print_lines(" ", pin, "cyan")


def print_lines(sign: str, lines: str, style: str) -> None:
    for line in inert(lines).splitlines():
        # A terminal would break it within a word, and leave the rest without its sign.
        for row in Text(line).wrap(console, console.width - len(sign)) if console.is_terminal else [line]:
            say(f"{sign}{row}", style=style, wrap=False)
