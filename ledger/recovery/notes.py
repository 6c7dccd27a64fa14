"""The agent's own record: its notes, and a checkpoint in words. None of it ever becomes an entry."""

from collections.abc import Sequence

from ledger.errors import Conflict, NotAllowed, NotFound
from ledger.language.masking import clipped, mask, unmask
from ledger.recovery.history import pointer
from ledger.sessions.checkpoint import Checkpoint, Note
from ledger.sessions.events import NoteDeleted, NoteWritten
from ledger.sessions.session import Session

AGENT = "the agent"
MAX_NOTES = 64
MAX_NAME = 80
MAX_CHARACTERS = 16_000
_LONGEST_LINE = 800
_OUTCOMES = {"ok": "passed", "failed": "failed", "unknown": "ran, with an unknown outcome"}


def versions(session: Session, name: str) -> list[Note]:
    if found := session.work.notes.get(_named(name)):
        return found
    known = f"Its notes: {', '.join(session.work.notes)}." if session.work.notes else "It has no notes."
    raise NotFound(f"Session {session.id} has no note {name[:MAX_NAME]!r}. {known}")


def write(
    session: Session,
    name: str,
    author: str,
    now: float,
    *,
    text: str | None = None,
    decisions: Sequence[str] | None = None,
    risks: Sequence[str] | None = None,
    next_step: str | None = None,
    version: int | None = None,
) -> Note:
    """Makes a new version, in which a field that is not given stays as it was.

    `version` is the one that the writer last read. They read it masked, so a mask keeps the value behind it.
    """
    name = _named(name)
    if not 0 < len(name) <= MAX_NAME or not name.isprintable() or "/" in name or not name.strip("."):
        raise NotAllowed(f"A note's name is 1 to {MAX_NAME} characters with no slash, such as `progress`.")
    if name not in session.work.notes and len(session.work.notes) >= MAX_NOTES:
        raise NotAllowed(f"A session keeps at most {MAX_NOTES} notes. Write to one that is there.")
    old = session.work.notes.get(name, [Note(name, 0, now, author)])[-1]
    if version not in (None, old.version):
        raise Conflict(f"Note {name!r} is now at version {old.version}. Read it, then write again.")
    content = (
        old.text if text is None else unmask(_clean(text), old.text),
        old.decisions if decisions is None else tuple(unmasked_lines(decisions, old.decisions)),
        old.risks if risks is None else tuple(unmasked_lines(risks, old.risks)),
        old.next_step if next_step is None else unmask(_clean(next_step), old.next_step),
    )
    note = Note(name, old.version + 1, now, author, *content)
    size = sum(map(len, (note.text, *note.decisions, *note.risks, note.next_step)))
    if not size:
        raise NotAllowed("A note needs some `text`, `decisions`, `risks` or a `next_step`.")
    if size > MAX_CHARACTERS:
        raise NotAllowed(
            f"A note holds at most {MAX_CHARACTERS:,} characters, and this has {size:,}. "
            "Shorten it: name an item of the history by its id in place of copying it."
        )
    if content == (old.text, old.decisions, old.risks, old.next_step):
        return old
    session.emit(NoteWritten(note))
    return note


def unmasked_lines(edited: Sequence[str], original: Sequence[str]) -> list[str]:
    """Lines that read alike when masked keep their values in order."""
    left, lines = list(original), []
    for line in filter(None, map(_clean, edited)):
        same = next((old for old in left if line in (old, mask(old))), None)
        lines.append(same or unmask(line, "\n".join(original)))
        if same:
            left.remove(same)
    return lines


def delete(session: Session, name: str, author: str, now: float) -> Note:
    note = versions(session, name)[-1]
    session.emit(NoteDeleted(note.name, now, author))
    return note


def _named(name: str) -> str:
    return " ".join(_clean(name).split()).lower()


def _clean(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\r\n", "\n").removeprefix("\ufeff").strip()


def _title(note: Note) -> str:
    """The checkpoint is given to the model as its own record, which a person's edit is not."""
    edited = "" if note.author == AGENT else f" (last written by {note.author}, not by the agent)"
    return f'Note "{note.name}"{edited}'


def describe(checkpoint: Checkpoint, session: str) -> list[str]:
    """A checkpoint in bounded lines, the most pressing first."""
    work = checkpoint.work
    notes = [(_title(note), " | ".join(note.lines())) for note in reversed(checkpoint.notes)]
    checks = (
        f"`{run.command}` {_OUTCOMES[run.outcome]}{', and files changed since' * run.stale} "
        f"({pointer(session, run.window, run.item)})"
        for run in reversed(work.checks)
    )
    parts = [
        ("Unanswered question", checkpoint.question),
        *notes[:1],
        ("Open plan steps", "; ".join(clipped(step.text) for step in work.steps)),
        ("Files changed", ", ".join(reversed(work.files))),
        *(("Check", check) for check in checks),
        *notes[1:],
    ]
    return [clipped(f"{label}: {text}", _LONGEST_LINE) for label, text in parts if text]
