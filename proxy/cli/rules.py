"""`standfast rules`: what is kept for the project of the current folder."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Argument, Context, Option, Typer

from ledger.errors import NotAllowed
from ledger.project import Project
from ledger.text import count
from proxy.cli.arguments import AsJson, SessionOption
from proxy.cli.calling import call
from proxy.cli.output import exit_if_json, heading, print_table, say, text
from proxy.operations import rules
from proxy.operations.access import LATEST
from proxy.operations.rules import Kept, KeptRule, Suggestion
from proxy.projects import here, project_of
from proxy.terminal import inert, short_path

app = Typer()

_MOST_SUGGESTED = 10
Folder = Annotated[
    str,
    Option("--project", "-p", help="A folder of the project. Default: the current one.", metavar="FOLDER"),
]
Markdown = Annotated[bool, Option("--markdown", help="Print them for an AGENTS.md.")]
Everywhere = Annotated[bool, Option("--all", "-a", help="Those of every project.")]


@app.callback(invoke_without_command=True)
def _by_default(
    context: Context,
    project: Folder = "",
    everywhere: Everywhere = False,
    markdown: Markdown = False,
    as_json: AsJson = False,
) -> None:
    """Keep rules for every session in this project, whatever the client. Alone, it lists them.

    A project is a git repository with its worktrees and sub-folders, or else a plain folder.
    """
    if context.invoked_subcommand is None:
        list_rules(project, everywhere, markdown, as_json)
    elif project or everywhere or markdown or as_json:
        raise NotAllowed(f"Put the options after `{context.invoked_subcommand}`.")


@app.command("list")
def list_rules(
    project: Folder = "", everywhere: Everywhere = False, markdown: Markdown = False, as_json: AsJson = False
) -> None:
    """List the kept rules, and those that you typed here and could keep."""
    found = _project(project)
    kept = call(rules.list_rules) if everywhere else call(rules.list_rules, *found)
    exit_if_json(as_json, kept)
    if markdown:
        print(_markdown(kept), end="")
        return
    where = "any project" if everywhere else short_path(found.root)
    say(f"Rules kept for {where}" if kept else f"No rule is kept for {where}.", style="bold", wrap=False)
    rows = [(rule["number"], _words(rule, "" if everywhere else found.root)) for rule in kept]
    print_table(rows, "Number", "Rule", empty="`standfast rules add TEXT` keeps one.")
    if not everywhere:
        _print_suggestions(call(rules.suggest_rules, *found)[:_MOST_SUGGESTED])


@app.command()
def keep(
    entries: Annotated[
        list[str], Argument(help="Ids from `standfast contract`, such as R1 R3.", metavar="ID")
    ],
    session: SessionOption = LATEST,
    as_json: AsJson = False,
) -> None:
    """Keep rules that you typed in a session, by default this project's latest."""
    names = [name for entry in entries for name in entry.replace(",", " ").split()]
    _print_kept(call(rules.keep_rules, session, names, here().repository), as_json)


@app.command()
def add(
    words: Annotated[list[str], Argument(help="What must hold, in your own words.", metavar="TEXT")],
    project: Folder = "",
    as_json: AsJson = False,
) -> None:
    """Keep a new rule."""
    _print_kept([call(rules.add_rule, _project(project).root, " ".join(words))], as_json)


@app.command()
def remove(
    numbers: Annotated[list[int], Argument(help="Numbers from `standfast rules`.", metavar="NUMBER")],
    as_json: AsJson = False,
) -> None:
    """Stop keeping rules. A session in which you typed one keeps its own copy."""
    removed = call(rules.remove_rules, numbers)
    exit_if_json(as_json, removed)
    for rule in removed:
        say(f"Removed {rule['number']} from {_where(rule)}: ", text(rule["text"]), wrap=False)


def _project(folder: str) -> Project:
    if not folder:
        if not (found := here()).folder:
            raise NotAllowed("The current folder no longer exists. Change to another, or pass --project.")
        return found
    # A folder here is looked up. Anything else is taken as the name that a client sends.
    path = Path(folder).expanduser()
    return project_of(str(path.absolute())) if path.is_dir() else Project(folder)


def _where(rule: KeptRule) -> str:
    return short_path(rule["project"]) or "every project"


def _words(rule: KeptRule, root: str) -> Text:
    notes = [f"Checks tool calls: {rule['checks']}"] if rule["checks"] else []
    notes += [f"For {_where(rule)}"] if rule["project"] != root or not root else []
    return Text("\n").join([text(rule["text"]), *(text(note, "dim") for note in notes)])


def _markdown(kept: Sequence[KeptRule]) -> str:
    parts = []
    for kind, title in (("rule", "Rules"), ("acceptance", "A task is finished only when")):
        items = [
            f"- {textwrap.indent(rule['text'], '  ').lstrip()}\n" for rule in kept if rule["kind"] == kind
        ]
        parts += [f"## {title}\n\n{''.join(items)}"] if items else []
    return inert("\n".join(parts))


def _print_suggestions(suggestions: Sequence[Suggestion]) -> None:
    if not suggestions:
        return
    heading("Typed in this project, and not kept")
    for session in dict.fromkeys(one["session"] for one in suggestions):
        own = [one for one in suggestions if one["session"] == session]
        for one in own:
            often = f"  (in {count(one['sessions'], 'session')})" * (one["sessions"] > 1)
            say(f"  {one['entry']}  ", text(one["text"]), Text(often, "dim"))
        say(f"  To keep: {keep_command(own)}", style="dim", wrap=False)


def keep_command(of_one_session: Sequence[Suggestion]) -> str:
    ids = " ".join(one["entry"] for one in of_one_session)
    return f"standfast rules keep {ids} -s {of_one_session[0]['session'][:8]}"


def _print_kept(kept: Sequence[Kept], as_json: bool) -> None:
    exit_if_json(as_json, kept)
    for rule in kept:
        say(
            f"{'Kept' if rule['new'] else 'Kept already'} as number {rule['number']}: ",
            _words(rule, rule["project"]),
        )
    say(f"Every session in {_where(kept[0])} gets this with its next request.", style="dim", wrap=False)
