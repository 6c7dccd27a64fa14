"""A guard in plain words, and what is wrong with one that can never match."""

import re
from collections.abc import Iterator, Sequence

from ledger.evidence.shell.commands import parse
from ledger.guards.actions import ACTIONS
from ledger.guards.guard import Ban, Guard

_MOST_NAMED = 6
_REGULAR_EXPRESSION = re.compile(r"^\^|\$$|\\[sdw][+*]|\.\*\\\.|\(.*\|.*\)")
_TYPOGRAPHY = re.compile("\xa0| [\u2013\u2014]\\w")
_SEVERAL = 'is several in one text. Write a list, as in ["one", "another"].'
_BRACES = re.compile(r"(?<!\$)\{.*,.*\}")


def describe(guard: Guard) -> str:
    """One sentence that says what is enforced."""
    parts = [
        f"{must} {', or '.join(words)}"
        for ask, must in ((False, "must not"), (True, "must ask before it may"))
        if (words := [words_for(ban) for ban in guard.bans if ban.ask == ask])
    ]
    return f"The agent {', and '.join(parts)}." if parts else "Nothing is enforced."


def words_for(ban: Ban) -> str:
    meaning = ACTIONS[ban.action]
    words = meaning.aimed.format(_named(ban.targets)) if ban.targets else meaning.words
    return words + (f" except {_named(ban.but)}" if ban.but else "") + " in that turn" * ban.hold


def _named(targets: Sequence[str]) -> str:
    names = [f"`{target}`" for target in targets[:_MOST_NAMED]]
    if len(targets) > _MOST_NAMED:
        names.append(f"{len(targets) - _MOST_NAMED} more")
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def flaws(guard: Guard) -> list[str]:
    """For each pattern that no call can match, or not as it is written: the cause and the remedy."""
    checks = {"path": _path_flaws, "command": _command_flaws, "tool": _tool_flaws}
    return [
        f"The {kind} `{target}` {flaw}"
        for ban in guard.bans
        if (kind := ACTIONS[ban.action].target) in checks
        for target in ban.targets
        for flaw in [*_glob_flaws(target), *checks[kind](target)][:1]
    ]


def _glob_flaws(glob: str) -> Iterator[str]:
    if _REGULAR_EXPRESSION.search(glob):
        yield "is a regular expression. Write a glob, where `*` stands for anything."
    if _BRACES.search(glob):
        yield "has braces, which a glob does not expand. List each alternative."
    if _TYPOGRAPHY.search(glob):
        yield "has a word processor's dash or space. Type plain ones."


def _path_flaws(glob: str) -> Iterator[str]:
    if glob.startswith("!"):
        yield "starts with `!`, and a guard has no exceptions. List what must not be written."
    if re.search(r"(/|\*\S*), ", glob):
        yield _SEVERAL
    if not glob.strip("./"):
        yield "names nothing in the project. Write `*` for every file."


def _command_flaws(pattern: str) -> Iterator[str]:
    commands = parse(pattern)
    if re.match(r"\$ |`|Bash\(", pattern):
        yield "is wrapped in a prompt, backticks or a tool's name. Write the command alone."
    elif not commands or not commands[0].argv:
        yield "names no program, or has a quote or a bracket that is not closed."
    elif len(commands) > 1:
        yield "holds several commands, and each is matched alone. List the one that must not run."
    elif commands[0].program.startswith("-"):
        yield f"starts with an option. Put the program first, or write `* {pattern}` for any program."
    elif " " in commands[0].program:
        yield "is quoted as one word. Take the inner quotes away."
    elif any(word.endswith(",") for word in commands[0].argv[:-1]):
        yield _SEVERAL


def _tool_flaws(glob: str) -> Iterator[str]:
    if re.search(r"[\s(),]", glob):
        yield "is no name of a tool. Give each name alone, and put commands under `commands`."
