"""Which git branch is checked out, as far as git's own output tells. Where there is any doubt, it is none."""

import re

from ledger.evidence.observation import Action, Observation

_SHOWN = re.compile(r"^(?:On branch (\S+)$|\[(\S+) [0-9a-f]{7,40}\] )", re.MULTILINE)
_SWITCHED = re.compile(r"^(?:Switched to (?:a new )?branch|Already on) '(\S+)'", re.MULTILINE)
_MAY_SWITCH = re.compile(r"\b(?:checkout|switch|rebase|bisect|branch -[mM]|pr merge|gt|flow)\b")
_ELSEWHERE = re.compile(r"\b(?:cd|pushd|popd|git -C)\b")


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
