"""Every command. Its module is imported only when it runs."""

import importlib
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from proxy.cli import importing

# For each panel of the help: a command's name, its function or Typer under proxy.cli, and one line about it.
_PANELS = {
    "Run": [
        ("serve", "serve:serve", "Start the proxy."),
        ("demo", "demo.play:demo", "See a rule outlive a compaction, and stop a push. Offline, no key."),
        ("run", "launch.run:run", "Launch an agent through the proxy: standfast run -- codex"),
        ("setup", "launch.setup:setup", "Point a client at the proxy for good: setup codex --write"),
        ("service", "service:app", "Keep the proxy running: install, status, stop, uninstall."),
        ("doctor", "doctor.command:doctor", "Check the set-up, and say how to mend it."),
        ("certs", "certs:app", "The local CA for interception."),
    ],
    "Look": [
        ("status", "sessions:status", "Is the proxy running, and how is the latest session?"),
        ("statusline", "statusline:statusline", "One line for Claude Code's status line, tmux or a prompt."),
        ("sessions", "listing:sessions", "List sessions, or find one by its words."),
        ("usage", "usage:usage", "Tokens and cost, by day, session, person, project or model."),
        ("show", "sessions:show", "Show a session: contract, windows, pins and alerts."),
        ("console", "console:console", "Open the web console, signed in."),
        ("diagnose", "recovery:diagnose", "Say which layer failed in a session."),
    ],
    "Steer": [
        ("rules", "rules:app", "Keep rules for every session in this project."),
        ("contract", "contract:app", "Show and correct what is kept: add, edit, drop, restore, why."),
        ("guard", "guards:app", "See which rule would stop a call, and undo a wrong stop."),
        ("pin", "contract:pin", "Preview the next pin."),
        ("adopt", "policy:adopt", "Bind a policy, AGENTS.md or skill file to a session or project."),
    ],
    "Recover": [
        ("history", "history:app", "Search and read what old windows held."),
        ("notes", "recovery:notes", "Read, edit and delete the agent's notes."),
        ("handoff", "recovery:handoff", "Write a document from which any agent can resume."),
        ("mcp", "mcp:mcp", "Serve history, notes and the contract to an agent, on stdio."),
    ],
    "Audit": [
        ("audit", "audit:app", "What each request carried: list, show, grep, export, verify."),
        ("report", "survival:report", "Survival rate, token overhead, cache hits and claims."),
        ("secrets", "secrets:secrets", "List the credentials that were sent to a provider."),
        ("export", "export:export_html", "Save a session as one HTML file, with credentials masked."),
        ("forget", "erasure:forget", "Erase a session."),
    ],
    "Team": [
        ("users", "users:app", "Add, list, rotate and revoke users."),
        ("policy", "policy:app", "Set and show the rules that hold for the whole team."),
        ("login", "users:login", "Use a team's server from this machine."),
        ("logout", "users:logout", "Go back to this machine's own ledger."),
        ("db", "db:app", "Back up, restore, move or compact the ledger."),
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
        _hide_flag_types(self, ctx)
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        command = _load(str(name))
        _hide_flag_types(command, ctx)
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


def _hide_flag_types(command: Any, context: Any) -> None:
    """Typer's help would show `<bool>` beside each flag, as if it took a value."""
    for parameter in command.get_params(context):
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _hide_flag_types(subcommand, context)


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

    Start with `standfast demo`, or with `standfast serve` and the line that it prints.
    """
