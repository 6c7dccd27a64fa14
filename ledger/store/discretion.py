"""Keeps the agent's work out of events. Events outlive the archive, and are all that `hashes` mode keeps."""

from msgspec.structs import replace

from ledger.evidence.stored import Proof
from ledger.sessions.events import Event, EvidenceWeighed, Inherited, Observed, Replied, TookUp, WindowOpened
from ledger.sessions.session import Session


class DiscreetSession(Session):
    """It never learns of files, commands or plans, so no checkpoint, and thus no pin, can hold them."""

    __slots__ = ()

    def emit(self, event: Event) -> None:
        if isinstance(event, Observed):
            event = Observed(event.call_id, running=event.running, outcomes=event.outcomes)
        elif isinstance(event, TookUp):
            event = TookUp(event.session)
        super().emit(event)


def for_keeping(event: Event, *, keeps_content: bool) -> Event:
    """The event without what is needed only for the next minutes, and may stay in memory alone."""
    match event:
        case EvidenceWeighed() if event.proof.running:
            return replace(event, proof=_quiet(event.proof, keeps_content))
        case Inherited():
            entries = tuple(
                replace(entry, proof=_quiet(entry.proof, keeps_content)) for entry in event.entries
            )
            return replace(event, entries=entries)
        case Replied() if not keeps_content:
            return replace(event, question="")
        case WindowOpened() if not keeps_content:
            return replace(event, checkpoint=replace(event.checkpoint, question=""))
    return event


def _quiet(proof: Proof, keeps_content: bool) -> Proof:
    """Without what a running check has printed so far; with hashes only, without its command too."""
    running = (
        replace(run, started=replace(run.started, result=replace(run.started.result, closing="")))
        for run in proof.running
    )
    return replace(proof, running=tuple(running) if keeps_content else ())
