"""Declared rules: the team's policy, adopted files and promoted entries.

A file's text is always sent. It is never read from its path, which may be on another machine.
"""

import time
from difflib import unified_diff
from pathlib import PureWindowsPath

from msgspec import structs
from msgspec.structs import replace
from typing_extensions import TypedDict

from ledger.contract import edits
from ledger.contract.adopting import left_out, passages
from ledger.contract.bindings import Binding, clean, digest, promoted
from ledger.contract.declared import Declared
from ledger.errors import Conflict, NotAllowed, NotFound
from ledger.guards.describing import describe, flaws, words_for
from ledger.language.masking import MASK, mask, unmask
from ledger.sessions.entry import Kind
from ledger.store import declarations
from ledger.store.declarations import TeamPolicy
from proxy.operations import ADMINS, AUDITORS, operation, page
from proxy.operations.access import Access
from proxy.terminal import timestamp

_LONGEST_PATH = 1000
_VERSIONS_COMPARED = 200


class RuleReport(TypedDict):
    id: str
    version: int
    kind: Kind
    context: str
    text: str
    scope: dict[str, list[str]]
    expires: str | None
    guard: dict[str, list[str]]
    block: bool
    checks: str
    """What its guard enforces, in words. Empty for a rule that is only pinned."""
    flaws: list[str]


class PolicyReport(TypedDict):
    version: int
    time: str
    actor: str
    sha256: str
    text: str
    rules: list[RuleReport]
    diff: str
    """What this version changed in the text, as a unified diff."""


class PolicyChange(TypedDict):
    version: int
    time: str
    actor: str
    sha256: str
    added: list[str]
    changed: list[str]
    removed: list[str]


class PolicySet(PolicyChange):
    new: bool


def rule_report(rule: Declared) -> RuleReport:
    scope = rule.scope
    globs = {"user": scope.users, "project": scope.projects, "model": scope.models, "client": scope.clients}
    guard = structs.asdict(rule.guard) if rule.guard else {}
    block = guard.pop("block", False)
    guard["actions"] = [words_for(ban) for ban in guard.pop("others", ())]
    return RuleReport(
        id=rule.id,
        version=rule.version,
        kind=rule.kind,
        context=mask(rule.context),
        text=mask(rule.text),
        scope={key: list(names) for key, names in globs.items() if names},
        expires=None if scope.expires is None else timestamp(scope.expires),
        guard={key: list(names) for key, names in guard.items() if names},
        block=block,
        checks=mask(describe(rule.guard)) if rule.guard and rule.guard.bans else "",
        flaws=[mask(flaw) for flaw in flaws(rule.guard)] if rule.guard else [],
    )


@operation("PUT", "/policy", roles=ADMINS)
def set_policy(access: Access, text: str, name: str = "the policy", version: int | None = None) -> PolicySet:
    """Replace the team's policy with this TOML. `name` is only what errors call it.

    With `version`, it fails if that is not the latest. A `[masked]` keeps the value that it stood for.
    """
    from ledger.contract.policy import check_versions, parse

    name, text = name[:200], clean(text)
    parse(text, name, strict=True)
    with access.database.writing():
        earlier = declarations.team_policies(access.database, limit=_VERSIONS_COMPARED)
        last = earlier[0] if earlier else None
        if version not in (None, latest := last.version if last else 0):
            raise Conflict(f"The team's policy is now at version {latest}. Read it, then set it again.")
        text = _unmasked(text, last.text if last else "", name)
        if last and last.text == text:
            return PolicySet(**_change(last, last), new=False)
        rules = parse(text, name)
        check_versions(rules, [rule for policy in earlier for rule in policy.rules], name, text)
        policy = TeamPolicy(latest + 1, access.actor, time.time(), text, rules)
        declarations.add_team_policy(access.database, policy)
    return PolicySet(**_change(policy, last), new=True)


def _unmasked(text: str, last: str, name: str) -> str:
    text = unmask(text, last)
    if MASK in text and MASK not in last:
        line = text.count("\n", 0, text.index(MASK)) + 1
        raise NotAllowed(
            f"{name}, line {line}: {MASK} stands for no value of the present policy. Type the value."
        )
    return text


