"""Compiles the guards' tables, each when it is first needed.

A table is a regular expression with one or more alternatives a line. A line that starts with `…` continues the one
above. Plain brackets only group, and a `{slot}` captures.
"""

import re
from functools import cache

from ledger.text import ascii_pattern

_GROUP = re.compile(r"(?<![\\\[])\((?!\?)")
_CONTINUED = re.compile(r"\n *…")


def any_of(lines: str) -> str:
    """A table as one group, for use in another."""
    return f"({'|'.join(_lines(lines))})"


@cache
def table(lines: str, *, before: str = "", after: str = "", **slots: str) -> re.Pattern[str]:
    pattern = _GROUP.sub("(?:", before + any_of(lines) + after)
    for name, slot in slots.items():
        pattern = pattern.replace(f"{{{name}}}", f"({_GROUP.sub('(?:', slot)})")
    return ascii_pattern(pattern)


def _lines(lines: str) -> list[str]:
    # A table of one line may open or close with a space that counts.
    found = _CONTINUED.sub("", lines).splitlines()
    return [line.strip() for line in found if line.strip()] if "\n" in lines else found
