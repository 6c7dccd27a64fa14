"""`standfast contract` and `standfast pin`."""

import sys
from collections.abc import Sequence
from typing import Annotated

from rich.text import Text
from typer import Argument, Context, Option, Typer

from ledger.sessions.entry import Kind
from ledger.text import count
from ledger.words import EVIDENCE, KINDS, STATUSES
from proxy.cli.arguments import AsJson, Everything, SessionArgument, SessionOption
from proxy.cli.calling import call
from proxy.cli.output import clock, exit_if_json, explain, heading, say, text
from proxy.cli.sessions import print_contract, wording
from proxy.cli.status import team_modes
from proxy.home import home_path
from proxy.operations import contract
from proxy.operations.access import LATEST
from proxy.operations.policy import promote_entry
from proxy.operations.sessions import EntryReport, show_session
from proxy.presence import announcement
from proxy.terminal import inert

app = Typer(help="Show and correct a session's contract. Each command acts on this project's latest session.")

EntryId = Annotated[str, Argument(help="Its id, such as R3.", metavar="ID")]
EntryIds = Annotated[list[str], Argument(help="Ids, such as R3 S7.", metavar="ID")]
_KIND = Option(
    "--kind",
    "-k",
    case_sensitive=False,
    help="`acceptance` is a finish condition; `said` is a statement that is only quoted.",
)


@app.callback(invoke_without_command=True)
def _by_default(context: Context) -> None:
    if context.invoked_subcommand is None:
        show()


@app.command()
def show(session: SessionOption = LATEST, everything: Everything = False, as_json: AsJson = False) -> None:
    """List the likely rules, then what is in force and how the last turn carried it."""
    report = call(show_session, session)
    exit_if_json(as_json, [entry for entry in report["entries"] if everything or entry["in_force"]])
    say(f"Session {report['id']}{'' if report['pins_on'] else ' (pins are off)'}", style="bold")
    print_contract(report, everything=everything)
    explain("contract pin")


