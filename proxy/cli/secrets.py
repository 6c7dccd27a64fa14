"""`standfast secrets`."""

from itertools import groupby
from operator import itemgetter
from typing import Annotated, Unpack

from typer import Option

from proxy.cli.arguments import AsJson, Limit
from proxy.cli.calling import call
from proxy.cli.filters import with_filters
from proxy.cli.output import clock, exit_if_json, say, text
from proxy.operations.audit import Scope
from proxy.operations.secrets import list_secrets


@with_filters
def secrets(
    search_history: Annotated[
        bool, Option("--search-history", help="Search the --session now, as one from before an upgrade.")
    ] = False,
    limit: Limit = 200,
    as_json: AsJson = False,
    **scope: Unpack[Scope],
) -> None:
    """List what looked like a credential and was sent to a provider. No value is shown."""
    found = call(list_secrets, search_history=search_history, limit=limit, **scope)
    exit_if_json(as_json, found)
    for _, group in groupby(found["secrets"], itemgetter("request", "source")):
        first, *_ = same = list(group)
        owner = f" of {first['user']}" if first["user"] else ""
        say(f"{clock(first['time'])}  to ", text(first["upstream"]), ", from ", text(first["source"], "bold"))
        for secret in same:
            say("  ", text(secret["kind"] + (f" ({secret['name']})" if secret["name"] else "")))
        say(f"  First in request id {first['request']}, in session {first['session']}{owner}.\n", style="dim")
    if found["more"]:
        say("There are more. Raise --limit, or add --since.")
    if found["secrets"]:
        say(
            "If one of these is real, replace it where it was issued. The provider may keep what it was sent."
        )
    else:
        say("No credential is known to have been sent. They are found by their look, so some can be missed.")
