"""Tells a control line that went wrong from prose that only starts with `standfast:`."""

import re
from difflib import get_close_matches

HELP = (
    "In the chat, a line of its own may say `standfast:` and then: `keep TEXT` (a rule for this session); "
    "`drop`, `restore`, `confirm` or `dismiss` with ids such as R1 R3; `guard off R1` or `guard on R1`; "
    "`rules keep R1 R3`, `rules add TEXT`, `rules remove NUMBER` or `rules` (rules for the whole project); "
    "`continue latest`; `off` or `on` (pins). Other commands, such as `standfast status`, are for a terminal."
)
# A slip in one of these, or a guess at one, is a command however much follows it.
_WITH_WORDS = (
    "keep",
    "drop",
    "restore",
    "confirm",
    "dismiss",
    "guard",
    "continue",
    "rules",
    "remember",
    "forget",
)
_OPENS_PROSE = re.compile(
    r"(an?|the|th(is|at|ese|ose|ere|ey)|it|i|we|you|my|our|wh(at|y|o|en|ere|ich)|how|is|are|does|can|should"
    r"|never|always|do|don|no|not|only|use|avoid|ask|must|command|error)\b",
    re.IGNORECASE,
)
_NAMES = re.compile(r"([\s,]+([A-Za-z]?\d+|--?[\w-]+))*[\s.?!。]*")
_MOST_WORDS = 5
_MOST_IDEOGRAPHS = 4


def is_mistyped(words: str, *, alone: bool) -> bool:
    """`words` follow the colon. Unless the line is `alone` in its turn, it may be a heading or a pasted line."""
    found = re.match(r"[/-]{0,2}([^\W\d_]+)", words)
    if not found:
        return alone and not any(map(str.isalnum, words))
    verb, rest = found[1].lower(), words[found.end() :]
    if not verb.isascii():
        return alone and len(words) <= _MOST_IDEOGRAPHS
    if _NAMES.fullmatch(rest) or nearest(verb):
        return True
    return alone and len(words.split()) <= _MOST_WORDS and not _OPENS_PROSE.match(words)


def nearest(verb: str) -> str:
    alike = [known for known in _WITH_WORDS if known[0] == verb[:1] and abs(len(known) - len(verb)) <= 1]
    return next(iter(get_close_matches(verb, alike, 1, 0.75)), "")
