"""What work resumes from: notes, checkpoints, the handoff, and the diagnosis of what was lost."""

from typing import Literal

from typing_extensions import TypedDict

from ledger.language.masking import mask
from ledger.recovery import diagnosis, handoff, notes
from ledger.sessions.checkpoint import Checkpoint, Note
from ledger.sessions.session import Session
from ledger.store.audit.survival import turn_of
from ledger.store.content import requests
from ledger.turns.request import checkpoint_of
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.terminal import timestamp

RECENT_REQUESTS = 5000


class NoteReport(TypedDict):
    name: str
    version: int
    time: str
    author: str
    text: str
    decisions: list[str]
    risks: list[str]
    next_step: str


def _note_report(note: Note, *, raw: bool = False) -> NoteReport:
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


def note_lines(note: NoteReport) -> list[str]:
    return [
        *filter(None, [note["text"]]),
        *(f"Decided: {decision}" for decision in note["decisions"]),
        *(f"Risk: {risk}" for risk in note["risks"]),
        *([f"Next: {note['next_step']}"] if note["next_step"] else []),
    ]


@operation("GET", "/sessions/{session}/notes")
def list_notes(access: Access, session: str) -> list[NoteReport]:
    """The latest version of each note."""
    return [_note_report(versions[-1]) for versions in access.read(session).work.notes.values()]


@operation("GET", "/sessions/{session}/notes/{name}")
def note_versions(access: Access, session: str, name: str, raw: bool = False) -> list[NoteReport]:
    """Every version of one note, oldest first. `raw` leaves credentials unmasked, for editing."""
    return [_note_report(note, raw=raw) for note in notes.versions(access.read(session), name)]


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
    with access.change(session) as (found, now):
        note = notes.write(
            found,
            name,
            access.author(found.user),
            now,
            text=text,
            decisions=decisions,
            risks=risks,
            next_step=next_step,
            version=version,
        )
    return _note_report(note)


@operation("DELETE", "/sessions/{session}/notes/{name}")
def delete_note(access: Access, session: str, name: str) -> NoteReport:
    """Take a note out of every later checkpoint. The audit trail keeps it until the session is forgotten."""
    with access.change(session) as (found, now):
        return _note_report(notes.delete(found, name, access.author(found.user), now))


class CheckReport(TypedDict):
    command: str
    outcome: str
    stale: bool
    item_id: int
    window_id: int


class CheckpointReport(TypedDict):
    window_id: int
    """The window whose end it records."""
    closed: bool
    time: str
    lines: list[str]
    question: str
    steps: list[str]
    checks: list[CheckReport]
    files: list[str]
    notes: list[NoteReport]
    scaffold: list[str]


class Handoff(TypedDict):
    session: str
    markdown: str


class FindingReport(TypedDict):
    severity: diagnosis.Severity
    what: str
    remedy: str


class LayerReport(TypedDict):
    layer: diagnosis.Layer
    status: Literal["ok", "warning", "failed"]
    findings: list[FindingReport]


class Diagnosis(TypedDict):
    session: str
    windows: int
    turns: int
    failed: list[diagnosis.Layer]
    layers: list[LayerReport]


@operation("GET", "/sessions/{session}/checkpoints")
def list_checkpoints(access: Access, session: str) -> list[CheckpointReport]:
    """Where the work stood as each window closed, and last of all where it stands now."""
    found = access.read(session)
    closed = [
        _checkpoint(found, window.number - 1, window.at, window.checkpoint)
        for window in found.windows.opened[1:]
        if window.cause != "sliding"
    ]
    return [*closed, _checkpoint(found, found.windows.number, found.updated, checkpoint_of(found))]


def _checkpoint(session: Session, window: int, at: float, checkpoint: Checkpoint) -> CheckpointReport:
    work = checkpoint.work
    return CheckpointReport(
        window_id=window,
        closed=window < session.windows.number,
        time=timestamp(at),
        lines=notes.describe(checkpoint, session.id),
        question=mask(checkpoint.question),
        steps=[mask(step.text) for step in work.steps],
        checks=[
            CheckReport(
                command=mask(run.command),
                outcome=run.outcome,
                stale=run.stale,
                item_id=run.item,
                window_id=run.window,
            )
            for run in work.checks
        ],
        files=list(map(mask, work.files)),
        notes=list(map(_note_report, checkpoint.notes)),
        scaffold=sorted(checkpoint.scaffold),
    )


@operation("GET", "/sessions/{session}/handoff")
def write_handoff(access: Access, session: str) -> Handoff:
    """A resume document: the contract, the checkpoint, what to read first and what needs a person."""
    found = access.read(session)
    return Handoff(session=found.id, markdown=handoff.handoff(found))


@operation("GET", "/sessions/{session}/diagnosis")
def diagnose_session(access: Access, session: str) -> Diagnosis:
    """Which layer failed, over the last 5,000 requests: contract, checkpoint, evidence or scaffold."""
    found = access.read(session)
    turns = [
        turn_of(found, logged)
        for logged in requests.up_to(access.database, found.id, found.requests, RECENT_REQUESTS)
        if logged.request.kind == "turn"
    ]
    findings = diagnosis.diagnose(found, turns)
    layers = [_layer(layer, [f for f in findings if f.layer == layer]) for layer in diagnosis.LAYERS]
    failed = [layer["layer"] for layer in layers if layer["status"] == "failed"]
    return Diagnosis(
        session=found.id, windows=len(found.windows.opened), turns=len(turns), failed=failed, layers=layers
    )


def _layer(layer: diagnosis.Layer, findings: list[diagnosis.Finding]) -> LayerReport:
    failed = any(finding.severity == "failed" for finding in findings)
    return LayerReport(
        layer=layer,
        status="failed" if failed else "warning" if findings else "ok",
        findings=[FindingReport(severity=f.severity, what=mask(f.what), remedy=f.remedy) for f in findings],
    )
