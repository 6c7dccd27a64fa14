"""`standfast forget`."""

import sys
from typing import Annotated

from typer import Argument, Option, confirm

from ledger.errors import LedgerError, NotAllowed
from ledger.text import count
from proxy.cli.arguments import SESSION_HELP, AsJson
from proxy.cli.calling import call
from proxy.cli.output import clock, print_json, print_table, say, text
from proxy.operations import erasure


def forget(
    session: Annotated[str, Argument(help=SESSION_HELP, metavar="SESSION")] = "",
    keep_forks: Annotated[bool, Option("--keep-forks", help="Spare its forks, and their copies.")] = False,
    older_than: Annotated[
        float | None,
        Option(min=0, metavar="DAYS", help="Instead, erase the archived bodies of sessions idle so long."),
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask. Only a terminal is asked.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase a session for good, with the sub-agents, side jobs and forks that hold copies of its words."""
    if bool(session) == (older_than is not None):
        raise NotAllowed(
            "Name one session to forget, or give --older-than DAYS. `standfast sessions` lists them."
        )
    asks = not yes and sys.stdin.isatty()
    done: erasure.Expired | erasure.Forgotten
    if older_than is None:
        done = call(erasure.forget_session, _confirmed(session, keep_forks) if asks else session, keep_forks)
        (print_json if as_json else _print_forgotten)(done)
    else:
        if asks:
            confirm(f"Erase the archived bodies of every session idle for {older_than:g} days?", abort=True)
        done = call(erasure.expire_archives, older_than)
        (print_json if as_json else _print_expired)(done)
    if not done["scrubbed"]:
        raise LedgerError(
            "It is erased from the ledger, but another program is reading that, so the database's log may still "
            "hold the text. Close it, then run `standfast forget --older-than 36500`, which erases nothing more."
        )


def _confirmed(session: str, keep_forks: bool) -> str:
    """The id of the session that the user agreed to erase: `latest` may be another by then."""
    reach = call(erasure.forget_preview, session, keep_forks)
    going = reach["sessions"]
    rows = [
        (s["id"], s["relation"], clock(s["updated"]), s["requests"], text(s["title"], most=80)) for s in going
    ]
    print_table(rows, "session", "relation", "last request", "requests", "title")
    say()
    _print_copies(reach)
    confirm(f"Erase {count(len(going), 'session')}? This cannot be undone.", abort=True)
    return going[0]["id"]


def _print_copies(reach: erasure.Reach) -> None:
    for kept in reach["kept"]:
        relation = "parent" if kept["id"] == reach["sessions"][0]["parent"] else kept["relation"]
        say(f"Its {relation} {kept['id']} stays, and holds some of the same words.")
    for later in reach["continued_by"]:
        say(f"Session {later['id']} continued it, and keeps a copy of its rules and notes.")
        say(f"  To erase that too: standfast forget {later['id']}")
    for binding in reach["promoted"]:
        say("A rule that you kept from it stays in force.")
        say(f"  To withdraw that: standfast rules remove {binding}")


def _print_forgotten(done: erasure.Forgotten) -> None:
    first, *others = done["sessions"]
    relatives = ", ".join(f"{other['relation']} {other['id']}" for other in others)
    say(f"Erased session {first['id']}", f", and with it {relatives}." if others else ".")
    _print_copies(done)
    for name in done.get("unreached", ()):  # an older server does not say
        say(text(f"{name} in the home folder could not be cleared, and may hold its words. Delete it."))
    say("Backups, exports, your client's own history and the provider's are untouched.", style="dim")
    if not done["compacted"]:
        say("Fragments may stay in the database's free space until `standfast db compact`.")


def _print_expired(done: erasure.Expired) -> None:
    say(f"Erased the archived bodies of {count(done['sessions'], 'session')}.")
