"""`standfast contract` and `standfast pin`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer
from rich.text import Text

from ledger.sessions.entry import Kind
from proxy.cli.arguments import AsJson, SessionArgument, SessionOption
from proxy.cli.calling import call
from proxy.cli.output import clock, console, heading, print_json, text
from proxy.cli.sessions.showing import print_contract
from proxy.operations import contract
from proxy.operations.access import LATEST
from proxy.operations.policy import promote_entry
from proxy.operations.sessions import EntryReport, show_session
from proxy.terminal import count, inert

app = typer.Typer(
    add_completion=False, help="Show and correct what is kept. Each acts on the latest session."
)


class KindName(StrEnum):
    rule = "rule"
    acceptance = "acceptance"
    goal = "goal"
    said = "said"

    @property
    def kind(self) -> Kind:
        return self.value


EntryId = Annotated[str, typer.Argument(help="The entry's id, such as R3.", metavar="ID")]
EntryIds = Annotated[list[str], typer.Argument(help="Entry ids, such as R3 S7.", metavar="ID...")]


@app.callback(invoke_without_command=True)
def _by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        show()


@app.command()
def show(
    session: SessionOption = LATEST,
    everything: Annotated[
        bool, typer.Option("--all", "-a", help="Include what is only quoted, and what is retired.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the likely rules, then what is in force and how the last turn carried it."""
    report = call(show_session, session)
    if as_json:
        print_json([entry for entry in report["entries"] if everything or entry["in_force"]])
        return
    console.print(f"Session {report['id']}{'' if report['pins_on'] else ' (pins are off)'}", style="bold")
    print_contract(report, everything=everything)


