"""Finds the earlier statements that a turn replaces, revokes or makes an exception to.

The encoder reads each candidate beside the turn. Retiring a rule wrongly is the worst error, so short of near
certainty both stay, marked as a conflict.
"""

from collections.abc import Sequence
from heapq import nlargest
from typing import TYPE_CHECKING, Literal, NamedTuple

from ledger.contract.turn import Turn
from ledger.language.odds import Relation, relation
from ledger.language.plain import is_for_a_while, may_revise
from ledger.language.statements import Scores, Statement
from ledger.language.terms import terms

if TYPE_CHECKING:
    from ledger.language.encoder import Encoder

How = Literal["replace", "revoke", "exception", "once", "conflict"]

# Chosen on cases that training never saw: see docs/reader.md.
RETIRES_FROM = 0.95
LINKS_FROM = 0.5
MOST_COMPARED = 12


class Standing(NamedTuple):
    """An entry in force. `turns_ago` is 1 for the previous turn."""

    id: str
    text: str
    score: float
    turns_ago: int


class Revision(NamedTuple):
    """What the turn's statement number `by` does to an entry."""

    target: str
    by: int
    how: How


def revisions(
    model: "Encoder", turn: Turn, statements: Sequence[Statement], standing: Sequence[Standing]
) -> list[Revision]:
    words = {n: turn.text[said.start : said.end] for n, said in enumerate(statements) if not said.pasted}
    spoken = " ".join(words.values())
    typed = [number for number in words if may_revise(words[number], spoken)]
    judged = []
    for entry in candidates(spoken, standing) if typed else ():
        tokens = model.tokenizer.pair(entry.text, entry.turns_ago, turn)
        rows = model.run("pairs", tokens)
        scores = Scores([(tokens, rows)])
        by = max(typed, key=lambda n: scores.of(statements[n].start, statements[n].end).revises)
        judged.append((entry, by, relation(rows[0])))
    found = []
    for entry, by, own in judged:
        # Where the same words seem to retire two different things, they are about one of them at most.
        rivals = (its for other, theirs, its in judged if theirs == by and other.text != entry.text)
        if how := _how(own, max(map(_retires, rivals), default=0), lasts=not is_for_a_while(spoken)):
            found.append(Revision(entry.id, by, how))
    return found


def candidates(text: str, standing: Sequence[Standing]) -> list[Standing]:
    """The entries most likely to be meant: those that bind, share words with the turn, or were just said."""
    words = terms(text)

    def likelihood(entry: Standing) -> float:
        own = terms(entry.text)
        return entry.score + 2 * len(own & words) / (len(own) + 1) + 1 / entry.turns_ago

    return nlargest(MOST_COMPARED, standing, key=likelihood)


def _retires(own: Relation) -> float:
    return own.replace + own.revoke


def _how(own: Relation, rival: float, *, lasts: bool) -> How | None:
    if _retires(own) >= RETIRES_FROM and rival < LINKS_FROM and lasts:
        return "replace" if own.replace > own.revoke else "revoke"
    if own.exception + own.once >= LINKS_FROM:
        return "once" if own.once > own.exception else "exception"
    return "conflict" if _retires(own) >= LINKS_FROM else None
