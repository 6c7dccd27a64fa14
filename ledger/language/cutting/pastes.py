"""Tell the lines that a person typed from pasted logs, code, data and quotations."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import groupby, islice

from ledger.language.cutting.cues import CJK, DIRECTIVE, OPENER
from ledger.language.cutting.sentences import MAX_STATEMENT_CHARS, Span

MAX_LINES = 6_000
_SAMPLE = 160
_SHORT_PASTE = 200
_LISTING_LINES = 20
"""With this many lines of machine text, comments and indented prose belong to the paste too."""


class Look(Enum):
    PROSE = auto()
    UNSURE = auto()
    """Typed if it stands among prose, pasted if it stands among machine text."""
    MACHINE = auto()
    QUOTED = auto()


BULLET = re.compile(
    r"(?:[-*+–]\s|[•·▪◦●]|\(?(?:\d{1,3}|[a-z])[.)]\s|[(（]?\d{1,2}[、）)]|\d{1,2}[.．](?=[^\d\s])"
    rf"|[一二三四五六七八九十]、|[①-⑳]|-(?=[{CJK}]))\s{{0,8}}(?:\[[ xX]\]\s)?"
)

LINE = re.compile(r"[^\s\ufeff][^\r\n]*")
_NOTABLE_LINE = re.compile(rf"\n((?:```|{DIRECTIVE.pattern})[^\r\n]*)", re.I)
_FENCE = re.compile(r"`{3,9}(?=[^`]*$)|~{3,9}")
_MACHINE = re.compile(
    r"""\[?\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d(?::\d\d|\]|\ [A-Z]{4})|\[?\d\d:\d\d:\d\d
    |[A-Z][a-z]{2}\ [ \d]?\d\ \d\d:\d\d:\d\d|\[\ {0,8}\d{1,12}(?:\.\d{1,9})?\]\ [A-Za-z]{1,20}:
    |(?:\[?[\d:.]{1,20}\]?\ )?\[?(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL|PASS(?:ED)?|FAIL(?:ED)?)\b
    |npm\ (?:ERR|WARN|warn|error)|(?:error|fatal|hint|remote|panic|warning)(?:\[\w{1,9}\])?:
    |Traceback\ \(|File\ "|at\ [\w.$<>]{1,120}\ ?\(|Caused\ by:|[\w.]{0,60}(?:Error|Exception|[a-z]Warning):
    |E\ {3}|[\w./\\-]{1,120}:\d{1,6}:|\$\ \w|>>>\ |diff\ --git|@@\ |\+\+\+\ |---\ a/|index\ [0-9a-f]{7}
    |(?:async\ )?(?:def|function|func|fn)\ \w{1,80}\(|class\ \w{1,80}\ ?[:({]|from\ [\w.]{1,80}\ import\b
    |import\ [\w.]{1,80};?$|(?:const|let|var)\ \w{1,80}\ ?[=:]|\#include|\#!/
    |[\w.]{1,60}\ [+]?=\ \S{1,80}$|SELECT\ |INSERT\ INTO|CREATE\ TABLE
    |[{}\])]{1,9}[,;]?$|\[?\{\ ?"|"[^"]{1,80}":\ ?["\d\[{tfn]|</?[a-zA-Z][^>]{0,120}>.{0,160}>$""",
    re.X,
)
_COMMENT = re.compile(r"#|//|/\*|\*/|--|\+|WARNING\b")
_WORDS = re.compile(rf"(?<!\S)(?:[^\W\d_][^\W\d_]{{0,19}}(?:['’]\w\w?)?,? ){{2}}[^\W\d_]{{2}}|[{CJK}]{{4}}")
_SYMBOL = re.compile(r"[{}\[\]()<>=;|\\/_:$@\"\t\d]")
_CODE_END = re.compile(r"(?:[{]|\);|\):|=.{1,80}[;)\]])$")


def look_of(line: str) -> Look:
    """Judge a line by its beginning, so that the cost does not grow with its length."""
    sample = line[:_SAMPLE]
    if _MACHINE.match(sample):
        return Look.MACHINE
    if sample.startswith(">") and not sample[1:2].isdigit():
        return Look.QUOTED
    if DIRECTIVE.match(sample) and not sample.endswith((";", "{")):
        return Look.PROSE
    if _COMMENT.match(sample):
        return Look.UNSURE
    symbols = len(_SYMBOL.findall(sample)) / len(sample)
    if _WORDS.search(sample):
        return Look.UNSURE if symbols > 0.25 or _CODE_END.search(sample) else Look.PROSE
    if BULLET.match(sample):
        return Look.UNSURE
    dense = len(sample) > 24 and (symbols > 0.25 or " " not in sample)
    return Look.MACHINE if dense or _CODE_END.search(sample) else Look.UNSURE


def typed_lines(text: str, within: Iterable[Span]) -> Iterator[Span]:
    """The lines that a person may have typed, in order."""
    lines = [line for span in within for line in _lines(text, *span)]
    paragraphs = list(_paragraphs(text, _unfenced(text, lines)))
    all_looks = [[look_of(text[start:end].rstrip()) for start, end in lines] for lines in paragraphs]
    listing = sum(looks.count(Look.MACHINE) for looks in all_looks) >= _LISTING_LINES
    for paragraph, looks in zip(paragraphs, all_looks, strict=True):
        pasted = _pasted(text, paragraph, looks, listing)
        for number, (start, end) in enumerate(paragraph):
            # An endless line may hold a paste and a typed sentence, so it is read sentence by sentence.
            endless = end - start > MAX_STATEMENT_CHARS and looks[number] is not Look.QUOTED
            if endless or not pasted[number]:
                yield start, end
            elif listing and end == lines[-1][1] and (typed := OPENER.search(text, start + 1, end)):
                # A paste that ends without a line break leaves the cursor on its last line.
                yield typed.start(), end


def _lines(text: str, start: int, end: int) -> list[Span]:
    """Every line, or of too many the two ends and those between that open with an instruction."""
    lines = [line.span() for line in islice(LINE.finditer(text, start, end), MAX_LINES + 1)]
    if len(lines) <= MAX_LINES:
        return lines
    head = lines[: MAX_LINES // 2]
    tail_at = head[-1][1] + len(text[head[-1][1] : end].rsplit("\n", MAX_LINES // 2)[0])
    between = islice(_NOTABLE_LINE.finditer(text, head[-1][1], tail_at), MAX_LINES // 4)
    tail = deque(LINE.finditer(text, tail_at, end), MAX_LINES // 2)
    return [*head, *(line.span(1) for line in between), *(line.span() for line in tail)]


def _unfenced(text: str, lines: list[Span]) -> Iterator[Span]:
    """Leave out fenced blocks. A fence that is never closed hides nothing, lest it swallow a rule."""
    fence = ""
    held: list[Span] = []
    for start, end in lines:
        line = text[start:end].rstrip()
        if not fence:
            if opening := _FENCE.match(line):
                fence = opening[0]
            elif line == '"""' and text[max(0, start - 4) : start].rstrip("\r\n").endswith((":", "：")):
                fence = line
            elif line.endswith("```") and line.count("```") == 1:
                fence = "```"
                yield start, start + len(line) - len(fence)
            else:
                yield start, end
        elif line.startswith(fence) and (rest := line.lstrip(fence[0]))[:1] in ("", " "):
            fence, held = "", []
            if rest := rest.lstrip():
                yield start + len(line) - len(rest), end
        elif line.endswith(fence):
            fence, held = "", []
        else:
            held.append((start, end))
    yield from held


def _paragraphs(text: str, lines: Iterable[Span]) -> Iterator[list[Span]]:
    paragraph: list[Span] = []
    for start, end in lines:
        if paragraph and text.count("\n", paragraph[-1][1], start) > 1:
            yield paragraph
            paragraph = []
        paragraph.append((start, end))
    if paragraph:
        yield paragraph


def indent_at(text: str, start: int) -> int:
    before = text[max(0, start - 16) : start]
    return len(before.expandtabs(4)) - len(before.rstrip(" \t").expandtabs(4))


def _pasted(text: str, paragraph: list[Span], looks: list[Look], listing: bool) -> list[bool]:
    """A paste is a run of lines without prose, of which at least one is plainly not typed."""
    if Look.MACHINE not in looks and Look.QUOTED not in looks:
        aside = all(_is_aside(text, start) for start, _ in paragraph) if listing else False
        return [aside] * len(looks)
    in_diff = any(text.startswith("@@ ", start) for start, _ in paragraph)

    def typed(number: int) -> bool:
        start = paragraph[number][0]
        if indent_at(text, start) >= (1 if in_diff else 2) and (in_diff or not BULLET.match(text, start)):
            return False
        if BULLET.match(text, start) or text[start] == "-":
            return not in_diff
        return looks[number] is Look.PROSE

    pasted: list[bool] = []
    for prose, numbers in groupby(range(len(looks)), typed):
        run = list(numbers)
        plain = [number for number in run if looks[number] in (Look.MACHINE, Look.QUOTED)]
        if prose or not plain or (not listing and _lone(paragraph, looks, plain)):
            pasted += [False] * len(run)
        else:
            # A last short line such as "no sudo" is more often the user's than the program's.
            last = paragraph[-1][0]
            typed_last = looks[-1] is Look.UNSURE and text[last].isalpha() and not indent_at(text, last)
            # So is one such as "now this" that opens the turn.
            typed_first = looks[0] is Look.UNSURE and not paragraph[0][0] and text[0].isalpha()
            pasted += [not ((typed_last and n == len(looks) - 1) or (typed_first and not n)) for n in run]
    return pasted


def _is_aside(text: str, start: int) -> bool:
    return bool(_COMMENT.match(text, start)) or (
        indent_at(text, start) >= 2 and not BULLET.match(text, start)
    )


def _lone(paragraph: list[Span], looks: list[Look], plain: list[int]) -> bool:
    """One short line that looks like code may be a setting that the user typed. The encoder decides."""
    start, end = paragraph[plain[0]]
    return len(plain) == 1 and looks[plain[0]] is Look.MACHINE and end - start < _SHORT_PASTE
