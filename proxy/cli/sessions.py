"""`standfast status`, `sessions` and `show`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Annotated, Any

import typer
from rich.text import Text

from proxy.cli.calling import call
from proxy.cli.output import AsJson, SessionArgument, ago, clock, console, heading, print_json, table, text
from proxy.home import home_path
from proxy.login import Login, saved_login
from proxy.operations.access import LATEST
from proxy.operations.looking.sessions import (
    AlertReport,
    EntryReport,
    SessionReport,
    SessionSummary,
    carried_last,
    list_sessions,
    show_session,
    totals,
)
from proxy.presence import find_server
from proxy.terminal import count, inert

_STYLES = {
    "native": "green",
    "pinned": "cyan",
    "absent": "bold red",
    "verified": "green",
    "attested": "green",
    "failed": "red",
    "stale": "yellow",
}
_KINDS = ("goal", "rule", "acceptance", "said")
_RECENT = 8


def status(session: SessionArgument = LATEST, as_json: AsJson = False) -> None:
    """Say whether the proxy is running, and how a session stands."""
    login = saved_login(home_path())
    server, held = _team_server(login) if login else _own_server(), call(totals)
    report = call(show_session, session) if held["sessions"] or session != LATEST else None
    carried = last_carried(report) if report else {}
    if as_json:
        brief = {key: report[key] for key in SessionSummary.__annotations__} if report else None  # type: ignore[literal-required]
        print_json(
            {
                "running": bool(server),
                "server": server,
                **held,
                "session": brief,
                "carried": carried,
            }
        )
        return
    if server:
        health = (server["health"], "green" if server["health"] == "ok" else "bold red")
        more = f"as {server['user']} ({server['role']})" if login else f"relaying to {server['upstream']}"
        console.print(
            Text.assemble("Proxy    ", health, inert(f" at {server['url']}, {more}")), soft_wrap=True
        )
    else:
        console.print("Proxy    not running. Start it with `standfast serve`.")
    console.print(
        f"Ledger   {held['ledger']}: {count(held['sessions'], 'session')}, {count(held['requests'], 'request')}",
        soft_wrap=True,
    )
    if not report:
        return
    console.print(Text.assemble("Session  ", _headline(report)))
    ways = [f"{sum(how == way for how in carried.values())} {way}" for way in ("native", "pinned", "absent")]
    console.print(
        f"Contract {count(report['in_force'], 'entry', 'entries')} in force; in the last turn {', '.join(ways)}"
    )
    _print_alerts(report["alerts"][-3:])


def _own_server() -> dict[str, Any] | None:
    server = find_server(home_path())
    return asdict(server) if server else None


def _team_server(login: Login) -> dict[str, Any]:
    from proxy.operations.users import who_am_i
    from proxy.remote import health

    state, caller = health(login), call(who_am_i)
    return {"url": login.url, "health": state, "user": caller["name"], "role": caller["role"]}


def sessions(
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many to list.")] = 20,
    side: Annotated[
        bool, typer.Option("--side", help="Include side jobs that belong to no session.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List sessions, latest first."""
    found = call(list_sessions, limit=limit, side=side)
    if as_json:
        print_json(found)
        return
    if not found:
        console.print("No sessions yet. Start `standfast serve` and point an agent at it.")
        return
    whose = ["User"] if any(one["user"] for one in found) else []
    listed = table(
        "Session", *whose, "Active", "Client", "Windows", "Requests", "Alerts", "About", wide="About"
    )
    for one in found:
        about = f"{one['relation']} of {one['parent'][:8]}" if one["parent"] else one["title"] or one["name"]
        alerts = Text(str(one["alert_count"]), "red" if one["alert_count"] else "")
        listed.add_row(
            one["id"][:8],
            *(text(one["user"]) for _ in whose),
            ago(one["updated"]),
            one["client"],
            str(one["windows"]),
            str(one["requests"]),
            alerts,
            text(about, most=60),
        )
    console.print(listed)


def show(
    session: SessionArgument = LATEST,
    everything: Annotated[
        bool, typer.Option("--all", "-a", help="Include entries that are not in force.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show a session: its contract, and its latest windows, pins and alerts."""
    report = call(show_session, session)
    if as_json:
        print_json(report)
        return
    console.print(_headline(report))
    heading("Contract" if report["pins_on"] else "Contract (pins are switched off)")
    print_entries(report["entries"], last_carried(report), everything=everything)
    heading("Windows")
    windows = table("Window", "Opened", "By", "Pins", wide="Pins")
    for window in report["window_list"][-_RECENT:]:
        pins = [
            f"{p['kind']} ({'~' * p['estimated']}{p['tokens']} tokens)"
            for p in report["pins"]
            if p["window"] == window["number"]
        ]
        windows.add_row(
            str(window["number"]),
            clock(window["time"]),
            window["cause"],
            ", ".join(pins[-_RECENT:]) or "none",
        )
    console.print(windows)
    if report["claims"]:
        heading("Claims of being done")
        for claim in report["claims"][-_RECENT:]:
            console.print(f"{clock(claim['time'])}  {claim['verdict']}  {' '.join(claim['unproven'])}")
    _print_alerts(report["alerts"][-_RECENT:])


def last_carried(report: SessionReport) -> Mapping[str, str]:
    return call(carried_last, report["id"])


def print_entries(entries: Sequence[EntryReport], carried: Mapping[str, str], *, everything: bool) -> None:
    shown = sorted(
        (e for e in entries if everything or e["in_force"]), key=lambda entry: _KINDS.index(entry["kind"])
    )
    listed = table("Id", "Kind", "Last turn", "Words", wide="Words")
    for entry in shown:
        state = (
            carried.get(entry["id"], "new")
            if entry["in_force"]
            else "one-off"
            if entry["status"] == "active"
            else entry["status"]
        )
        lead = entry["question"] or entry["context"]
        words = Text.assemble(
            text(lead, "dim"), " " if lead else "", text(entry["text"], "" if entry["in_force"] else "dim")
        )
        if entry["kind"] == "acceptance":
            words.append(f" [{entry['evidence']}]", _STYLES.get(entry["evidence"], "yellow"))
        listed.add_row(entry["id"], entry["kind"], Text(state, _STYLES.get(state, "dim")), words)
    console.print(listed if shown else "Nothing is in force.")
    if len(shown) < len(entries):
        console.print(f"{len(entries) - len(shown)} more, retired or one-off: add --all.", style="dim")


def _headline(report: SessionReport) -> Text:
    facts = [
        report["client"],
        count(report["windows"], "window"),
        count(report["requests"], "request"),
        f"active {ago(report['updated'])}",
    ]
    facts += [f"user {inert(report['user'])}"] if report["user"] else []
    facts += [f"{report['relation']} of {report['parent']}"] if report["parent"] else []
    return Text.assemble(
        (report["id"], "bold"),
        " " * bool(report["name"]),
        text(f'"{report["name"]}"') if report["name"] else "",
        f" ({', '.join(facts)})",
    )


def _print_alerts(alerts: Sequence[AlertReport]) -> None:
    if alerts:
        heading("Alerts")
    for alert in alerts:
        console.print(
            Text.assemble(f"{clock(alert['time'])}  ", (alert["kind"], "red"), "  ", text(alert["message"]))
        )
