"""Runs an operation for a command."""

from collections.abc import Callable
from functools import cache
from typing import Concatenate, ParamSpec, TypeVar

from proxy.home import database_url, home_path, open_database
from proxy.operations.access import Access

P = ParamSpec("P")
T = TypeVar("T")


@cache
def local_access() -> Access:
    """The home's own ledger, opened directly, whether or not a server is running."""
    home = home_path()
    return Access(open_database(home, database_url(home)), home)


def call(function: Callable[Concatenate[Access, P], T], *arguments: P.args, **keywords: P.kwargs) -> T:
    return function(local_access(), *arguments, **keywords)
