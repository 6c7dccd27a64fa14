"""Runs an operation for a command: on the home's own ledger, or after `standfast login` on the team's server."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Concatenate, ParamSpec, TypeVar, cast

from proxy.api.login import saved_login
from proxy.home import database_url, home_path, open_database
from proxy.operations.access import Access

P = ParamSpec("P")
T = TypeVar("T")


@cache
def local_access() -> Access:
    """The home's own ledger, opened directly, whether or not a server is running."""
    home = home_path()
    return Access(open_database(home, database_url(home)), home)


def call(function: Callable[Concatenate[Access, P], T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
    login = saved_login(home_path())
    if login is None:
        return function(local_access(), *arguments, **keywords)
    from proxy.api.remote import call_remote

    bound = inspect.signature(function).bind(None, *arguments, **keywords)
    bound.apply_defaults()
    return cast(T, call_remote(login, function, dict(list(bound.arguments.items())[1:])))
