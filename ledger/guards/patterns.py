"""Compiles the guards' tables, each when it is first needed."""

import re
from collections.abc import Iterator
from functools import cache

from ledger.text import ascii_pattern

_GROUP = re.compile(r"(?<!\\)\((?!\?)")
_STRUCTURE = re.compile(r"\\.|\[[^]]*\]|[()|]")


@cache
def table(lines: str, *, before: str = "", after: str = "", **slots: str) -> re.Pattern[str]:
    """A pattern for any of the alternatives, one or more a line.

    Plain brackets only group, which keeps the tables legible. Each `{name}` of the `slots` captures.
    """
    joined = "|".join(map(str.strip, lines.strip().splitlines()))
    pattern = _GROUP.sub("(?:", f"{before}({joined}){after}")
    for name, slot in slots.items():
        pattern = pattern.replace(f"{{{name}}}", f"({_GROUP.sub('(?:', slot)})")
    return ascii_pattern(pattern)


def alternatives(lines: str) -> Iterator[str]:
    for line in map(str.strip, lines.splitlines()):
        depth = start = 0
        for mark in _STRUCTURE.finditer(line):
            depth += (mark[0] == "(") - (mark[0] == ")")
            if mark[0] == "|" and not depth:
                yield line[start : mark.start()]
                start = mark.end()
        yield line[start:]
