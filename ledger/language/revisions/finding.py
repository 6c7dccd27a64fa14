"""Find the entries that a new user turn replaces, revokes, narrows or makes an exception to.

Retiring a rule wrongly is the worst error, so three things must agree first: the turn shows that
something changes (`changes`), a standing clause is about that very thing (`swaps`, `withdrawals`), and
no other clause fits as well (here). Short of that, the entry stays in force.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ledger.caching import memoised
from ledger.language.revisions.changes import LONGEST_STATEMENT, Amendment, changes, is_meant, own_words
from ledger.language.revisions.clauses import MOST_WORDS, Clause, Word, cut
from ledger.language.revisions.overlap import (
    RECENT_TURNS,
    RETIRING,
    How,
    Overlap,
    Target,
    naming,
    overlap,
    spares_an_item,
)
from ledger.language.revisions.swaps import swap
from ledger.language.revisions.withdrawals import withdrawal
from ledger.language.revisions.words import cues, doubts, grammar

# How much better than the next clause the best one must fit, as a share of its words.
_MARGIN = 0.3
# These bound the work for one change, whatever was typed.
_MOST_COMPARED, _MOST_CLAUSES = 96, 12


@dataclass(frozen=True, slots=True)
class Standing:
    """An entry in force. `turns_ago` is 1 for the previous user turn."""

    id: str
    text: str
    kind: str
    turns_ago: int
    lead: str = ""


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
    guessed: bool  # nothing but recency links the change to the clause


_Entries = list[tuple[Standing, tuple[Clause, ...]]]


def revise(standing: Iterable[Standing], statements: Sequence[str]) -> list[Revision]:
    """The revisions that a turn's statements make to the standing entries, at most one for each entry."""
    asked = changes(statements)
    if all(change.move == "keep" for change in asked):
        return []
    entries = [
        (entry, _revisable(entry.text, entry.lead[-LONGEST_STATEMENT:]))
        for entry in standing
        if len(entry.text) <= LONGEST_STATEMENT
    ]
    upheld = [change.subject for change in asked if change.move == "keep"]
    chosen: dict[str, list[_Candidate]] = {}
    for change in asked:
        for candidate in _choose(list(_candidates(change, entries, upheld)), entries):
            chosen.setdefault(candidate.entry.id, []).append(candidate)
    revisions = (_revision(candidates) for candidates in chosen.values())
    return [r for r in revisions if r.how != "once" or _may_lapse(statements[r.by])]


def is_one_time(statement: str) -> bool:
    """Whether the statement is a permission for this once, and holds nothing that should outlast it."""
    own = own_words(statement)
    if not (doubts.ONCE.search(own) or doubts.OCCASION.search(own)):
        return False
    own = _without_resumption(own)
    once, occasion = doubts.ONCE.search(own), doubts.OCCASION.search(own)
    if not (once or occasion) or doubts.LASTING.search(own) or doubts.KEPT.search(own):
        return False
    if once:
        return True
    # "Today I can't drive" and "this time, no layovers" are limits on a task, which may run for many turns.
    permits = cues.PERMITS.search(own) or cues.APPROVES.search(own) or cues.EXCUSES.search(own)
    return bool(permits) and not grammar.FORBIDS.search(cues.EXCUSES.sub("", own)) and "for now" not in own


def abandons_task(statement: str) -> bool:
    """Whether the statement gives up the task in hand."""
    own = own_words(statement)
    return bool(cues.ABANDONS.search(own)) and is_meant(own) and not doubts.KEPT.search(own)


def _without_resumption(own: str) -> str:
    """Leave out a closing "then back to normal", which only points at a rule that stands anyway."""
    *_, last = cut(own, True)
    bare = doubts.RESUMES.search(last.text.strip(" .!。")) and not naming(
        cut(doubts.RESUMES.sub(" ", last.text) + " it")[0].words
    )
    return own[: last.start] if bare and last.start else own


def _may_lapse(statement: str) -> bool:
    """A statement that makes an exception for once lapses with it, so it must not be a rule itself."""
    own = own_words(statement)
    return is_one_time(statement) or not (
        doubts.LASTING.search(own) or grammar.FORBIDS.search(own) or cues.ONLY.search(own)
    )


