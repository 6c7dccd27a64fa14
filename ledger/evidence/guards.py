"""Tell whether a tool call breaks a rule that names paths, commands or tools."""

import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase

from ledger.evidence.bans import literal_bans
from ledger.evidence.observation import Action
from ledger.evidence.shell.commands import Command, locate, parse
from ledger.evidence.shell.writes import removed_by, without_git_options
from ledger.evidence.stored import Guard
from ledger.text import shortened

_MAX_PHRASE = 160
_BUNDLE = re.compile(r"-[a-zA-Z]{1,5}")
_SAME_OPTION = {"--force": "-f", "--recursive": "-r", "-R": "-r"}
_HOME = re.compile(r"^(?:\$HOME|/root|/(?:home|Users)/[^/]+)/")
_ABOVE_A_PROJECT = re.compile(r"^(?:[A-Za-z]:)?/(?:(?:home|Users)/[^/]+/|usr/src/|root/)?[^/]+/")
_REHEARSALS = frozenset({"--dry-run", "--help"})


def guard_for(rule: str) -> Guard | None:
    """The guard of a typed rule; None unless the rule is literal and holds without exception."""
    paths, commands, tools = literal_bans(rule)
    return Guard(paths, commands, tools) if paths or commands or tools else None


def breach(guard: Guard, action: Action, *, confirmed: bool, project: str = "") -> str | None:
    """A short phrase naming what the call does against the guard, if anything.

    `confirmed`: the user has just answered a question. `project`: the project's folder, where it is known.
    """
    for tool in (action.tool, *action.calls) if guard.tools or guard.confirm_tools else ():
        if _names_tool(guard.tools, tool):
            return _phrase(f"calls {tool}")
        if not confirmed and _names_tool(guard.confirm_tools, tool):
            return _phrase(f"calls {tool} without asking first")
    for path in action.writes:
        if any(_covers(glob, path, project) for glob in guard.paths):
            return _phrase(f"writes {path}")
    lines = action.commands if guard.commands or (guard.paths and action.edits) else ()
    for command in (command for line in lines for command in parse(line, action.folder)):
        for folder in removed_by(command):
            if any(_normal(glob).startswith(f"{_in_project(folder, project)}/") for glob in guard.paths):
                return _phrase(f"removes {folder}")
        if any(_is_instance(command, pattern) for pattern in guard.commands):
            return _phrase(f"runs {shlex.join(command.argv)}")
    return None


def _phrase(text: str) -> str:
    """The phrase goes to terminals and pins, so it is one short line of printable characters."""
    line = "".join(c if c.isprintable() else " " for c in text[: _MAX_PHRASE + 1])
    return shortened(line, _MAX_PHRASE)


def _names_tool(globs: Sequence[str], tool: str) -> bool:
    # Harnesses put the server's name before an MCP tool's.
    names = {tool.lower(), re.split(r"__|\.", tool.lower())[-1]}
    return any(fnmatchcase(name, glob.lower()) for glob in globs for name in names)


def _normal(path: str) -> str:
    return locate("", path.replace("\\", "/"))


def _in_project(path: str, project: str) -> str:
    """The path without the folders above the project, which may be called `src` or `app` themselves."""
    if project and path.startswith(inside := _normal(project).rstrip("/") + "/"):
        return path.removeprefix(inside)
    # A copy put aside in the temporary folder is not the file itself.
    if path.startswith("/tmp/") and (project or path.count("/") == 2):
        return ""
    return _ABOVE_A_PROJECT.sub("", path)


def _covers(glob: str, path: str, project: str) -> bool:
    glob, path = _normal(glob), _normal(path)
    if glob.startswith("~"):
        path = _HOME.sub("~/", path)
    elif glob.startswith("/"):
        path = locate(project, path)
    else:
        glob, path = f"**/{glob}", _in_project(path, project)
    wanted, parts = glob.split("/"), path.split("/") if path else []
    reached = {0}
    for piece in wanted:
        if piece == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], piece)}
        if not reached:
            return False
    return True


def _split(argv: Sequence[str]) -> tuple[list[str], set[str]]:
    """Operands and options, with `-rf`, `-f -r` and `--force --recursive` all alike."""
    words = without_git_options(argv[1:]) if argv[0] == "git" else argv[1:]
    options: set[str] = set()
    for word in words:
        if word.startswith("-"):
            singles = [f"-{letter}" for letter in word[1:]] if _BUNDLE.fullmatch(word) else [word]
            options.update(_SAME_OPTION.get(option, option) for option in singles)
    operands = [word.rstrip("/") or word for word in words if not word.startswith("-")]
    if argv[0] == "git" and operands[:1] == ["push"] and any(word.startswith("+") for word in operands):
        options.add("-f")
    return operands, options


def _is_instance(command: Command, pattern: str) -> bool:
    banned = next(iter(parse(pattern)), None)
    if banned is None or not banned.argv:
        return False
    if len(banned.argv) == 1 and any(fnmatchcase(word, banned.program) for word in command.launchers):
        return True
    if not command.argv or not fnmatchcase(command.program, banned.program):
        return False
    if "sudo" in banned.launchers and "sudo" not in command.launchers:
        return False
    operands, options = _split(command.argv)
    banned_operands, banned_options = _split(banned.argv)
    if not _REHEARSALS.isdisjoint(options - banned_options):
        return False
    spelled = options | {option.partition("=")[0] for option in options}
    if not all(any(fnmatchcase(option, glob) for option in spelled) for glob in banned_options):
        return False
    # The subcommand comes first, or `git stash push` would count as `git push`.
    subcommand = banned_operands[0] if banned_operands else ""
    leads = command.program == "git" or (subcommand.isalpha() and operands[:1] == list(command.argv[1:2]))
    if subcommand and leads and not (operands and fnmatchcase(operands[0], subcommand)):
        return False
    remaining = iter(operands)
    return all(glob == "*" or any(fnmatchcase(word, glob) for word in remaining) for glob in banned_operands)
