"""Everything that a person or a program can ask of the ledger, each as one plain function.

The API's routes are made from these, and the CLI, the console and the MCP tools call them, so each answer and
each check of who may see what has one home. An operation takes an `Access` and JSON values, and returns JSON
values, bytes, or an iterator of bytes. Its docstring is its description in the API.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar

from ledger.errors import NotAllowed

Function = TypeVar("Function", bound=Callable[..., Any])
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]

MAX_PAGE = 1000


@dataclass(frozen=True, slots=True)
class Route:
    method: Method
    path: str
    """Under /_standfast/api. Parameters that it does not name go in the query, or for a change in the body."""
    media_type: str = "application/json"


ROUTES: dict[Callable[..., Any], Route] = {}


def operation(
    method: Method, path: str, media_type: str = "application/json"
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        ROUTES[function] = Route(method, path, media_type)
        return function

    return register


def all_routes() -> dict[Callable[..., Any], Route]:
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return ROUTES


def page(limit: int, offset: int) -> dict[str, int]:
    if not 1 <= limit <= MAX_PAGE or not 0 <= offset < 2**62:
        raise NotAllowed(f"`limit` must be from 1 to {MAX_PAGE}, and `offset` cannot be negative.")
    return {"limit": limit, "offset": offset}


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
