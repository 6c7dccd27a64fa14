"""The team's users and its access log."""

from ledger.store.team.users import Role
from proxy.console.area import Area, Outcome, Values, Visit, live, paged
from proxy.operations import users
from proxy.operations.policy import show_policy
from proxy.operations.users import access_log, team_overview

_SESSIONS = 25
_ROLES: tuple[Role, ...] = ("member", "auditor", "admin")

area = Area()


@area.page("/team")
def team(visit: Visit) -> Values:
    offset, values = visit.number("offset"), live(visit)
    values |= {"overview": team_overview(visit.access), "policy": show_policy(visit.access)}
    return values | paged("log", access_log(visit.access, _SESSIONS + 1, offset), _SESSIONS, offset)


@area.change("/team/users")
def add_user(visit: Visit) -> Outcome:
    user = users.add_user(visit.access, visit["name"], visit.choice("role", _ROLES))
    return {"message": f"Added {user['name']}.", "token": user["token"]}


@area.change("/team/users/{name}/rotate")
def rotate_user(visit: Visit) -> Outcome:
    user = users.rotate_user(visit.access, visit["name"], visit.choice("role", _ROLES))
    return {"message": f"{user['name']} has a new token.", "token": user["token"]}


@area.change("/team/users/{name}/revoke")
def revoke_user(visit: Visit) -> Outcome:
    return {"message": f"Revoked {users.revoke_user(visit.access, visit['name'])['name']}."}
