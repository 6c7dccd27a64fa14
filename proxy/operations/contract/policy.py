"""The team's policy: rules that are pinned for everyone, and that no member can drop."""

import time

from msgspec import structs
from typing_extensions import TypedDict

from ledger.contract.declared import Declared
from ledger.contract.entry import Kind
from ledger.errors import NotAllowed, NotFound
from ledger.secrets import mask
from ledger.store import declarations
from ledger.store.declarations import TeamPolicy
from proxy.declarations.files import clean, digest
from proxy.operations import operation, page, timestamp
from proxy.operations.access import Access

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


class PolicyReport(TypedDict):
    version: int
    time: str
    actor: str
    sha256: str
    text: str
    rules: list[RuleReport]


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
    return RuleReport(
        id=rule.id,
        version=rule.version,
        kind=rule.kind,
        context=mask(rule.context),
        text=mask(rule.text),
        scope={key: list(names) for key, names in globs.items() if names},
        expires=None if scope.expires is None else timestamp(scope.expires),
        guard={key: list(names) for key, names in guard.items() if names},
    )


@operation("PUT", "/policy")
def set_policy(access: Access, text: str, name: str = "the policy") -> PolicySet:
    """Replace the team's policy with this TOML. `name` is only what errors call it."""
    from proxy.declarations.policy import parse

    access.require_admin()
    text = clean(text)
    rules = parse(text, name[:200])
    with access.database.writing():
        earlier = declarations.team_policies(access.database, limit=_VERSIONS_COMPARED)
        last = earlier[0] if earlier else None
        if last and last.text == text:
            return PolicySet(**_change(last, last), new=False)
        _check_versions(rules, earlier, name[:200])
        policy = TeamPolicy(last.version + 1 if last else 1, access.actor, time.time(), text, rules)
        declarations.add_team_policy(access.database, policy)
    return PolicySet(**_change(policy, last), new=True)


@operation("GET", "/policy", shows_sessions=False)
def show_policy(access: Access, version: int | None = None) -> PolicyReport:
    """The team's policy as it stands, or an earlier version. A member sees their own rules in each session."""
    access.require_auditor()
    wanted = 2**62 if version is None else max(min(version, 2**62), 0)
    found = declarations.team_policies(access.database, limit=1, up_to=wanted)
    if version is not None and (not found or found[0].version != version):
        raise NotFound(f"The team's policy has no version {version}. `standfast policy history` lists them.")
    if not found:
        return PolicyReport(version=0, time="", actor="", sha256="", text="", rules=[])
    return PolicyReport(
        version=found[0].version,
        time=timestamp(found[0].time),
        actor=found[0].actor,
        sha256=digest(found[0].text),
        text=mask(found[0].text),
        rules=[rule_report(rule) for rule in found[0].rules],
    )


@operation("GET", "/policy/history", shows_sessions=False)
def policy_history(access: Access, limit: int = 50) -> list[PolicyChange]:
    """The versions of the team's policy, latest first: who set each, and which rules it changed."""
    access.require_auditor()
    found = declarations.team_policies(access.database, limit=page(limit, 0)["limit"] + 1)
    return [
        _change(policy, before) for policy, before in zip(found[:limit], [*found[1:], None], strict=False)
    ]


def _check_versions(rules: tuple[Declared, ...], earlier: list[TeamPolicy], name: str) -> None:
    """The audit names a rule by id and version, so those must never stand for two wordings."""
    known = {(rule.id, rule.version): rule for policy in earlier for rule in policy.rules}
    for rule in rules:
        old = known.get((rule.id, rule.version))
        if old and (old.text, old.kind) != (rule.text, rule.kind):
            free = 1 + max(version for rule_id, version in known if rule_id == rule.id)
            raise NotAllowed(
                f"{name}: version {rule.version} of the rule `{rule.id}` says something else already. "
                f"Give it `version = {free}`."
            )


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
