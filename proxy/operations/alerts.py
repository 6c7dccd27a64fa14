"""What notifications and status lines ask, many times a minute. Both look only at the caller's own sessions."""

from typing import cast

from typing_extensions import TypedDict

from ledger.language.masking import mask
from ledger.project import Project
from ledger.store import recent
from proxy.operations import operation
from proxy.operations.access import Access


class RunAlert(TypedDict):
    session: str
    kind: str
    """As elsewhere, but `stopped` for a violation whose call never ran."""
    message: str
    entries: list[str]


class RunAlerts(TypedDict):
    alerts: list[RunAlert]
    through: int
    """Pass it as `after` next time."""


class Glance(TypedDict, total=False):
    session: str
    rules: int
    conditions: int
    pins_on: bool
    alerts: int
    alert: str
    """The kind of the gravest alert since the user last typed, if there is one."""
    entries: list[str]
    """Those that this alert is about."""
    kept: int
    """Given alone, where there is no session yet: how many rules are kept for the project."""


@operation("GET", "/run-alerts", shows_sessions=False, stable=False)
def run_alerts(access: Access, run: str, after: int | None = None) -> RunAlerts:
    """The new alerts in the sessions whose requests carry this `x-standfast-run`. Without `after`, none is new."""
    through = recent.last_record(access.database)
    since = through if after is None else min(after, through)
    alerts = [
        RunAlert(session=session, kind=kind, message=mask(message), entries=entries)
        for session, kind, message, entries in recent.alerts_of_run(
            access.database, access.own, run, since, through
        )
    ]
    return RunAlerts(alerts=alerts, through=through)


@operation("GET", "/glance", shows_sessions=False, stable=False)
def glance(
    access: Access,
    thread: str = "",
    folder: str = "",
    checkout: str = "",
    repository: str = "",
    home: str = "",
) -> Glance:
    """The counts for a status line: of the session with a client's own id, or else of a project's latest."""
    project = Project(folder, checkout, repository, home)
    return cast(Glance, recent.glance(access.database, access.own, thread, project))
