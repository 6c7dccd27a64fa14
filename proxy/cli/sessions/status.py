"""What `standfast status` prints. It does without Typer, to start quickly."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from rich.text import Text

from proxy.api.login import Login, saved_login
from proxy.cli.calling import call
from proxy.cli.output import clock, console, heading, print_json, text
from proxy.home import home_path
from proxy.operations.access import LATEST
from proxy.operations.sessions import AlertReport, SessionSummary, session_standing, tally, totals
from proxy.presence import find_server
from proxy.terminal import ago, count, inert


def print_status(session: str = LATEST, *, as_json: bool = False) -> None:
    login = saved_login(home_path())
    server, held = _team_server(login) if login else _own_server(), call(totals)
    report = call(session_standing, session) if held["sessions"] or session != LATEST else None
    carried = report["carried"] if report else {}
    if as_json:
        print_json(
            {
                "running": bool(server),
                "server": server,
                **held,
                "session": report["session"] if report else None,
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
    console.print(Text.assemble("Session  ", headline(report["session"])))
    listed = {name: kind for name, kind in report["kinds"].items() if kind != "said"}
    said = report["kinds"].keys() - listed.keys()
    ways = last_turn(carried.get(name) for name in listed)
    console.print(f"Contract {tally(listed.values())} in force{ways}", soft_wrap=True)
    if said:
        ways = last_turn(carried.get(name) for name in said)
        console.print(f"Quoted   {count(len(said), 'other statement')}{ways}", soft_wrap=True)
    print_alerts(report["alerts"][-3:])


def last_turn(carried: Iterable[str | None]) -> str:
    ways = list(carried)
    counts = [f"{ways.count(way):,} {way}" for way in ("native", "pinned", "absent")]
    return f"; in the last turn {', '.join(counts)}" if any(ways) else ""


def _own_server() -> dict[str, Any] | None:
    server = find_server(home_path())
    return asdict(server) if server else None


def _team_server(login: Login) -> dict[str, Any]:
    from proxy.api.remote import health
    from proxy.operations.users import who_am_i

    state, caller = health(login), call(who_am_i)
    return {"url": login.url, "health": state, "user": caller["name"], "role": caller["role"]}


def headline(report: SessionSummary) -> Text:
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
