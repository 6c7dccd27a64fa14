"""The team's users, its policy and its access log."""

import shlex
from typing import get_args

from ledger.errors import Conflict, NotAllowed
from ledger.store.team.users import Role
from proxy.console.area import Area, Outcome, Values, Visit, conflict, live, paged
from proxy.operations import users
from proxy.operations.access_log import AccessReport, Kind, access_log
from proxy.operations.policy import policy_history, set_policy, show_policy
from proxy.times import Edge, read_bound, zone_named

_LINES, _VERSIONS = 25, 1000
_ROLES: tuple[Role, ...] = ("member", "auditor", "admin")
_KINDS: tuple[Kind, ...] = get_args(Kind)

area = Area()


@area.page("/team")
def team(visit: Visit) -> Values:
    offset, values = visit.number("offset"), live(visit)
    values |= {"overview": users.team_overview(visit.access), "policy": show_policy(visit.access)}
    try:
        log, problem = _log(visit, offset), ""
    except NotAllowed as error:
        log, problem = [], str(error)
    values |= paged("log", log, _LINES, offset) | {"problem": problem}
    # One look at a page leaves several records, of which some read alike.
    alike = {
        (line["sentence"], line["time"][:16] if line["kind"] == "access" else line["id"]): line
        for line in values["log"]
    }
    return values | {"log": list(alike.values())}


def _log(visit: Visit, offset: int) -> list[AccessReport]:
    def moment(name: str, edge: Edge) -> str:
        return read_bound(visit[name].strip(), edge, zone_named(visit.zone))

    kind = visit.choice("kind", _KINDS) if visit["kind"] else None
    filters = (visit["by"], visit["user"], visit["session"], kind)
    return access_log(
        visit.access, _LINES + 1, offset, *filters, moment("since", "start"), moment("until", "end")
    )


@area.page("/team/policy")
def policy(visit: Visit) -> Values:
    values = live(visit) | {"versions": policy_history(visit.access, _VERSIONS)}
    return values | {"policy": show_policy(visit.access, visit.number("version") or None)}


@area.change("/team/policy")
def edit_policy(visit: Visit) -> Outcome:
    try:
        saved = set_policy(
            visit.access, visit["text"], "The policy", visit.number("over" if visit["over"] else "version")
        )
    except Conflict:
        newer = show_policy(visit.access, against=visit.number("version"))
        message = (
            f"Not saved: {newer['actor']} saved version {newer['version']} while you were editing. "
            "Take what you want of these changes into your text, then save it."
        )
        return conflict(
            message, newer["diff"], f"Save mine over version {newer['version']}", newer["version"]
        )
    if not saved["new"]:
        return {"message": "Nothing was changed."}
    return {
        "message": f"The policy is now version {saved['version']}. Each session gets it with its next request."
    }


def _issued(visit: Visit, user: users.IssuedToken, message: str) -> Outcome:
    login = f"standfast login {shlex.quote(visit.url)}"
    return {"message": message, "issued": {**user, "url": visit.url, "login": login}}


@area.change("/team/users")
def add_user(visit: Visit) -> Outcome:
    user = users.add_user(visit.access, visit["name"], visit.choice("role", _ROLES))
    return _issued(visit, user, f"Added {user['name']}.")


@area.change("/team/users/{name}/rotate")
def rotate_user(visit: Visit) -> Outcome:
    role = visit.choice("role", _ROLES) if visit["role"] else None
    user = users.rotate_user(visit.access, visit["name"], role, reinstate=bool(visit["reinstate"]))
    return _issued(
        visit, user, f"{user['name']} {'is back in, with' if user['reinstated'] else 'has'} a new token."
    )


@area.change("/team/users/{name}/revoke")
def revoke_user(visit: Visit) -> Outcome:
    return {"message": f"Revoked {users.revoke_user(visit.access, visit['name'])['name']}."}
