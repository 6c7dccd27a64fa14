"""What `standfast status` prints. It does without Typer, to start quickly."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from rich.text import Text

from ledger.errors import NotFound
from ledger.sessions.alerts import shown_kind
from ledger.text import count
from ledger.words import ALERTS, WAYS
from proxy.api.login import Login, saved_login
from proxy.cli.calling import call
from proxy.cli.output import clock, exit_if_json, explain, heading, say, state, text
from proxy.home import home_path
from proxy.operations.access import LATEST
from proxy.operations.sessions import AlertReport, SessionSummary, session_standing, tally, totals
from proxy.presence import find_server
from proxy.terminal import ago, inert, one_line


def print_status(session: str = LATEST, *, as_json: bool = False) -> None:
    login = saved_login(home_path())
    server, held = _team_server(login) if login else _own_server(), call(totals)
    report = call(session_standing, session) if held["sessions"] or session != LATEST else None
    summary, carried = (report["session"], report["carried"]) if report else (None, {})
    answer = {"running": bool(server), "server": server, **held, "session": summary, "carried": carried}
    answer["modes"] = modes = report.get("modes") if report else None  # an older server does not say
    exit_if_json(as_json, answer)
    if server:
        more = f"as {server['user']} ({server['role']})" if login else f"relaying to {server['upstream']}"
        say("Proxy    ", state(server["health"], "bold red"), f" at {server['url']}, {more}", wrap=False)
        observing = ", only observing" * (server.get("mode") == "observe")
        known = server.get("guard") and f"guard {server['guard']}, gate {server['gate']}{observing}"
        say(f"Modes    {known or 'unknown: the proxy is of an older release'}")
    else:
        say("Proxy    not running. `standfast run -- AGENT` or `standfast serve` starts it.")
    size = f"{count(held['sessions'], 'session')}, {count(held['requests'], 'request')}"
    say(f"Ledger   {held['ledger']}: {size}", wrap=False)
    if not report:
        explain("ledger", "guard gate" if server else "")
        return
    say("Session  ", headline(report["session"]))
    if modes:
        team = f" (the team's rules: {modes['team_guard']})" * (
            modes["team_guard"] != modes["guard"] and bool(login)
        )
        say(f"         In its last turn, guard was set to {modes['guard']}{team} and gate to {modes['gate']}")
    listed = {name: kind for name, kind in report["kinds"].items() if kind != "said"}
    say(f"Rules    {tally(listed.values())} in force{last_turn(carried, listed)}", wrap=False)
    if said := report["kinds"].keys() - listed.keys():
        say(f"Quoted   {count(len(said), 'other statement')}{last_turn(carried, said)}", wrap=False)
    if unanswered := report.get("unanswered"):
        say(f"         {unanswered} These counts are as of the last answered turn.", style="yellow")
    print_alerts(report["alerts"][-3:])
    explain("window pin ledger", "guard gate" if server or modes else "")


def _own_server() -> dict[str, Any] | None:
    server = find_server(home_path())
    return {key: value for key, value in asdict(server).items() if key != "variables"} if server else None


def _team_server(login: Login) -> dict[str, Any]:
    from proxy.api.remote import health
    from proxy.operations.users import who_am_i

    condition, caller = health(login), call(who_am_i)
    return {
        "url": login.url,
        "health": condition,
        "user": caller["name"],
        "role": caller["role"],
    } | team_modes()


def team_modes() -> dict[str, str]:
    """Empty if the team's server is of an older release."""
    from proxy.operations.users import server_modes

    try:
        return call(server_modes)
    except NotFound:
        return {}


def last_turn(carried: dict[str, str], entries: Iterable[str]) -> str:
    """How many of these entries the last answered turn carried in each way."""
    ways = [carried[entry] for entry in entries if entry in carried]
    counts = ", ".join(f"{ways.count(way):,} {words}" for way, words in WAYS.items() if way in ways)
    return f"; in the last turn {counts}" if ways else ""


def headline(report: SessionSummary) -> Text:
    facts = [report["client"], count(report["windows"], "window"), count(report["requests"], "request")]
    facts += [f"active {ago(report['updated'])}"]
    facts += [f"user {inert(report['user'])}"] if report["user"] else []
    facts += [f"{report['relation']} of {report['parent']}"] if report["parent"] else []
    name = f' "{one_line(report["name"])}"' if report["name"] else ""
    return Text.assemble((report["id"], "bold"), name, f" ({', '.join(facts)})")


def print_alerts(alerts: Sequence[AlertReport]) -> None:
    if alerts:
        heading("Alerts")
    for alert in alerts:
        say(
            f"{clock(alert['time'])}  ",
            text(f"{ALERTS[shown_kind(alert)]}:", "red"),
            " ",
            text(alert["message"]),
        )
