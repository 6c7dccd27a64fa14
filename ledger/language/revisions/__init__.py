"""Find the entries that a new user turn replaces, revokes, narrows or makes an exception to.

Retiring a rule wrongly is the worst error, so three things must agree first: the turn says outright that
something changes (`changes`), a standing clause is about that very thing (`fit`), and no other clause fits
as well (here). Short of that, the entry stays in force.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ledger.language.revisions import cues
from ledger.language.revisions.changes import LONGEST_STATEMENT, Change, changes, own_words
from ledger.language.revisions.clauses import Clause, clauses
from ledger.language.revisions.fit import fit
from ledger.language.revisions.overlap import RETIRING, How

__all__ = ["Revision", "Standing", "abandons_task", "is_one_time", "revise"]

# How much better than the next clause the best one must fit, as a share of its words.
_MARGIN = 0.3


@dataclass(frozen=True, slots=True)
class Standing:
    """An entry in force. `turns_ago` is 1 for the previous user turn."""

    id: str
    text: str
    kind: str
    turns_ago: int


@dataclass(frozen=True, slots=True)
class Revision:
    """What statement number `by` does to an entry. `remains` quotes the parts that it leaves in force."""

    target: str
    by: int
    how: How
    remains: tuple[str, ...] = ()


class _Candidate(NamedTuple):
    entry: Standing
    clause: Clause
    by: int
    how: How
    score: float


def revise(standing: Sequence[Standing], statements: Sequence[str]) -> list[Revision]:
    """The revisions that a turn's statements make to the standing entries, at most one for each entry."""
    asked = list(changes(statements))
    if not asked:
        return []
    parts = [(e, clause) for e in standing if len(e.text) <= LONGEST_STATEMENT for clause in clauses(e.text)]
    chosen: dict[str, list[_Candidate]] = {}
    for change in asked:
        for candidate in _choose(list(_candidates(change, parts))):
            chosen.setdefault(candidate.entry.id, []).append(candidate)
    return [_revision(candidates) for candidates in chosen.values()]


def is_one_time(statement: str) -> bool:
    """Whether the statement is a permission for this once, and holds nothing that should outlast it."""
    own = own_words(statement)
    if not own or cues.LASTING.search(own) or cues.KEPT.search(own) or cues.NO_EXCEPTION.search(own):
        return False
    return bool(cues.ONCE.search(own) or (cues.THIS_TIME.search(own) and cues.PERMITS.search(own)))


def abandons_task(statement: str) -> bool:
    """Whether the statement gives up the task in hand."""
    own = own_words(statement)
    if not cues.ABANDONS.search(own):
        return False
    return not (cues.QUESTION.search(own) or cues.UNREAL.search(own) or cues.KEPT.search(own))


def _candidates(change: Change, parts: list[tuple[Standing, Clause]]) -> Iterator[_Candidate]:
    keys = change.keys
    for entry, clause in parts:
        if entry.turns_ago > 1 and keys.isdisjoint(clause.keys):
            continue
        if found := fit(change, clause, entry.turns_ago, entry.kind):
            yield _Candidate(entry, clause, change.by, *found)


def _choose(candidates: list[_Candidate]) -> list[_Candidate]:
    """The clause that fits clearly best, with its repetitions; among rivals, nothing is retired."""
    if not candidates:
        return []
    best = max(reversed(candidates), key=lambda candidate: candidate.score)
    close = [candidate for candidate in candidates if best.score - candidate.score < _MARGIN]
    if all(candidate.clause.keys == best.clause.keys for candidate in close):
        return close
    return [c._replace(how="conflict") if c.how in RETIRING else c for c in close[-2:]]


def _revision(candidates: list[_Candidate]) -> Revision:
    retiring = [candidate for candidate in candidates if candidate.how in RETIRING]
    entry, _, by, how, _ = (retiring or candidates)[0]
    if not retiring:
        return Revision(entry.id, by, how)
    return Revision(
        entry.id, by, how, _remains(entry.text, {candidate.clause.start for candidate in retiring})
    )


def _remains(text: str, retired: set[int]) -> tuple[str, ...]:
    """The runs of clauses between the retired ones, which take their reasons with them."""
    runs: list[list[Clause]] = [[]]
    gone = False
    for clause in clauses(text):
        gone = clause.start in retired or (gone and bool(cues.REASON.match(clause.text)))
        if gone:
            runs.append([])
        else:
            runs[-1].append(clause)
    return tuple(text[run[0].start : run[-1].end].strip() for run in runs if any(part.words for part in run))
