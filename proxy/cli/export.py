"""`standfast audit export` and `standfast export`."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Any, Unpack

from typer import Option

from ledger.errors import NotAllowed
from ledger.text import count
from proxy.cli.arguments import Raw, SessionArgument
from proxy.cli.calling import call
from proxy.cli.filters import with_filters
from proxy.cli.output import errors, progress
from proxy.operations.access import LATEST
from proxy.operations.audit import Filters, Scope
from proxy.operations.export import Format, audit_count, audit_export
from proxy.operations.sessions import show_session
from proxy.operations.transcript import export_session
from proxy.terminal import inert

_SUFFIXES: dict[str, Format] = {".csv": "csv", ".har": "har"}


@with_filters
def export(
    format: Annotated[
        Format | None,
        Option("--format", "-f", case_sensitive=False, help="Default: as the file ends, or jsonl."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A file. Default: standard output.")] = None,
    bodies: Annotated[bool, Option("--bodies", help="Add the bodies to JSONL. HAR always has them.")] = False,
    raw: Raw = False,
    **filters: Unpack[Filters],
) -> None:
    """Export request records as JSONL, CSV or HAR, oldest first. `standfast export` saves a session as HTML."""
    output = None if output == Path("-") else output
    format = format or _SUFFIXES.get(output.suffix.lower() if output else "", "jsonl")
    scope: Any = {key: value for key, value in filters.items() if key in Scope.__annotations__}
    total, chunks = call(audit_count, **scope), call(audit_export, format, bodies, raw, **filters)
    # CSV and HAR start with a line that is no request.
    written, bar = 0 if format == "jsonl" else -1, progress()
    bar.disable |= not output and sys.stdout.isatty()
    with destination(output) as file, bar:
        task = bar.add_task("Exporting", total=total)
        for chunk in chunks:
            file.write(chunk)
            written += chunk.count(b"\n")
            bar.update(task, completed=written)
    if output:
        errors.print(inert(f"Wrote {count(written, 'request')} to {output}."), soft_wrap=True)


def export_html(
    session: SessionArgument = LATEST,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A file, or - for standard output. Default: session-ID.html."),
    ] = None,
) -> None:
    """Save a session as one HTML file that opens anywhere, with credentials masked."""
    session = call(show_session, session)["id"]
    output = None if output == Path("-") else output or Path(f"session-{session}.html")
    with destination(output) as file:
        file.writelines(call(export_session, session))
    if output:
        errors.print(
            inert(f"Wrote {output}. Read it before you share it: only credentials are masked."),
            soft_wrap=True,
        )


@contextmanager
def destination(path: Path | None) -> Iterator[IO[bytes]]:
    """Where to write. A file is private to its owner, and appears only when it is whole."""
    if path is None:
        yield sys.stdout.buffer
        return
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                yield device
            return
        path = path.resolve()
        descriptor, partial = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
            os.replace(partial, path)
        finally:
            Path(partial).unlink(missing_ok=True)
    except OSError as error:
        raise NotAllowed(
            f"{path} cannot be written: {error.strerror}. Choose another with --output."
        ) from error
