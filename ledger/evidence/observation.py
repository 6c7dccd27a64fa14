"""What a tool call set out to do and how it ended, in words that belong to no harness."""

from typing import Literal

from msgspec import Struct

Outcome = Literal["ok", "failed", "unknown"]


class Step(Struct, frozen=True, omit_defaults=True):
    """One line of the agent's own plan."""

    text: str
    done: bool


class Action(Struct, frozen=True, omit_defaults=True):
    """What a tool call sets out to do."""

    tool: str
    commands: tuple[str, ...] = ()
    """Shell command lines, in the order in which they run."""
    writes: tuple[str, ...] = ()
    """Paths written, moved or deleted, by an edit tool or by one of the commands."""
    edits: bool = False
    """It changes files, even where the paths are unknown."""
    plan: tuple[Step, ...] | None = None
    resumes: str = ""
    """The handle of a running process that this call polls."""
    calls: tuple[str, ...] = ()
    """The tools that a script calls, in order, when the tool is a script runner."""
    folder: str = ""
    """Where the commands start, if the call says so."""


class Result(Struct, frozen=True, omit_defaults=True):
    """How a tool call ended."""

    outcome: Outcome
    exit_code: int | None = None
    """Only ever what the harness states, never what the output says."""
    closing: str = ""
    """A bounded tail of the output, for runners' closing lines. It never enters a pin."""
    running: str = ""
    """The handle, if the command is still running."""


class Observation(Struct, frozen=True, omit_defaults=True):
    item: str
    """The archive id of the result."""
    action: Action
    result: Result
