"""What the ledger keeps of a turn beside its archive: the typed text whole, and the two ends of each paste."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ledger.language.cutting import cues
from ledger.language.cutting.pastes import BULLET, Look, look_of, typed_lines
from ledger.language.cutting.sentences import MAX_STATEMENT_CHARS, Span, sentences
from ledger.language.masking import MASK, mask, masked_slice
from ledger.sessions.entry import Part

MAX_TURN_CHARS = 2_000_000
MAX_TYPED_CHARS = 12_000
"""More prose than this in one turn is taken to hold a pasted document."""
MAX_TYPED_LINES = 300
PASTE_CHARS = 300
_DOCUMENT_EDGE = 1_500
_MOST_SENTENCES = 4_000
_DIGITS = re.compile(r"\d+")
_SPACE = re.compile(r"\s")


def parts_of(text: str) -> tuple[Part, ...]:
    """The work is linear in the turn's length, and the result is bounded."""
    half = MAX_TURN_CHARS // 2
    within = [(0, len(text))] if len(text) <= MAX_TURN_CHARS else [(0, half), (len(text) - half, len(text))]
    parts: list[Part] = []
    position = 0
    typed = _chosen(text, [span for line in typed_lines(text, within) for span in _prose(text, line)])
    for start, end in [*typed, (len(text), len(text))]:
        gap = text[position:start]
        if gap.strip(" \t\r\n\ufeff,，;；、"):
            parts += _paste(gap)
            gap = ""
        words = gap[-MAX_STATEMENT_CHARS:] + text[start:end]
        if parts and not parts[-1].pasted:
            words = parts.pop().text + words
        parts += [Part(words)] if words else []
        position = end
    return tuple(parts)


def ends_of(text: str, most: int) -> tuple[str, str]:
    """A long text's start and end, in whole words where it has any."""
    head, tail = text[: 2 * most // 3], text[-most // 3 :]
    if last := _SPACE.search(head[::-1]):
        head = head[: len(head) - last.start()]
    if first := _SPACE.search(tail):
        tail = tail[first.start() :]
    return head, tail


def splits_a_credential(text: str, start: int, stop: int) -> bool:
    """Whether this slice holds a credential that masking would miss without the text around it."""
    return mask(text[start:stop]) != masked_slice(text, start, stop)


def _paste(text: str) -> list[Part]:
    if len(text) <= PASTE_CHARS:
        return [Part(text, pasted=True)]
    head, tail = ends_of(text, PASTE_CHARS)
    start = len(text) - len(tail)
    return [
        Part(_end(text, 0, len(head)), pasted=True),
        Part(_end(text, start, len(text)), pasted=True, cut=start - len(head)),
    ]


def _end(text: str, start: int, stop: int) -> str:
    if splits_a_credential(text, start, stop):
        return masked_slice(text, start, stop).strip() or MASK
    return text[start:stop]


def _prose(text: str, line: Span) -> Iterator[Span]:
    """An endless line may hold a paste and a typed sentence, so it is judged sentence by sentence."""
    if line[1] - line[0] <= MAX_STATEMENT_CHARS:
        yield line
        return
    found = list(islice(sentences(text, *line), _MOST_SENTENCES))
    if len(found) == _MOST_SENTENCES:
        found += list(sentences(text, max(found[-1][1], line[1] - _DOCUMENT_EDGE), line[1]))[1:]
    yield from (span for span in found if look_of(text[slice(*span)]) is not Look.MACHINE)


def _chosen(text: str, spans: list[Span]) -> list[Span]:
    """Of a long document: its two ends, and whatever opens like an instruction."""
    if len(spans) <= MAX_TYPED_LINES and sum(end - start for start, end in spans) <= MAX_TYPED_CHARS:
        return spans

    def shape(span: Span) -> str:
        return _DIGITS.sub("0", text[span[0] : min(span[1], span[0] + 80)])

    def from_edge(span: Span) -> int:
        return min(span[0], len(text) - span[1])

    def instructs(span: Span) -> bool:
        bullet = BULLET.match(text, *span)
        return bool(cues.BINDING.search(text, *span) if bullet else cues.DIRECTIVE.match(text, *span))

    # Text that a program repeats is not typed. A list of rules that differ in a number may be.
    shapes = Counter(map(shape, spans))
    wanted = [s for s in spans if instructs(s) or (from_edge(s) < _DOCUMENT_EDGE and shapes[shape(s)] < 3)]
    room = MAX_TYPED_CHARS
    nearest = sorted(wanted, key=from_edge)[:MAX_TYPED_LINES]
    return sorted(span for span in nearest if (room := room - (span[1] - span[0])) >= 0)
