"""`standfast audit diff`."""

from collections.abc import Sequence
from typing import Annotated

from rich.text import Text
from typer import Argument, Option

from ledger.text import count
from proxy.cli.arguments import AsJson, Raw
from proxy.cli.calling import call
from proxy.cli.output import exit_if_json, heading, print_table, say, text
from proxy.cli.requests import latest_request, mention, print_lines
from proxy.operations.comparison import PIN_STATES, USES, Comparison, Excerpt, Tokens, compare_requests
from proxy.operations.requests import SPEAKERS

_MOST_MESSAGES, _MOST_CHARACTERS = 12, 400
_BAR = 24


def diff(
    first: Annotated[
        int | None,
        Argument(metavar="[A]", help="A request's id. Alone, it is compared with the one before it."),
    ] = None,
    second: Annotated[int | None, Argument(metavar="[B]", help="The id of a later request.")] = None,
    everything: Annotated[bool, Option("--all", "-a", help="Show every message, at length.")] = False,
    raw: Raw = False,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two requests, where the prompt cache broke, and what the tokens went on."""
    if second is None:
        first, second = None, latest_request() if first is None else first
    found = call(compare_requests, second, first, raw)
    exit_if_json(as_json, found)
    request, against = found["request"], found["against"]
    say(f"Request {mention(request)}, which {request['outcome_text']},", style="bold")
    if against:
        say(f"against request {mention(against)}, which {against['outcome_text']}.")
    else:
        say("has no answered turn before it, so all of it is new.")
    for note in found["notes"]:
        say(note, style="yellow")
    if found["new"] or not found["notes"]:
        stayed = f", after {found['kept']:,} that stayed" if found["kept"] else ""
        heading(f"New: {count(len(found['new']), 'message')}{stayed}")
        _print_messages(found["new"], "+", "green", everything)
    if found["left"]:
        heading(f"Left the conversation: {count(len(found['left']), 'message')}")
        _print_messages(found["left"], "-", "red", everything)
    if edited := found["edited"]:
        heading(f"Rewritten by the client: {count(len(edited), 'tool result')}")
        for pair in edited if everything else edited[-_MOST_MESSAGES:]:
            _print_messages([pair["before"]], "-", "red", everything)
            _print_messages([pair["after"]], "+", "green", everything)
    _print_preamble(found)
    heading("Pins (what standfast adds to a request)")
    for pin in found["pins"]:
        size = f"{'about ' * pin['estimated']}{count(pin['tokens'], 'token')}"
        say(f"Pin {pin['number']} ({size}): {pin['state']}. {PIN_STATES[pin['state']]}")
        if pin["state"] == "new":
            print_lines("  ", pin["text"], "cyan")
    if not found["pins"]:
        say("None.")
    if found["cache"]["text"]:
        heading(f"Cached prefix: {'broken' if found['cache']['broken'] else 'kept'}")
        say(found["cache"]["text"], style="yellow" if found["cache"]["broken"] else "")
    if found["tokens"]:
        _print_tokens(found["tokens"])


def _print_messages(messages: Sequence[Excerpt], sign: str, style: str, everything: bool) -> None:
    shown = messages if everything else messages[-_MOST_MESSAGES:]
    if len(shown) < len(messages):
        say(f"  {len(messages) - len(shown):,} earlier ones are not shown. Add --all.", style="dim")
    for message in shown:
        words = message["text"] if everything else " ".join(message["text"][:_MOST_CHARACTERS].split())
        is_cut = message["characters"] > (len(message["text"]) if everything else _MOST_CHARACTERS)
        speaker = f"{SPEAKERS[message['role']]} {message['tool']}".strip() + " (failed)" * message["failed"]
        print_lines(
            f"{sign} ", f"{speaker}: {words}" + f"… ({message['characters']:,} characters)" * is_cut, style
        )


def _print_preamble(found: Comparison) -> None:
    if found["cache"]["broken"] is None and not found["instructions"] and not any(found["tools"].values()):
        return
    heading("Instructions" if found["instructions"] else "Instructions: the same")
    for line in found["instructions"]:
        print_lines(line[0], line[1:], {"+": "green", "-": "red"}.get(line[0], "dim"))
    heading("Tools" if any(found["tools"].values()) else "Tools: the same")
    tools = found["tools"]
    for how, names in (
        ("Added", tools["added"]),
        ("Removed", tools["removed"]),
        ("Changed", tools["changed"]),
    ):
        if names:
            say(f"{how}: ", text(", ".join(names)))


def _print_tokens(tokens: Tokens) -> None:
    total = tokens["total"]
    if tokens["total_estimated"]:
        heading(f"Input tokens: about {total:,} (an estimate, since the provider gave no count)")
    else:
        heading(f"Input tokens: {total:,} by the provider's count, {tokens['cached']:,} from its cache")
    rows = [
        (USES[use], f"~{number:,}", f"{number / total:.0%}", Text("█" * round(_BAR * number / total), "cyan"))
        for use, number in tokens["estimates"].items()
        if total and (number or use != "other")
    ]
    if rows:
        print_table(rows, "Spent on", "Estimate", "Share", "")
