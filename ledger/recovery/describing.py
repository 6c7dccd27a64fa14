"""A checkpoint in words, for a pin, a handoff or the agent's tools."""

from ledger.language.masking import clipped
from ledger.recovery.history import pointer
from ledger.sessions.checkpoint import Checkpoint

_LONGEST_LINE = 800
_OUTCOMES = {"ok": "passed", "failed": "failed", "unknown": "ran, with an unknown outcome"}


def describe(checkpoint: Checkpoint, session: str) -> list[str]:
    """A checkpoint in bounded lines, the most pressing first."""
    work = checkpoint.work
    notes = [(f'Note "{note.name}"', " | ".join(note.lines())) for note in reversed(checkpoint.notes)]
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