@app.command()
def confirm(entries: EntryIds, session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """Make rules of typed statements, or vouch for the reader's rules and conditions."""
    session = _resolved(session)
    _print_changed("Confirmed", call(contract.confirm_entries, session, entries), session, as_json)


@app.command()
def dismiss(entries: EntryIds, session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """Say that typed statements are no rules. They stay quoted, and are not suggested again."""
    session = _resolved(session)
    _print_changed("Dismissed", call(contract.dismiss_entries, session, entries), session, as_json)


@app.command()
def add(
    words: Annotated[list[str], typer.Argument(help="What must hold, in your own words.", metavar="TEXT")],
    kind: Annotated[KindName, typer.Option("--kind", "-k", case_sensitive=False)] = KindName.rule,
    session: SessionOption = LATEST,
    as_json: AsJson = False,
) -> None:
    """Add an entry."""
    session = _resolved(session)
    _print_changed("Added", [call(contract.add_entry, session, " ".join(words), kind.kind)], session, as_json)


@app.command()
def edit(
    entry: EntryId,
    words: Annotated[list[str] | None, typer.Argument(help="Its new words.", metavar="[TEXT]")] = None,
    kind: Annotated[KindName | None, typer.Option("--kind", "-k", case_sensitive=False)] = None,
    session: SessionOption = LATEST,
    as_json: AsJson = False,
) -> None:
    """Reword an entry, or change its kind. A new entry supersedes it."""
    session = _resolved(session)
    new = call(
        contract.edit_entry, session, entry, " ".join(words) if words else None, kind.kind if kind else None
    )
    _print_changed(f"Replaced {entry.upper()} with", [new], session, as_json)


@app.command()
def drop(entries: EntryIds, session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """Take entries out of force."""
    session = _resolved(session, entries)
    _print_changed("Dropped", [call(contract.drop_entry, session, e) for e in entries], session, as_json)


@app.command()
def restore(entries: EntryIds, session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """Put retired entries back in force, or confirm a statement that is only quoted."""
    session = _resolved(session, entries)
    _print_changed("Restored", [call(contract.restore_entry, session, e) for e in entries], session, as_json)


@app.command()
def attest(
    entry: EntryId,
    item: Annotated[int, typer.Argument(help="The item that proves it; `standfast history` finds it.")],
    session: SessionOption = LATEST,
    as_json: AsJson = False,
) -> None:
    """Cite an archived item as the proof of an acceptance condition."""
    session = _resolved(session)
    attested = call(contract.attest_entry, session, entry, item)
    if as_json:
        print_json([attested])
        return
    console.print(Text.assemble("Attested ", _line(attested), f" [{attested['evidence']}]"))
    if attested["evidence"] in ("failed", "stale"):
        console.print("A check that ran outweighs anybody's word: run it again.", style="yellow")


@app.command()
def promote(
    entry: EntryId,
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="In every project, not only this.")
    ] = False,
    session: SessionOption = LATEST,
    as_json: AsJson = False,
) -> None:
    """Make an entry a standing rule for later sessions."""
    bound = call(promote_entry, session, entry, everywhere)
    if as_json:
        print_json(bound)
        return
    where = f"Later sessions in {bound['project']}" if bound["project"] else "All later sessions"
    console.print(Text.assemble(text(where), " start with: ", text(bound["rules"][0]["text"])))
    console.print(f"`standfast adopt --remove {bound['id']}` withdraws it.", style="dim")


@app.command()
def why(entry: EntryId, session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """Say where an entry came from, what has changed it, and why it was or was not pinned."""
    report = call(contract.why_entry, session, entry)
    if as_json:
        print_json(report)
        return
    found, turns = report["entry"], {turn["item_id"]: turn["text"] for turn in report["turns"]}

    def step(time: str, what: str, item: int | None) -> None:
        console.print(Text.assemble(f"{clock(time)}  ", text(what)))
        if item is not None and turns.get(item):
            console.print(Text.assemble(f"  item {item}: ", text(f'"{turns[item]}"'), style="dim"))

    console.print(Text.assemble(_line(found), f"  ({found['kind']}, {found['status']})"))
    heading("History")
    step(found["time"], report["provenance"], found["item_id"])
    for change in found["history"]:
        step(change["time"], f"Turn {change['turn']}: {change['reason']}.", change["item_id"])
    heading("Pins")
    console.print(text(report["reason"]))
    if report["pins"]:
        console.print(f"It has been in {count(len(report['pins']), 'pin')}.")
    if found["in_force"]:
        console.print(f"The next window's pin {'has' if report['in_next_pin'] else 'has no'} room for it.")


def pin(
    session: SessionArgument = LATEST,
    budget: Annotated[int | None, typer.Option(help="Try another budget, in tokens.")] = None,
    on: Annotated[bool | None, typer.Option("--on/--off", help="Resume or stop new pins here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the pin that would open the next window, or switch a session's pins on or off."""
    if on is not None:
        switched = call(contract.switch_pins, session, on)
        if as_json:
            print_json(switched)
            return
        console.print(f"New pins are {'on' if on else 'off'} in session {switched['session']}.")
        return
    preview = call(contract.preview_pin, session, budget)
    if as_json:
        print_json(preview)
        return
    if preview["text"]:
        print(inert(preview["text"]), flush=True)
    facts = (
        f"About {preview['tokens']:,} of {preview['budget']:,} tokens."
        if preview["text"]
        else "Nothing to pin."
    )
    print(facts + ("" if preview["pins_on"] else " Pins are off: add --on."), file=sys.stderr)


def _resolved(session: str, entries: list[str] | None = None) -> str:
    """The session's id: `latest` may move between calls. One mistyped entry stops all before any change."""
    report = call(show_session, session)
    known = {entry["id"] for entry in report["entries"]}
    for entry in entries or ():
        if entry.upper() not in known:
            call(contract.why_entry, report["id"], entry)
    return report["id"]


def _line(entry: EntryReport) -> Text:
    lead = entry["question"] or entry["context"]
    return Text.assemble((entry["id"], "bold"), " ", text(lead, "dim"), " " * bool(lead), text(entry["text"]))


def _print_changed(verb: str, entries: list[EntryReport], session: str, as_json: bool) -> None:
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        console.print(Text.assemble(text(verb), " ", _line(entry)))
    console.print(f"Session {session} gets this with its next request.", style="dim")
