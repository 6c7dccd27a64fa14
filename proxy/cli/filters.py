"""The options by which the audit's commands choose requests."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Annotated, Any, Literal, TypeVar, get_args

from typer import Option

from ledger.recovery.outcomes import OutcomeName
from proxy.cli.arguments import SESSION_HELP
from proxy.times import Edge, read_bound

Command = TypeVar("Command", bound=Callable[..., None])


def _filter(kind: Any, default: object, *names: str, **settings: Any) -> dict[str, Any]:
    option = Option(*names, rich_help_panel="Filters", **settings)
    return {"annotation": Annotated[kind, option], "default": default}


def _choice(choices: Any, metavar: str, help: str) -> dict[str, Any]:
    return _filter(
        choices | None,
        None,
        help=help,
        metavar=metavar,
        case_sensitive=False,
        callback=lambda chosen: chosen or "",
    )


def _time(edge: Edge, help: str) -> dict[str, Any]:
    """It is read here, in the zone of whoever typed it: a team's server may be in another."""

    def read(typed: str) -> str:
        return read_bound(typed, edge)

    return _filter(str, "", help=help, metavar="TIME", callback=read)


_FILTERS = {
    "session": _filter(str, "", "--session", "-s", help=SESSION_HELP),
    "user": _filter(str, "", help="On a team: one user's only."),
    "since": _time("start", '"2h ago", "monday", "2026-12-23 15:00".'),
    "until": _time("end", "A day counts whole."),
    "kind": _choice(
        Literal["turn", "compaction", "side", "extractor"],
        "KIND",
        "`turn` (the work itself), `compaction` (a summary), `side` (a title or the like), or "
        "`extractor` (standfast's own search for rules).",
    ),
    "model": _filter(str, "", help="Any part of its name."),
    "client": _filter(str, "", help="Such as codex, or generic."),
    "window": _filter(int | None, None, min=0, help="Only this window, by its number."),
    "carried": _choice(
        Literal["native", "pinned", "absent"],
        "HOW",
        "Some rule was `native` (in the conversation), `pinned` or `absent` (missing).",
    ),
    "failed": _filter(bool, False, "--failed", help="Those that ended in an error."),
    "outcome": _choice(OutcomeName, "OUTCOME", f"What became of it: {', '.join(get_args(OutcomeName))}."),
}


def with_filters(command: Command) -> Command:
    """Give a command that takes `**filters: Unpack[Filters]`, as its operation does, an option for each key."""
    *parameters, filters = signature(command).parameters.values()
    keys = get_args(filters.annotation)[0].__annotations__
    parameters += [Parameter(key, Parameter.KEYWORD_ONLY, **_FILTERS[key]) for key in _FILTERS if key in keys]
    command.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    return command
