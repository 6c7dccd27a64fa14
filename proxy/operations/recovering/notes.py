"""Notes: the agent writes them, and the user reads, edits and deletes them."""

from typing_extensions import TypedDict

from ledger.checkpoint import Note
from ledger.recovery import notes
from ledger.secrets import mask
from proxy.operations import operation, timestamp
from proxy.operations.access import Access


class NoteReport(TypedDict):
    name: str
    version: int
    time: str
    author: str
    text: str
    decisions: list[str]
    risks: list[str]
    next_step: str


def note_report(note: Note, *, raw: bool = False) -> NoteReport:
    shown = str if raw else mask
    return NoteReport(
        name=note.name,
        version=note.version,
        time=timestamp(note.at),
        author=note.author,
        text=shown(note.text),
        decisions=[shown(decision) for decision in note.decisions],
        risks=[shown(risk) for risk in note.risks],
        next_step=shown(note.next_step),
    )


@operation("GET", "/sessions/{session}/notes")
def list_notes(access: Access, session: str) -> list[NoteReport]:
    """The latest version of each note."""
    return [note_report(versions[-1]) for versions in access.read(session).notes.values()]


@operation("GET", "/sessions/{session}/notes/{name}")
def note_versions(access: Access, session: str, name: str, raw: bool = False) -> list[NoteReport]:
    """Every version of one note, oldest first. `raw` leaves credentials unmasked, for editing."""
    return [note_report(note, raw=raw) for note in notes.versions(access.read(session), name)]


@operation("PUT", "/sessions/{session}/notes/{name}")
def write_note(
    access: Access,
    session: str,
    name: str,
    text: str | None = None,
    decisions: list[str] | None = None,
    risks: list[str] | None = None,
    next_step: str | None = None,
    version: int | None = None,
) -> NoteReport:
    """Write a note's next version. Fields left out stay. With `version`, it fails if that is not the latest."""
    with access.change(session) as (found, transaction):
        note = notes.write(
            found,
            name,
            access.author(found.user),
            transaction.now,
            text=text,
            decisions=decisions,
            risks=risks,
            next_step=next_step,
            version=version,
        )
    return note_report(note)


@operation("DELETE", "/sessions/{session}/notes/{name}")
def delete_note(access: Access, session: str, name: str) -> NoteReport:
    """Take a note out of every later checkpoint. The audit trail keeps it until the session is forgotten."""
    with access.change(session) as (found, transaction):
        return note_report(notes.delete(found, name, transaction.now))
