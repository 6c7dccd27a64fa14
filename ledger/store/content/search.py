"""Searches a session's archive by reading it.

There is no index: it would slow every request, keep words that were erased, and differ between databases.
A few chunks are in memory at a time, however large an item is.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from ledger.errors import NotAllowed, NotFound
from ledger.language.masking import masked_slice
from ledger.pieces import split_digests
from ledger.recovery.history import is_echo
from ledger.store.content import blobs
from ledger.store.content.archive import Archived
from ledger.store.content.blobs import ITEM_CHUNK
from ledger.store.database import Database

MAX_QUERY = 500
MAX_TERMS = 12
_TERM = re.compile(r'"([^"]+)"(?!\S)|(\S+)')
_BATCH_ITEMS = 128
_BATCH_CHARACTERS = 2 * ITEM_CHUNK
_BEFORE, _AFTER = 120, 240
_OPENING = 400

_QUOTE = re.compile("(['\"])")
_QUOTES = {"'": r"(?:'|\\u201[89ab]|\\u0027)", '"': r'(?:"|\\\\{0,2}"|\\u201[cdef])'}
_CURLY = {"‘’‚‛": "'", "“”„‟": '"'}

Term = tuple[re.Pattern[str], ...]
"""The spellings of one word or phrase, in folded text."""


@dataclass(frozen=True, slots=True)
class Match:
    archived: Archived
    at: int
    """The character at which the first term stands."""
    around: str
    """With credentials masked."""
    opening: str

    @property
    def is_echo(self) -> bool:
        """It is only the use of standfast's own tools."""
        item = self.archived.item
        return is_echo(item.role, item.tool, self.opening, self.archived.holder)


def straightened(text: str) -> str:
    """With straight quotes in place of curly ones, which keyboards and models put in unasked."""
    for curly, straight in _CURLY.items():
        for quote in curly:
            # Looking is several times quicker than replacing nothing.
            text = text.replace(quote, straight) if quote in text else text
    return text


def fold(text: str) -> str:
    """Lower case and straight quotes, with every character in its place."""
    return text.lower() if text.isascii() else straightened(text.replace("İ", "i").lower().replace("ς", "σ"))


def term(words: str) -> Term:
    # Tool calls, and many results, are JSON, in which a quote or a Chinese word is spelt with escapes.
    pieces = [
        [_QUOTES[piece]] * 3 if piece in _QUOTES else [re.escape(fold(way)) for way in _spellings(piece)]
        for piece in _QUOTE.split(straightened(words))
    ]
    return tuple(map(re.compile, dict.fromkeys(map("".join, zip(*pieces, strict=True)))))


def _spellings(words: str) -> tuple[str, str, str]:
    return words, json.dumps(words, ensure_ascii=False)[1:-1], json.dumps(words)[1:-1]


def terms_of(query: str) -> list[Term]:
    """Words in any order, and phrases in double quotes."""
    found = [phrase or word for phrase, word in _TERM.findall(straightened(query[:MAX_QUERY]))]
    if not 0 < len(found) <= MAX_TERMS or len(query) > MAX_QUERY:
        raise NotAllowed(
            f"A search takes 1 to {MAX_TERMS} words or quoted phrases, in at most {MAX_QUERY} characters. "
            "Give a distinctive part of what you want, such as an id or a file name."
        )
    return [term(words) for words in found]


def matches(database: Database, among: Iterable[Archived], terms: Sequence[Term]) -> Iterator[Match]:
    """The items that hold every term, in the order given."""
    overlap = max(len(spelling.pattern) for spellings in terms for spelling in spellings) + _BEFORE
    for archived, chunks in contents(database, among):
        missing, tail, read, opening, at, around = list(terms), "", 0, "", 0, ""
        for chunk in chunks:
            text, opening = tail + chunk, opening or chunk[:_OPENING]
            folded = fold(text)
            for wanted in list(missing):
                place = next(
                    (found.start() for spelling in wanted if (found := spelling.search(folded))), None
                )
                if place is not None:
                    missing.remove(wanted)
                    if wanted is terms[0]:
                        at, around = read - len(tail) + place, _around(text, place)
            if not missing:
                yield Match(archived, at, around, opening)
                break
            tail, read = text[-overlap:], read + len(chunk)


def _around(text: str, place: int) -> str:
    start = max(place - _BEFORE, 0)
    start = text.rfind("\n", start, place) + 1 or start
    cut = "…" if start and text[start - 1] != "\n" else ""
    return cut + masked_slice(text, start, place + _AFTER)


def contents(database: Database, among: Iterable[Archived]) -> Iterator[tuple[Archived, Iterable[str]]]:
    """Each item with its text, chunk by chunk. One whose content is not kept has no chunks."""
    for holder, held in groupby(among, lambda archived: archived.holder):
        for batch in _batches(held):
            small = [a.item.blobs for a in batch if 0 < a.item.characters <= ITEM_CHUNK]
            packed = blobs.fetch(database, holder, small)
            for archived in batch:
                if archived.item.characters > ITEM_CHUNK:
                    yield archived, _chunks(database, archived)
                else:
                    digest = archived.item.blobs
                    yield archived, [blobs.unpack(packed, digest).decode()] if digest in packed else []


def check_kept(database: Database, holder: str) -> None:
    """A search that had nothing to read must not pass for one that found nothing."""
    if not database.rows("SELECT 1 FROM blobs WHERE session = ? LIMIT 1", (holder,)):
        raise NotFound("This session's content is not kept: it was erased, or the archive holds only hashes.")


def _batches(items: Iterable[Archived]) -> Iterator[list[Archived]]:
    batch, size = [], 0
    for archived in items:
        batch.append(archived)
        size += archived.item.characters
        if len(batch) == _BATCH_ITEMS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _chunks(database: Database, archived: Archived) -> Iterator[str]:
    with suppress(blobs.NotKept):
        for digest in split_digests(archived.item.blobs):
            (chunk,) = blobs.read(database, archived.holder, [digest])
            yield chunk.decode()
