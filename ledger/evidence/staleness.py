"""Which changes to files can undo what a check has shown."""

import re
from collections.abc import Iterator

from ledger.evidence.runners.outcome import Transcript
from ledger.evidence.shell.commands import SCAFFOLDING, Command
from ledger.evidence.shell.writes import ANYWHERE, written_by
from ledger.evidence.stored import CheckKind

_ALL_OR_NOTHING = frozenset({"apply_patch", "applypatch", "sed"})
_SOURCE_IN_A_FOLDER = re.compile(r"/[^/]+\.(?!(?:txt|md|json|out|csv|png|diff|patch)$)[a-z]{1,6}$")
_TEMPORARY = re.compile(
    r"(?:/private)?(?:/var)?/tmp(?:/|$)|(?:/private)?/var/folders/|\$(?:TMPDIR|TMP|TEMP)\b|/dev/"
    r"|[A-Za-z]:/Users/[^/]+/AppData/Local/Temp/"
)
_BY_PRODUCT = re.compile(
    r"(?:^|/)(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.coverage|htmlcov|\.git|\.claude|\.codex|\.DS_Store)(?:/|$)"
    r"|\.(?:log|pyc|bak|orig|tmp)$"
)
_PROSE = re.compile(
    r"(?:^|/)(?:readme|changelog|changes|license|contributing|notes|todo)(?:\.(?:md|rst|txt))?$"
    r"|(?:^|/)docs?/(?:[^/]++/){0,8}[^/]+\.md$",
    re.IGNORECASE,
)


def matters(path: str, kind: CheckKind, project: str) -> bool:
    """Could a change to this path alter the result of a check of this kind?"""
    path, inside = path.replace("\\", "/"), project.replace("\\", "/").rstrip("/") + "/"
    if project and path.startswith(inside):
        path = path.removeprefix(inside)
    elif temporary := _TEMPORARY.match(path):
        # Projects live in temporary folders too, and it is not known where this one is.
        return not project and bool(_SOURCE_IN_A_FOLDER.search(path, temporary.end())) and _counts(path, kind)
    return _counts(path, kind)


def _counts(path: str, kind: CheckKind) -> bool:
    return not _BY_PRODUCT.search(path) and not (kind in ("test", "types") and _PROSE.search(path))


def in_order(transcript: Transcript) -> Iterator[Command | str]:
    """A call's commands and the paths that it changed, in the order in which they happened."""
    action, failed = transcript.action, transcript.result.outcome == "failed"
    writes = {command: written_by(command) for command in transcript.commands}
    by_shell = {path for paths in writes.values() for path in paths}
    own = [path for path in action.writes if path not in by_shell or action.edits_after]
    if not own and (action.edits_after or (action.edits and not by_shell)):
        own = [ANYWHERE]
    if failed and not action.commands:
        return
    # Saving a check's output is no edit.
    logs = {log for command in transcript.runs for log in command.logs}
    for index, line in enumerate(transcript.by_line):
        if index == action.edits_after:
            yield from own
        for command in line:
            if not (
                failed and command.blamed and len(action.commands) == 1 and command.program in _ALL_OR_NOTHING
            ):
                yield from (path for path in writes[command] if path not in logs)
            if command.program not in SCAFFOLDING:
                yield command
    if action.edits_after >= len(action.commands):
        yield from own
