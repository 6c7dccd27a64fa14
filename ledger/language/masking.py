"""Masks strings that look like credentials, for pins, terminals, pages and exports."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

from ledger.language.credentials import credentials_in
from ledger.text import shortened

MASK = "[masked]"
LONGEST_CREDENTIAL = 20_000

_STRING = re.compile(r'("(?:[^"\\]++|\\.?)*+"?)', re.DOTALL)
_DELTA = re.compile(r'"(delta|content|text|thinking|reasoning|reasoning_content|arguments|partial_json)": ?$')
_LONGEST_LINE = 200
_LEAD = 40
_MOST_CLEAN = 100_000


def mask(text: str) -> str:
    return _mask_parts([text])[0]


def masked_slice(text: str, start: int, stop: int) -> str:
    """Masked in its surroundings, since a cut can leave too little of a credential to know it by."""
    before, after = text[max(start - LONGEST_CREDENTIAL, 0) : start], text[stop : stop + LONGEST_CREDENTIAL]
    return _mask_parts([before, text[start:stop], after])[1]


def _mask_parts(parts: Sequence[str]) -> list[str]:
    """The parts of one text. A credential is masked where it starts, and taken out of the parts that it runs into."""
    text = "".join(parts)
    spans: list[tuple[int, int]] = []
    for start, end in sorted(credentials_in(text)):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    spans.reverse()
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
