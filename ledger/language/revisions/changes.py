"""Read a new turn for the changes that it asks for, before looking at what stands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ledger.language.revisions import cues
from ledger.language.revisions.clauses import Clause, Word, clauses
from ledger.language.terms import fold

LONGEST_STATEMENT = 1000
MOST_STATEMENTS = 32
MOST_CHANGES = 32

Move = Literal["withdraw", "forget", "undo", "permit", "release", "swap", "narrow", "state"]
_QUOTED = re.compile(
    r"\"[^\"]{1,300}\"|“[^“”]{1,300}”|「[^「」]{1,300}」|(?<!\w)'[^']{1,300}'(?!\w)|`[^`]{1,300}`"
)


@dataclass(frozen=True, slots=True)
class Change:
    by: int
    move: Move
    clause: Clause
    subject: tuple[Word, ...]  # what it is about: the clause's words, without the rejected ones
    rejected: tuple[Word, ...]  # the X of "instead of X"
    context: tuple[Word, ...]  # the words of the clause before, which "it" may stand for
    following: tuple[Word, ...]  # the words of the clause after
    corrects: bool  # the turn says that it goes back on something
    lasting: bool  # "from now on"
    dated: bool  # "now", "again"
    limited: Literal["once", "exception"] | None  # it holds for one occasion or place, so retires nothing

    @property
    def values(self) -> list[Word]:
        """The values on offer. In "move Monday's call to 3pm", Monday only says which call."""
        values = [word for word in self.subject if word.measure]
        verb = cues.CHANGES.search(self.clause.text)
        return [word for word in values if verb and word.start >= verb.end()] or values

    @property
    def keys(self) -> frozenset[str]:
        """A standing clause with none of these has nothing to do with the change."""
        words = (*self.subject, *self.rejected, *self.context)
        return frozenset(key for word in words for key in (*word.keys, word.kind) if key)


def changes(statements: Sequence[str]) -> list[Change]:
    """The changes in the first and last statements of a turn; a paste lies between them."""
    numbered = list(enumerate(statements))
    if len(numbered) > MOST_STATEMENTS:
        numbered = numbered[: MOST_STATEMENTS // 2] + numbered[-MOST_STATEMENTS // 2 :]
    turn = "\n".join(own_words(statement) for _, statement in numbered)
    if cues.DISOWNED.search(turn):
        return []
    found = list(_read([(by, statement) for by, statement in numbered if _is_meant(statement)]))
    found.sort(key=lambda change: change.move == "state")
    if cues.ONCE.search(turn):
        found = [replace(change, limited="once") for change in found]
    return found[:MOST_CHANGES]


def own_words(statement: str) -> str:
    """The statement folded, without what it quotes; empty if it is too long to be a revision."""
    if len(statement) > LONGEST_STATEMENT or statement.lstrip().startswith(">"):
        return ""
    return _QUOTED.sub("_", fold(statement).lower()).strip()


def rejected_words(clause: Clause) -> tuple[Word, ...]:
    found = cues.REJECTED.search(clause.text)
    if not found or not found.lastgroup:
        return ()
    start, end = found.span(found.lastgroup)
    return tuple(word for word in clause.words if start <= word.start < end)


def _is_meant(statement: str) -> bool:
    own = own_words(statement)
    return bool(own) and not cues.QUESTION.search(own) and not cues.UNREAL.search(own)


def _read(statements: list[tuple[int, str]]) -> Iterator[Change]:
    parts = [(by, own_words(text), clause) for by, text in statements for clause in clauses(text)]
    corrects = False
    earlier: Clause | None = None
    for number, (by, own, clause) in enumerate(parts):
        text = _QUOTED.sub("_", clause.text).strip(" .!。")
        corrects = corrects or bool(cues.CORRECTS.search(text))
        rejected = rejected_words(clause)
        subject = tuple(word for word in clause.words if word not in rejected)
        move = _move(text, corrects, bool(rejected))
        context = earlier.words if earlier else ()
        if move in ("undo", "withdraw") and (move == "undo" or not subject) and earlier:
            # "I said no emojis. Forget that." names its rule; "Add a cache. No, scratch that." names none.
            recalled = cues.RECALLS.search(earlier.text) and not cues.KEPT.search(earlier.text)
            move, subject = ("withdraw", context) if recalled else ("state", ())
        limited: Literal["once", "exception"] | None = None
        if cues.THIS_TIME.search(own) or cues.THIS_MOMENT.search(text):
            limited = "once"
        elif cues.EXCEPTION.search(own) or cues.LOCAL.search(text):
            limited = "exception"
        matters = move != "state" or limited or any(word.measure for word in subject)
        if matters and not cues.KEPT.search(text) and text.replace("_", "").strip() in own.replace("_", ""):
            following = parts[number + 1][2].words if number + 1 < len(parts) else ()
            lasting, dated = bool(cues.HENCEFORTH.search(own)) or corrects, bool(cues.NOW.search(text))
            yield Change(
                by, move, clause, subject, rejected, context, following, corrects, lasting, dated, limited
            )
        earlier = clause if clause.words else earlier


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
    if cues.ADDED.search(text):
        return "state"
    if (
        cues.PERMITS.search(text)
        and not cues.FORBIDS.search(text.partition("without")[0])
        and not cues.GOES_TO.search(text)
    ):
        return "permit"
    return "swap" if corrects or rejects or cues.CHANGES.search(text) else "state"
