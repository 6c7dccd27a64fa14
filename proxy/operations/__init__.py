"""Everything that a person or a program can ask of the ledger, each as one plain function.

The API's routes are made from these, and the CLI, the console and the MCP tools call them, so each answer and
each check of who may see what has one home. An operation takes an `Access` and JSON values, and returns JSON
values, bytes, or an iterator of bytes. Its docstring is its description in the API.

The checks that hold for every operation are made here, whoever calls it: only a GET is open to an auditor, and
a GET that names no session is recorded as a look at everyone's. `Access` does the rest.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar, cast, get_args

from ledger.errors import NotAllowed
from proxy.operations.access import Access

Function = TypeVar("Function", bound=Callable[..., Any])
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]

MAX_PAGE = 1000
_NAMING_A_SESSION = ("session", "request")


@dataclass(frozen=True, slots=True)
class Route:
    method: Method
    path: str
    """Under /_standfast/api. Parameters that it does not name go in the query, or for a change in the body."""
    media_type: str = "application/json"
    stable: bool = True


ROUTES: dict[Callable[..., Any], Route] = {}


def operation(
    method: Method,
    path: str,
    media_type: str = "application/json",
    *,
    shows_sessions: bool = True,
    stable: bool = True,
    auditors: bool = False,
) -> Callable[[Function], Function]:
    """Without `shows_sessions`, it gives nothing that was said in a session, so calling it leaves no record.

    Without `stable`, its shape follows the console's or a command's needs. `auditors` opens a change to them.
    """

    def register(function: Function) -> Function:
        signature = _spelled_out(inspect.signature(function))

        @functools.wraps(function)
        def checked(access: Access, *arguments: Any, **keywords: Any) -> Any:
            access = replace(access, action=function.__name__)
            if method != "GET" and not auditors:
                access.require_writer()
            elif shows_sessions:
                bound = signature.bind(access, *arguments, **keywords)
                bound.apply_defaults()
                if not any(bound.arguments.get(name) for name in _NAMING_A_SESSION):
                    access.note_look_at_everyone()
            return function(access, *arguments, **keywords)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        ROUTES[checked] = Route(method, path, media_type, stable)
        return cast(Function, checked)

    return register


def _spelled_out(signature: inspect.Signature) -> inspect.Signature:
    """`**filters: Unpack[Filters]` becomes a parameter for each key, which filters nothing by default."""
    *parameters, last = signature.parameters.values()
    if last.kind is not last.VAR_KEYWORD:
        return signature
    for name, kind in get_args(last.annotation)[0].__annotations__.items():
        default = False if kind is bool else None if type(None) in get_args(kind) else ""
        parameters.append(inspect.Parameter(name, last.KEYWORD_ONLY, default=default, annotation=kind))
    return signature.replace(parameters=parameters)


def all_routes() -> dict[Callable[..., Any], Route]:
    import importlib
    import pkgutil

    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return ROUTES


def page(limit: int, offset: int) -> dict[str, int]:
    if not 1 <= limit <= MAX_PAGE or not 0 <= offset < 2**62:
        raise NotAllowed(f"`limit` must be from 1 to {MAX_PAGE}, and `offset` cannot be negative.")
    return {"limit": limit, "offset": offset}
