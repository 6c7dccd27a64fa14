"""`standfast notes`, `handoff` and `diagnose`."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from rich.padding import Padding
from typer import Argument, Exit, Option, Typer

from ledger.errors import NotAllowed, NotFound
from ledger.text import count
from ledger.words import LAYERS
from proxy.cli.arguments import AsJson, SessionArgument, SessionOption
from proxy.cli.calling import call
from proxy.cli.output import clock, console, exit_if_json, explain, print_table, say, state, text
from proxy.home import read_text
from proxy.operations import recovery
from proxy.operations.access import LATEST
from proxy.operations.sessions import show_session
from proxy.terminal import inert, one_line

notes = Typer(no_args_is_help=True, help="Read, edit and delete the agent's notes.")

Name = Annotated[str, Argument(help="The note's name.")]


@notes.command("list")
def list_notes(session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """List the notes."""
    found = call(recovery.list_notes, session)
    exit_if_json(as_json, found)
    rows = [
        (
            n["name"],
            n["version"],
            clock(n["time"]),
            n["author"],
            text(" | ".join(recovery.note_lines(n)), most=200),
        )
        for n in found
    ]
    hint = "No notes yet. An agent writes them with the write_note tool."
    print_table(rows, "Note", "Version", "Written", "By", "Text", empty=hint)


@notes.command()
def show(
    name: Name,
    session: SessionOption = LATEST,
    every: Annotated[bool, Option("--all", help="Every version, oldest first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a note."""
    versions = call(recovery.note_versions, session, name)[0 if every else -1 :]
    exit_if_json(as_json, versions if every else versions[0])
    for note in versions:
        title = f"{note['name']}, version {note['version']}, by {note['author']}, {clock(note['time'])}"
        say(text(title, "bold"))
        print(inert("\n".join(recovery.note_lines(note))))


@notes.command()
def edit(
    name: Name,
    session: SessionOption = LATEST,
    words: Annotated[str | None, Option("--text", help="The new text.")] = None,
    file: Annotated[Path | None, Option(help="A file that holds the new text.")] = None,
    decision: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Replaces the decisions. Repeat it.")
    ] = None,
    risk: Annotated[list[str] | None, Option(metavar="TEXT", help="Replaces the risks. Repeat it.")] = None,
    next_step: Annotated[str | None, Option("--next", help="The next step.")] = None,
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


@notes.command()
def delete(name: Name, session: SessionOption = LATEST) -> None:
    """Delete a note. The audit trail keeps it until the session is forgotten."""
    print(f"Deleted note {one_line(call(recovery.delete_note, session, name)['name'])}.")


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


def handoff(
    session: SessionArgument = LATEST,
    output: Annotated[Path | None, Option("--output", "-o", help="Write it to this file.")] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a document to resume from: your rules, the work so far, what to read first and what needs a person."""
    made = call(recovery.write_handoff, session)
    if output is None:
        print(inert(made["markdown"]), end="")
        return
    try:
        with output.open("w" if force else "x", encoding="utf-8") as file:
            file.write(inert(made["markdown"]))
    except FileExistsError as error:
        raise NotAllowed(f"{output} exists. Name another file, or add --force.") from error
    except OSError as error:
        raise NotAllowed(f"{output} cannot be written: {error.strerror}. Name another file.") from error
    print(f"Wrote {one_line(str(output))}. To resume, type: standfast: continue {made['session']}")


def diagnose(session: SessionArgument = LATEST, as_json: AsJson = False) -> None:
    """Say what went wrong in a session, and what to do about it. Exits with 1 if something failed.

    It looks at your rules, the record of the work, the proof of being done, and the agent's instructions and tools.
    """
    found = call(recovery.diagnose_session, session)
    exit_if_json(as_json, found, failed=bool(found["failed"]))
    seen = f"{count(found['windows'], 'window')}, {count(found['turns'], 'turn request')}"
    say(f"Session {found['session']}: {seen}\n")
    for layer in found["layers"]:
        say(f"{LAYERS[layer['layer']]:<24}", state(layer["status"]))
        for finding in layer["findings"]:
            console.print(Padding.indent(text(finding["what"]), 2))
            console.print(Padding.indent(text(finding["remedy"], "dim"), 4))
    failed = ", ".join(LAYERS[layer].lower() for layer in found["failed"])
    say(f"\nFailed: {failed}." if failed else "\nNothing failed.")
    findings = (finding for layer in found["layers"] for finding in layer["findings"])
    explain("window", *(finding["remedy"] for finding in findings))
    raise Exit(bool(found["failed"]))
