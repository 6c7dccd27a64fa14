"""The tags around a pin, which quoted text can neither close nor forge."""

import re

from ledger.language.masking import mask

OPENING = b"<standfast"
NOTE = "[standfast] Stopped"
"""Starts the line that a reply holds in place of a stopped call."""
SENT_BACK = "[standfast] Sent the agent back to work"
"""Starts the line that a streamed reply holds between two of the gate's attempts."""
_NOTES = re.compile(rf"(?:{re.escape(NOTE)} call \d+,|{re.escape(SENT_BACK)}) .*")
_TAG = re.compile(r"[<＜﹤〈](?=[^\w<＜﹤〈]*+(?:standfast|pasted))", re.IGNORECASE)
_OPEN = re.compile(r"<standfast[ >]")
_CLOSE = "</standfast>"
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f\u200b\u2060\ufeff\u202a-\u202e\u2066-\u2069\xad\U000e0000-\U000e007f]"
)


def wrap(number: int, kind: str, lines: list[str]) -> str:
    # The number makes each pin's text its own, so a model never reads the same pin twice.
    return "\n".join([f'<standfast pin="{number}" kind="{kind}">', *lines, _CLOSE])


def quote(text: str) -> str:
    """Text on one line, so that it cannot pass for another entry or a heading, and without credentials."""
    return _TAG.sub("‹", " ".join(mask(_INVISIBLE.sub("", text)).split()))


def _spans(text: str) -> list[tuple[int, int]]:
    spans, position = [], 0
    while (opening := _OPEN.search(text, position)) and (end := text.find(_CLOSE, opening.end())) >= 0:
        position = end + len(_CLOSE)
        spans.append((opening.start(), position))
    return spans


def pins_in(text: str) -> list[str]:
    return [text[start:end] for start, end in _spans(text)]


def without_pins(text: str) -> str:
    """A pin or a note that comes back is never the user's words."""
    text = _NOTES.sub("", text) if "[standfast] " in text else text
    cuts = [0, *(cut for span in _spans(text) for cut in span), len(text)]
    if len(cuts) == 2:
        return text
    return "\n".join(text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)).strip()
