"""`standfast notes`: read, edit and delete what the agent has noted for itself."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from ledger.errors import NotAllowed, NotFound
from proxy.cli.arguments import AsJson, SessionOption
from proxy.cli.calling import call
from proxy.cli.output import clock, console, print_json, table, text
from proxy.home import read_text
from proxy.operations import recovery
from proxy.operations.access import LATEST
from proxy.operations.sessions import show_session
from proxy.terminal import inert, one_line

app = typer.Typer(add_completion=False, no_args_is_help=True, help="Read, edit and delete the agent's notes.")

Name = Annotated[str, typer.Argument(help="The note's name.")]


@app.command("list")
def list_notes(session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """List the notes."""
    found = call(recovery.list_notes, session)
    if as_json:
        return print_json(found)
    rows = table("Note", "Version", "Written", "By", "Text", wide="Text")
    for note in found:
        words = text(" | ".join(_lines(note)), most=200)
        rows.add_row(
            text(note["name"]), str(note["version"]), clock(note["time"]), text(note["author"]), words
        )
    return console.print(rows if found else "No notes yet. An agent writes them with the write_note tool.")


@app.command()
def show(
    name: Name,
    session: SessionOption = LATEST,
    every: Annotated[bool, typer.Option("--all", help="Every version, oldest first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a note."""
    versions = call(recovery.note_versions, session, name)[0 if every else -1 :]
    if as_json:
        return print_json(versions if every else versions[0])
    for note in versions:
        title = f"{note['name']}, version {note['version']}, by {note['author']}, {clock(note['time'])}"
        console.print(text(title, "bold"))
        print(inert("\n".join(_lines(note))))
    return None


@app.command()
def edit(
    name: Name,
    session: SessionOption = LATEST,
    words: Annotated[str | None, typer.Option("--text", help="The new text.")] = None,
    file: Annotated[Path | None, typer.Option(help="A file that holds the new text.")] = None,
    decision: Annotated[list[str] | None, typer.Option(help="Replaces the decisions. Repeat it.")] = None,
    risk: Annotated[list[str] | None, typer.Option(help="Replaces the risks. Repeat it.")] = None,
    next_step: Annotated[str | None, typer.Option("--next", help="The next step.")] = None,
) -> None:
    """Write a note's next version, or a new note. With no option, it opens your editor on the text."""
    if file and words is not None:
        raise NotAllowed("Give --text or --file, not both.")
    words, version = read_text(file) if file else words, None
    if words is None and next_step is None and not decision and not risk:
        session = call(show_session, session)["id"]
        try:
            old = call(recovery.note_versions, session, name, True)[-1]
            words, version = old["text"], old["version"]
        except NotFound:
            words, version = "", 0
        words = _edited(words)
    try:
        note = call(
            recovery.write_note, session, name, words, decision or None, risk or None, next_step, version
        )
    except NotAllowed:
        if version is not None and words:
            print(f"Your text was not saved:\n{inert(words)}", file=sys.stderr)
        raise
    print(f"Note {one_line(note['name'])} is at version {note['version']}.")


@app.command()
def delete(name: Name, session: SessionOption = LATEST) -> None:
    """Delete a note. The audit trail keeps it until the session is forgotten."""
    print(f"Deleted note {one_line(call(recovery.delete_note, session, name)['name'])}.")


def _lines(note: recovery.NoteReport) -> list[str]:
    return [
        *filter(None, [note["text"]]),
        *(f"Decided: {decision}" for decision in note["decisions"]),
        *(f"Risk: {risk}" for risk in note["risks"]),
        *([f"Next: {note['next_step']}"] if note["next_step"] else []),
    ]


def _edited(words: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor:
        raise NotAllowed("Give the new words with --text or --file, or set EDITOR.")
    with TemporaryDirectory() as folder:
        path = Path(folder, "note.md")
        path.write_text(words, encoding="utf-8")
        try:
            subprocess.run([*shlex.split(editor, posix=os.name != "nt"), str(path)], check=True)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise NotAllowed(f"The editor failed, so the note is unchanged: {error}") from error
        return read_text(path)
