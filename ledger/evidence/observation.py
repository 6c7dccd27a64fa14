"""What a tool call set out to do and how it ended, in words that belong to no harness."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

Outcome = Literal["ok", "failed", "unknown"]
How = Literal["write", "create", "edit", "delete", "move"]

NO_ITEM = -1
MAX_EXCERPT = 8000
CLOSING_CHARS = 4000
NO_OUTPUT = "(no output)"
"""The closing of a command that is known to have printed nothing."""


class Step(Struct, frozen=True, omit_defaults=True):
    """One line of the agent's own plan."""

    text: str
    done: bool


class FileChange(Struct, frozen=True, omit_defaults=True):
    """What a file tool does to one file. "write" gives the whole text, and does not say whether the file is new."""

    how: How
    path: str
    old: str = ""
    new: str = ""
    """The start of the text that it takes out, and of the text that it puts in."""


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
    edits_after: int = 0
    """How many of a script's commands run before its last edit."""
    retells: bool = False
    """A script picks what to print, so no exit code in its output is the harness's word."""
    detached: bool = False
    """The commands go to the background, so the call's success is not theirs."""
    reads: tuple[str, ...] = ()
    """The paths whose contents a file tool shows."""
    changes: tuple[FileChange, ...] = ()
    query: str = ""
    """What a database tool is given."""


class Result(Struct, frozen=True, omit_defaults=True):
    """How a tool call ended. With several commands, "ok" means that every one of them succeeded."""

    outcome: Outcome
    exit_code: int | None = None
    """Only ever what the harness states, never what the output says."""
    closing: str = ""
    """A bounded tail of the output, for runners' closing lines. It never enters a pin."""
    running: str = ""
    """The handle, if the command is still running."""


class Observation(Struct, frozen=True, omit_defaults=True):
    item: int
    """The result's number in the archive."""
    action: Action
    result: Result


def resume(started: Observation, poll: Observation) -> Observation:
    """Join a command that was left running and a later poll of it into one observation."""
    closing = (started.result.closing + poll.result.closing)[-CLOSING_CHARS:]
    result = replace(poll.result, closing=closing)
    if started.action.retells or len(started.action.commands) > 1:
        result = replace(result, outcome="unknown", exit_code=None)
    return Observation(poll.item, replace(started.action, detached=False), result)
