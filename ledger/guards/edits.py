"""What the text of an edit adds: a dependency to a manifest, or an unwanted construct to code."""

import posixpath
import re
from fnmatch import fnmatchcase

_LONGEST_LINE = 300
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

_SCRIPTS = r"[cm]?[jt]sx?|vue|svelte"
# Each construct, with the endings of the files in which it counts.
CONSTRUCTS = {
    "console.log": (r"^[^/*'\"`\n]*\bconsole\.log\(", _SCRIPTS),
    "debugger": (r"^\s*debugger;?$", _SCRIPTS),
    "any": (r"^[^/*'\"`\n]*(?:\w\??: |\bas |<)any\b(?! [a-z])", "tsx?"),
    "@ts-ignore": (r"// ?@ts-(?:ignore|nocheck)", _SCRIPTS),
    "eslint-disable": (r"/[/*] ?eslint-disable", _SCRIPTS),
    "print": (r"^\s*print\(", "py"),
    "type: ignore": (r"# ?type: ?ignore", "py"),
    "noqa": (r"# ?noqa", "py"),
    "TODO": (r"(?:#|//|/\*) ?TODO\b", r"(?!md|txt)\w+"),
}


def added_constructs(path: str, old: str, new: str) -> list[str]:
    ending = path.rpartition(".")[2]
    return [
        name
        for name, (form, endings) in CONSTRUCTS.items()
        if re.fullmatch(endings, ending) and _count(form, new) > _count(form, old)
    ]


def _count(form: str, text: str) -> int:
    return sum(1 for line in text.splitlines() if re.search(form, line[:_LONGEST_LINE]))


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
