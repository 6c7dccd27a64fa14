"""Which git branch is checked out, by git's own output or by the disk. Where there is any doubt, it is none."""

import re

from ledger.evidence.observation import Action, Observation
from ledger.evidence.shell.commands import parse
from ledger.project import Head

_SHOWN = re.compile(r"^(?:On branch (\S+)$|\[(\S+) [0-9a-f]{7,40}\] )", re.MULTILINE)
_SWITCHED = re.compile(r"^(?:Switched to (?:a new )?branch|Already on) '(\S+)'", re.MULTILINE)
_MAY_SWITCH = re.compile(r"\b(?:checkout|switch|rebase|bisect|branch -[mM]|pr merge|gt|flow)\b")
_UNKNOWN_FOLDER = "/"
_ELSEWHERE = re.compile(r"\b(?:cd|pushd|popd|git -C)\b")
_OTHER_REPOSITORY = re.compile(r"\bgit -C\b|--git-dir|GIT_DIR=|\bssh\b")


def branch_for(call: Action, shown: str, head: Head) -> str:
    """The branch on which a call starts. `shown` is the one that git's output has named in this turn."""
    if any(map(_OTHER_REPOSITORY.search, call.commands)):
        return ""
    if not goes_elsewhere(call):
        return shown or head.branch
    folders = {command.folder or "." for line in call.commands for command in parse(line, call.folder)}
    return head.branch if folders <= set(head.folders) else ""


def folder_after(call: Action) -> str | None:
    """Where a shell that lasts would stand after the call, if that may have moved it."""
    if "worktree" in call.tool.lower():
        return _UNKNOWN_FOLDER
    moves = [line for line in call.commands if _ELSEWHERE.search(line)]
    after = parse(f"{moves[-1]}\ntrue", call.folder) if moves else ()
    return next((command.folder for command in after[-1:] if command.folder), None)


def branch_after(observation: Observation, before: str) -> str:
    call, output = observation.action, observation.result.closing
    # A tool of unknown effect, such as a sub-agent, may switch too.
    if goes_elsewhere(call) or not (call.commands or call.edits or call.reads):
        return ""
    if any(map(_MAY_SWITCH.search, call.commands)):
        return "".join(_SWITCHED.findall(output)[-1:])
    shown = _SHOWN.findall(output) if any("git " in line for line in call.commands) else []
    return "".join(shown[-1]) if shown else before


def goes_elsewhere(call: Action) -> bool:
    """Another folder may be another repository."""
    return bool(call.folder) or any(map(_ELSEWHERE.search, call.commands))
