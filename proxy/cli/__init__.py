"""The `standfast` command. A command's module is imported only when it runs, so that `--help` is quick."""

import importlib
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from ledger.errors import StandfastError

# name: (module under proxy.cli, its function or Typer, panel, one line of help)
COMMANDS = {
    "serve": ("serve", "serve", "Run", "Start the proxy."),
    "demo": ("demo", "demo", "Run", "See a rule outlive a compaction. Offline, no key."),
    "status": ("sessions", "status", "Look", "Is the proxy running, and how is the latest session?"),
    "sessions": ("sessions", "sessions", "Look", "List sessions, latest first."),
    "show": ("sessions", "show", "Look", "Show a session: contract, windows, pins and alerts."),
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
        app(prog_name="standfast")
    except StandfastError as error:
        from proxy.terminal import inert

        sys.exit(f"standfast: {inert(str(error))}")
