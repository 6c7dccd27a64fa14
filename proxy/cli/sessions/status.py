"""What `standfast status` prints. It does without Typer, to start quickly."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from rich.text import Text

from proxy.api.login import Login, saved_login
from proxy.cli.calling import call
from proxy.cli.output import clock, console, heading, print_json, text
from proxy.home import home_path
from proxy.operations.access import LATEST
from proxy.operations.sessions.reports import (
    AlertReport,
    SessionReport,
    SessionSummary,
    carried_last,
    show_session,
    totals,
)
from proxy.presence import find_server
from proxy.terminal import ago, count, inert


def print_status(session: str = LATEST, *, as_json: bool = False) -> None:
    login = saved_login(home_path())
    server, held = _team_server(login) if login else _own_server(), call(totals)
    report = call(show_session, session) if held["sessions"] or session != LATEST else None
    carried = call(carried_last, report["id"]) if report else {}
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
    console.print(Text.assemble("Session  ", headline(report)))
    ways = [f"{sum(how == way for how in carried.values())} {way}" for way in ("native", "pinned", "absent")]
    console.print(
        f"Contract {count(report['in_force'], 'entry', 'entries')} in force; in the last turn {', '.join(ways)}"
    )
    print_alerts(report["alerts"][-3:])


def _own_server() -> dict[str, Any] | None:
    server = find_server(home_path())
    return asdict(server) if server else None


def _team_server(login: Login) -> dict[str, Any]:
    from proxy.api.remote import health
    from proxy.operations.users import who_am_i

    state, caller = health(login), call(who_am_i)
    return {"url": login.url, "health": state, "user": caller["name"], "role": caller["role"]}


def headline(report: SessionReport) -> Text:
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


def print_alerts(alerts: Sequence[AlertReport]) -> None:
    if alerts:
        heading("Alerts")
    for alert in alerts:
        console.print(
            Text.assemble(f"{clock(alert['time'])}  ", (alert["kind"], "red"), "  ", text(alert["message"]))
        )
