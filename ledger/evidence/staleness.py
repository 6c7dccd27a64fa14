"""Which changes to files can undo what a check has shown."""

import re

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


def matters(path: str, *, project: str, reads_prose: bool, by_edit_tool: bool) -> bool:
    """Could a change to this path alter the result of a check?"""
    path = path.replace("\\", "/")
    inside = bool(project) and path.startswith(project.rstrip("/") + "/")
    if inside:
        path = path[len(project.rstrip("/")) + 1 :]
    elif temporary := _TEMPORARY.match(path):
        # Projects live in temporary folders too, and edit tools name files by their full path.
        nested = "/" in path[temporary.end() :] and not path.endswith((".txt", ".md", ".json"))
        if project or not (by_edit_tool and nested):
            return False
    return not _BY_PRODUCT.search(path) and (reads_prose or not _PROSE.search(path))
