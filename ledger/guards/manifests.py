"""The dependencies that an edit adds to a project's manifest."""

import posixpath
import re
from fnmatch import fnmatchcase

_NAME = r"([\w@][\w@./-]{0,100})"
_PINNED = rf"""["']{_NAME}(?:\[[\w,-]{{1,60}}\])? ?[=<>~]= ?\d"""
_ASSIGNED = rf"""^{_NAME} ?= ?(?:"[\^~>=]{{0,2}}\d+\.|"\d+"|\{{ ?version)"""
# A line counts only where its shape shows a dependency, since an edit seldom shows the section that it is in.
_LINES = {
    "package.json": rf'"{_NAME}": ?"(?:[\^~]\d|>?=?\d+\.\d+\.\d|latest"|workspace:)',
    "composer.json": r'"([\w.-]{1,60}/[\w.-]{1,60})": ?"[\^~>\d]',
    "requirements*.txt": rf"^{_NAME} ?(?:$|[=<>~\[;#])",
    "pyproject.toml": f"{_PINNED}|{_ASSIGNED}",
    "setup.py": _PINNED,
    "Cargo.toml": _ASSIGNED,
    "go.mod": rf"^\s{{0,8}}(?:require )?{_NAME} v\d",
    "Gemfile": rf"""^\s{{0,8}}gem ["']{_NAME}""",
}
_NO_DEPENDENCIES = re.compile(
    r"(?:.*[-_])?version|edition|resolver|python|requires-python|node|npm|pnpm|yarn|vscode"
)


def added_dependencies(path: str, old: str, new: str) -> list[str]:
    """`new` takes the place of `old`, which may be a part of the file."""
    name = posixpath.basename(path.replace("\\", "/"))
    line = next((line for glob, line in _LINES.items() if fnmatchcase(name, glob)), None)
    if not (line and new):
        return []
    names = ("".join(found.groups("")) for found in re.finditer(line, new, re.MULTILINE))
    known = set(re.findall(_NAME, old))
    known |= {word.partition("@")[0] for word in known}
    return [
        name for name in dict.fromkeys(names) if name not in known and not _NO_DEPENDENCIES.fullmatch(name)
    ]