@operation("GET", "/policy", roles=AUDITORS, shows_sessions=False)
def show_policy(access: Access, version: int | None = None, against: int | None = None) -> PolicyReport:
    """The team's policy as it stands, or an earlier version. A member sees their own rules in each session.

    Its `diff` is against the version `against`, or else the one before it.
    """
    wanted = 2**62 if version is None else max(min(version, 2**62), 0)
    found = declarations.team_policies(access.database, limit=1, up_to=wanted)
    if version is not None and (not found or found[0].version != version):
        raise NotFound(f"The team's policy has no version {version}. `standfast policy history` lists them.")
    if not found:
        return PolicyReport(version=0, time="", actor="", sha256="", text="", rules=[], diff="")
    base = found[0].version - 1 if against is None else max(min(against, 2**62), 0)
    before = "".join(
        policy.text for policy in declarations.team_policies(access.database, limit=1, up_to=base)
    )
    return PolicyReport(
        version=found[0].version,
        time=timestamp(found[0].time),
        actor=found[0].actor,
        sha256=digest(found[0].text),
        text=mask(found[0].text),
        rules=[rule_report(rule) for rule in found[0].rules],
        diff=_diff(before, found[0].text),
    )


def _diff(old: str, new: str) -> str:
    """Whole texts are masked, since a credential may span lines."""
    lines = unified_diff(mask(old).splitlines(), mask(new).splitlines(), lineterm="")
    return "\n".join(list(lines)[2:])


@operation("GET", "/policy/history", roles=AUDITORS, shows_sessions=False)
def policy_history(access: Access, limit: int = 50) -> list[PolicyChange]:
    """The versions of the team's policy, latest first: who set each, and which rules it changed."""
    found = declarations.team_policies(access.database, limit=page(limit, 0)["limit"] + 1)
    return [
        _change(policy, before) for policy, before in zip(found[:limit], [*found[1:], None], strict=False)
    ]


def _change(policy: TeamPolicy, before: TeamPolicy | None) -> PolicyChange:
    old, new = ({rule.id: rule for rule in one.rules} if one else {} for one in (before, policy))
    return PolicyChange(
        version=policy.version,
        time=timestamp(policy.time),
        actor=policy.actor,
        sha256=digest(policy.text),
        added=[f"{name} v{rule.version}" for name, rule in new.items() if name not in old],
        changed=[f"{name} v{rule.version}" for name, rule in new.items() if old.get(name, rule) != rule],
        removed=[name for name in old if name not in new],
    )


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


def _binding_report(binding: Binding) -> BindingReport:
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
    return [_binding_report(binding) for binding in declarations.bindings(access.database, access.own)]


@operation("POST", "/bindings")
def adopt_file(
    access: Access, path: str, text: str, session: str = "", project: str = "", home_folder: str = ""
) -> Adoption:
    """Bind a policy (*.toml) or a Markdown file, as it stands, to one session or one project folder.

    Adopting the same path for the same place again confirms its new text. `home_folder` is what `~` means.
    """
    if bool(session) == bool(project) or not path:
        raise NotAllowed("Name the file's `path`, and either a `session` or a `project`.")
    path, project, text = checked_path(path), checked_path(project), clean(text)
    name = PureWindowsPath(path).name
    if name.lower().endswith(".toml"):
        from ledger.contract.policy import parse

        rules, omitted = parse(text, path, home_folder=checked_path(home_folder)), []
    else:
        rules, omitted = passages(name, text), left_out(text)
    if not rules:
        raise NotAllowed(f"{path} holds nothing to adopt.")
    binding = Binding(0, access.own, time.time(), rules, project=project, path=path, digest=digest(text))
    if not session:
        with access.database.writing():
            return Adoption(**_binding_report(declarations.bind(access.database, binding)), left_out=omitted)
    with access.change(session) as (found, _):
        edits.check_owned(found)
        access.require_own(found.user)
        bound = declarations.bind(access.database, replace(binding, session=found.id))
        return Adoption(**_binding_report(bound), left_out=omitted)


@operation("POST", "/sessions/{session}/entries/{entry}/promote")
def promote_entry(access: Access, session: str, entry: str, everywhere: bool = False) -> BindingReport:
    """Make an entry a standing rule for later sessions: those of its project, or with `everywhere` all."""
    with access.change(session, adds_words=True) as (found, now):
        binding = promoted(found, entry, now, everywhere=everywhere)
        return _binding_report(declarations.bind(access.database, binding))


@operation("DELETE", "/bindings/{binding}")
def remove_binding(access: Access, binding: int) -> BindingReport:
    """Withdraw an adopted file or a promoted entry. Each session is told with its next request."""
    with access.database.writing():
        found = next((b for b in declarations.bindings(access.database, access.own) if b.id == binding), None)
        if not found:
            raise NotFound(f"You have no file or rule {binding}. `standfast adopt --list` lists them.")
        declarations.remove_binding(access.database, binding)
    return _binding_report(found)


def checked_path(path: str) -> str:
    if len(path) > _LONGEST_PATH or not path.isprintable():
        raise NotAllowed(f"A path holds at most {_LONGEST_PATH:,} printable characters: {mask(path[:60])!r}.")
    return path
