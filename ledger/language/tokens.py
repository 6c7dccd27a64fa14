"""What the encoder sees of a turn, and of an earlier statement beside a turn. Training shares this file."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from sentencepiece import SentencePieceProcessor

from ledger.language.terms import terms
from ledger.sessions.entry import Turn

WINDOW = 192
_OVERLAP = 32
_MOST_WINDOWS = 16
_PASTE_CHARS = 24
_QUESTION, _EARLIER, _LATER = 48, 48, 80
_UNENCODABLE = re.compile("[\0\ud800-\udfff]")


class Role(IntEnum):
    """Added to each token, since the vocabulary knows no line breaks and no speakers."""

    MARK = 0
    TYPED = 1
    LINE_START = 2
    PASTED = 3
    QUESTION = 4
    LAST_TURN = 5
    TURN_BEFORE_LAST = 6
    OLDER = 7
    SHARED = 8
    """In a pair: the turn uses a word of the earlier statement."""


class Token(NamedTuple):
    id: int
    role: Role
    start: int = -1
    """Its offset in the turn's text, where this window is the one to judge it."""
    end: int = -1


class Tokenizer:
    def __init__(self, model: bytes) -> None:
        self._pieces = SentencePieceProcessor(model_proto=model)
        self._open, self._close = (
            Token(n, Role.MARK) for n in (self._pieces.bos_id(), self._pieces.eos_id())
        )

    def windows(self, turn: Turn) -> list[list[Token]]:
        """Of too long a turn, those at its two ends."""
        own, asked = list(self._of_turn(turn)), self._context(turn.question, Role.QUESTION)[-_QUESTION:]
        starts = list(range(0, len(own), WINDOW))
        del starts[_MOST_WINDOWS - 4 : -4]
        windows = []
        for start in starts:
            before = [Token(t.id, t.role) for t in own[start - _OVERLAP : start]] if start else asked
            windows.append([self._open, *before, *own[start : start + WINDOW], self._close])
        return windows

    def pair(self, earlier: str, turns_ago: int, turn: Turn) -> list[Token]:
        role = Role(min(Role.LAST_TURN + turns_ago - 1, Role.OLDER))
        later = [token for token in self._of_turn(turn) if token.role is not Role.PASTED]
        del later[_LATER // 2 : -_LATER // 2]
        before = self._context(earlier, role)[:_EARLIER]
        pieces = {token.id: self._pieces.id_to_piece(token.id).strip("▁") for token in before}
        words = {number for number, piece in pieces.items() if terms(piece)}
        later = [token._replace(role=Role.SHARED) if token.id in words else token for token in later]
        return [self._open, *before, self._close, *later, self._close]

    def _context(self, text: str, role: Role) -> list[Token]:
        return [Token(number, role) for number in self._pieces.encode(_UNENCODABLE.sub(" ", text))]

    def _of_turn(self, turn: Turn) -> Iterator[Token]:
        after = 0
        for part in turn.parts:
            offset, after = after, after + len(part.text)
            # It is enough to see that something was pasted.
            text = part.text if not part.pasted else "" if part.cut else part.text[:_PASTE_CHARS]
            for line in _UNENCODABLE.sub(" ", text).splitlines(keepends=True):
                found = self._pieces.encode(line, return_type="offset_mapping")
                for index, (start, end) in enumerate(found["offsets"]):
                    role = Role.PASTED if part.pasted else Role.TYPED if index else Role.LINE_START
                    yield Token(found["ids"][index], role, offset + start, offset + end)
                offset += len(line)
