"""The two ways in which a client changes a message of the user's: it clips an old one, or stamps the latest.

A stamp, such as the time or the open file, shows itself one request later: the message comes back without it,
and the next message has it.
"""

import re
from collections.abc import Iterable

from msgspec import Struct

_DIGITS = re.compile(r"\d+")
_LABEL = re.compile(r"[^\n:：]{2,60}?(?::(?!\d)|：)")
_LONGEST_OPENING = 120
_CUT = re.compile(r"\.{3,}|[…\[\]<>()\n]")
_SAYS_CLIPPED = re.compile(
    r"(?i)truncat|omitted|clipped|elided|snip|shortened|trimmed|\d (?:more )?(?:char|token|line|word|byte)|截断|省略"
)
_LONGEST_NOTICE = 80
# The one stamp that is known before it has come and gone: a line that only tells the time.
_CLOCK = r"[\[(]?(?:current|local|today's) [a-z /&]{0,12}(?:date|time)[a-z /&()]{0,16}: ?(?=[^\n]{0,50}\d)"
_CLOCK_WORD = (
    r"(?:\d+(?:st|nd|rd|th)?|\w+day|\w+/\w+|(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)[a-z]*"
)
# Every command imports this module, so the pattern is left for `re` to compile when it is needed.
_CLOCK_LINE = (
    rf"(?i){_CLOCK}(?>{_CLOCK_WORD}|mon|tue|wed|thu|fri|sat|sun|at|[ap]m|utc|gmt|[a-z]{{1,3}}t|[tz])|\W)*"
)
_LONGEST_CLOCK = 120


class Stamp(Struct, frozen=True, omit_defaults=True):
    """The form of a text that a client adds to the latest message."""

    opening: str
    """How it starts, with 0 for any number."""
    leads: bool = False
    """It stands before the user's words."""
    gap: str = ""
    """The line breaks that part it from them, if any do."""
    parts: int = 1
    """How many lines or paragraphs it has."""

    def taken_from(self, text: str) -> str:
        opening = re.escape(self.opening).replace("0", r"\d+")
        if self.leads:
            if not (found := re.match(opening, text)):
                return text
            rest = text.split(self.gap, self.parts)[self.parts :] if self.gap else [text[found.end() :]]
            return "".join(rest).strip()
        places = re.finditer(rf"(?m)^{opening}" if self.gap else rf"{opening}\Z", text)
        return text[: max((found.start() for found in places), default=len(text))].strip()


def without_numbers(text: str) -> str:
    return _DIGITS.sub("0", text)


def stamp_like(added: str, *, leads: bool = False) -> Stamp:
    """`added` ends, or else starts, with the space that parts it from the user's words."""
    text = added.strip()
    space = added[len(added.rstrip()) :] if leads else added[: len(added) - len(added.lstrip())]
    gap = "\n" * min(space.count("\n"), 2)
    label = _LABEL.match(text) if gap else None
    opening = (label[0] if label else text.partition("\n")[0] if gap else text)[:_LONGEST_OPENING]
    return Stamp(without_numbers(opening), leads, gap, text.count(gap) + 1 if gap and leads else 1)


def stamps_around(bare: str, stamped: str) -> list[Stamp]:
    before, found, after = stamped.strip().partition(bare.strip() or stamped)
    added = ((before, True), (after, False)) if found else ()
    return [stamp_like(text, leads=leads) for text, leads in added if any(map(str.isalnum, text))]


def unstamped(text: str, stamps: Iterable[Stamp]) -> str:
    """The user's own words in a message."""
    bare = whole = text.strip()
    for stamp in stamps:
        bare = stamp.taken_from(bare)
    first, _, rest = bare.partition("\n")
    bare = rest.strip() if _tells_time(first) else bare
    rest, _, last = bare.rpartition("\n")
    bare = rest.strip() if _tells_time(last) else bare
    return text if bare == whole else bare


def _tells_time(line: str) -> bool:
    return len(line) <= _LONGEST_CLOCK and bool(re.fullmatch(_CLOCK_LINE, line.strip()))


def says_clipped(text: str) -> bool:
    return any(map(_is_notice, _CUT.split(text)))


def is_cut_from(text: str, whole: str) -> bool:
    """Whether a text holds nothing but pieces of another, and notices of what was left out."""
    whole = " ".join(whole.split())
    pieces = [" ".join(piece.split()) for piece in _CUT.split(text) if any(map(str.isalnum, piece))]
    return any(piece in whole for piece in pieces) and all(p in whole or _is_notice(p) for p in pieces)


def _is_notice(piece: str) -> bool:
    return len(piece) <= _LONGEST_NOTICE and bool(_SAYS_CLIPPED.search(piece))
