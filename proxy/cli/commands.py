"""Every command. Its module is imported only when it runs."""

import importlib
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from proxy.cli import importing

# name: (module under proxy.cli, its function or Typer, panel, one line of help)
COMMANDS = {
    "serve": ("serve", "serve", "Run", "Start the proxy."),
    "demo": ("demo.command", "demo", "Run", "See a rule outlive a compaction. Offline, no key."),
    "run": ("launch.run", "run", "Run", "Launch an agent through the proxy: standfast run -- codex"),
    "setup": ("launch.setup", "setup", "Run", "Print the permanent configuration for a client."),
    "doctor": ("doctor.command", "doctor", "Run", "Check the set-up, and say how to mend it."),
    "certs": ("certs", "app", "Run", "The local CA for interception."),
    "status": ("sessions.showing", "status", "Look", "Is the proxy running, and how is the latest session?"),
    "sessions": ("sessions.showing", "sessions", "Look", "List sessions, latest first."),
    "show": ("sessions.showing", "show", "Look", "Show a session: contract, windows, pins and alerts."),
    "console": ("sessions.console", "console", "Look", "Open the web console, signed in."),
    "diagnose": ("recovering.recovery", "diagnose", "Look", "Say which layer failed in a session."),
    "contract": (
        "contract.entries",
        "app",
        "Steer",
        "Show and correct what is kept: add, edit, drop, restore, why.",
    ),
    "pin": ("contract.entries", "pin", "Steer", "Preview the next pin."),
    "adopt": (
        "contract.adopt",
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
    "report": ("audit.report", "report", "Audit", "Survival rate, token overhead, cache hits and claims."),
    "forget": ("audit.forget", "forget", "Audit", "Erase a session."),
    "users": ("team.users", "app", "Team", "Add, list, rotate and revoke users."),
    "policy": ("contract.policy", "app", "Team", "Set and show the rules that hold for the whole team."),
    "login": ("team.login", "login", "Team", "Use a team's server from this machine."),
    "logout": ("team.login", "logout", "Team", "Go back to this machine's own ledger."),
    "db": ("team.db", "app", "Team", "Back up, restore, move or compact the ledger."),
}


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        _, _, panel, line = COMMANDS[cmd_name]
        return TyperCommand(cmd_name, help=line, rich_help_panel=panel)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """As Typer draws it, without the Markdown and syntax libraries that take it half of its time to load."""
        from rich.console import Console
        from rich.panel import Panel
        from rich.text import Text

        options = [(", ".join(one.opts), getattr(one, "help", "")) for one in self.get_params(ctx)]
        panels = {"Options": options}
        for name, (_, _, panel, line) in COMMANDS.items():
            panels.setdefault(panel, []).append((name, line))
        console, width = Console(highlight=False, markup=False), max(len(name) for name, _ in options) + 2
        console.print(
            Text.assemble(
                "\n", ("Usage: ", "yellow"), (f"{ctx.command_path} [OPTIONS] COMMAND [ARGS]...", "bold")
            )
        )
        console.print(f"\n{self.help}\n")
        for title, rows in panels.items():
            lines = (Text.assemble((name.ljust(width), "bold cyan"), line) for name, line in rows)
            console.print(Panel(Text("\n").join(lines), title=title, title_align="left", border_style="dim"))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        self.commands = {name: self.get_command(ctx, name) for name in COMMANDS}  # for "did you mean"
        name, listed, rest = super().resolve_command(ctx, args)
        if name is None or listed is None:
            return name, listed, rest
        module, attribute, _, _ = COMMANDS[name]
        with importing():
            found = getattr(importlib.import_module(f"{__package__}.{module}"), attribute)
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
