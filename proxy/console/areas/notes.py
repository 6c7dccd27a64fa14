"""A session's notes and checkpoints."""

from contextlib import suppress
from typing import Any

from ledger.errors import Conflict, NotAllowed, NotFound
from ledger.language.masking import MASK, mask, unmask
from ledger.recovery.notes import unmasked_lines
from proxy.console.area import Area, Outcome, Values, Visit, about_session, conflict, edited, paged, undo
from proxy.operations import recovery
from proxy.operations.recovery import NoteReport

_CHECKPOINTS = 10
_TEXTS, _LISTS = ("text", "next_step"), ("decisions", "risks")

area = Area()


@area.page("/sessions/{session}/notes")
def notes(visit: Visit) -> Values:
    session, values = about_session(visit)
    offset = visit.number("offset")
    checkpoints = recovery.list_checkpoints(visit.access, session)[::-1][offset:]
    values |= paged("checkpoints", checkpoints, _CHECKPOINTS, offset)
    return values | {"notes": recovery.list_notes(visit.access, session)}


def _versions(visit: Visit) -> list[NoteReport]:
    """They are not masked, so they must not be shown as they are."""
    session = visit.access.find(visit["session"]).id
    with suppress(NotFound):
        return recovery.note_versions(visit.access, session, visit["name"], raw=True)
    return []


def _is_seen(visit: Visit, note: NoteReport) -> bool:
    """A note that was deleted and written anew counts from 1 again, so its time is compared too."""
    return note["version"] == visit.number("version") and visit["time"] in ("", note["time"])


def _changes(visit: Visit, seen: Any) -> dict[str, Any]:
    """Only the fields that were edited, so that saving over a newer version keeps its other fields."""
    changes: dict[str, Any] = {}
    for name in _TEXTS:
        if edited(visit[name], mask(old := seen.get(name, ""))) is not None:
            changes[name] = unmask(visit[name], old)
    for name in _LISTS:
        if edited(visit[name], "\n".join(map(mask, old := seen.get(name, [])))) is not None:
            changes[name] = unmasked_lines(visit[name].splitlines(), old)
    return changes


@area.change("/sessions/{session}/notes/edit")
def edit_note(visit: Visit) -> Outcome:
    """It writes a new note too, whose form has version 0."""
    versions = _versions(visit)
    seen = next((note for note in versions if _is_seen(visit, note)), None)
    if visit.number("version") and not seen:
        if not visit["over"]:
            return _conflict(visit)
        if any(MASK in visit[name] for name in (*_TEXTS, *_LISTS)):
            raise NotAllowed(
                f"The value behind {MASK} went with the deleted note. Type it, or take the word out."
            )
    version = visit.number("over" if visit["over"] else "version")
    try:
        changes = _changes(visit, seen or {})
        new = recovery.write_note(visit.access, visit["session"], visit["name"], **changes, version=version)
    except Conflict:
        return _conflict(visit)
    if new["version"] == version:
        return {"message": "Nothing was changed."}
    action = f"/sessions/{visit['session']}/notes/{'revert' if version else 'delete'}"
    back = undo(action, name=new["name"], version=new["version"], time=new["time"])
    return {"message": f"Saved as version {new['version']}."} | back


def _conflict(visit: Visit) -> Outcome:
    if not (versions := _versions(visit)):
        return conflict(
            "Not saved: the note was deleted while you were editing.", "", "Save it as a new note", 0
        )
    newer = versions[-1]
    why = (
        f"{newer['author']} wrote this while you were editing"
        if visit.number("version")
        else "that name is taken by this note"
    )
    message = f"Not saved: {why}. If you save over it, the fields that you left alone keep its text."
    shown = mask("\n".join(recovery.note_lines(newer)))
    return conflict(message, shown, f"Save mine over version {newer['version']}", newer["version"])


def _unchanged(visit: Visit) -> list[NoteReport]:
    versions = recovery.note_versions(visit.access, visit["session"], visit["name"], raw=True)
    if visit["version"] and not _is_seen(visit, versions[-1]):
        raise NotAllowed(
            f"Nothing was changed: {versions[-1]['author']} has written the note again. Read it first."
        )
    return versions


@area.change("/sessions/{session}/notes/revert")
def revert_note(visit: Visit) -> Outcome:
    versions = _unchanged(visit)
    old = versions[max(len(versions) - 2, 0)]
    fields = (old["text"], old["decisions"], old["risks"], old["next_step"])
    recovery.write_note(visit.access, visit["session"], old["name"], *fields, versions[-1]["version"])
    return {"message": f"The note reads as it did in version {old['version']}."}


@area.change("/sessions/{session}/notes/delete")
def delete_note(visit: Visit) -> Outcome:
    recovery.delete_note(visit.access, visit["session"], _unchanged(visit)[-1]["name"])
    return {"message": "The note is deleted."}
