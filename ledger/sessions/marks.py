"""Marks: numbers by which a later request is traced to its session. They hold no text."""

import hashlib
import re
from collections.abc import Iterable

from ledger.prompt import Prompt, fingerprint

# Wrappers, role labels and JSON quoting all cut at these, so a sentence reads the same inside any of them.
_BREAK = re.compile(r"""\\[nrt"]|[\n\r.!?:<>"\[\]。！？：；]""")
_SHORTEST_PHRASE = 12
_MOST_READ = 100_000


def name_mark(kind: str, name: str) -> int:
    """The mark of an id. A client picks its ids, so this hash is one that resists collisions."""
    digest = hashlib.sha256(f"{kind} {name}".encode(errors="replace")).digest()
    return int.from_bytes(digest[:8]) >> 1


def keys_mark(keys: Iterable[int]) -> int:
    return fingerprint(" ".join(map(str, keys)))


def _sentences(text: str) -> list[str]:
    if len(text) > _MOST_READ:
        text = f"{text[: _MOST_READ // 2]}\n{text[-_MOST_READ // 2 :]}"
    pieces = (piece.strip(" \t-*#") for piece in _BREAK.split(text))
    return [piece for piece in pieces if len(piece.encode(errors="replace")) >= _SHORTEST_PHRASE]


def phrases_in(text: str) -> list[int]:
    return list(dict.fromkeys(map(fingerprint, _sentences(text))))


def telling_phrases(text: str, most: int) -> tuple[int, ...]:
    """The longest sentences, which are the least likely to stand in another conversation too."""
    longest = sorted(dict.fromkeys(_sentences(text)), key=len, reverse=True)
    return tuple(map(fingerprint, longest[:most]))


def bytes_held(text: str, phrases: tuple[int, ...]) -> int:
    held = {sentence for sentence in _sentences(text) if fingerprint(sentence) in phrases}
    return len("".join(held).encode(errors="replace"))


def share_held(phrases: tuple[int, ...], found: set[int]) -> float:
    return sum(phrase in found for phrase in phrases) / len(phrases) if phrases else 0.0


def response_mark(response: str) -> int:
    return name_mark("response", response)


def retry_mark(prompt: Prompt) -> int:
    return keys_mark((1, *prompt.keys))


def summary_mark(phrase: int) -> int:
    return keys_mark((0, phrase))
