"""What entries and events hold of the evidence. Loading a session needs these, and no reader of text."""

from typing import Literal

from msgspec import Struct

from ledger.evidence.observation import NO_ITEM, Observation

CheckKind = Literal["test", "lint", "types", "format", "build", "other"]
ProofStatus = Literal["open", "verified", "failed", "stale"]


class Check(Struct, frozen=True, omit_defaults=True):
    """A command that would prove a condition, or a part of it."""

    kind: CheckKind
    command: str = ""
    """The command that the user named. Without one, any full run of the kind will do."""
    topic: str = ""
    """Which tests, as in "the auth tests"."""
    partial: bool = False
    """The condition also asks for something that no command proves, so the checks alone cannot verify it."""


class Trial(Struct, frozen=True, omit_defaults=True):
    """Where one check stands, once it has been run."""

    check: Check
    status: ProofStatus
    item: int


class Running(Struct, frozen=True, omit_defaults=True):
    """A check that has started and not ended."""

    started: Observation
    overtaken_by: int = NO_ITEM
    """An edit made since, which the run may not have seen."""


class Proof(Struct, frozen=True, omit_defaults=True):
    status: ProofStatus = "open"
    item: int = NO_ITEM
    """The archived item behind the status: the run, or for `stale` the edit."""
    trials: tuple[Trial, ...] = ()
    running: tuple[Running, ...] = ()
