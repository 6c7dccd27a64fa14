"""A command's operands and options, and whether it is one that a pattern names."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ledger.evidence.shell.commands import SHELLS, Command, parse
from ledger.evidence.shell.writes import without_git_options

_MOST_WORDS = 200
_LONGEST_WORD = 300
_BUNDLE = re.compile(r"-[a-zA-Z]{1,5}")
_SPELLINGS = ({"--force", "-f"}, {"--recursive", "-r", "-R"})
_INTERPRETERS = ("python", "node", "tsx", "ts-node", "bun", "ruby")
_REHEARSALS = frozenset({"--dry-run", "--help", "--version"})
# The options whose value would otherwise be taken for a subcommand or a target.
_VALUED = {
    program: frozenset(options.split())
    for programs, options in {
        "git": "-m -am -qm --message -F --file -o --push-option --author --date",
        "gh": "-R --repo",
        "npm yarn bun": "--prefix -w --workspace --cwd --registry --filter --omit --include --loglevel --cache",
        "pnpm": "--filter -F -C --dir --store-dir --registry --reporter",
        "pip uv poetry conda mamba": "-r --requirement -e --editable -c -i --index-url --extra-index-url -t --target "
        "-p --python --group -G -n --name --file --project --directory --extra",
        "kubectl helm": "-n --namespace --context --kube-context --kubeconfig",
        "docker docker-compose": "--file -p --project-name --context --env-file --profile",
        "redis-cli": "-h -p -n -a -u",
        "make": "-C",
        "alembic": "-c -x",
    }.items()
    for program in programs.split()
}


class Words(NamedTuple):
    operands: tuple[str, ...]
    options: frozenset[str]
    """In every spelling: `-rf` is also `-r`, `-f` and `--force`, and `--tag=x` is also `--tag`."""
    values: tuple[str, ...]
    """The words that belong to an option."""

    @property
    def rehearses(self) -> bool:
        return not _REHEARSALS.isdisjoint(self.options)


def words_of(command: Command) -> Words:
    words = command.argv[1:_MOST_WORDS]
    valued = _VALUED.get(command.program, frozenset())
    operands: list[str] = []
    values: list[str] = []
    options: set[str] = set()
    before = ""
    for word in without_git_options(words) if command.program == "git" else words:
        if before in valued or (before == "-f" and "compose" in "".join((command.program, *operands))[-7:]):
            values.append(word)
        elif word.startswith("-"):
            options.update((word, word.partition("=")[0], *_singles(word)))
        else:
            # A message or a script is one operand, whatever it says.
            operands.append("_".join(word[:_LONGEST_WORD].split()))
        before = word
    if operands[:1] == ["push"] and any(word.startswith("+") for word in operands):
        options.add("-f")
    options.update(*(same for same in _SPELLINGS if same & options))
    return Words(tuple(operands), frozenset(options), tuple(values))


def _singles(option: str) -> list[str]:
    return [f"-{letter}" for letter in option[1:]] if _BUNDLE.fullmatch(option) else [option]


def pattern_of(pattern: str) -> Command:
    return next(iter(parse(pattern)), Command())


def is_instance(command: Command, pattern: str) -> bool:
    """Each word of the pattern is a glob. Its options may come in any order, and its operands among others."""
    banned = pattern_of(pattern)
    if not banned.argv:
        return False
    if len(banned.argv) == 1 and any(fnmatchcase(word, banned.program) for word in command.launchers):
        return True
    if not any(fnmatchcase(name, banned.program) for name in _names(command, banned.program)):
        return False
    if "sudo" in banned.launchers and "sudo" not in command.launchers:
        return False
    own, wanted = words_of(command), words_of(banned)
    if own.rehearses and not wanted.rehearses:
        return False
    options = (single for word in banned.argv[1:] if word in wanted.options for single in _singles(word))
    if not all(any(fnmatchcase(option, glob) for option in own.options) for glob in options):
        return False
    if not all(any(fnmatchcase(word, glob) for word in command.argv) for glob in wanted.values):
        return False
    return _has_operands(command, own, [word.rstrip("/") or word for word in wanted.operands])


def _names(command: Command, wanted: str) -> Sequence[str]:
    """A script is the same in any folder, and behind its interpreter."""
    if not wanted.endswith((".sh", ".py", ".js", ".mjs", ".ts", ".rb")):
        return command.argv[:1]
    script = command.argv[1:2] if command.program in (*SHELLS, *_INTERPRETERS) else command.argv[:1]
    return [name for path in script for name in (path.removeprefix("./"), path.rpartition("/")[2])]


def _has_operands(command: Command, own: Words, globs: list[str]) -> bool:
    operands = [word.rstrip("/") or word for word in own.operands]
    # The subcommand comes first, or `git stash push` would count as `git push`.
    subcommand = globs[0] if globs else ""
    leads = command.program == "git" or (subcommand.isalpha() and operands[:1] == list(command.argv[1:2]))
    if subcommand and leads and not (operands and fnmatchcase(operands[0], subcommand)):
        return False
    if command.program == "git" and subcommand == "push":
        # `HEAD:main` and `+main` push to main too.
        operands = [name for word in operands for name in dict.fromkeys((word, branch_of(word)))]
    remaining = iter(operands)
    return all(glob == "*" or any(fnmatchcase(word, glob) for word in remaining) for glob in globs)


def branch_of(refspec: str) -> str:
    return refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")
