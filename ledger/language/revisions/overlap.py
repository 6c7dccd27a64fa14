"""How far a new clause and a standing one speak of the same thing."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ledger.language.revisions.clauses import Clause, Word
from ledger.language.revisions.words import grammar

How = Literal["replace", "revoke", "narrow", "exception", "once", "conflict"]
RETIRING = ("replace", "revoke", "narrow")

# Past this many turns, a loose likeness is more often chance than a reference.
RECENT_TURNS = 4
# A clause with more than this left unsaid holds something that the new clause would not carry on.
MOST_OMITTED = 4


class Target(NamedTuple):
    """One clause of a standing entry."""

    clause: Clause
    siblings: tuple[Clause, ...]  # all the entry's clauses
    kind: str
    turns_ago: int

    @property
    def recent(self) -> bool:
        return self.turns_ago <= RECENT_TURNS

    @property
    def ruling(self) -> bool:
        """It reads as a rule, or the ranker called its entry one and no other clause explains why."""
        if self.clause.forbids or self.clause.demands:
            return True
        return self.kind in ("rule", "acceptance") and not any(c.forbids or c.demands for c in self.siblings)

    @property
    def requests(self) -> bool:
        """It sets a task, and so is not what "that rule" means."""
        return not self.ruling and (self.kind == "goal" or bool(grammar.TASK.search(self.clause.text)))

    def echoes(self, words: Iterable[Word], *, loosely: bool = True) -> bool:
        """Whether any clause of the entry, its reason included, has to do with any of the words."""
        meets = Clause.touches if loosely else Clause.holds
        return any(word.naming and meets(clause, word) for word in words for clause in self.siblings)


@dataclass(frozen=True, slots=True)
class Overlap:
    shared: tuple[Word, ...]  # the new words that the standing clause holds
    added: tuple[Word, ...]  # the new words that it lacks
    kept: tuple[Word, ...]  # its own words that the new clause holds
    omitted: tuple[Word, ...]  # and those that the new clause lacks

    @property
    def of_new(self) -> float:
        return _share(self.shared, self.added)

    @property
    def of_old(self) -> float:
        return _share(self.kept, self.omitted)

    @property
    def anchored(self) -> bool:
        """They share a word that names something."""
        names = (word for word in naming(self.shared) if word.measure != "number")
        return weight(names) >= 1 or (bool(self.shared) and not self.added and not self.omitted)

    @property
    def foreign(self) -> bool:
        """The new clause names something that the standing one does not."""
        return any(word.naming for word in self.added)

    @property
    def adds_scope(self) -> bool:
        """The new clause speaks of one place or case only: "in the notebooks"."""
        return any(word.scoping or word.measure == "name" for word in self.added)


def overlap(
    new: Iterable[Word], old: Clause, apart: Iterable[Word] = (), *, loosely: bool = False
) -> Overlap:
    """Compare new words with a standing clause, leaving `apart` out. `loosely`, related words count too."""
    skipped = set(apart)
    ours = [word for word in new if word not in skipped]
    theirs = [word for word in old.words if word not in skipped]
    akin = {(a.field, a.member and b.member) for a in ours if loosely for b in theirs if a.field == b.field}
    fields = {field for field, siblings in akin if field and not siblings}
    keys = {key for word in ours for key in word.keys}
    shared = tuple(word for word in ours if old.holds(word) or word.field in fields)
    kept = tuple(w for w in theirs if not keys.isdisjoint(w.keys) or w.kind in keys or w.field in fields)
    return Overlap(
        shared, tuple(w for w in ours if w not in shared), kept, tuple(w for w in theirs if w not in kept)
    )


def weight(words: Iterable[Word]) -> float:
    return sum(word.weight for word in words)


def naming(words: Iterable[Word]) -> list[Word]:
    return [word for word in words if word.naming]


def spares_an_item(old: Clause, common: Overlap) -> bool:
    """Whether the clause lists several things, and the change says nothing about one of them."""
    for joint in grammar.LIST.finditer(old.text):
        before = [word for word in old.words if word.start < joint.start()][-1:]
        after = [word for word in old.words if word.start > joint.start()][:1]
        if any(word in common.omitted for word in before + after):
            return True
    return False


def _share(part: tuple[Word, ...], rest: tuple[Word, ...]) -> float:
    return weight(part) / (weight(part) + weight(rest)) if part else 0
