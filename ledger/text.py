"""Small operations on text that every layer uses."""

import re

_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4})++|\\["\\/bfnrt]')
_LETTERS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def comparable(text: str) -> str:
    """Without the differences of letter case, spacing and apostrophes."""
    return " ".join(text.casefold().replace("’", "'").split())


def a_call(tool: str) -> str:
    return f"{'An' if tool.lower().startswith(tuple('aeiou')) else 'A'} `{tool}` call"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def unescaped(text: str) -> str:
    """JSON text with its escapes read, so that its strings stand as they were typed."""

    def read(escape: re.Match[str]) -> str:
        letter = escape[0][1]
        if letter == "u":
            return bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be", "replace")
        return _LETTERS.get(letter, letter)

    return _ESCAPE.sub(read, text)


def ascii_pattern(pattern: str) -> re.Pattern[str]:
    """Its words are ASCII, so that a name or a path ends where Chinese begins."""
    return re.compile(pattern, re.IGNORECASE | re.ASCII)
