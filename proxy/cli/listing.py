"""`standfast sessions`, and the filters that it shares with `standfast usage`."""

import os
from contextlib import nullcontext
from datetime import datetime
from typing import Annotated

from rich.cells import cell_len
from rich.text import Text
from typer import Option

from ledger.errors import NotAllowed
from ledger.text import count
from proxy.cli.arguments import AsJson, Limit
from proxy.cli.calling import call
from proxy.cli.output import console, errors, exit_if_json, print_table, say, text
from proxy.operations import MAX_PAGE, page
from proxy.operations.listing import RELATIONS, FoundSession, Match, SessionFilters, list_sessions
from proxy.projects import project_of
from proxy.terminal import cut_front, inert, short_path
from proxy.times import read_bound

FILTERS = "Filters"
Project = Annotated[
    str,
    Option(help="A folder, such as `.` for this project, or any part of its path.", rich_help_panel=FILTERS),
]
User = Annotated[str, Option(help="On a team: one user's only.", rich_help_panel=FILTERS)]
Client = Annotated[
    str, Option(help="Any part of its name, such as codex or claude.", rich_help_panel=FILTERS)
]
Model = Annotated[str, Option(help="Any part of its name.", rich_help_panel=FILTERS)]
Since = Annotated[
    str, Option(help='"2h ago", "monday", "2026-12-23 15:00".', metavar="TIME", rich_help_panel=FILTERS)
]
Until = Annotated[str, Option(help="A day counts whole.", metavar="TIME", rich_help_panel=FILTERS)]
Page = Annotated[int, Option("--page", min=1, metavar="N", help="Which page of the list.")]

_INDENT = " " * 10
_LONGEST_PATH = 32
_WIDEST_ROW = 2000
_NONE_YET = "No sessions yet. Start one with `standfast run -- codex`, or with any other agent in its place."


def project_meant(typed: str) -> str:
    """A folder stands for its whole repository. It is looked up here, since a team's server has another disk."""
    is_folder = typed in (".", "..") or typed.startswith(("./", "../", "/", "~"))
    return project_of(os.path.abspath(os.path.expanduser(typed))).root if is_folder else typed


def sessions(
    search: Annotated[
        str, Option("--search", "-q", help="Words that you typed or the agent replied, in any order.")
    ] = "",
    project: Project = "",
    user: User = "",
    client: Client = "",
    model: Model = "",
    since: Since = "",
    until: Until = "",
    alerts: Annotated[bool, Option("--alerts", help="Those with an alert.", rich_help_panel=FILTERS)] = False,
    alert: Annotated[
        str,
        Option(
            help="Those with an alert of this kind, such as `violation` (a rule broken), `secret` (a credential "
            'sent), `unsupported_claim` (an unproven "done") or `absent` (a rule missing).',
            metavar="KIND",
            rich_help_panel=FILTERS,
        ),
    ] = "",
    batch: Annotated[
        str, Option(help="List the batch of one-request sessions that this one is in.", metavar="SESSION")
    ] = "",
    everything: Annotated[bool, Option("--all", "-a", help="List every session of every batch.")] = False,
    side: Annotated[bool, Option("--side", help="Include side jobs that belong to no session.")] = False,
    limit: Limit = 20,
    number: Page = 1,
    as_json: AsJson = False,
) -> None:
    """List sessions, latest first, or find one by its words."""
    filters = SessionFilters(
        search=search,
        project=project_meant(project),
        user=user,
        client=client,
        model=model,
        since=read_bound(since, "start"),
        until=read_bound(until, "end"),
        alerts=alerts,
        alert=alert,
        batch=batch,
    )
    offset, filtered = page(limit, (number - 1) * limit)["offset"], any(filters.values())
    # One more than a page tells whether another follows.
    wanted = limit if as_json else min(limit + 1, MAX_PAGE)
    with errors.status("Searching") if search and errors.is_terminal else nullcontext():
        found = call(list_sessions, wanted, offset, side, not (as_json or everything), not as_json, **filters)
    if filtered and found and "match" not in found[0]:
        raise NotAllowed("The team's server is of an older release, which cannot search. Ask an admin.")
    exit_if_json(as_json, found)
    if console.is_terminal:
        for one in found[:limit]:
            _print_session(one)
    else:
        _print_rows(found[:limit])
    if len(found) == wanted:
        errors.print(f"\nThere are more. Add --page {number + 1} to see them.", style="dim")
    elif not found:
        say(_nothing(search) if filtered and not offset else "No more sessions." if offset else _NONE_YET)


