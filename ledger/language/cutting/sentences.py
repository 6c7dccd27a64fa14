"""Find where sentences end, past abbreviations, version numbers, paths, quotes and brackets."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from ledger.language.cutting.cues import BINDING, CJK, EXCEPTION, OPENER

Span = tuple[int, int]
MAX_STATEMENT_CHARS = 600

# Each body excludes its own opening mark, so an unclosed one is given up at the next.
QUOTATION = re.compile(
    r"\"[^\"\n]{1,400}\"|“[^“”\n]{1,400}”|‘[^‘’\n]{1,400}’|「[^「」\n]{1,400}」|『[^『』\n]{1,400}』"
    r"|«[^«»\n]{1,400}»|„[^„“\n]{1,400}“|(?<![^\s:(：])'(?:[^'\n]|(?<=\w)'(?=\w)){1,400}+'(?!\w)"
)
# The look-aheads spare trying every branch at every character of a long paste.
_ENCLOSED = re.compile(
    rf"(?=[\"“‘「『«„'`(（《\[{{])(?:{QUOTATION.pattern}|`[^`\n]{{1,400}}`|\([^()\n]{{1,300}}\)"
    r"|（[^（）\n]{1,300}）|《[^《》\n]{1,100}》|\[[^\[\]\n]{1,200}\]|\{[^{}\n]{1,200}\})"
)
_END = re.compile(
    r"(?=[.!?…。！？])(?:[.!?…]{1,9}+[\"'”’)\]*]{0,3}(?=\s)|[。！？]{1,9}[”’」』）]{0,3}"
    rf"|[!?](?=[{CJK}])|(?<=[a-z]{{3}})\.(?=(?:Never|Always|Do|Don't|Please|Also)\s))"
)
_MAX_STOPS = 8_000
_ABBREVIATION = re.compile(
    r"(?<![\w./-])(?:(?i:e\.?g|i\.e|vs|cf|approx|incl|excl|esp|resp|mrs?|dr|prof|z\.b|d\.h|bzw"
    r"|p\.s)|Ms|St|Mt)\.$"
)
_MAY_GO_ON = re.compile(
    r"(?i)(?:(?<![\w./-])(?:etc|al|inc|ltd|co|corp|dept|max|min|[a-z]\.[a-z]|\d{1,2} ?[ap]\.m)\."
    r"|\.\.|…|\s\.)$"
)
_BEFORE_NUMBER = re.compile(
    r"(?i)(?<!\w)(?:no|nr|fig|p|pp|ch|sec|art|vol|ver|v|ca|jan|feb|aug|sept?|oct|nov|dec)\.$"
)
_INITIAL = re.compile(r"(?:(?:^|[A-Z][a-z]{1,9}\.? |\. ?|by )[A-HJ-W]|(?:^|[:：] ?)\d{1,2})\.$")
_TRIM = " \t\r\n\u3000\u00a0\ufeff\u200b,，;；、"
_PAUSES = ("; ", "；", ", ", "，", " ")


class Enclosures:
    """The quotations, brackets and inline code of a passage, inside which nothing is cut."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self._spans = [found.span() for found in _ENCLOSED.finditer(text, start, end)]

    def hold(self, position: int) -> bool:
        before = bisect_left(self._spans, (position, 0))
        return before > 0 and position < self._spans[before - 1][1]


def trimmed(text: str, start: int, end: int) -> Span:
    words = text[start:end].lstrip(_TRIM)
    start = end - len(words)
    return start, start + len(words.rstrip(_TRIM))


def sentences(text: str, start: int, end: int) -> Iterator[Span]:
    """The sentences of a passage, none longer than a statement may be."""
    enclosures = Enclosures(text, start, end)
    for stop in islice(_END.finditer(text, start, end), _MAX_STOPS):
        if stop.end() - start > 2 and not enclosures.hold(stop.end()) and _ends(text, start, stop, end):
            yield from _bounded(text, start, stop.end())
            start = stop.end()
    yield from _bounded(text, start, end)


def _ends(text: str, start: int, stop: re.Match[str], end: int) -> bool:
    before = text[max(start, stop.end() - 14) : stop.end()].lstrip()
    after = text[stop.end() : min(end, stop.end() + 30)].lstrip()
    if EXCEPTION.match(after) and stop.end() - start < MAX_STATEMENT_CHARS // 2:
        return False
    if stop[0][-1] in "\"'”’)」』）" and after[:1].islower():
        return False
    if stop[0][-1] in "”’」』" and text[stop.end() : stop.end() + 1].isalpha():
        return BINDING.match(after) is not None
    if stop[0][-1] not in ".…":
        return True
    return not (
        _ABBREVIATION.search(before)
        or _INITIAL.search(before)
        or (after[:1].isdigit() and _BEFORE_NUMBER.search(before))
        or (not after[:1].isupper() and _MAY_GO_ON.search(before))
    )


def _bounded(text: str, start: int, end: int) -> Iterator[Span]:
    if end - start > MAX_STATEMENT_CHARS:
        for opener in OPENER.finditer(text, start, end):
            yield from _sliced(text, start, opener.start())
            start = opener.start()
    yield from _sliced(text, start, end)


def _sliced(text: str, start: int, end: int) -> Iterator[Span]:
    start, end = trimmed(text, start, end)
    while end - start > MAX_STATEMENT_CHARS:
        cut = _forced_cut(text, start, start + MAX_STATEMENT_CHARS)
        if (piece := trimmed(text, start, cut))[0] < piece[1]:
            yield piece
        start = trimmed(text, cut, min(end, cut + MAX_STATEMENT_CHARS))[0]
    if start < end:
        yield start, end


def _forced_cut(text: str, start: int, limit: int) -> int:
    """Cut a run-on before a word such as "never", so that the word stays with what it governs."""
    earliest = start + MAX_STATEMENT_CHARS // 8
    if cue := BINDING.search(text, earliest, limit):
        # "must" needs its subject, so go back to the pause before it.
        pause = max(text.rfind(mark, earliest, cue.start()) for mark in _PAUSES[:-1])
        return pause + 1 if pause > cue.start() - 60 and pause > 0 else cue.start()
    for mark in _PAUSES:
        # Short of the limit, lest the cut fall inside "do not".
        if (pause := text.rfind(mark, start + MAX_STATEMENT_CHARS // 2, limit - 16)) > 0:
            return pause + 1
    return limit - 16
