"""Everything that a person or a program can ask of the ledger, each as one plain function.

The API's routes are made from these, and the CLI, the console and the MCP tools call them, so each answer and
each check of who may see what is written once. An operation takes an `Access` and JSON values, and returns JSON
values, bytes, or an iterator of bytes. Its docstring is its description in the API.

`@operation` checks the caller's role, whichever way the call came. `Access` checks each session and request.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar, cast, get_args

from ledger.errors import NotAllowed
from ledger.store.team.users import Role
from proxy.operations.access import Access, Forbidden

Function = TypeVar("Function", bound=Callable[..., Any])
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]

MAX_PAGE = 1000
ADMINS: tuple[Role, ...] = ("admin",)
AUDITORS: tuple[Role, ...] = ("auditor", "admin")


@dataclass(frozen=True, slots=True)
class Route:
    method: Method
    path: str
    """It is under /_standfast/api. Other parameters go in the query, or for a change in the body."""
    media_type: str = "application/json"
    stable: bool = True
    changes: bool = False


ROUTES: dict[Callable[..., Any], Route] = {}


def operation(
    method: Method,
    path: str,
    media_type: str = "application/json",
    *,
    roles: tuple[Role, ...] = (),
    shows_sessions: bool = True,
    stable: bool = True,
) -> Callable[[Function], Function]:
    """By default, everyone may call a GET, and everyone but an auditor may make a change.

    A GET that `shows_sessions` and names none is recorded as a look at everyone's. An operation that is not
    `stable` follows the needs of the console or of a command.
    """

    def register(function: Function) -> Function:
        signature = _expand_filters(inspect.signature(function))
        changes = method != "GET" and "auditor" not in roles

        @functools.wraps(function)
        def checked(access: Access, *arguments: Any, **keywords: Any) -> Any:
            access = replace(access, action=function.__name__)
            if changes:
                access.require_writer()
            if roles and access.role not in roles:
                wanted = " or ".join(roles)
                raise Forbidden(f"This needs the {wanted} role, and yours is {access.role}. Ask an admin.")
            if method == "GET" and shows_sessions:
                bound = signature.bind(access, *arguments, **keywords)
                bound.apply_defaults()
                if not (bound.arguments.get("session") or bound.arguments.get("request")):
                    access.note_look_at_everyone()
            return function(access, *arguments, **keywords)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        ROUTES[checked] = Route(method, path, media_type, stable, changes)
        return cast(Function, checked)

    return register


def _expand_filters(signature: inspect.Signature) -> inspect.Signature:
    """`**filters: Unpack[Filters]` becomes a parameter for each key, which filters nothing by default."""
    *parameters, last = signature.parameters.values()
    if last.kind is not last.VAR_KEYWORD:
        return signature
    for name, kind in get_args(last.annotation)[0].__annotations__.items():
        default = False if kind is bool else None if type(None) in get_args(kind) else ""
        parameters.append(inspect.Parameter(name, last.KEYWORD_ONLY, default=default, annotation=kind))
    return signature.replace(parameters=parameters)


def all_routes() -> dict[Callable[..., Any], Route]:
    # Commands never need these, and start sooner without them.
    import importlib
    import pkgutil

    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return ROUTES


def page(limit: int, offset: int) -> dict[str, int]:
    if not 1 <= limit <= MAX_PAGE or not 0 <= offset < 2**62:
        raise NotAllowed(f"`limit` must be from 1 to {MAX_PAGE}, and `offset` cannot be negative.")
    return {"limit": limit, "offset": offset}
