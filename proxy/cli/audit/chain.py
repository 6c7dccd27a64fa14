"""`standfast audit verify` and `audit head`."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text

from ledger.errors import LedgerError, NotAllowed
from proxy.cli.arguments import AsJson
from proxy.cli.audit.options import errors, progress
from proxy.cli.calling import call
from proxy.cli.output import console, print_json, text
from proxy.operations.chain import HEAD, Verdict, audit_head, audit_verify
from proxy.terminal import count

_LARGEST_HEAD_FILE = 1 << 20


def head(as_json: AsJson = False) -> None:
    """Print the chain's head. Keep it somewhere else, and check it later with `verify --head`."""
    found = call(audit_head)
    if as_json:
        print_json(found)
        return
    print(found["head"])
    if console.is_terminal:
        errors.print(
            "Keep this where the ledger's owner cannot change it, for `audit verify --head`.", style="dim"
        )


def verify(
    head: Annotated[
        str | None, typer.Option(help="What `audit head` printed earlier, or a file that holds it.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check every record and all stored content. Names the first that was changed, and then exits 1."""
    anchor, last = "" if head is None else _read_head(head), None
    with progress() as bar:
        task = bar.add_task("Verifying", total=None)
        for line in _lines(call(audit_verify, anchor)):
            if "whole" in line:
                last = line
            else:
                bar.update(task, completed=line["done"], total=line["total"])
    if last is None:
        raise LedgerError("The check broke off before its end, so it proves nothing. Run it again.")
    if as_json:
        print_json(last)
    else:
        _print_verdict(last, anchor)
    raise typer.Exit(not last["whole"])


def _read_head(given: str) -> str:
    """A file may have gathered many heads. Each covers those before it."""
    if not HEAD.fullmatch(given.strip()):
        try:
            with Path(given).expanduser().open("rb") as file:
                # Without its zero bytes, the UTF-16 that PowerShell writes reads as ASCII.
                given = file.read(_LARGEST_HEAD_FILE + 1).replace(b"\0", b"").decode(errors="replace")
        except (OSError, ValueError):
            given = ""
    found = HEAD.findall(given)
    if not found or len(given) > _LARGEST_HEAD_FILE:
        raise NotAllowed(
            "--head takes what `standfast audit head` printed, or a file of up to 1 MiB that holds it."
        )
    return ":".join(max(found, key=lambda head: int(head[0])))


def _lines(chunks: Iterable[bytes]) -> Iterator[Any]:
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from map(json.loads, lines)


def _print_verdict(verdict: Verdict, anchor: str) -> None:
    if fault := verdict["fault"]:
        console.print(
            Text.assemble(("The chain is broken. ", "bold red"), text(fault["message"])), soft_wrap=True
        )
        if fault["session"]:
            console.print(text(f"It belongs to session {fault['session']}."))
        console.print("Keep a copy of the ledger as it is, and compare it with a backup.")
        return
    checked = f"{count(verdict['records'], 'record')} and the content that they name."
    console.print(Text.assemble(("The chain is whole: ", "bold green"), checked))
    lawful = [
        f"{count(number, noun)} {how}"
        for number, noun, how in (
            (verdict["forgotten"], "session", "forgotten"),
            (verdict["expired"], "archive", "expired"),
            (verdict["hashed"], "request", "kept as hashes only"),
        )
        if number
    ]
    if lawful:
        console.print(f"On record: {', '.join(lawful)}.")
    if anchor:
        console.print(
            f"It holds the exported head, so nothing up to record {anchor.split(':')[0]} was rewritten."
        )
    console.print(f"Head: {verdict['head']}", soft_wrap=True)
