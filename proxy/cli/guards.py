"""`standfast guard`."""

import shlex
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Argument, Exit, Option, Typer

from ledger.errors import NotAllowed
from ledger.text import count
from ledger.words import origin_words
from proxy.cli.arguments import SESSION_HELP, AsJson, SessionOption
from proxy.cli.calling import call
from proxy.cli.contract import EntryIds
from proxy.cli.launch.clients.client import json_object
from proxy.cli.output import exit_if_json, say, text
from proxy.cli.sessions import guard_lines, wording
from proxy.operations import guards
from proxy.operations.access import LATEST
from proxy.operations.sessions import totals

app = Typer(no_args_is_help=True, help="Try a call against the rules, and undo a wrong stop.")

_VERDICTS = {
    "block": Text("Would be stopped.", "bold red"),
    "alert": Text("Would run, and raise an alert.", "bold yellow"),
    "pass": Text("Would run.", "bold green"),
}


@app.command("test", context_settings={"ignore_unknown_options": True})
def try_call(
    command: Annotated[
        list[str] | None, Argument(help="A shell command, best in quotes.", metavar="COMMAND")
    ] = None,
    write: Annotated[str, Option(help="Try writing this file.", metavar="PATH")] = "",
    read: Annotated[str, Option(help="Try reading this file.", metavar="PATH")] = "",
    tool: Annotated[str, Option(help="Try calling this tool.", metavar="NAME")] = "",
    arguments: Annotated[str, Option(help="The tool's arguments.", metavar="JSON")] = "",
    session: Annotated[str, Option("--session", "-s", help=f"{SESSION_HELP} That is the default.")] = "",
    project: Annotated[str, Option(help="Try it in a new session in this folder.")] = "",
    model: Annotated[str, Option(help="Try it in a new session with this model.")] = "",
    client: Annotated[str, Option(help="Try it in a new session of this client.")] = "",
    as_json: AsJson = False,
) -> None:
    """Say which rule would stop a call: standfast guard test 'git push -f'

    It runs nothing. It exits 1 if the call would be stopped or raise an alert.
    """
    words = command or []
    if words and words[0].startswith("-"):
        raise NotAllowed(f"There is no option {words[0]}. See `standfast guard test --help`.")
    line = words[0] if len(words) == 1 else shlex.join(words)
    fields = json_object(arguments, "--arguments", 'as in \'{"to": "ada"}\'.') if arguments else None
    if not (session or project or model or client) and call(totals)["sessions"]:
        session = LATEST
    if not session and (folder := Path(project).expanduser()).is_dir():
        project = str(folder.resolve())
    trial = call(guards.try_call, line, write, read, tool, fields, session, project, model, client)
    exit_if_json(as_json, trial, failed=trial["outcome"] != "pass")
    say(_VERDICTS[trial["outcome"]])
    for match in trial["matches"]:
        entry, origin = match["entry"], origin_words(match["origin"])
        name = f"{entry} ({origin})" if entry and origin else entry or origin
        say("\n", text(name, "bold"), " ", text(match["text"]), f" [{match['outcome']}]")
        say("  ", text(f"The call {match['what']}."))
        if remedy := _remedy(match, trial["session"]):
            say(f"  {remedy}", style="dim", wrap=False)
    place = f"session {trial['session']}" if trial["session"] else f"a new session in {trial['project']}"
    say(
        "\n",
        text(f"Tried against {count(trial['guards'], 'checked rule')} of {place}."),
        style="dim",
        wrap=False,
    )
    if trial["outcome"] != "pass":
        raise Exit(1)


def _remedy(match: guards.Match, session: str) -> str:
    if match["outcome"] == "pass":
        return f"It passes, since {match['why_passes']}."
    if not match["may_switch"]:
        return "Only an admin can change that rule."
    return f"To undo: standfast guard off {match['entry']} -s {session[:8]}" if match["entry"] else ""


@app.command()
def off(entries: EntryIds, session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """Stop checking calls against these rules in a session. Their words stay pinned."""
    _switch(session, entries, as_json, on=False)


@app.command()
def on(entries: EntryIds, session: SessionOption = LATEST, as_json: AsJson = False) -> None:
    """Check calls against these rules again."""
    _switch(session, entries, as_json, on=True)


def _switch(session: str, entries: list[str], as_json: bool, *, on: bool) -> None:
    switched = call(guards.switch_guards, session, entries, on)
    exit_if_json(as_json, switched)
    for entry in switched:
        say(Text(entry["id"], "bold"), " ", wording(entry), guard_lines(entry))
