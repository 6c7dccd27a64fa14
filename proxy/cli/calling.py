"""Runs an operation for a command: on the home's own ledger, or after `standfast login` on the team's server.

It is also the one place where `latest` becomes the latest session of the current folder's project.
"""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from ledger.errors import NotAllowed, NotFound
from proxy.api.login import saved_login
from proxy.home import database_url, home_path, open_database
from proxy.operations import ROUTES
from proxy.operations.access import LATEST, Access
from proxy.operations.latest import Latest, latest_session
from proxy.projects import here
from proxy.terminal import ago, is_attended, one_line, short_path

P = ParamSpec("P")
T = TypeVar("T")

_announced: list[Latest] = []
"""The session that `latest` means to this command, once it has been asked for."""


@cache
def local_access() -> Access:
    """The home's own ledger, opened directly, whether or not a server is running."""
    home = home_path()
    return Access(open_database(home, database_url(home)), home)


def call(function: Callable[Concatenate[Access, P], T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
    bound = inspect.signature(function).bind(None, *arguments, **keywords)
    if "session" in bound.arguments:
        bound.arguments["session"] = _meant(bound.arguments["session"], function)
    login = saved_login(home_path())
    if login is None:
        return function(local_access(), *bound.args[1:], **bound.kwargs)
    from proxy.api.remote import call_remote

    bound.apply_defaults()
    return cast(T, call_remote(login, function, dict(list(bound.arguments.items())[1:])))


def _meant(session: str, function: Callable[..., Any]) -> str:
    if session == LATEST and not _announced:
        # With no session at all, or on a server of an older release, the operation answers for itself.
        with suppress(NotFound):
            _announced.append(call(latest_session, *here()))
            print(_announcement(_announced[0]), file=sys.stderr, flush=True)
    if not _announced or session not in (LATEST, (latest := _announced[0])["id"]):
        return session
    if ROUTES[function].changes and _is_elsewhere(latest):
        _warn_of_change(latest["project"])
    return latest["id"]


def _is_elsewhere(latest: Latest) -> bool:
    return bool(latest["project"]) and not latest["here"]


def _announcement(latest: Latest) -> str:
    title = f' "{one_line(latest["title"], 50)}"' if latest["title"] else ""
    where = f" in {short_path(latest['project'])}" if latest["project"] else ""
    lead = "This project has no session. The latest of all" if _is_elsewhere(latest) else "Latest session"
    return f"{lead}: {latest['id']}{title}{where}, active {ago(latest['updated'])}."


@cache
def _warn_of_change(project: str) -> None:
    """Once for each command. A script goes on, since it may count on the latest session from any folder."""
    if not is_attended():
        print(f"This changes that session, in {short_path(project)}.", file=sys.stderr, flush=True)
        return
    from typer import confirm

    if not confirm("That session is another project's. Change it all the same?", err=True):
        raise NotAllowed("Nothing was changed. `standfast rules add TEXT` keeps a rule for this project.")
