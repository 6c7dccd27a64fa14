"""Every command. Its module is imported only when it runs."""

import importlib
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from ledger.words import explained
from proxy.cli import importing

# For each panel of the help: a command's name, its function or Typer under proxy.cli, and one line about it.
_PANELS = {
    "Run": [
        ("run", "launch.run:run", "Launch an agent through standfast: standfast run -- codex"),
        ("demo", "demo.play:demo", "See a rule outlive a compaction, and stop a push. Offline, no key."),
        ("serve", "serve:serve", "Start the proxy alone, for agents that you point at it."),
        ("setup", "launch.setup:setup", "Point a client at the proxy for good: setup codex --write"),
        ("service", "service:app", "Keep the proxy running: install, status, stop, uninstall."),
        ("doctor", "doctor.command:doctor", "Check the set-up, and say how to mend it."),
        ("certs", "certs:app", "Certificates, for agents whose base URL is fixed."),
    ],
    "Look": [
        ("status", "sessions:status", "Is the proxy running, and how is the latest session?"),
        ("statusline", "statusline:statusline", "One line for Claude Code's status line, tmux or a prompt."),
        ("sessions", "listing:sessions", "List sessions, or find one by its words."),
        ("usage", "usage:usage", "Tokens and cost, by day, session, person, project or model."),
        ("show", "sessions:show", "Show a session: its rules, compactions and alerts."),
        ("console", "console:console", "Open the web console, signed in."),
        ("diagnose", "recovery:diagnose", "Say what went wrong in a session, and what to do."),
    ],
    "Steer": [
        ("rules", "rules:app", "Keep rules for every session in this project."),
        ("contract", "contract:app", "One session's rules: show, add, edit, drop, restore, why."),
        ("guard", "guards:app", "See which rule would stop a call, and undo a wrong stop."),
        ("pin", "contract:pin", "Preview what standfast will put back before the model."),
        ("adopt", "policy:adopt", "Make rules of a policy, AGENTS.md or skill file."),
    ],
    "Recover": [
        ("history", "history:app", "Search and read messages that the model no longer sees."),
        ("notes", "recovery:notes", "Read, edit and delete the agent's notes."),
        ("handoff", "recovery:handoff", "Write a document from which any agent can resume."),
        ("mcp", "mcp:mcp", "Serve history, notes and your rules to an agent, on stdio."),
    ],
    "Audit": [
        ("audit", "audit:app", "What each request carried: list, show, grep, export, verify."),
        ("report", "survival:report", "How often the model saw your rules, and at what cost."),
        ("secrets", "secrets:secrets", "List the credentials that were sent to a provider."),
        ("export", "export:export_html", "Save a session as one HTML file, with credentials masked."),
        ("forget", "erasure:forget", "Erase a session."),
    ],
    "Team": [
        ("users", "users:app", "Add, list, rotate and revoke users."),
        ("policy", "policy:app", "Set and show the rules that hold for the whole team."),
        ("login", "users:login", "Use a team's server from this machine."),
        ("logout", "users:logout", "Go back to this machine's own sessions."),
        ("db", "db:app", "Back up, restore, move or compact the database."),
    ],
}
COMMANDS = {name: place for rows in _PANELS.values() for name, place, _ in rows}


class _LazyGroup(TyperGroup):
    """It lists placeholders, and swaps in the real command once one is chosen."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for panel, rows in _PANELS.items():
            for name, _, line in rows:
                self.add_command(TyperCommand(name, help=line, rich_help_panel=panel))

    @importing()  # Typer loads pydantic when it first parses
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _hide_types(self, ctx)
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        command = _load(str(name))
        _hide_types(command, ctx)
        _explain_words(command)
        return name, command, rest


@importing()
def _load(name: str) -> Any:
    module, _, attribute = COMMANDS[name].partition(":")
    found = getattr(importlib.import_module(f"proxy.cli.{module}"), attribute)
    parent = typer.Typer()
    if isinstance(found, typer.Typer):
        parent.add_typer(found, name=name)
    else:
        parent.command(name)(found)
    return typer.main.get_group(parent).commands[name]


def _hide_types(command: Any, context: Any) -> None:
    """Typer's help would show `<bool>` beside each flag, as if it took a value, and `<list[str]>` beside words."""
    for parameter in command.get_params(context):
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""
        elif isinstance(parameter, TyperArgument):
            setattr(parameter, "display_type_rich", lambda ctx: None)  # noqa: B010 (older Typers lack it)
    for subcommand in getattr(command, "commands", {}).values():
        _hide_types(subcommand, context)


def _explain_words(command: Any) -> None:
    """End each page of help with the meaning of the words that it uses."""
    subcommands = getattr(command, "commands", {}).values()
    parts = (command, *command.params, *subcommands)
    command.epilog = "\n\n".join(explained(" ".join(f"{part.name} {part.help}" for part in parts)))
    for subcommand in subcommands:
        _explain_words(subcommand)


app = typer.Typer(
    cls=_LazyGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"standfast {version('standfast')}")
        raise typer.Exit


@app.callback()
def standfast(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Keep your requirements in front of an AI agent when its context is compacted.

    Start with `standfast run -- codex`, or claude, or any other agent.

    To see it work first, offline and with no key: `standfast demo`.
    """
