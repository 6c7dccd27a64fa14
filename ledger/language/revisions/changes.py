"""Read a new turn for the changes that it asks for, before looking at what stands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ledger.language.revisions import cues
from ledger.language.revisions.clauses import Clause, Word, clauses
from ledger.language.terms import fold

LONGEST_STATEMENT = 1000
MOST_STATEMENTS = 64

Move = Literal[
    "withdraw", "forget", "undo", "permit", "release", "swap", "state", "narrow", "exception", "once"
]
_QUOTED = re.compile(
    r"\"[^\"]{1,300}\"|“[^“”]{1,300}”|「[^「」]{1,300}」|(?<!\w)'[^']{1,300}'(?!\w)|`[^`]{1,300}`"
)


@dataclass(frozen=True, slots=True)
class Change:
    by: int
    move: Move
    clause: Clause
    rejected: tuple[Word, ...]  # the X of "instead of X"
    corrects: bool  # the turn says that it goes back on something


def changes(statements: Sequence[str]) -> Iterator[Change]:
    """The changes in the first and last statements of a turn; a paste lies between them."""
    numbered = list(enumerate(statements))
    if len(numbered) > MOST_STATEMENTS:
        numbered = numbered[: MOST_STATEMENTS // 2] + numbered[-MOST_STATEMENTS // 2 :]
    spoken = [(by, own) for by, statement in numbered if (own := own_words(statement))]
    once = any(cues.ONCE.search(own) for _, own in spoken)
    corrects = False
    for by, own in spoken:
        if cues.QUESTION.search(own) or cues.UNREAL.search(own):
            continue
        for clause in clauses(statements[by]):
            text = _unquoted(clause.text).strip(" .!。")
            corrects = corrects or bool(cues.CORRECTS.search(text))
            if cues.KEPT.search(text):
                continue
            rejected = _rejected(clause)
            move = _move(text, corrects, bool(rejected))
            if once or cues.THIS_TIME.search(own):
                move = "once"
            elif cues.EXCEPTION.search(own) or cues.LOCAL.search(text):
                move = "exception"
            yield Change(by, move, clause, rejected, corrects)


def own_words(statement: str) -> str:
    """The statement folded, without what it quotes; empty if it is too long to be a revision."""
    if len(statement) > LONGEST_STATEMENT or statement.lstrip().startswith(">"):
        return ""
    return _unquoted(fold(statement).lower()).strip()


def _unquoted(text: str) -> str:
    return _QUOTED.sub("_", text)


def _move(text: str, corrects: bool, rejects: bool) -> Move:
    if cues.THAT.search(text):
        return "undo"
    if cues.WITHDRAWN.search(text):
        return "withdraw"
    if cues.NARROWS.search(text):
        return "narrow"
    if cues.RELEASED.search(text):
        return "release"
    if cues.FORGOTTEN.search(text):
        return "forget"
    if cues.PERMITS.search(text) and (corrects or cues.NOW.search(text)):
        return "permit"
    if (corrects or rejects or cues.CHANGES.search(text)) and not cues.ADDED.search(text):
        return "swap"
    return "state"


def _rejected(clause: Clause) -> tuple[Word, ...]:
    found = cues.REJECTED.search(clause.text)
    if not found or not found.lastgroup:
        return ()
    start, end = found.span(found.lastgroup)
    return tuple(word for word in clause.words if start <= word.start < end)