def _nothing(search: str) -> str:
    if not search.strip():
        return "No session matches."
    return (
        "No session matches. A search looks for all its words, with any quotes, in what you typed and the agent "
        "replied, until retention erases that. `standfast audit grep` also looks in tool calls and their results."
    )


def _described(one: FoundSession) -> tuple[Text, str, str, str]:
    """Its title, time and project, and the batch that it stands for. An older server gives only the summary."""
    others = one.get("batch", 1) - 1
    return (
        text(one.get("about") or one["title"] or one["name"] or "Untitled session"),
        f"{datetime.fromisoformat(one['updated']).astimezone():%Y-%m-%d %H:%M}",
        cut_front(short_path(one.get("repository", one["project"])), _LONGEST_PATH),
        f"and {others:,} more of one request each: add --batch {one['id'][:8]}" if others > 0 else "",
    )


def _print_rows(found: list[FoundSession]) -> None:
    """In a pipe each session has one line, which starts with its id, for grep and awk."""
    rows = []
    for one in found:
        title, active, project, batch = _described(one)
        parent = f"{one['relation']} of {one['parent'][:8]}" if one["parent"] else ""
        notes = [parent, _excerpt(match).plain if (match := one.get("match")) else "", batch]
        about = text(" ".join([title.plain, *(f"({note})" for note in notes if note)]))
        counts = (one["windows"], one["requests"], one["alert_count"])
        rows.append(
            (one["id"][:8], one["user"] or None, active, one["client"], *counts, project or None, about)
        )
    console.width = _WIDEST_ROW
    print_table(
        rows, "Session", "User", "Active", "Client", "Windows", "Requests", "Alerts", "Project", "About"
    )


def _print_session(one: FoundSession) -> None:
    title, active, project, batch = _described(one)
    _print_line(Text.assemble((one["id"][:8], "cyan"), "  ", title))
    facts = [
        active,
        one["user"],
        project,
        one["client"],
        f"{RELATIONS[one['relation']]} {(one['parent'] or '')[:8]}".strip(),
        f"named {one['name']}" if one["name"] and one["title"] and not one["parent"] else "",
        count(one["requests"], "request"),
        count(one["windows"], "context window") if one["windows"] > 1 else "",
    ]
    parts = [text(fact, "dim", 40) for fact in facts if fact]
    parts += [Text(count(one["alert_count"], "alert"), "red")] if one["alert_count"] else []
    _print_facts(parts)
    if match := one.get("match"):
        _print_line(Text(_INDENT) + _excerpt(match))
    if batch:
        _print_facts([Text(batch, "yellow")])


def _print_line(line: Text) -> None:
    console.print(line, no_wrap=True, overflow="ellipsis")


def _print_facts(facts: list[Text]) -> None:
    """A line that is too long goes on below, and no fact is split."""
    lines = [Text(_INDENT) + facts[0]]
    for fact in facts[1:]:
        if lines[-1].cell_len + 3 + fact.cell_len > console.width:
            lines.append(Text(_INDENT) + fact)
        else:
            lines[-1] += Text(" · ", "dim") + fact
    for line in lines:
        _print_line(line)


def _excerpt(match: Match) -> Text:
    before, *rest = map(inert, match["parts"])
    # The matching words must fit on the line.
    while cell_len(before) > console.width // 4:
        before = "…" + before.removeprefix("…")[1:]
    marked = ((part, "" if index % 2 else "bold yellow") for index, part in enumerate(rest))
    return Text.assemble(("Typed: " if match["role"] == "user" else "Agent: ", "dim"), before, *marked)
