"""`standfast audit verify` and `audit head`."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ledger.errors import LedgerError, NotAllowed
from ledger.store.audit.verification import Head
from ledger.text import count
from proxy.cli.arguments import AsJson
from proxy.cli.calling import call
from proxy.cli.output import console, errors, exit_if_json, progress, say, text
from proxy.cli.proofs import verify_proof
from proxy.operations.chain import HEAD, Verdict, audit_head, audit_verify

_LARGEST_HEAD_FILE = 1 << 20


def head(as_json: AsJson = False) -> None:
    """Print the chain's head. Keep it somewhere else, and check it later with `verify --head`."""
    found = call(audit_head)
    exit_if_json(as_json, found)
    print(found["head"])
    if console.is_terminal:
        errors.print(
            "Keep this where the ledger's owner cannot change it, for `audit verify --head`.", style="dim"
        )


def verify(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A proof, to check in place of the ledger.")
    ] = None,
    head: Annotated[
        str | None, Option(help="What `audit head` printed earlier, or a file that holds it.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check every record and all stored content, or else a proof. Names what was changed, and then exits 1."""
    heads = [] if head is None else _read_heads(head)
    if file:
        verify_proof(file, heads, as_json=as_json)
        return
    # The latest head covers those before it.
    anchor, last = f"{max(heads)[0]}:{max(heads)[1].hex()}" if heads else "", None
    with progress() as bar:
        task = bar.add_task("Verifying", total=None)
        for line in _lines(call(audit_verify, anchor)):
            if "whole" in line:
                last = line
            else:
                bar.update(task, completed=line["done"], total=line["total"])
    if last is None:
        raise LedgerError("The check broke off before its end, so it proves nothing. Run it again.")
    exit_if_json(as_json, last, failed=not last["whole"])
    _print_verdict(last, anchor)
    raise Exit(not last["whole"])


def _read_heads(given: str) -> list[Head]:
    """The head that was typed, or all those in a file."""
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
    return [(int(seq), bytes.fromhex(digits)) for seq, digits in found]


def _lines(chunks: Iterable[bytes]) -> Iterator[Any]:
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from map(json.loads, lines)


def _print_verdict(verdict: Verdict, anchor: str) -> None:
    if fault := verdict["fault"]:
        say(text("The chain is broken.", "bold red"), " ", text(fault["message"]), wrap=False)
        if fault["session"]:
            say(text(f"It belongs to session {fault['session']}."))
        say("Keep a copy of the ledger as it is, and compare it with a backup.")
        return
    records = count(verdict["records"], "record")
    say(text("The chain is whole:", "bold green"), f" {records} and the content that they name.")
    erasures = [
        (verdict["forgotten"], "session", "forgotten"),
        (verdict["expired"], "archive", "expired"),
        (verdict["hashed"], "request", "kept as hashes only"),
    ]
    if recorded := [f"{count(number, noun)} {how}" for number, noun, how in erasures if number]:
        say(f"On record: {', '.join(recorded)}.")
    if anchor:
        say(f"It holds the exported head, so nothing up to record {anchor.split(':')[0]} was rewritten.")
    say(f"Head: {verdict['head']}", wrap=False)
