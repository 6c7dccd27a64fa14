"""Where the two tables meet: whether what a call does is what a ban names, and whether a permission allows it."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from ledger.evidence.observation import Action
from ledger.evidence.shell.commands import locate
from ledger.guards.actions import ACTIONS, widened
from ledger.guards.calls import Act, acts_of, acts_of_command
from ledger.guards.commands import is_instance, pattern_of
from ledger.guards.guard import Ban, Guard
from ledger.guards.paths import covers, is_cache, is_scratch, lies_under
from ledger.project import Project
from ledger.text import shortened

_LONGEST_PHRASE = 160


def violations(
    guard: Guard, call: Action, project: str = "", within: Project | None = None, branch: str = ""
) -> list[str]:
    """What the call does against the guard, in words, if the user has allowed nothing."""
    found = broken(guard.bans, list(acts_of(call, branch)), project, within)
    return list(dict.fromkeys(phrase(ban, act) for ban, act in found))


def broken(
    bans: Iterable[Ban], acts: list[Act], project: str, within: Project | None = None
) -> Iterator[tuple[Ban, Act]]:
    """The bans' paths start at the working folder, `project`, or at the top of the checkout that it is `within`."""
    if within:
        acts, project = [_placed(act, project, within) for act in acts], within.checkout
    return ((ban, act) for ban in bans for act in acts if _is_named(ban, act, project))


def _placed(act: Act, named: str, within: Project) -> Act:
    """The act with an absolute path. The client may have named its working folder through a link."""
    if not act.target or ACTIONS[act.action].target != "path" or act.target.startswith(f"{within.checkout}/"):
        return act
    return act._replace(target=locate(within.folder, act.target.removeprefix(f"{named}/")))


def phrase(ban: Ban, act: Act) -> str:
    """It goes to terminals and pins, so it is one short line of printable characters."""
    line = "".join(c if c.isprintable() else " " for c in act.what[: _LONGEST_PHRASE + 1])
    return shortened(line, _LONGEST_PHRASE) + (" without asking first" if ban.ask else "")


def allows(permit: Ban, ban: Ban, act: Act, project: str) -> bool:
    """A permission must be as exact as the ban: "push it" allows no force-push, and no push to a protected branch."""
    if ban.action == "run" and act.command:
        return _allows_command(permit, ban, act, project)
    if ban.action not in widened(permit.action):
        return False
    if not permit.targets:
        exact = ban.ask or not (ban.targets or ban.but) or permit.action != ban.action == "change-repository"
        return exact and permit.action in widened(act.action) | _also_does(act)
    # One act can stand for another, as a write does for the deletion that it is.
    return not act.target or any(_is_target(glob, act, project) for glob in permit.targets)


def _also_does(act: Act) -> set[str]:
    return {other.action for other in acts_of_command(act.command)} if act.command else set()


def _allows_command(permit: Ban, ban: Ban, act: Act, project: str) -> bool:
    assert act.command
    patterns = [pattern for pattern in ban.targets if is_instance(act.command, pattern)]
    if permit == Ban("run"):
        # "Run it" can only be a script, since a ban on a program has no one thing to point to.
        return all(" " not in pattern and "." in pattern for pattern in patterns)
    if permit.action == "run":
        return any(is_instance(act.command, target) for target in permit.targets) and all(
            any(is_instance(pattern_of(target), pattern) for target in permit.targets) for pattern in patterns
        )
    if not any(_is_named(permit, other, project) for other in acts_of_command(act.command)):
        return False
    return all(_says_all_of(permit, pattern) for pattern in patterns)


def _says_all_of(permit: Ban, pattern: str) -> bool:
    """Whether the permission names everything that the pattern does."""
    banned = pattern_of(pattern.replace("--force*", "--force"))
    acts = [act for act in acts_of_command(banned) if act.action not in ("run", "manage-packages")]
    if not acts:
        return banned.program != "sudo" and not any(word.startswith("-") for word in banned.argv)
    return all(act.action in widened(permit.action) and (permit.targets or not act.target) for act in acts)


def _is_named(ban: Ban, act: Act, project: str) -> bool:
    if ban.action not in widened(act.action):
        return False
    on_paths = ACTIONS[ban.action].target == "path"
    if on_paths and is_cache(act.target):
        return False
    # A path that is not spelled out may be among those that are allowed, and a log is nobody's change.
    unclear = not act.target or "$" in act.target or act.target.endswith(".log")
    if ban.but and (unclear or any(_is_target(glob, act, project) for glob in ban.but)):
        return False
    if not ban.targets:
        return not act.likely and not (on_paths and is_scratch(act.target, project))
    if act.action in ("delete", "move") and any(
        lies_under(glob, act.target, project) for glob in ban.targets
    ):
        return True
    return any(_is_target(glob, act, project) for glob in ban.targets)


def _is_target(glob: str, act: Act, project: str) -> bool:
    match ACTIONS[act.action].target:
        case "command":
            return act.command is not None and is_instance(act.command, glob)
        case "path":
            return covers(glob, act.target, project)
        case "tool":
            # Harnesses put the server's name before an MCP tool's.
            names = (act.target, re.split(r"__|\.", act.target)[-1])
            return any(fnmatchcase(name.lower(), glob.lower()) for name in names)
    return bool(act.target) and fnmatchcase(act.target.lower(), glob.lower())
