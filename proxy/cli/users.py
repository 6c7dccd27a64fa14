"""`standfast users`, `login` and `logout`."""

import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from typer import Argument, Option, Typer, prompt

from ledger.store.team.users import Role
from proxy.addresses import IN_PATH, LOOPBACK
from proxy.api.login import Login, forget_login, save_login, saved_login
from proxy.cli.arguments import AsJson, Limit
from proxy.cli.calling import call
from proxy.cli.output import clock, exit_if_json, print_table, say, text
from proxy.home import SetupError, home_path
from proxy.operations import users
from proxy.operations.access_log import Kind, access_log, sentence
from proxy.presence import announcement
from proxy.terminal import ago, inert
from proxy.times import read_bound

app = Typer(help="Add, list, rotate and revoke a team's users.", no_args_is_help=True)

Name = Annotated[str, Argument(help="The user's name.")]
_ROLES = "A member has their own sessions, an auditor reads everyone's, an admin does everything."


@app.command()
def add(
    name: Name,
    role: Annotated[Role, Option(help=_ROLES, case_sensitive=False)] = "member",
    as_json: AsJson = False,
) -> None:
    """Add a user, and print their token as the last line."""
    _print_token(call(users.add_user, name, role), "Added", as_json)


@app.command("list")
def list_users(as_json: AsJson = False) -> None:
    """List the users, and what each has been doing."""
    found = call(users.team_overview)["users"]
    exit_if_json(as_json, found)
    rows = []
    for user in found:
        token = text("revoked", "red") if user["revoked"] else f"issued {ago(user['issued'])}"
        counts = (user["sessions"], user["requests"], user["alert_count"])
        active = ago(user["last_active"]) if user["last_active"] else "never"
        rows.append((user["name"], user["role"], token, *counts, active))
    headings = ("User", "Role", "Token", "Sessions", "Requests", "Alerts", "Active")
    print_table(rows, *headings, empty="No users yet. `standfast users add NAME` makes one.")


@app.command()
def rotate(
    name: Name,
    role: Annotated[Role | None, Option(help="Change their role too.", case_sensitive=False)] = None,
    as_json: AsJson = False,
) -> None:
    """End a user's token, and print a new one as the last line. This also lets a revoked user back in."""
    issued = call(users.rotate_user, name, role)
    reinstated = issued.get("reinstated")  # an older server does not say
    _print_token(issued, "Undid the revocation of" if reinstated else "Ended the old token of", as_json)


@app.command()
def revoke(name: Name) -> None:
    """End a user's token, and whatever it has open. Their sessions stay."""
    user = call(users.revoke_user, name)
    say(f"Revoked {user['name']}. `standfast users rotate {user['name']}` lets them back in.")


@app.command()
def log(
    limit: Limit = 50,
    by: Annotated[str, Option(help="Only what this person did.", metavar="NAME")] = "",
    user: Annotated[str, Option(help="Only what was about this person.", metavar="NAME")] = "",
    session: Annotated[str, Option("--session", "-s", help="A session's id, or its start.")] = "",
    kind: Annotated[
        Kind | None, Option(help="Access to sessions, or changes to users.", case_sensitive=False)
    ] = None,
    since: Annotated[str, Option(help='"2h ago", "monday", "2026-12-23 15:00".', metavar="TIME")] = "",
    until: Annotated[str, Option(help="A day counts whole.", metavar="TIME")] = "",
    as_json: AsJson = False,
) -> None:
    """Show who read whose sessions, and who changed the users. A member sees what is about them."""
    # Times are read here, in the zone of whoever typed them: a team's server may be in another.
    since, until = read_bound(since, "start"), read_bound(until, "end")
    noted = call(access_log, limit, 0, by, user, session, kind, since, until)
    exit_if_json(as_json, noted)
    rows = [(clock(one["time"]), sentence(one)) for one in noted]
    filtered = any((by, user, session, kind, since, until))
    print_table(
        rows, "Time", "What happened", empty="Nothing matches." if filtered else "Nothing is on record."
    )


def _print_token(issued: users.IssuedToken, done: str, as_json: bool) -> None:
    exit_if_json(as_json, issued)
    url = _server_url()
    lines = [f"{done} {issued['name']} ({issued['role']}).", f"  To log in:  standfast login {url}"]
    lines += [f"  Base URL:   {url}/t/TOKEN/v1"] if issued["role"] != "auditor" else []
    # Only the token goes to standard output, so that a script can take it.
    print(inert("\n".join([*lines, "Their token, which is shown only once:"])), file=sys.stderr, flush=True)
    print(inert(issued["token"]))


def _server_url() -> str:
    if saved := saved_login(home_path()):
        return saved.url
    return server.public_url if (server := announcement(home_path())) else "https://SERVER"


def login(
    url: Annotated[str, Argument(help="The server's URL, or the base URL that you were given.")],
    ca: Annotated[Path | None, Option(help="The server's CA certificate, if it has a private one.")] = None,
) -> None:
    """Make this machine's commands work on a team's server.

    It asks for your token, or reads it from standard input, unless the URL holds it.
    """
    from proxy.api.remote import call_remote

    root, token = _split(url.strip())
    if root.startswith("http:") and urlsplit(root).hostname not in LOOPBACK:
        print("Warning: with http://, your token and prompts cross the network unencrypted.", file=sys.stderr)
    chosen = Login(root, token or _ask_for_token(), ca and ca.expanduser())
    if not (chosen.token.isascii() and chosen.token.isprintable()):
        raise SetupError("That is not a token. Paste the line that `standfast users add` printed.")
    caller = call_remote(chosen, users.who_am_i, {})
    save_login(home_path(), chosen)
    say(f"Logged in to {root} as {caller['name']} ({caller['role']}).", wrap=False)
    if caller["role"] != "auditor":
        say("Launch an agent through it with `standfast run -- codex`.")


def logout() -> None:
    """Forget the team's server and the token, and go back to this machine's own ledger."""
    found = forget_login(home_path())
    say("Logged out. Commands use this machine's own ledger." if found else "You were not logged in.")


def _split(url: str) -> tuple[str, str]:
    """The server's root, and the token if the URL holds one."""
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.username:
            raise ValueError
    except ValueError:
        raise SetupError(
            "That is not a server's URL. It looks like https://devbox.example.com:7878."
        ) from None
    prefix, _, rest = parts.path.partition(IN_PATH)
    return f"{parts.scheme}://{parts.netloc}{prefix.rstrip('/').removesuffix('/v1')}", rest.partition("/")[0]


def _ask_for_token() -> str:
    # Not an option: a command's arguments show in the process list and stay in the shell's history.
    typed = prompt("Token", hide_input=True) if sys.stdin.isatty() else sys.stdin.read(1 << 16)
    lines = str(typed).replace("\ufeff", "").strip().splitlines()
    if not lines:
        raise SetupError("No token was given. Ask an admin for one, and pass it on standard input.")
    return lines[-1].strip()
