"""`standfast policy` and `standfast adopt`. A file is read on the user's machine, and only its text is sent."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Argument, Option, Typer

from ledger.contract.policy import parse
from ledger.errors import NotAllowed
from proxy.cli.arguments import AsJson, Limit
from proxy.cli.calling import call
from proxy.cli.output import clock, exit_if_json, print_table, say, state, text
from proxy.home import read_text
from proxy.operations import policy
from proxy.operations.policy import BindingReport, PolicyChange, RuleReport
from proxy.pipeline.hooks.files import current_digest, own_home_folder
from proxy.terminal import inert

app = Typer(no_args_is_help=True, help="The rules that hold for the whole team.")

PolicyFile = Annotated[Path, Argument(help="A TOML policy file. `policy check` tries one.")]


@app.command("set")
def set_policy(file: PolicyFile, as_json: AsJson = False) -> None:
    """Replace the team's policy. Every session gets it with its next request."""
    change = call(policy.set_policy, read_text(file), str(file))
    exit_if_json(as_json, change)
    if change["new"]:
        say(text(f"The team's policy is now version {change['version']}: {_changes(change)}."))
    else:
        say(f"Nothing has changed: this is version {change['version']}.")


@app.command()
def show(
    version: Annotated[int | None, Argument(help="An earlier version.")] = None,
    toml: Annotated[bool, Option("--toml", help="Print the file that was set.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the team's policy."""
    found = call(policy.show_policy, version)
    exit_if_json(as_json, found)
    if toml:
        print(inert(found["text"]), end="")
    elif not found["version"]:
        say("The team has no policy yet. `standfast policy set FILE` sets one.")
    else:
        say(text(f"Version {found['version']}, set by {found['actor']} at {clock(found['time'])}", "bold"))
        _print_rules(found["rules"])


@app.command()
def history(limit: Limit = 50, as_json: AsJson = False) -> None:
    """List the versions of the team's policy, latest first."""
    changes = call(policy.policy_history, limit)
    exit_if_json(as_json, changes)
    rows = [(one["version"], clock(one["time"]), one["actor"], _changes(one)) for one in changes]
    print_table(rows, "Version", "Set", "By", "Changes", empty="The team has no policy yet.")


@app.command()
def check(file: PolicyFile, as_json: AsJson = False) -> None:
    """Read any policy file and show its rules, changing nothing."""
    parsed = parse(read_text(file), str(file), home_folder=own_home_folder(), strict=True)
    rules = [policy.rule_report(rule) for rule in parsed]
    exit_if_json(as_json, rules)
    _print_rules(rules)


def _print_rules(rules: Sequence[RuleReport]) -> None:
    rows = []
    for rule in rules:
        details = [f"{key} {', '.join(names)}" for key, names in rule["scope"].items()]
        details += [f"until {rule['expires'][:10]}"] if rule["expires"] else []
        name = f"{rule['id']} v{rule['version']}" if rule["version"] else rule["id"].rpartition("#")[2]
        words = _with_note(f"{rule['context']} {rule['text']}", "; ".join(details))
        if checks := rule.get("checks"):  # an older server does not say
            words.append("\n").append(
                text(f"{'Always blocks' if rule['block'] else 'Guard'}: {checks}", "dim")
            )
        for flaw in rule.get("flaws", ()):
            words.append("\n").append(text(f"Warning: {flaw}", "yellow"))
        rows.append((name, words))
    print_table(rows, "Rule", "Words", empty="It has no rules.")


def _with_note(words: str, note: str) -> Text:
    return Text.assemble(text(words), "\n" if note else "", text(note, "dim"))


def _changes(change: PolicyChange) -> str:
    parts = {"added": change["added"], "changed": change["changed"], "removed": change["removed"]}
    return "; ".join(f"{how} {', '.join(ids)}" for how, ids in parts.items() if ids) or "no rule changed"


def adopt(
    file: Annotated[Path | None, Argument(help="A policy (*.toml), an AGENTS.md or a skill file.")] = None,
    session: Annotated[
        str, Option("--session", "-s", help="Apply it to one session: an id, a name or `latest`.")
    ] = "",
    project: Annotated[
        str, Option("--project", "-p", help="Apply it to this project. Default: the current folder.")
    ] = "",
    listing: Annotated[bool, Option("--list", help="List adopted files and kept rules.")] = False,
    remove: Annotated[int | None, Option(help="Withdraw one, by its number.", metavar="NUMBER")] = None,
    as_json: AsJson = False,
) -> None:
    """Make rules of a file, as it stands now, for a project or a session. After a change, adopt it again."""
    if (file is not None) + listing + (remove is not None) > 1 or (session and project):
        raise NotAllowed("Give one of FILE, --list and --remove, and at most one of --session and --project.")
    if remove is not None:
        removed = call(policy.remove_binding, remove)
        exit_if_json(as_json, removed)
        say(text(f"Withdrew {_what(removed)} from {_where(removed)}."))
    elif file is None:
        _list_bindings(as_json)
    else:
        _adopt_file(file, session, project, as_json)


def _adopt_file(file: Path, session: str, project: str, as_json: bool) -> None:
    path, content = str(file.absolute().parent.resolve() / file.name), read_text(file)
    # A folder here is made absolute. Anything else is taken as the name that a client sends.
    if project and (folder := Path(project).expanduser()).is_dir():
        project = str(folder.resolve())
    places = [(session, project)]
    if not (session or project):
        # Confirming a change must not bind the file to wherever the user happens to stand.
        known = [one for one in call(policy.list_bindings) if one["path"] == path]
        places = [(one["session"], one["project"]) for one in known] or [("", str(Path.cwd()))]
    bound = [call(policy.adopt_file, path, content, *place, own_home_folder()) for place in places]
    exit_if_json(as_json, bound)
    _print_rules(bound[0]["rules"])
    if omitted := bound[0].get("left_out"):  # an older server does not say
        say(text(f"Left out: {', '.join(omitted)}."))
    for one in bound:
        say(
            text(
                f"Adopted {file.name} (sha256 {one['sha256'][:12]}) for {_where(one)}, as number {one['id']}."
            )
        )


def _list_bindings(as_json: bool) -> None:
    found = [(binding, _file_state(binding)) for binding in call(policy.list_bindings)]
    exit_if_json(as_json, [{**binding, "state": now} for binding, now in found])
    rows = [(one["id"], state(now), _with_note(_what(one), f"for {_where(one)}")) for one, now in found]
    hint = "Nothing is adopted. `standfast adopt AGENTS.md` binds a file."
    print_table(rows, "Number", "State", "What", empty=hint)
    if any(now == "changed" for _, now in found):
        say("A changed file's old text stays in force. Read it, then adopt it again to confirm.")


def _file_state(binding: BindingReport) -> str:
    if not binding["path"]:
        return "kept" if binding["name"].startswith("kept-") else "promoted"
    digest = current_digest(binding["path"])
    return "current" if digest == binding["sha256"] else "changed" if digest else "missing"


def _what(binding: BindingReport) -> str:
    return binding["path"] or f'"{binding["rules"][0]["text"]}"'


def _where(binding: BindingReport) -> str:
    if binding["session"]:
        return f"session {binding['session']}"
    return f"the project {binding['project']}" if binding["project"] else "every project"
