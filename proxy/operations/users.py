"""A team's users, and what each has been doing."""

import re
import time

from typing_extensions import TypedDict

from ledger.errors import NotAllowed
from ledger.store.team import users
from ledger.store.team.users import Role
from proxy.addresses import origin_of
from proxy.home import new_token
from proxy.operations import ADMINS, AUDITORS, operation
from proxy.operations.access import Access
from proxy.relay.routing import Router
from proxy.team.identity import hash_of
from proxy.team.roster import announce_change
from proxy.terminal import timestamp

_NAME = re.compile(r"[^\W_][\w.@+-]{0,63}")


class UserReport(TypedDict):
    name: str
    role: Role
    created: str
    issued: str
    """When the present token was made."""
    revoked: str | None


class IssuedToken(UserReport):
    token: str
    reinstated: bool
    """They had been revoked, and this token lets them back in."""


class UserActivity(UserReport):
    sessions: int
    requests: int
    alert_count: int
    last_active: str | None


class TeamOverview(TypedDict):
    users: list[UserActivity]
    sessions: int
    requests: int
    alert_count: int


class Caller(TypedDict):
    name: str
    role: Role


def _report(user: users.User) -> UserReport:
    return UserReport(
        name=user.name,
        role=user.role,
        created=timestamp(user.created / 1000),
        issued=timestamp(user.issued / 1000),
        revoked=timestamp(user.revoked / 1000) if user.revoked else None,
    )


def _user_name(typed: str) -> str:
    name = typed.strip().lower()
    if not _NAME.fullmatch(name):
        raise NotAllowed(
            "A user's name is up to 64 letters, digits and . _ @ + -, and starts with a letter or a digit."
        )
    return name


@operation("GET", "/me", shows_sessions=False)
def who_am_i(access: Access) -> Caller:
    """Whose token this is, and their role."""
    return Caller(name=access.actor, role=access.role)


@operation("GET", "/modes", shows_sessions=False)
def server_modes(access: Access) -> dict[str, str]:
    """The server's `mode`, `guard` and `gate`. A request may name a guard and a gate of its own."""
    return access.settings.model_dump(include={"mode", "guard", "gate"}) if access.settings else {}


@operation("GET", "/upstreams", shows_sessions=False)
def upstream_origins(access: Access) -> list[str]:
    """The scheme, host and port of each upstream. A team's server relays to no others."""
    providers = Router(access.settings).providers.values() if access.settings else ()
    return sorted({origin_of(provider.url) for provider in providers})


@operation("GET", "/users", roles=AUDITORS, shows_sessions=False)
def list_users(access: Access) -> list[UserReport]:
    """Every user, revoked ones too. For auditors and admins."""
    return [_report(user) for user in users.everyone(access.database)]


@operation("POST", "/users", roles=ADMINS)
def add_user(access: Access, name: str, role: Role = "member") -> IssuedToken:
    """Add a user. Their token is in the answer, and cannot be shown again. For admins."""
    token = new_token()
    user = users.add(access.database, _user_name(name), role, hash_of(token), access.actor, time.time())
    return IssuedToken(**_report(user), token=token, reinstated=False)


@operation("POST", "/users/{name}/rotate", roles=ADMINS)
def rotate_user(access: Access, name: str, role: Role | None = None, reinstate: bool = True) -> IssuedToken:
    """End a user's token and give them a new one, with a new role if one is named.

    It lets a revoked user back in, unless `reinstate` is false. The last admin cannot give up that role.
    For admins: a stolen token must not be able to mint its successor.
    """
    token = new_token()
    user, reinstated = users.rotate(
        access.database,
        _user_name(name),
        role,
        hash_of(token),
        access.actor,
        time.time(),
        reinstate=reinstate,
    )
    announce_change(access.home)
    return IssuedToken(**_report(user), token=token, reinstated=reinstated)


@operation("POST", "/users/{name}/revoke", roles=ADMINS)
def revoke_user(access: Access, name: str) -> UserReport:
    """End a user's token, and the streams and WebSockets that it opened. Their sessions stay.

    For admins. The last admin can be revoked only with the admin token, or on the server itself.
    """
    user = users.revoke(access.database, _user_name(name), access.actor, time.time())
    announce_change(access.home)
    return _report(user)


@operation("GET", "/team", roles=AUDITORS, shows_sessions=False)
def team_overview(access: Access) -> TeamOverview:
    """Each user's sessions, requests and alerts, as counts. For auditors and admins."""
    activity, rows = users.activity(access.database), []
    for user in users.everyone(access.database):
        done = activity.get(user.name, users.Activity())
        rows.append(
            UserActivity(
                **_report(user),
                sessions=done.sessions,
                requests=done.requests,
                alert_count=done.alerts,
                last_active=timestamp(done.updated / 1000) if done.updated else None,
            )
        )
    return TeamOverview(
        users=rows,
        sessions=sum(done.sessions for done in activity.values()),
        requests=sum(done.requests for done in activity.values()),
        alert_count=sum(done.alerts for done in activity.values()),
    )
