"""`standfast forget`."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from ledger.errors import LedgerError, NotAllowed
from proxy.cli.arguments import AsJson
from proxy.cli.calling import call
from proxy.cli.output import clock, console, print_json, table, text
from proxy.operations.erasure import (
    Expired,
    Forgotten,
    Reach,
    expire_archives,
    forget_preview,
    forget_session,
)
from proxy.operations.sessions import SessionSummary
from proxy.terminal import count


def forget(
    session: Annotated[
        str,
        typer.Argument(
            help="Its id, the start of its id, or its name.", metavar="SESSION", show_default=False
        ),
    ] = "",
    keep_forks: Annotated[
        bool, typer.Option("--keep-forks", help="Spare its forks, and their copies.")
    ] = False,
    older_than: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="DAYS", help="Instead, erase the archived bodies of sessions idle so long."
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask. Only a terminal is asked.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase a session for good, with the sub-agents, side jobs and forks that hold copies of its words."""
    if bool(session) == (older_than is not None):
        raise NotAllowed(
            "Name one session to forget, or give --older-than DAYS. `standfast sessions` lists them."
        )
    asks = not yes and sys.stdin.isatty()
    done: Expired | Forgotten
    if older_than is not None:
        if asks:
            typer.confirm(
                f"Erase the archived bodies of every session idle for {older_than:g} days?", abort=True
            )
        done = call(expire_archives, older_than)
        if not as_json:
            console.print(f"Erased the archived bodies of {count(done['sessions'], 'session')}.")
    else:
        if asks:
            reach = call(forget_preview, session, keep_forks)
            going = reach["sessions"]
            _print_sessions(going)
            _print_copies(reach)
            typer.confirm(f"Erase {count(len(going), 'session')}? This cannot be undone.", abort=True)
            session = going[0]["id"]  # `latest` may be another by now
        done = call(forget_session, session, keep_forks)
        if not as_json:
            _print_forgotten(done)
        if not (as_json or done["compacted"]):
            console.print("Fragments may stay in the database's free space until `standfast db compact`.")
    if as_json:
        print_json(done)
    if not done["scrubbed"]:
        raise LedgerError(
            "It is erased from the ledger, but another program is reading that, so the database's log may still "
            "hold the text. Close it, then run `standfast forget --older-than 36500`, which erases nothing more."
        )


def _print_sessions(sessions: Sequence[SessionSummary]) -> None:
    listed = table("session", "relation", "last request", "requests", "title", wide="title")
    for one in sessions:
        title = text(one["title"], most=80)
        listed.add_row(one["id"], one["relation"], clock(one["updated"]), str(one["requests"]), title)
    console.print(listed, "")


def _print_copies(reach: Reach) -> None:
    for kept in reach["kept"]:
        relation = "parent" if kept["id"] == reach["sessions"][0]["parent"] else kept["relation"]
        console.print(f"Its {relation} {kept['id']} stays, and holds some of the same words.")
    for later in reach["continued_by"]:
        console.print(f"Session {later['id']} continued it, and keeps a copy of its contract and notes.")
        console.print(f"  To erase that too: standfast forget {later['id']}")
    for binding in reach["promoted"]:
        console.print("An entry that was promoted from it stays in force.")
        console.print(f"  To withdraw that: standfast adopt --remove {binding}")


def _print_forgotten(done: Forgotten) -> None:
    first, *others = done["sessions"]
    relatives = ", ".join(f"{other['relation']} {other['id']}" for other in others)
    console.print(f"Erased session {first['id']}" + (f", and with it {relatives}." if others else "."))
    _print_copies(done)
    # A server of an earlier release does not report these.
    for name in done.get("unreached", ()):
        console.print(
            text(f"{name} in the home folder could not be cleared, and may hold its words. Delete it.")
        )
    console.print(
        "Backups, exports, your client's own history and the provider's are untouched.", style="dim"
    )
