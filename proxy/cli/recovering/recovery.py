"""`standfast handoff` and `standfast diagnose`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.padding import Padding
from rich.text import Text

from ledger.errors import NotAllowed
from proxy.cli.arguments import AsJson, SessionArgument
from proxy.cli.calling import call
from proxy.cli.output import console, print_json, text
from proxy.operations.access import LATEST
from proxy.operations.recovery import diagnose_session, write_handoff
from proxy.terminal import count, inert, one_line

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


def handoff(
    session: SessionArgument = LATEST,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write it to this file.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a resume document: the contract, the checkpoint, what to read first and what needs a person."""
    made = call(write_handoff, session)
    document = inert(made["markdown"])
    if output is None:
        return print(document, end="")
    try:
        with output.open("w" if force else "x", encoding="utf-8") as file:
            file.write(document)
    except FileExistsError as error:
        raise NotAllowed(f"{output} exists. Name another file, or add --force.") from error
    except OSError as error:
        raise NotAllowed(f"{output} cannot be written: {error.strerror}. Name another file.") from error
    return print(f"Wrote {one_line(str(output))}. To resume, type: standfast: continue {made['session']}")


def diagnose(session: SessionArgument = LATEST, as_json: AsJson = False) -> None:
    """Say which layer failed: contract, checkpoint, evidence or scaffold. Exits with 1 if one did."""
    found = call(diagnose_session, session)
    if as_json:
        print_json(found)
    else:
        seen = f"{count(found['windows'], 'window')}, {count(found['turns'], 'turn request')}"
        console.print(f"Session {found['session']}: {seen}\n")
        for layer in found["layers"]:
            console.print(Text.assemble(f"{layer['layer']:<12}", (layer["status"], _STYLES[layer["status"]])))
            for finding in layer["findings"]:
                console.print(Padding.indent(text(finding["what"]), 2))
                console.print(Padding.indent(text(finding["remedy"], "dim"), 4))
        console.print(f"\nFailed: {', '.join(found['failed'])}." if found["failed"] else "\nNo layer failed.")
    raise typer.Exit(1 if found["failed"] else 0)
