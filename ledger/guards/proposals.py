"""The actions that the extractor proposes for a rule which the tables cannot read, in any language.

It can be wrong in any way. So it chooses from the vocabulary, and each target must stand in the user's own words.
"""

from contextlib import suppress

from msgspec import MsgspecError, Struct, convert

from ledger.guards.actions import ACTIONS
from ledger.guards.describing import flaws
from ledger.guards.guard import Ban, Guard
from ledger.guards.targets import constructs, environments

_MOST_BANS = 8
_SHORTEST_TARGET = 2
# Without a target these would stop nearly all work.
_NEED_TARGETS = frozenset({"write", "edit", "read", "add-code", "manage-packages", "operate", "run", "call"})
# Their targets are globs of the tables' making, and no words of the user's.
_OFFERED = {name: row for name, row in ACTIONS.items() if row.target != "name"}


class _Proposal(Struct):
    action: str
    targets: tuple[str, ...] = ()
    ask: bool = False


def vocabulary() -> str:
    """Each action, with the kind of target that it may have."""
    return ", ".join(f"{name} ({row.target})" if row.target else name for name, row in _OFFERED.items())


def proposed_guard(proposals: object, rule: str) -> Guard | None:
    """`proposals` is JSON of any shape. One that is malformed spoils no other."""
    bans = []
    for one in proposals[:_MOST_BANS] if isinstance(proposals, list) else ():
        with suppress(MsgspecError):
            bans += _checked(convert(one, _Proposal), rule)
    return Guard.of(bans)


def _checked(proposal: _Proposal, rule: str) -> list[Ban]:
    action, targets = proposal.action, proposal.targets
    if action not in _OFFERED or not all(len(name) >= _SHORTEST_TARGET and name in rule for name in targets):
        return []
    kind = ACTIONS[action].target
    if read := {"environment": environments, "construct": constructs}.get(kind):
        targets = tuple(name for target in targets for name in read(target))
    # To drop a target that means nothing here would forbid more than the rule does.
    if not (kind and targets) and (proposal.targets or action in _NEED_TARGETS):
        return []
    ban = Ban(action, targets, ask=proposal.ask, proposed=True)
    return [] if flaws(Guard(others=(ban,))) else [ban]
