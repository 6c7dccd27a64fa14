"""Finds a string in requests. A piece that many requests share is read once, so the work follows new content."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from ledger.language.masking import MASK, mask
from ledger.pieces import NO_PAGE, split_digests
from ledger.store.content import blobs
from ledger.store.content.requests import Logged
from ledger.store.content.search import fold, straightened
from ledger.store.database import Database
from ledger.text import unescaped

Look = Callable[[str], str]
"""Takes a piece as people would read it, and returns an excerpt, or "" for no match."""

_MOST_REMEMBERED = 50_000
_AROUND = 50


def looking_for(text: str, *, ignore_case: bool, raw: bool) -> Look:
    """Finds a string as it is written, with quotes of either shape. The excerpt is masked unless `raw`."""

    plain = fold if ignore_case else straightened
    wanted = plain(text)

    def place(piece: str) -> int:
        return plain(piece).find(wanted)

    def look(piece: str) -> str:
        if place(piece) < 0:
            return ""
        # It is masked before it is cut, since a part of a credential is not recognised.
        shown = piece if raw else mask(piece)
        at = place(shown)
        return MASK if at < 0 else shown[max(at - _AROUND, 0) : at + len(text) + _AROUND]

    return look


class Grep:
    def __init__(self, database: Database, look: Look) -> None:
        self._database, self._look = database, look
        self._seen: dict[tuple[str, bytes], str] = {}

    def in_body(self, logged: Logged) -> str:
        """An excerpt from what the client sent."""
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()
        recipe = logged.request.body
        with suppress(blobs.NotKept):
            return (
                self._in_pieces(logged.session, split_digests(recipe.head))
                or self._in_pages(logged.session, recipe.page or NO_PAGE)
                or self._in_pieces(logged.session, split_digests(recipe.rest))
            )
        return ""

    def in_pins(self, logged: Logged) -> str:
        with suppress(blobs.NotKept):
            return self._in_pieces(logged.session, [splice.blob for splice in logged.request.splices])
        return ""

    def in_text(self, text: str) -> str:
        # A tool call's arguments are JSON within JSON.
        return self._look(text) or (self._look(unescaped(text)) if "\\" in text else "")

    def _in_pages(self, session: str, page: bytes) -> str:
        unread = []
        while page != NO_PAGE and (session, page) not in self._seen:
            before, pieces = blobs.read_page(self._database, session, page)
            unread.append((page, pieces))
            page = before
        found = self._seen.get((session, page), "")
        for page, pieces in reversed(unread):
            found = self._seen[session, page] = found or self._in_pieces(session, pieces)
        return found

    def _in_pieces(self, session: str, digests: Sequence[bytes]) -> str:
        new = [digest for digest in digests if (session, digest) not in self._seen]
        for digest, piece in zip(new, blobs.read(self._database, session, new), strict=True):
            self._seen[session, digest] = self.in_text(unescaped(piece.decode(errors="replace")))
        return next(filter(None, (self._seen[session, digest] for digest in digests)), "")
