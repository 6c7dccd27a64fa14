"""Which files a command shows the contents of, as far as its words tell."""

import re

from ledger.evidence.shell.commands import Command, locate
from ledger.evidence.shell.writes import MAX_PATHS, inline_code, operands

_VIEWERS = frozenset(
    {"cat", "bat", "head", "tail", "less", "more", "nl", "tac", "strings", "xxd", "od", "hexdump", "base64"}
    | {"cut", "sort", "diff", "Get-Content"}
)
# Their first operand is a pattern or a program, unless an option gives that.
_FILTERS = frozenset({"grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "jq", "yq"})
_FILTER_VALUES = (
    "-e",
    "-A",
    "-B",
    "-C",
    "-m",
    "-g",
    "-t",
    "--glob",
    "--include",
    "--exclude",
    "--exclude-dir",
)
_NAMES_ONLY = frozenset({"--files", "-l", "-L", "-q"})
_INLINE_READ = re.compile(
    r"""(?:open|readFile(?:Sync)?)\(["']([^"'\n]{1,300})["'](?!,\s?["'][wax])|Path\(["']([^"'\n]{1,300})["']\)\.read_"""
)


def read_by(command: Command) -> list[str]:
    words = command.argv[1:]
    named = ["".join(groups) for groups in _INLINE_READ.findall(inline_code(command))]
    if command.program in _VIEWERS:
        named = operands(words, ("-n", "-c") if command.program in ("head", "tail") else ())
    elif command.program in _FILTERS and _NAMES_ONLY.isdisjoint(words):
        named = operands(words, _FILTER_VALUES)[0 if "-e" in words else 1 :]
    return [*command.inputs, *(locate(command.folder, path) for path in named)][:MAX_PATHS]