@app.command()
def confirm(entries: EntryIds, session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """Make rules of typed statements, or vouch for the rules and conditions that standfast recognised."""
    session = _resolved(session)
    _print_changed("Confirmed", call(contract.confirm_entries, session, entries), session, as_json)


@app.command()
def dismiss(entries: EntryIds, session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """Say that typed statements are no rules. They stay quoted, and are not suggested again."""
    session = _resolved(session)
    _print_changed("Dismissed", call(contract.dismiss_entries, session, entries), session, as_json)


@app.command()
def add(
    words: Annotated[list[str], Argument(help="What must hold, in your own words.", metavar="TEXT")],
    kind: Annotated[Kind, _KIND] = "rule",
    session: SessionOption = LATEST,
    as_json: AsJson = False,
) -> None:
    """Add a rule to this session alone. `standfast rules add` keeps one for the project."""
    before = call(show_session, session)
    added = call(contract.add_entry, before["id"], " ".join(words), kind)
    known = added["id"] in {entry["id"] for entry in before["entries"]}
    _print_changed("In force already:" if known else "Added", [added], before["id"], as_json)


@app.command()
def edit(
    entry: EntryId,
    words: Annotated[list[str] | None, Argument(help="Its new words.", metavar="TEXT")] = None,
    kind: Annotated[Kind | None, _KIND] = None,
    session: SessionOption = LATEST,
    as_json: AsJson = False,
) -> None:
    """Reword a rule, or change its kind. The new wording gets a new id."""
    session = _resolved(session)
    new = call(contract.edit_entry, session, entry, " ".join(words) if words else None, kind)
    _print_changed(f"Replaced {entry.upper()} with", [new], session, as_json)


@app.command()
def drop(entries: EntryIds, session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """Take rules out of force in this session."""
    session = _resolved(session, entries)
    dropped = [call(contract.drop_entry, session, entry) for entry in entries]
    _print_changed("Dropped", dropped, session, as_json)
    if any(entry["origin"].startswith("kept-") for entry in dropped):
        say("The project still keeps it for other sessions. `standfast rules remove` ends that.", style="dim")


@app.command()
def restore(entries: EntryIds, session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """Put retired rules back in force, or confirm a statement that is only quoted."""
    session = _resolved(session, entries)
    before = {entry["id"] for entry in call(show_session, session)["entries"] if entry["in_force"]}
    _print_changed("Restored", [call(contract.restore_entry, session, e) for e in entries], session, as_json)
    for entry in call(show_session, session)["entries"]:
        if entry["id"] in before and not entry["in_force"]:
            say("It replaces ", _line(entry))


@app.command()
def attest(
    entry: EntryId,
    item: Annotated[
        int,
        Argument(
            help="The number of the message that proves it; `standfast history` finds it.", metavar="MESSAGE"
        ),
    ],
    session: SessionOption = LATEST,
    as_json: AsJson = False,
) -> None:
    """Cite a message or a tool's result as the proof of a finish condition."""
    attested = call(contract.attest_entry, session, entry, item)
    exit_if_json(as_json, [attested])
    say(f"Cited message {item} for ", _line(attested), f" [{EVIDENCE[attested['evidence']]}]")
    if attested["evidence"] in ("failed", "stale"):
        say("A check that ran outweighs anybody's word: run it again.", style="yellow")


@app.command()
def promote(
    entry: EntryId,
    everywhere: Annotated[bool, Option("--everywhere", help="In every project, not only this.")] = False,
    session: SessionOption = LATEST,
    as_json: AsJson = False,
) -> None:
    """Carry a rule into later sessions. `standfast rules keep` reaches running ones too."""
    bound = call(promote_entry, session, entry, everywhere)
    exit_if_json(as_json, bound)
    where = f"Later sessions in {bound['project']}" if bound["project"] else "All later sessions"
    say(text(where), " start with: ", text(bound["rules"][0]["text"]))
    say(f"`standfast rules remove {bound['id']}` withdraws it.", style="dim")


@app.command()
def why(entry: EntryId, session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """Say where a rule came from, what has changed it, and why it was or was not pinned."""
    report = call(contract.why_entry, session, entry)
    exit_if_json(as_json, report)
    found, turns = report["entry"], {turn["item_id"]: turn["text"] for turn in report["turns"]}
    say(_line(found), f"  ({KINDS[found['kind']]}, {STATUSES[found['status']]})")
    heading("History")
    steps = [(found["time"], report["provenance"], found["item_id"])]
    steps += [(c["time"], f"Turn {c['turn']}: {c['reason']}.", c["item_id"]) for c in found["history"]]
    for time, what, item in steps:
        say(f"{clock(time)}  ", text(what))
        if item is not None and turns.get(item):
            say(f"  message {item}: ", text(f'"{turns[item]}"'), style="dim")
    heading("Pins")
    say(text(report["reason"]))
    if report["pins"]:
        say(f"It has been in {count(len(report['pins']), 'pin')}.")
    if found["in_force"]:
        say(f"The next window's pin {'has' if report['in_next_pin'] else 'has no'} room for it.")
    explain("window pin")


def pin(
    session: SessionArgument = LATEST,
    budget: Annotated[int | None, Option(help="Try another budget, in tokens.")] = None,
    on: Annotated[bool | None, Option("--on/--off", help="Resume or stop new pins here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the pin that would open the next window, or switch a session's pins on or off."""
    if on is not None:
        switched = call(contract.switch_pins, session, on)
        exit_if_json(as_json, switched)
        say(f"New pins are {'on' if on else 'off'} in session {switched['session']}.")
        return
    preview = call(contract.preview_pin, session, budget)
    exit_if_json(as_json, preview)
    size = "Nothing to pin."
    if preview["text"]:
        print(inert(preview["text"]), flush=True)
        size = f"About {preview['tokens']:,} of {preview['budget']:,} tokens."
    print(size if preview["pins_on"] else f"{size} Pins are off: add --on.", file=sys.stderr)


def _resolved(session: str, entries: Sequence[str] = ()) -> str:
    """The session's id: `latest` may move between calls. One mistyped entry stops all before any change."""
    report = call(show_session, session)
    known = {entry["id"] for entry in report["entries"]}
    for entry in entries:
        if entry.upper() not in known:
            call(contract.why_entry, report["id"], entry)  # raises the error that names it
    return report["id"]


def _line(entry: EntryReport) -> Text:
    return Text.assemble((entry["id"], "bold"), " ", wording(entry))


def _print_changed(verb: str, entries: list[EntryReport], session: str, as_json: bool) -> None:
    exit_if_json(as_json, entries)
    for entry in entries:
        say(f"{verb} ", _line(entry))
    server = announcement(home_path())
    if (team_modes().get("mode") or (server and server.mode)) == "observe":
        say("standfast is only observing, so the model hears nothing of it.")
    elif call(show_session, session)["pins_on"]:
        say(f"Session {session} gets this with its next request.", style="dim")
    else:
        say(f"New pins are off in session {session}, so the model hears nothing until `standfast pin --on`.")
