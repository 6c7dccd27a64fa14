"""The names in a turn that are worth looking up in the archive."""

import re

from ledger.secrets import mask

MAX_NAMES = 6
_LONGEST_TURN = 2000
_QUOTED = re.compile(r"`([^`\n]{4,80})`|\"([^\"\n]{6,80})\"|[“「『《]([^”」』》\n]{3,80})[”」』》]")
_WORD = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./:@-]*")
# What sets a name apart from a word: it is a path, a file, an identifier, a code or a long number.
_DISTINCTIVE = re.compile(
    r"\w_\w|[a-z][A-Z]|\w\w\.[A-Za-z]|/\w{1,80}/|[A-Za-z][-_]?\d\d|\d[A-Za-z]{1,8}\d|\d{6}|\d[.:]\d{1,4}[.:]\d"
)


def names_in(typed: str) -> list[str]:
    """Ids, paths, identifiers and quoted phrases. Ordinary words would match everywhere."""
    text = mask(typed[:_LONGEST_TURN])
    quoted = [match[match.lastindex or 0].strip() for match in _QUOTED.finditer(text)]
    words = [word.rstrip(".:-/") for word in _WORD.findall(text)]
    names = [word for word in words if 5 <= len(word) <= 120 and _DISTINCTIVE.search(word)]
    return list(dict.fromkeys([*names, *(phrase for phrase in quoted if len(phrase) > 2)]))[:MAX_NAMES]
