"""`standfast audit show`."""

import sys
from typing import Annotated, Literal

import typer
from rich.text import Text

from ledger.errors import NotFound
from proxy.cli.arguments import AsJson
from proxy.cli.audit import options
from proxy.cli.calling import call
from proxy.cli.output import console, heading, print_json, table, text
from proxy.operations.audit import audit_log
from proxy.operations.requests import Diff, RequestReport, masked_body, request_body, request_diff
from proxy.terminal import count, inert

STYLES = {"native": "green", "pinned": "cyan", "absent": "bold red"}
_NOT_KEPT = {
    "hashes": 'Only hashes were kept (archive = "hashes").',
    "erased": "Its bodies have been erased.",
}


def outcome(request: RequestReport) -> Text:
    status, state = request["status"], request["state"]
    if status is None:
        return Text("open", "yellow")
    if status < 400 and state == "failed":
        return Text(f"{status} failed", "red")
    return Text(str(status), "red" if status >= 400 else "")


def show(
    request: Annotated[
        int | None, typer.Argument(help="Its id. Without one, the latest.", metavar="[ID]")
    ] = None,
    body: Annotated[
        Literal["client", "upstream", "reply"] | None,
        typer.Option(help="Print only this body. With --raw, into a file or a pipe: the exact bytes."),
    ] = None,
    raw: options.Raw = False,
    as_json: AsJson = False,
) -> None:
    """Show one request: its record, what it carried, and a diff of the client's body against the upstream's."""
    if request is None:
        latest = call(audit_log, limit=1)["requests"]
        if not latest:
            raise NotFound(
                "No request has been recorded yet. Start `standfast serve` and point an agent at it."
            )
        request = latest[0]["id"]
    if body:
        data = call(request_body if raw else masked_body, request, body)
        sys.stdout.buffer.write(
            f"{inert(data.decode(errors='replace'))}\n".encode() if sys.stdout.isatty() else data
        )
        return
    diff = call(request_diff, request, raw)
    if as_json:
        print_json(diff)
        return
    _print_record(diff["request"])
    if diff["entries"]:
        heading("Carried")
        listed = table("id", "kind", "how", "text", wide="text")
        for entry in diff["entries"]:
            how = diff["request"]["carried"][entry["id"]]
            listed.add_row(
                text(entry["id"]), entry["kind"], Text(how, STYLES[how]), text(entry["text"], most=300)
            )
        console.print(listed)
    _print_diff(diff)


def _print_record(request: RequestReport) -> None:
    usage, by = request["usage"], f", by {request['user']}" if request["user"] else ""
    article = "an" if request["kind"] == "extractor" else "a"
    lines = {
        "Request": f"{request['id']}, {article} {request['kind']} request on {options.local(request['time'])}",
        "Session": f"{request['session']}{by}: its request {request['number']}, in window {request['window']}",
        "Client": f"{request['client']}, {request['dialect']} over {request['transport']}, {request['size']:,} bytes",
        "Upstream": f"{request['upstream']} {request['path']}, model {request['model'] or 'not named'}",
        "Reply": f"{request['status']} {request['state']}; held {request['added_ms']:.1f} ms, first byte at "
        f"{request['first_byte_ms']:,.0f} ms, ended at {request['total_ms']:,.0f} ms"
        if request["status"]
        else "none yet",
        "Tokens": f"{usage['input']:,} in ({usage['cached']:,} cached, {request['pin_tokens']:,} in pins), "
        f"{usage['output']:,} out",
        "Repeats": f"request {request['repeats']}" if request["repeats"] else "",
    }
    for label, line in lines.items():
        if line:
            console.print(Text.assemble((f"{label:<9}", "bold"), text(line)))


def _print_diff(diff: Diff) -> None:
    heading("Client against upstream")
    if not diff["changed"]:
        console.print("No difference: it was forwarded byte for byte.")
    if diff["changes"]:
        console.print("--- client\n+++ upstream", style="bold")
    for change in diff["changes"]:
        console.print(f"@@ byte {change['offset']:,} @@", style="cyan")
        _print_lines(" ", "…" + " ".join(change["before"].split()), "dim")
        _print_lines("-", change["removed"], "red")
        _print_lines("+", change["added"], "green")
        _print_lines(" ", " ".join(change["after"].split()) + "…", "dim")
    if note := _NOT_KEPT.get(diff["request"]["content"]):
        console.print(note)
    if diff["pins"] and not diff["changes"]:
        heading(f"The model saw {count(len(diff['pins']), 'pin')}")
        for pin in diff["pins"]:
            _print_lines(" ", pin, "cyan")


def _print_lines(sign: str, lines: str, style: str) -> None:
    for line in inert(lines).splitlines():
        # A terminal would break it within a word, and leave the rest without its sign.
        for row in Text(line).wrap(console, console.width - 1) if console.is_terminal else [line]:
            console.print(Text(f"{sign}{row}", style), soft_wrap=True)
