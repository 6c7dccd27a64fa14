"""Tells when a pin no longer gives the true state of the work.

Within a window the model sees whatever happened after a pin. A sliding client drops that and keeps the pin.
"""

from collections.abc import Collection

from ledger.prompt import fingerprint
from ledger.sessions.session import Session


def progress(session: Session, shown: list[int], entries: Collection[str], *, whole: bool) -> int:
    """A fingerprint of what a pin of these entries says about the work. A `whole` pin has the checkpoint too."""
    facts = [f"{name} {entry.evidence}" for name, entry in session.conditions.items() if name in entries]
    if whole:
        work = session.work
        facts += (f"{run.command} {run.outcome} {run.stale}" for run in work.checks)
        facts += (step.text for step in work.steps)
        facts += sorted(work.files)
        facts += (f"{name} {versions[-1].at}" for name, versions in session.notes.items())
        if session.turn_open and session.turn_item not in shown:
            facts.append(f"at work on {session.turn_item}")
    return fingerprint("\n".join(facts)) if facts else 0


def is_outdated(session: Session, shown: list[int]) -> bool:
    """Whether history has just slid away from under a pin that the work has moved on from."""
    if not (session.just_slid and session.pins_on):
        return False
    pins = (session.pins[anchor.pin] for anchor in session.view.anchors if anchor.spot != "reply")
    return any(
        pin.progress != progress(session, shown, pin.entries, whole=pin.kind == "window") for pin in pins
    )
