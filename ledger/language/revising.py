"""Finds the earlier statements that a turn replaces, revokes or makes an exception to.

The encoder reads each candidate beside the turn. Retiring a rule wrongly is the worst error, so short of near
certainty both stay, marked as a conflict.
"""

import re
from collections.abc import Sequence
from heapq import nlargest
from typing import TYPE_CHECKING, Literal, NamedTuple

from ledger.language.odds import Relation, odds, relation
from ledger.language.plain import (
    is_for_a_while,
    may_be_about,
    may_revise,
    names,
    plain_change,
    says_it_changes,
)
from ledger.language.statements import Scores, Statement
from ledger.language.terms import terms
from ledger.sessions.entry import Part, Turn

if TYPE_CHECKING:
    from ledger.language.encoder import Encoder

How = Literal["replace", "revoke", "exception", "once", "conflict"]

# Chosen on cases that training never saw: see docs/measurements.md.
RETIRES_FROM = 0.95
RETIRES_UNNAMED_FROM = 0.98
LINKS_FROM = 0.5
_CHANGES_FROM = 0.6
MOST_COMPARED = 12
_REPLACES, _REVOKES = Relation(0, 1, 0, 0, 0), Relation(0, 0, 1, 0, 0)
_CLAUSE_END = re.compile(r"[，；;]|,(?!\d)")


class Standing(NamedTuple):
    """An entry in force. `turns_ago` is 1 for the previous turn."""

    id: str
    text: str
    score: float
    turns_ago: int
    is_goal: bool = False


class Revision(NamedTuple):
    """What the turn's statement number `by` does to an entry."""

    target: str
    by: int
    how: How


def revisions(
    model: "Encoder",
    turn: Turn,
    statements: Sequence[Statement],
    standing: Sequence[Standing],
    revises: float,
) -> list[Revision]:
    """`revises` is how likely the turn changes anything. Few do, and each pair costs as much as the turn itself."""
    words = {n: turn.text[said.start : said.end] for n, said in enumerate(statements) if not said.pasted}
    spoken = " ".join(words.values())
    typed = [number for number in words if may_revise(words[number], spoken)]
    judged, changes = [], {turn: revises >= _CHANGES_FROM}
    for entry in candidates(spoken, standing) if typed else ():
        if plain := _plainly(entry, {n: words[n] for n in typed}, statements):
            judged.append(plain)
            continue
        about = [number for number in typed if terms(words[number]) & terms(entry.text)]
        # Beside new rules and requests, the one statement about this entry is read alone.
        alone = len(about) == 1 and any(statements[n].kind != "said" for n in words if n not in about)
        focus = Turn((Part(words[about[0]]),), 0) if alone else turn
        if focus not in changes:
            changes[focus] = (
                odds(model.run("turns", model.tokenizer.windows(focus)[0])[:1]).revises >= _CHANGES_FROM
            )
        if changes[focus]:
            tokens = model.tokenizer.pair(entry.text, entry.turns_ago, focus)
            rows = model.run("pairs", tokens)
            scores = Scores([(tokens, rows)])
            by = max(
                about if alone else typed,
                key=lambda n: scores.of(statements[n].start, statements[n].end).revises,
            )
            judged.append((entry, by, relation(rows[0])))
    found = []
    for entry, by, own in judged:
        # Where the same words seem to retire two different things, they are about one of them at most.
        rivals = (its for other, theirs, its in judged if theirs == by and other.text != entry.text)
        clear = max(map(_retires, rivals), default=0) < LINKS_FROM and not is_for_a_while(spoken)
        sure = (
            clear and _is_sure(own, entry.text, spoken) and not _holds_another_rule(model, entry.text, spoken)
        )
        how = _how(own, sure=sure)
        # The encoder often takes a further rule, about something else, for a change to the one before.
        unrelated = statements[by].kind == "rule" and not may_be_about(spoken, entry.text)
        if how and not (how == "conflict" and unrelated):
            found.append(Revision(entry.id, by, how))
    return found


def candidates(text: str, standing: Sequence[Standing]) -> list[Standing]:
    """The entries most likely to be meant: those that bind, share words with the turn, or were just said."""
    words = terms(text)

    def likelihood(entry: Standing) -> float:
        own = terms(entry.text)
        return entry.score + 2 * len(own & words) / (len(own) + 1) + 1 / entry.turns_ago

    return nlargest(MOST_COMPARED, standing, key=likelihood)


def _plainly(
    entry: Standing, words: dict[int, str], statements: Sequence[Statement]
) -> tuple[Standing, int, Relation] | None:
    for by, text in words.items():
        # A remark before a change may say that it is only for a trial.
        remarked = any(other.kind == "said" and not other.pasted for other in statements[:by])
        if not remarked and (how := plain_change(text, entry.text, is_goal=entry.is_goal)):
            return entry, by, _REPLACES if how == "replace" else _REVOKES
    return None


def _retires(own: Relation) -> float:
    return own.replace + own.revoke


def _is_sure(own: Relation, earlier: str, turn: str) -> bool:
    if own in (_REPLACES, _REVOKES) or says_it_changes(turn, earlier):
        return _retires(own) >= LINKS_FROM
    # "You can stop adding captions" sounds just like a withdrawal of "add alt text".
    if own.revoke > own.replace:
        return names(turn, earlier) and _retires(own) >= RETIRES_FROM
    return _retires(own) >= (RETIRES_FROM if terms(earlier) & terms(turn) else RETIRES_UNNAMED_FROM)


def _holds_another_rule(model: "Encoder", earlier: str, turn: str) -> bool:
    """A statement is retired whole, so none of its clauses may be a rule that the turn leaves alone."""
    clauses = [clause for clause in _CLAUSE_END.split(earlier) if terms(clause)]
    if len(clauses) < 2:
        return False
    first_windows = (model.tokenizer.windows(Turn((Part(clause),), 0))[0] for clause in clauses)
    rules = [
        c
        for c, tokens in zip(clauses, first_windows, strict=True)
        if odds(model.run("turns", tokens)[1:-1]).rule > 0.5
    ]
    return len(rules) > 1 and not all(terms(rule) & terms(turn) for rule in rules)


def _how(own: Relation, *, sure: bool) -> How | None:
    if sure:
        return "replace" if own.replace > own.revoke else "revoke"
    if own.exception + own.once >= LINKS_FROM:
        return "once" if own.once > own.exception else "exception"
    return "conflict" if _retires(own) >= LINKS_FROM else None
