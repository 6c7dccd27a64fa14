"""The rules that the caller keeps for their projects. A project is named by its folder, which is never opened."""

import time
from contextlib import suppress

from typing_extensions import TypedDict

from ledger.contract import keeping
from ledger.contract.bindings import Binding, distinct
from ledger.contract.declared import Circumstances
from ledger.errors import NotAllowed, StandfastError
from ledger.language.masking import mask
from ledger.project import Project
from ledger.sessions.entry import Kind
from ledger.store import declarations, listing
from ledger.store.loading import load_entries
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.operations.latest import Latest, latest_report
from proxy.operations.policy import checked_path, rule_report
from proxy.terminal import timestamp

_SESSIONS_COMPARED = 50
_SESSIONS_FOR_PROJECTS = 500


class KeptRule(TypedDict):
    number: int
    project: str
    """Empty for a rule that holds in every project."""
    kind: Kind
    text: str
    checks: str
    """What its guard enforces, in words. Empty for a rule that is only pinned."""
    time: str
    session: str
    """Where it was typed, if in a session."""


class Kept(KeptRule):
    new: bool


class Suggestion(TypedDict):
    session: str
    entry: str
    text: str
    sessions: int
    """How many sessions it was typed in."""
    time: str


class Opening(TypedDict):
    rules: int
    files: list[str]
    policy_rules: int
    last: Latest | None
    """The session that `continue latest` would take up."""


def _report(binding: Binding) -> KeptRule:
    (rule,) = binding.rules
    return KeptRule(
        number=binding.id,
        project=binding.project,
        kind=rule.kind,
        text=mask(rule.whole),
        checks=rule_report(rule)["checks"],
        time=timestamp(binding.at),
        session=binding.promoted_from,
    )


def _own_rules(access: Access) -> list[Binding]:
    return [binding for binding in declarations.bindings(access.database, access.own) if not binding.path]


def _rules_in(access: Access, project: Project) -> list[Binding]:
    return distinct(binding for binding in _own_rules(access) if binding.holds_in(project.folder, project))


@operation("GET", "/rules", shows_sessions=False)
def list_rules(
    access: Access, folder: str = "", checkout: str = "", repository: str = "", home: str = ""
) -> list[KeptRule]:
    """The caller's kept and promoted rules: all of them, or those that hold in a working `folder`.

    For a folder in a git repository, `checkout` is the top of its worktree and `repository` the main checkout.
    """
    project = Project(folder, checkout, repository, home)
    return [_report(binding) for binding in (_rules_in(access, project) if folder else _own_rules(access))]


@operation("POST", "/rules")
def add_rule(access: Access, project: str, text: str) -> Kept:
    """Keep a rule for the project with this top folder. Its sessions get it with their next request."""
    if not (root := checked_path(project.strip())):
        raise NotAllowed("Name the project by its top folder.")
    with access.database.writing():
        return _keep(access, [keeping.from_text(access.own, text, root.rstrip("/") or root, time.time())])[0]


@operation("POST", "/sessions/{session}/rules")
def keep_rules(access: Access, session: str, entries: list[str], repository: str = "") -> list[Kept]:
    """Keep some of a session's rules for its project: all of them, or none.

    `repository` counts only if the session's own is unknown and its working folder lies inside.
    """
    with access.change(session, adds_words=True) as (found, now):
        root = keeping.root_of(found, checked_path(repository))
        return _keep(access, keeping.from_entries(found, entries, root, now))


def _keep(access: Access, bindings: list[Binding]) -> list[Kept]:
    kept = declarations.keep(access.database, bindings)
    return [Kept(**_report(binding), new=new) for binding, new in kept]


@operation("POST", "/rules/remove")
def remove_rules(access: Access, numbers: list[int]) -> list[KeptRule]:
    """Stop keeping rules: all of them, or none. Each session is told with its next request."""
    with access.database.writing():
        return [_report(binding) for binding in declarations.give_up(access.database, access.own, numbers)]


@operation("GET", "/rules/suggestions", shows_sessions=False)
def suggest_rules(
    access: Access, folder: str, checkout: str = "", repository: str = "", home: str = ""
) -> list[Suggestion]:
    """The sure rules of the caller's last 50 sessions in a project that are not kept, the most often typed first."""
    project = Project(folder, checkout, repository, home)
    sessions = listing.of_project(access.database, project, access.own, limit=_SESSIONS_COMPARED)
    contracts = {listed.id: load_entries(access.database, listed.id) for listed in sessions}
    return [
        Suggestion(
            session=found.session,
            entry=found.entry.id,
            text=mask(found.entry.whole),
            sessions=max(found.sessions, 1),
            time=timestamp(max(found.typings, default=found.entry.at)),
        )
        for found in keeping.candidates(contracts, _rules_in(access, project))
    ]


@operation("GET", "/projects", shows_sessions=False, stable=False)
def list_projects(access: Access) -> list[str]:
    """The caller's projects: those of their latest sessions, latest first, and any other with a kept rule."""
    sessions = listing.sessions(access.database, access.own, limit=_SESSIONS_FOR_PROJECTS)
    roots = [listed.root or listed.project for listed in sessions]
    return list(filter(None, dict.fromkeys(roots + [binding.project for binding in _own_rules(access)])))


@operation("GET", "/rules/opening", shows_sessions=False, stable=False)
def opening(
    access: Access, folder: str, checkout: str = "", repository: str = "", home: str = "", client: str = ""
) -> Opening:
    """What a new session in a working folder starts with. Rules for particular models are not counted."""
    from proxy.pipeline.hooks.files import PolicyFile
    from proxy.pipeline.hooks.recovery import MOST_PASSED_OVER, worth_continuing
    from proxy.presence import settings_in_use

    project, database = Project(folder, checkout, repository, home), access.database
    declared = declarations.team_rules(database)
    with suppress(StandfastError):  # the server says what is wrong with its policy
        declared += PolicyFile(access.settings or settings_in_use(access.home, "policy")).rules
    where, now = Circumstances(access.own, folder, "", client, project), time.time()
    adopted = [b for b in declarations.bindings(database, access.own) if b.path and not b.session]
    last = worth_continuing(
        database, listing.of_project(database, project, access.own, limit=MOST_PASSED_OVER)
    )
    return Opening(
        rules=len(_rules_in(access, project)),
        files=[binding.path for binding in adopted if binding.holds_in(folder, project)],
        policy_rules=sum(rule.scope.covers(where) and now < rule.scope.until for rule in declared),
        last=latest_report(last, here=True) if last else None,
    )
