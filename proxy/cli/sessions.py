"""`standfast status` and `show`."""

from collections.abc import Sequence

from rich.text import Text

from ledger.text import count
from ledger.words import CAUSES, CLAIMS, EVIDENCE, KINDS, PINS, STATUSES
from proxy.cli.arguments import AsJson, Everything, SessionArgument
from proxy.cli.calling import call
from proxy.cli.output import STYLES, clock, exit_if_json, explain, heading, print_table, say, state, text
from proxy.cli.status import headline, last_turn, print_alerts, print_status
from proxy.operations import sessions as operations
from proxy.operations.access import LATEST
from proxy.operations.sessions import Contract, EntryReport, SessionReport, arranged, enforcement, lacking

_GUARD_STYLES = {"block": "magenta", "alert": "blue", "off": "dim"}
_RECENT = 8
_MOST_CHARACTERS = 300


def status(session: SessionArgument = LATEST, as_json: AsJson = False) -> None:
    """Say whether the proxy is running, and how a session stands."""
    print_status(session, as_json=as_json)


def show(session: SessionArgument = LATEST, everything: Everything = False, as_json: AsJson = False) -> None:
    """Show a session: its rules, and its latest windows, pins and alerts."""
    report = call(operations.show_session, session)
    exit_if_json(as_json, report)
    say(headline(report))
    print_contract(report, everything=everything)
    heading("Windows")
    windows = report["window_list"][-_RECENT:]
    rows = [(w["number"], clock(w["time"]), CAUSES[w["cause"]], _pins(report, w["number"])) for w in windows]
    print_table(rows, "Window", "Opened", "Because", "Pins")
    if report["claims"]:
        heading("Claims of being done")
    for claim in report["claims"][-_RECENT:]:
        say(
            f"{clock(claim['time'])}  {CLAIMS[claim['verdict']]}{f': {lacking(claim)}' if lacking(claim) else ''}"
        )
    print_alerts(report["alerts"][-_RECENT:])
    explain("window pin")


def _pins(report: SessionReport, window: int) -> Text:
    pins = [pin for pin in report["pins"] if pin["window"] == window][-_RECENT:]
    lines = (f"{'~' * pin['estimated']}{pin['tokens']} tokens, {PINS[pin['kind']]}" for pin in pins)
    return Text("\n".join(lines) or "none")


def print_contract(report: SessionReport, *, everything: bool) -> None:
    contract, carried = arranged(report), call(operations.carried_last, report["id"])
    most = None if everything else _MOST_CHARACTERS
    if unanswered := report.get("unanswered"):
        say(f"{unanswered} What follows is as of the last answered turn.", style="yellow")
    if contract.suggested:
        shown, likely = len(contract.suggested), len(report["likely_rules"])
        heading(f"Likely rules (the best {shown} of {likely:,})" if likely > shown else "Likely rules")
        rows = [(e["id"], e["turn"], _annotated(e, contract, most)) for e in contract.suggested]
        print_table(rows, "Id", "Turn", "Words")
        say(
            "`standfast contract confirm ID...` makes them rules. `dismiss ID...` leaves them quoted.",
            style="dim",
        )

    def standing(entry: EntryReport) -> Text:
        idle = "one-off" if entry["status"] == "active" else STATUSES[entry["status"]]
        return state(carried.get(entry["id"], "new") if entry["in_force"] else idle, "dim")

    def print_entries(title: str, entries: Sequence[EntryReport]) -> None:
        heading(title)
        rows = [(e["id"], KINDS[e["kind"]], standing(e), _annotated(e, contract, most)) for e in entries]
        print_table(rows, "Id", "Kind", "Last turn", "Words", empty="No rule, condition or goal is in force.")

    by = f" by {admin}" if (admin := report.get("pins_switched_by")) else ""
    print_entries(
        "In force" if report["pins_on"] else f"In force (pins are switched off{by})", contract.listed
    )
    if everything:
        for title, entries in (
            ("Other statements", contract.quoted),
            ("No longer in force", contract.retired),
        ):
            if entries:
                print_entries(title, entries)
        return
    rest = []
    if contract.quoted:
        ways = last_turn(carried, (entry["id"] for entry in contract.quoted))
        rest.append(f"{count(len(contract.quoted), 'other statement')}, only quoted{ways}.")
    if contract.retired:
        rest.append(f"{len(contract.retired):,} no longer in force.")
    if rest:
        say(f"\n{' '.join(rest)} Add --all to see them.", style="dim")


def wording(entry: EntryReport, most: int | None = None) -> Text:
    """An entry's words, after the question or the context that they need."""
    lead = entry["question"] or entry["context"]
    words = text(entry["text"], "" if entry["in_force"] else "dim", most)
    pasted = Text("[pasted] " if entry["pasted"] else "", "yellow")
    return Text.assemble(pasted, text(lead, "dim", most), " " if lead else "", words)


def _annotated(entry: EntryReport, contract: Contract, most: int | None) -> Text:
    words = wording(entry, most)
    if entry["kind"] == "acceptance":
        words.append(f" [{EVIDENCE[entry['evidence']]}]", STYLES.get(entry["evidence"], "yellow"))
    if entry["labelled_by"] == "user":
        words.append(*((" [dismissed]", "dim") if entry["kind"] == "said" else (" [confirmed]", "green")))
    if entry["history"] and entry["history"][-1].get("actor"):
        words.append(f" [{entry['history'][-1]['reason']}]", "yellow")
    rivals = [other["id"] for other in contract.listed if other["id"] in entry["conflicts"]]
    if rivals and entry["in_force"]:
        words.append(f" [may conflict with {' '.join(rivals)}]", "yellow")
    for old in contract.earlier.get(entry["id"], ()):
        words.append(f"\nchanges {old['id']}: ", "dim")
        words.append(text(f"{old['context']} {old['text']}", "dim", most))
    return words + guard_lines(entry)


def guard_lines(entry: EntryReport) -> Text:
    """What is enforced, on lines to go below the entry's words."""
    guard = entry.get("guard")
    lines = [text(enforcement(entry), _GUARD_STYLES[guard["mode"] if guard else "off"])]
    lines += [text(f"Warning: {flaw}", "yellow") for flaw in guard["flaws"]] if guard else []
    return Text().join(Text("\n") + line for line in lines if line)
