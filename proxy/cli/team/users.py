"""`standfast users`."""

import sys
from typing import Annotated

import typer

from ledger.store.team.users import Role
from proxy.api.login import saved_login
from proxy.cli.arguments import AsJson
from proxy.cli.calling import call
from proxy.cli.output import clock, console, print_json, table, text
from proxy.home import home_path
from proxy.operations.users import IssuedToken, access_log, add_user, revoke_user, rotate_user, team_overview
from proxy.presence import announcement
from proxy.terminal import ago, inert

app = typer.Typer(
    help="Add, list, rotate and revoke a team's users.", no_args_is_help=True, add_completion=False
)

Name = Annotated[str, typer.Argument(help="The user's name.")]
_ROLES = "A member has their own sessions, an auditor reads everyone's, an admin does everything."


@app.command()
def add(
    name: Name,
    role: Annotated[Role, typer.Option(help=_ROLES, case_sensitive=False)] = "member",
    as_json: AsJson = False,
) -> None:
    """Add a user, and print their token as the last line."""
    _hand_over(call(add_user, name, role), "Added", as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the users, and what each has been doing."""
    users = call(team_overview)["users"]
    if as_json:
        print_json(users)
        return
    listed = table("User", "Role", "Token", "Sessions", "Requests", "Alerts", "Active")
    for user in users:
        listed.add_row(
            text(user["name"]),
            user["role"],
            text("revoked", "red") if user["revoked"] else f"issued {ago(user['issued'])}",
            *(str(number) for number in (user["sessions"], user["requests"], user["alert_count"])),
            ago(user["last_active"]) if user["last_active"] else "never",
        )
    console.print(listed if users else "No users yet. `standfast users add NAME` makes one.")


@app.command()
def rotate(
    name: Name,
    role: Annotated[Role | None, typer.Option(help="Change their role too.", case_sensitive=False)] = None,
    as_json: AsJson = False,
) -> None:
    """End a user's token, and print a new one as the last line. This also lets a revoked user back in."""
    _hand_over(call(rotate_user, name, role), "Ended the old token of", as_json)


@app.command()
def revoke(name: Name) -> None:
    """End a user's token, and whatever it has open. Their sessions stay."""
    user = call(revoke_user, name)
    console.print(
        inert(f"Revoked {user['name']}. `standfast users rotate {user['name']}` lets them back in.")
    )


@app.command()
def log(
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Show who read whose sessions, and who changed the users. A member sees what is about them."""
    noted = call(access_log, limit=limit)
    if as_json:
        print_json(noted)
        return
    listed = table("Time", "By", "Did", "About", "Session")
    for one in noted:
        words = (one["by"], one["action"].replace("_", " "), one["user"] or "everyone", one["session"] or "")
        listed.add_row(clock(one["time"]), *map(text, words))
    console.print(listed if noted else "Nothing is on record.")


def _hand_over(issued: IssuedToken, done: str, as_json: bool) -> None:
    if as_json:
        print_json(issued)
        return
    url = _server_url()
    lines = [f"{done} {issued['name']} ({issued['role']}).", f"  To log in:  standfast login {url}"]
    lines += [f"  Base URL:   {url}/t/TOKEN/v1"] if issued["role"] != "auditor" else []
    # Only the token goes to standard output, so that a script can take it.
    print(inert("\n".join([*lines, "Their token, which is shown only once:"])), file=sys.stderr, flush=True)
    print(inert(issued["token"]))


def _server_url() -> str:
    home = home_path()
    if login := saved_login(home):
        return login.url
    return server.public_url if (server := announcement(home)) else "https://SERVER"
