"""Bindings: adopted files and promoted entries. A file's text is always sent, never read from its path."""

import time
from pathlib import PureWindowsPath

from msgspec.structs import replace
from typing_extensions import TypedDict

from ledger.contract import edits
from ledger.contract.adopting import left_out, passages
from ledger.contract.declared import Declared
from ledger.errors import NotAllowed, NotFound
from ledger.secrets import mask
from ledger.store import declarations
from ledger.store.databases.database import Database
from ledger.store.declarations import Binding
from proxy.declarations.files import clean, digest
from proxy.operations import operation, timestamp
from proxy.operations.access import Access
from proxy.operations.contract.policy import RuleReport, rule_report

MAX_BINDINGS = 500
_LONGEST_PATH = 1000


class BindingReport(TypedDict):
    id: int
    name: str
    user: str
    time: str
    session: str
    project: str
    path: str
    sha256: str
    promoted_from: str
    rules: list[RuleReport]


class Adoption(BindingReport):
    left_out: list[str]


def _report(binding: Binding) -> BindingReport:
    return BindingReport(
        id=binding.id,
        name=str(binding.declarer),
        user=binding.owner,
        time=timestamp(binding.at),
        session=binding.session,
        project=binding.project,
        path=binding.path,
        sha256=binding.digest,
        promoted_from=binding.promoted_from,
        rules=[rule_report(rule) for rule in binding.rules],
    )


@operation("GET", "/bindings", shows_sessions=False)
def list_bindings(access: Access) -> list[BindingReport]:
    """The caller's own adopted files and promoted entries."""
    return [_report(binding) for binding in declarations.bindings(access.database, access.own)]


@operation("POST", "/bindings")
def adopt_file(
    access: Access, path: str, text: str, session: str = "", project: str = "", home_folder: str = ""
) -> Adoption:
    """Bind a policy (*.toml) or a Markdown file, as it stands, to one session or one project folder.

    Adopting the same path for the same place again confirms its new text. `home_folder` is what `~` means.
    """
    access.require_writer()
    if bool(session) == bool(project) or not path:
        raise NotAllowed("Name the file's `path`, and either a `session` or a `project`.")
    path, project, text = _path(path), _path(project), clean(text)
    name = PureWindowsPath(path).name
    if name.lower().endswith(".toml"):
        from proxy.declarations.policy import parse

        rules, omitted = parse(text, path, home_folder=_path(home_folder)), []
    else:
        rules, omitted = passages(name, text), left_out(text)
    if not rules:
        raise NotAllowed(f"{path} holds nothing to adopt.")
    binding = Binding(0, access.own, time.time(), rules, project=project, path=path, digest=digest(text))
    if not session:
        with access.database.writing():
            return Adoption(**_report(_bind(access.database, binding)), left_out=omitted)
    with access.change(session) as (found, _):
        edits.check_owned(found)
        access.require_own(found.user)
        bound = _bind(access.database, replace(binding, session=found.id))
        return Adoption(**_report(bound), left_out=omitted)


@operation("POST", "/sessions/{session}/entries/{entry}/promote")
def promote_entry(access: Access, session: str, entry: str, everywhere: bool = False) -> BindingReport:
    """Make an entry a standing rule for later sessions: those of its project, or with `everywhere` all."""
    with access.change(session) as (found, transaction):
        access.require_own(found.user)
        chosen = edits.find(found, entry)
        if chosen.source == "policy":
            raise NotAllowed(f"{chosen.id} is a standing rule already: {chosen.origin}.")
        if chosen.status != "active":
            raise NotAllowed(f"{chosen.id} is {chosen.status}. Restore it first.")
        if chosen.question:
            raise NotAllowed(f"{chosen.id} only answers a question. Edit it into a rule that stands alone.")
        if not found.project and not everywhere:
            raise NotAllowed(
                f"Session {found.id} names no project. Add --everywhere to make {chosen.id} hold in all sessions."
            )
        rule = Declared(
            chosen.id,
            chosen.text,
            1,
            "acceptance" if chosen.kind == "acceptance" else "rule",
            context=chosen.context,
            guard=chosen.guard,
        )
        project = "" if everywhere else found.project
        binding = Binding(0, found.user, transaction.now, (rule,), project=project, promoted_from=found.id)
        return _report(_bind(access.database, binding))


@operation("DELETE", "/bindings/{binding}")
def remove_binding(access: Access, binding: int) -> BindingReport:
    """Withdraw an adopted file or a promoted entry. Each session is told with its next request."""
    access.require_writer()
    with access.database.writing():
        found = next((b for b in declarations.bindings(access.database, access.own) if b.id == binding), None)
        if not found:
            raise NotFound(f"You have no binding {binding}. `standfast adopt --list` lists them.")
        declarations.remove_binding(access.database, binding)
    return _report(found)


def _path(path: str) -> str:
    if len(path) > _LONGEST_PATH or not path.isprintable():
        raise NotAllowed(f"A path holds at most {_LONGEST_PATH:,} printable characters: {mask(path[:60])!r}.")
    return path


def _bind(database: Database, binding: Binding) -> Binding:
    def place(one: Binding) -> tuple[str, ...]:
        return one.session, one.project, one.path or f"{one.rules[0].context} {one.rules[0].text}"

    own = declarations.bindings(database, binding.owner)
    same = next((other for other in own if place(other) == place(binding)), None)
    if same and not binding.path:
        return same
    if not same and len(own) >= MAX_BINDINGS:
        raise NotAllowed(
            f"You have {MAX_BINDINGS} bindings, the limit. `standfast adopt --remove` frees one."
        )
    binding = replace(binding, id=same.id if same else declarations.next_binding_id(database))
    declarations.put_binding(database, binding)
    return binding
