"""The agent's tools as a model sees them. A class's docstring is its tool's description.

This module stays quick to import, since an MCP client waits only so long for the list of tools.
"""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, Field, ValidationError

from ledger.errors import NotAllowed
from ledger.prompt import Role

MAX_READ = 40_000

ItemId = Annotated[
    int | str, Field(description="An item's id as a search shows it, or a standfast:// pointer.")
]


class Tool(BaseModel, extra="forbid", frozen=True):
    read_only: ClassVar[bool] = True
    purpose: str = Field("", description="Optional: a few words on why. It tells your call from another's.")


class SearchHistory(Tool, frozen=True):
    """Search all that this session has seen, also what has left your context: messages, tool calls, tool
    results. Use it before you guess an exact value or repeat work. Latest first."""

    query: str = Field(
        description='Words or parts of words, all of which must occur. "Quotes" make a phrase.'
    )
    window: int | None = Field(None, ge=0)
    role: Role | None = None
    limit: int = Field(10, ge=1, le=50)
    offset: int = Field(0, ge=0, le=10**9)


class ReadHistory(Tool, frozen=True):
    """Read an item of this session's history exactly as it was, by character range."""

    item: ItemId
    start: int = Field(0, ge=0)
    length: int = Field(8000, ge=1, le=MAX_READ)


class ListHistory(Tool, frozen=True):
    """List this session's context windows or, given a window, its items."""

    window: int | None = Field(None, ge=0)
    role: Role | None = None
    limit: int = Field(40, ge=1, le=200)
    offset: int = Field(0, ge=0, le=10**9)


class WriteNote(Tool, frozen=True):
    """Keep a note for your later self. The start of your latest notes comes back after each compaction.
    Writing to the same name makes a new version, in which the fields that you leave out stay."""

    read_only: ClassVar[bool] = False
    name: str = "progress"
    text: str | None = None
    decisions: list[str] | None = Field(None, description="Each with its reason.")
    risks: list[str] | None = None
    next_step: str | None = None


class ReadNotes(Tool, frozen=True):
    """Read one of your notes in full, or without a name the start of each."""

    name: str | None = None
    version: int | None = Field(None, ge=1)


class Contract(Tool, frozen=True):
    """Show the user's goals, rules and conditions in force, the evidence so far, and your checkpoint.
    Only the user can change them."""


class Attest(Tool, frozen=True):
    """Cite a tool result or a message from the user as the proof of a condition that no command can check.
    Your own words prove nothing, and the user sees what you cite."""

    read_only: ClassVar[bool] = False
    entry: str = Field(description="The condition's id, such as A1.")
    quote: str = Field(min_length=4, max_length=500, description="The exact words that prove it.")
    item: ItemId | None = Field(None, description="The item that holds them. Default: the latest that does.")


TOOLS: dict[str, type[Tool]] = {
    "search_history": SearchHistory,
    "read_history": ReadHistory,
    "list_history": ListHistory,
    "write_note": WriteNote,
    "read_notes": ReadNotes,
    "contract": Contract,
    "attest": Attest,
}


def schema_of(tool: type[Tool]) -> dict[str, Any]:
    """Titles are left out, since they say nothing and cost tokens in every request."""
    schema = tool.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        del part["title"]
    del schema["description"]
    return schema


def parse(tool: str, arguments: Mapping[str, Any]) -> Tool:
    """The arguments, or a message from which a model can correct them."""
    if tool not in TOOLS:
        raise NotAllowed(f"There is no tool {tool[:80]!r}. The tools are: {', '.join(TOOLS)}.")
    fields = TOOLS[tool].model_fields
    given = {key: value for key, value in arguments.items() if value is not None}
    try:
        return TOOLS[tool].model_validate(given)
    except ValidationError as error:
        problems = {}
        for problem in error.errors()[:8]:
            name = str((*problem["loc"], "arguments")[0])[:80]
            if problem["type"] == "extra_forbidden":
                close = difflib.get_close_matches(name, fields, 1)
                hint = f" (did you mean `{close[0]}`?)" if close else ""
                problems[name] = f"there is no such argument{hint}"
            else:
                problems.setdefault(name, problem["msg"].replace("Field required", "it is required"))
        takes = ", ".join(name + "?" * (not field.is_required()) for name, field in fields.items())
        faults = " ".join(f"`{name}`: {fault}." for name, fault in problems.items())
        raise NotAllowed(f"{faults} Call it as {tool}({takes}).") from error
