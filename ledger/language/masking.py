"""Masks strings that look like credentials, for pins, terminals, pages and exports."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise, takewhile

from ledger.errors import NotAllowed
from ledger.language.credentials import credentials_in
from ledger.text import shortened

MASK = "[masked]"
LONGEST_CREDENTIAL = 20_000

_STRING = re.compile(r'("(?:[^"\\]++|\\.?)*+"?)', re.DOTALL)
_DELTA = re.compile(r'"(delta|content|text|thinking|reasoning|reasoning_content|arguments|partial_json)": ?$')
_WORD = re.compile(r"\w+")
_REMEDY = "Keep the words next to it as they were, type the value in its place, or take it out."
_LONGEST_LINE = 200
_LEAD = 40
_MOST_CLEAN = 100_000
_MOST_RESTORED = 200


def mask(text: str) -> str:
    return _mask_parts([text])[0]


def masked_slice(text: str, start: int, stop: int) -> str:
    """Masked in its surroundings, since a cut can leave too little of a credential to know it by."""
    before, after = text[max(start - LONGEST_CREDENTIAL, 0) : start], text[stop : stop + LONGEST_CREDENTIAL]
    return _mask_parts([before, text[start:stop], after])[1]


def unmask(edited: str, original: str) -> str:
    """Put the credentials back into a text that was edited in its masked form.

    Each mask stands for the value that had the most like words around it. It refuses where that is unclear.
    """
    spans = credential_spans(original) if MASK in edited else []
    if not spans:
        return edited
    old, new = mask(original).split(MASK), edited.split(MASK)
    if old == new:
        return original
    values, position = [], 0
    for start, end in [*spans, (len(original), len(original))]:
        values += [*[MASK] * original.count(MASK, position, start), original[start:end]]
        position = end
    if max(len(old), len(new)) > _MOST_RESTORED:
        raise NotAllowed(f"A text with over {_MOST_RESTORED} masked values cannot be edited. Write it anew.")
    before = _surroundings(old)
    restored = new[0]
    for index, around in enumerate(_surroundings(new)):
        likeness = [sum(map(_words_in_common, around, other)) for other in before]
        most = max(likeness)
        best = [place for place, score in enumerate(likeness) if score == most]
        if len(old) == len(new) and index in best:
            best = [index]
        if len({values[place] for place in best}) > 1:
            raise NotAllowed(f"It is not clear which hidden value {MASK} stands for. {_REMEDY}")
        restored += values[best[0]] + new[index + 1]
    if mask(restored).count(MASK) < edited.count(MASK):
        raise NotAllowed(f"Among its new words, the value behind {MASK} would no longer be hidden. {_REMEDY}")
    return restored


def _surroundings(parts: Sequence[str]) -> list[tuple[list[str], list[str]]]:
    """For each mask, the words of its line that come before it and after it, nearest first."""
    return [
        (_WORD.findall(before.rpartition("\n")[2])[::-1], _WORD.findall(after.partition("\n")[0]))
        for before, after in pairwise(parts)
    ]


def _words_in_common(ours: list[str], theirs: list[str]) -> int:
    return len(list(takewhile(bool, map(str.__eq__, ours, theirs))))


def credential_spans(text: str) -> list[tuple[int, int]]:
    """Where each credential starts and ends, in order. Those that overlap are joined."""
    spans: list[tuple[int, int]] = []
    for start, end in sorted(credentials_in(text)):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def _mask_parts(parts: Sequence[str]) -> list[str]:
    """The parts of one text. A credential is masked where it starts, and taken out of the parts that it runs into."""
    text = "".join(parts)
    spans = credential_spans(text)[::-1]
    masked, position, stop = [], 0, 0
    for part in parts:
        kept, stop = [], stop + len(part)
        while spans and spans[-1][0] < stop:
            start, end = spans.pop()
            kept += [text[position:start], MASK]
            position = end
        masked.append("".join([*kept, text[position:stop]]))
        position = max(position, stop)
    return masked


def mask_json(text: str, *, streamed: bool = False, clean: set[int] | None = None) -> str:
    """JSON, or a stream of it, that stays valid. Only strings that hold a credential are written anew.

    In a stream, a credential may be spread over many deltas. `clean` remembers harmless strings between calls.
    """
    parts, clean = _STRING.split(text), set() if clean is None else clean
    if len(clean) > _MOST_CLEAN:
        clean.clear()
    deltas: defaultdict[str, list[int]] = defaultdict(list)
    for index in range(1, len(parts), 2):
        lead = "".join(part[-_LEAD:] for part in parts[max(index - 2, 0) : index])
        if streamed and (delta := _DELTA.search(lead)):
            deltas[delta[1]].append(index)
        elif (key := hash((lead, parts[index]))) not in clean and not _mask_strings(parts, [index], lead):
            clean.add(key)
    for indexes in deltas.values():
        _mask_strings(parts, indexes, "")
    parts[::2] = (gap if len(gap) < len(MASK) else mask(gap) for gap in parts[::2])
    return "".join(parts)


def _mask_strings(parts: list[str], indexes: list[int], lead: str) -> bool:
    try:
        values, write = [json.loads(parts[index]) for index in indexes], json.dumps
    except ValueError:
        values, write = [parts[index] for index in indexes], None
    masked = _mask_parts([f'{lead}"' if write else lead, *values, '"'])[1:-1]
    for index, value, new in zip(indexes, values, masked, strict=True):
        if new != value:
            parts[index] = write(new) if write else new
    return masked != values


def clipped(text: str, most: int = _LONGEST_LINE) -> str:
    """One line, masked before it is cut, since half a credential is no longer recognised."""
    return shortened(" ".join(mask(text[: 4 * most]).split()), most)