@memoised(16 << 20, weight=130)
def _revisable(text: str, lead: str) -> tuple[Clause, ...]:
    clauses = cut(text, lead=lead)
    return () if len(clauses) > _MOST_CLAUSES or doubts.QUESTION.search(own_words(text)) else clauses


def _candidates(change: Amendment, entries: _Entries, upheld: list[tuple[Word, ...]]) -> Iterator[_Candidate]:
    if change.move == "keep":
        return
    keys = {key for word in change.clause.words + change.subject for key in (*word.keys, word.kind)}
    related = [
        (entry, Target(clause, clauses, entry.kind, entry.turns_ago))
        for entry, clauses in entries
        for clause in clauses
        if clause.words and (entry.turns_ago <= RECENT_TURNS or not keys.isdisjoint(clause.keys))
    ]
    for entry, target in related[-_MOST_COMPARED:]:
        found = swap(change, target) or withdrawal(change, target)
        # "That stays" with no subject may be about any entry.
        if found and not any(not naming(words) or target.echoes(words) for words in upheld):
            yield _candidate(change, entry, target, *found)


def _candidate(change: Amendment, entry: Standing, target: Target, how: How, common: Overlap) -> _Candidate:
    # "My knee is fine, drop that rule" takes away the reason for every item of "no stairs or hills".
    unfounded = not common.shared and any(
        not (part.forbids or part.demands) and any(part.holds(word) for word in naming(change.context))
        for part in target.siblings
    )
    if how in RETIRING and spares_an_item(target.clause, common) and not unfounded:
        how = "exception" if common.shared else "conflict"
    if change.limit and (how in RETIRING or change.limit == "once"):
        how = change.limit
    echoed = target.recent and target.echoes(change.context + change.subject)
    score = common.of_new + common.of_old / 4 + 0.35 * echoed
    if echoed and target.ruling and not common.shared and overlap(change.context, target.clause).anchored:
        score += _MARGIN + 0.05
    # A rule is the likelier target of "forget that rule", but not of "make it 11:00".
    if common.shared or not change.values:
        score += 0.2 if target.ruling else -0.2 if target.requests or not common.shared else 0
    guessed = not (common.shared or echoed or change.values)
    return _Candidate(entry, target.clause, change.by, how, score, guessed)


def _choose(candidates: list[_Candidate], entries: _Entries) -> list[_Candidate]:
    """The clause that fits clearly best, with its repetitions; among rivals, nothing is retired."""
    if not candidates:
        return []
    best = max(reversed(candidates), key=lambda candidate: candidate.score)
    close = [candidate for candidate in candidates if best.score - candidate.score < _MARGIN]
    # What was said in the same breath may be the rule that is meant, though it does not read as one.
    beside = (e for e, _ in entries if e.turns_ago == best.entry.turns_ago and e.kind != "goal")
    crowded = best.guessed and sum(1 for _ in beside) > 1
    if not crowded and all(candidate.clause.keys == best.clause.keys for candidate in close):
        return close
    return [c._replace(how="conflict") if c.how in RETIRING else c for c in close[-2:]]


def _revision(candidates: list[_Candidate]) -> Revision:
    retiring = [candidate for candidate in candidates if candidate.how in RETIRING]
    entry, _, by, how, *_ = (retiring or candidates)[0]
    if not retiring:
        return Revision(entry.id, by, how)
    return Revision(
        entry.id, by, how, _remains(entry.text, {candidate.clause.start for candidate in retiring})
    )


def _says_something(clause: Clause) -> bool:
    return bool(clause.words) or clause.forbids or clause.demands or len(clause.text) > MOST_WORDS


def _remains(text: str, retired: set[int]) -> tuple[str, ...]:
    """The runs of clauses between the retired ones, which take their reasons with them."""
    runs: list[list[Clause]] = [[]]
    gone = False
    for clause in cut(text):
        gone = clause.start in retired or (gone and bool(grammar.REASON.match(clause.text)))
        if gone:
            runs.append([])
        else:
            runs[-1].append(clause)
    return tuple(
        text[run[0].start : run[-1].end].strip() for run in runs if any(_says_something(part) for part in run)
    )
