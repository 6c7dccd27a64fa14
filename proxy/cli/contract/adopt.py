"""`standfast adopt`. The file is read here, on the user's machine, and only its text goes to the ledger."""

from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from ledger.errors import NotAllowed
from proxy.cli.arguments import AsJson
from proxy.cli.calling import call
from proxy.cli.contract.policy import print_rules
from proxy.cli.output import console, print_json, table, text
from proxy.home import read_text
from proxy.operations.policy import BindingReport, adopt_file, list_bindings, remove_binding
from proxy.pipeline.hooks.files import current_digest, own_home_folder


def adopt(
    file: Annotated[
        Path | None, typer.Argument(help="A policy (*.toml), an AGENTS.md or a skill file.", metavar="[FILE]")
    ] = None,
    session: Annotated[
        str, typer.Option("--session", "-s", help="Bind it to one session: an id, a name or `latest`.")
    ] = "",
    project: Annotated[
        str, typer.Option("--project", "-p", help="Bind it to this project. Default: the current folder.")
    ] = "",
    listing: Annotated[bool, typer.Option("--list", help="List adopted files and promoted entries.")] = False,
    remove: Annotated[int | None, typer.Option(help="Withdraw one, by its number.", metavar="NUMBER")] = None,
    as_json: AsJson = False,
) -> None:
    """Bind a file, as it stands now, to a project or a session. After a change, adopt it again to confirm."""
    if (file is not None) + listing + (remove is not None) > 1 or (session and project):
        raise NotAllowed("Give one of FILE, --list and --remove, and at most one of --session and --project.")
    if remove is not None:
        removed = call(remove_binding, remove)
        if as_json:
            print_json(removed)
        else:
            console.print(text(f"Withdrew {_what(removed)} from {_where(removed)}."))
    elif file is None:
        _list(as_json)
    else:
        _adopt(file, session, project, as_json)


def _adopt(file: Path, session: str, project: str, as_json: bool) -> None:
    path, content = str(file.absolute().parent.resolve() / file.name), read_text(file)
    if session or project:
        places = [(session, _project(project) if project else "")]
    else:
        # Confirming a change must not bind the file to wherever the user happens to stand.
        known = [(one["session"], one["project"]) for one in call(list_bindings) if one["path"] == path]
        places = known or [("", str(Path.cwd()))]
    bound = [call(adopt_file, path, content, *place, own_home_folder()) for place in places]
    if as_json:
        print_json(bound)
        return
    print_rules(bound[0]["rules"])
    if omitted := bound[0].get("left_out"):  # an older server does not say
        console.print(text(f"Left out: {', '.join(omitted)}."))
    for one in bound:
        console.print(
            text(f"Adopted {file.name} (sha256 {one['sha256'][:12]}) for {_where(one)}, as {one['name']}.")
        )


def _project(project: str) -> str:
    """A folder here is made absolute. Anything else is taken as the name that a client sends."""
    folder = Path(project).expanduser()
    return str(folder.resolve()) if folder.is_dir() else project


def _list(as_json: bool) -> None:
    found = [(binding, _state(binding)) for binding in call(list_bindings)]
    if as_json:
        print_json([{**binding, "state": state} for binding, state in found])
        return
    listed = table("Number", "State", "What", wide="What")
    for binding, state in found:
        what = Text.assemble(text(_what(binding)), "\n", text(f"for {_where(binding)}", "dim"))
        listed.add_row(
            str(binding["id"]), Text(state, "yellow" if state in ("changed", "missing") else ""), what
        )
    console.print(listed if found else "Nothing is adopted. `standfast adopt AGENTS.md` binds a file.")
    if any(state == "changed" for _, state in found):
        console.print("A changed file's old text stays in force. Read it, then adopt it again to confirm.")


def _state(binding: BindingReport) -> str:
    if not binding["path"]:
        return "promoted"
    found = current_digest(binding["path"])
    return "current" if found == binding["sha256"] else "changed" if found else "missing"


def _what(binding: BindingReport) -> str:
    return binding["path"] or f'"{binding["rules"][0]["text"]}"'


def _where(binding: BindingReport) -> str:
    if binding["session"]:
        return f"session {binding['session']}"
    return f"the project {binding['project']}" if binding["project"] else "every project"
