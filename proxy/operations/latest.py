"""The session that a command means when it names none. Status lines ask this, so it imports little."""

from typing_extensions import TypedDict

from ledger.language.masking import mask
from ledger.project import Project
from ledger.store import listing
from proxy.operations import operation
from proxy.operations.access import LATEST, Access
from proxy.terminal import timestamp


class Latest(TypedDict):
    id: str
    title: str
    project: str
    updated: str
    here: bool
    """Whether it is of the project that was asked for."""


@operation("GET", "/latest", shows_sessions=False, stable=False)
def latest_session(
    access: Access, folder: str = "", checkout: str = "", repository: str = "", home: str = ""
) -> Latest:
    """The caller's latest session in a working folder's project or, if that has none, the latest of all."""
    project = Project(folder, checkout, repository, home)
    own = listing.of_project(access.database, project, access.name or access.user, limit=1)
    return latest_report(access.find(own[0].id if own else LATEST), here=bool(own))


def latest_report(found: listing.Listed, *, here: bool) -> Latest:
    return Latest(
        id=found.id,
        title=mask(found.title),
        project=mask(found.root or found.project),
        updated=timestamp(found.updated / 1000),
        here=here,
    )
