"""The `standfast` command. A command's module is imported only when it runs, so that `--help` is quick."""

import importlib
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from ledger.errors import StandfastError

# name: (module under proxy.cli, its function or Typer, panel, one line of help)
COMMANDS = {
    "serve": ("running.serve", "serve", "Run", "Start the proxy."),
    "demo": ("running.demo", "demo", "Run", "See a rule outlive a compaction. Offline, no key."),
    "run": ("running.run", "run", "Run", "Launch an agent through the proxy: standfast run -- codex"),
    "setup": ("running.run", "setup", "Run", "Print the permanent configuration for a client."),
    "doctor": ("running.doctor", "doctor", "Run", "Check the set-up, and say how to mend it."),
    "certs": ("running.certs", "app", "Run", "The local CA for interception."),
    "status": ("sessions", "status", "Look", "Is the proxy running, and how is the latest session?"),
    "sessions": ("sessions", "sessions", "Look", "List sessions, latest first."),
    "show": ("sessions", "show", "Look", "Show a session: contract, windows, pins and alerts."),
    "console": ("console", "console", "Look", "Open the web console, signed in."),
    "diagnose": ("recovering.recovery", "diagnose", "Look", "Say which layer failed in a session."),
    "contract": (
        "steering.contract",
        "app",
        "Steer",
        "Show and correct what is kept: add, edit, drop, restore, why.",
    ),
    "pin": ("steering.contract", "pin", "Steer", "Preview the next pin."),
    "adopt": (
        "steering.adopt",
        "adopt",
        "Steer",
        "Bind a policy, AGENTS.md or skill file to a session or project.",
    ),
    "history": ("recovering.history", "app", "Recover", "Search and read what old windows held."),
    "notes": ("recovering.notes", "app", "Recover", "Read, edit and delete the agent's notes."),
    "handoff": (
        "recovering.recovery",
        "handoff",
        "Recover",
        "Write a document from which any agent can resume.",
    ),
    "mcp": (
        "recovering.mcp",
        "mcp",
        "Recover",
        "Serve history, notes and the contract to an agent, on stdio.",
    ),
    "audit": ("audit", "app", "Audit", "What each request carried: list, show, grep, export, verify."),
    "report": ("report", "report", "Audit", "Survival rate, token overhead, cache hits and claims."),
    "forget": ("forget", "forget", "Audit", "Erase a session."),
    "users": ("team.users", "app", "Team", "Add, list, rotate and revoke users."),
    "policy": ("steering.policy", "app", "Team", "Set and show the rules that hold for the whole team."),
    "login": ("team.login", "login", "Team", "Use a team's server from this machine."),
    "logout": ("team.login", "logout", "Team", "Go back to this machine's own ledger."),
    "db": ("team.db", "app", "Team", "Back up, restore or move the ledger."),
}


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        _, _, panel, line = COMMANDS[cmd_name]
        return TyperCommand(cmd_name, help=line, rich_help_panel=panel)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        self.commands = {name: self.get_command(ctx, name) for name in COMMANDS}  # for "did you mean"
        name, listed, rest = super().resolve_command(ctx, args)
        if name is None or listed is None:
            return name, listed, rest
        module, attribute, _, _ = COMMANDS[name]
        found = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
        if not isinstance(found, typer.Typer):
            found, function = typer.Typer(add_completion=False), found
            found.command(name)(function)
        return name, typer.main.get_command(found), rest


app = typer.Typer(
    cls=_Commands,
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


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        if sys.argv[1:] == ["status"]:
            # Prompts and status bars run this often, and building a parser takes longer than the answer.
            from proxy.cli.sessions import status

            return status()
        app(prog_name="standfast")
    except StandfastError as error:
        from proxy.terminal import inert

        sys.exit(f"standfast: {inert(str(error))}")
