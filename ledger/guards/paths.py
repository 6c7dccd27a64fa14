"""Whether a path is one that a guard names."""

import re
from fnmatch import fnmatchcase

from ledger.evidence.shell.commands import locate

_HOME = re.compile(r"^(?:\$HOME|/root|/(?:home|Users)/[^/]+)/")
_ABOVE_A_PROJECT = re.compile(r"^(?:[A-Za-z]:)?/(?:(?:home|Users)/[^/]+/|usr/src/|root/)?[^/]+/")
_TEMPORARY = re.compile(r"(?:/private)?(?:/var)?/tmp/|(?:/private)?/var/folders/|\$\w*(?:TMP|TEMP|tmp|temp)")
_CACHE = re.compile(r"(?:^|/)(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.DS_Store)(?:/|$)|\.pyc$")
_AGENTS_OWN = re.compile(r"~/\.(?:claude/(?:plans|projects|todos)|codex/memories|local/share/opencode)/")


def covers(glob: str, path: str, project: str) -> bool:
    """A glob that is not absolute matches at any depth in the project, and a folder covers what is under it."""
    glob, path = _normal(glob), _normal(path)
    if glob.startswith("~"):
        path = _HOME.sub("~/", path)
    elif glob.startswith("/"):
        path = locate(project, path)
    else:
        glob, path = f"**/{glob}", _in_project(path, project)
    parts = path.split("/") if path else []
    reached = {0}
    for piece in glob.split("/"):
        if piece == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], piece)}
        if not reached:
            return False
    return True


def lies_under(glob: str, folder: str, project: str) -> bool:
    return _normal(glob).startswith(f"{_in_project(_normal(folder), project)}/")


def is_cache(path: str) -> bool:
    return _CACHE.search(path) is not None


def is_scratch(path: str, project: str) -> bool:
    """Nobody who says "any file" means a temporary one, or the agent's own plans and notes."""
    path = _normal(path)
    if project and path.startswith(_normal(project).rstrip("/") + "/"):
        return False
    return bool(_TEMPORARY.match(path) or _AGENTS_OWN.match(_HOME.sub("~/", path)))


def _normal(path: str) -> str:
    return locate("", path.replace("\\", "/"))


def _in_project(path: str, project: str) -> str:
    """The path without the folders above the project, which may be called `src` or `app` themselves."""
    if project and path.startswith(inside := _normal(project).rstrip("/") + "/"):
        return path.removeprefix(inside)
    if _AGENTS_OWN.match(_HOME.sub("~/", path)):
        return ""
    # A copy put aside in the temporary folder is not the file itself.
    if path.startswith("/tmp/") and (project or path.count("/") == 2):
        return ""
    return _ABOVE_A_PROJECT.sub("", path)
