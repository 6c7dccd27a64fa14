"""`standfast policy`: the team's rules."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from ledger.contract.policy import parse
from proxy.cli.arguments import AsJson
from proxy.cli.calling import call
from proxy.cli.output import clock, console, print_json, table, text
from proxy.home import read_text
from proxy.operations.policy import (
    PolicyChange,
    RuleReport,
    policy_history,
    rule_report,
    set_policy,
    show_policy,
)
from proxy.pipeline.hooks.files import own_home_folder
from proxy.terminal import inert

app = typer.Typer(add_completion=False, no_args_is_help=True, help="The rules that hold for the whole team.")

PolicyArgument = Annotated[Path, typer.Argument(help="A TOML policy; docs/policy.md has an example.")]


@app.command("set")
def set_(file: PolicyArgument, as_json: AsJson = False) -> None:
    """Replace the team's policy. Every session gets it with its next request."""
    change = call(set_policy, read_text(file), str(file))
    if as_json:
        print_json(change)
    elif change["new"]:
        console.print(text(f"The team's policy is now version {change['version']}: {_changes(change)}."))
    else:
        console.print(f"Nothing has changed: this is version {change['version']}.")


@app.command()
def show(
    version: Annotated[int | None, typer.Argument(help="An earlier version.")] = None,
    toml: Annotated[bool, typer.Option("--toml", help="Print the file that was set.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the team's policy."""
    policy = call(show_policy, version)
    if as_json:
        print_json(policy)
    elif toml:
        print(inert(policy["text"]), end="")
    elif not policy["version"]:
        console.print("The team has no policy yet. `standfast policy set FILE` sets one.")
    else:
        title = f"Version {policy['version']}, set by {policy['actor']} at {clock(policy['time'])}"
        console.print(text(title, "bold"))
        print_rules(policy["rules"])


@app.command()
def history(
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List the versions of the team's policy, latest first."""
    changes = call(policy_history, limit)
    if as_json:
        print_json(changes)
        return
    listed = table("Version", "Set", "By", "Changes", wide="Changes")
    for change in changes:
        listed.add_row(
            str(change["version"]), clock(change["time"]), text(change["actor"]), text(_changes(change))
        )
    console.print(listed if changes else "The team has no policy yet.")


@app.command()
def check(file: PolicyArgument, as_json: AsJson = False) -> None:
    """Read any policy file and show its rules, changing nothing."""
    rules = [rule_report(rule) for rule in parse(read_text(file), str(file), home_folder=own_home_folder())]
    (print_json if as_json else print_rules)(rules)


def print_rules(rules: Sequence[RuleReport]) -> None:
    listed = table("Rule", "Words", wide="Words")
    for rule in rules:
        details = [f"{key} {', '.join(names)}" for key, names in rule["scope"].items()]
        details += [f"until {rule['expires'][:10]}"] if rule["expires"] else []
        details += [f"guards {key} {', '.join(names)}" for key, names in rule["guard"].items()]
        listed.add_row(
            text(f"{rule['id']} v{rule['version']}" if rule["version"] else rule["id"].rpartition("#")[2]),
            Text.assemble(
                text(f"{rule['context']} {rule['text']}"),
                "\n" * bool(details),
                text("; ".join(details), "dim"),
            ),
        )
    console.print(listed if rules else "It has no rules.")


def _changes(change: PolicyChange) -> str:
    parts = {"added": change["added"], "changed": change["changed"], "removed": change["removed"]}
    return (
        "; ".join(f"{how} {', '.join(rules)}" for how, rules in parts.items() if rules) or "no rule changed"
    )
