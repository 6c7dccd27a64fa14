"""How far a new clause and a standing one speak of the same thing."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ledger.language.revisions import cues
from ledger.language.revisions.clauses import Clause, Word

How = Literal["replace", "revoke", "narrow", "exception", "once", "conflict"]
RETIRING = ("replace", "revoke", "narrow")


@dataclass(frozen=True, slots=True)
class Overlap:
    shared: float  # the weight of the new words that the standing clause holds
    added: tuple[Word, ...]  # the new words that it lacks
    omitted: tuple[Word, ...]  # its own words that the new clause lacks
    kept: float  # the weight of its other words

    @property
    def of_new(self) -> float:
        return self.shared / (self.shared + weight(self.added)) if self.shared else 0

    @property
    def of_old(self) -> float:
        return self.kept / (self.kept + weight(self.omitted)) if self.kept else 0

    @property
    def score(self) -> float:
        return self.of_new + self.of_old / 2

    @property
    def adds_scope(self) -> bool:
        """The new clause speaks of one place or case only: "… in the notebooks"."""
        return any(word.scoping or word.measure == "name" for word in self.added)


def overlap(new: Iterable[Word], old: Clause, apart: Iterable[Word] = ()) -> Overlap:
    """Compare new words with a standing clause, leaving `apart` out on both sides."""
    skipped = set(apart)
    ours = [word for word in new if word not in skipped]
    theirs = [word for word in old.words if word not in skipped]
    keys = {key for word in ours for key in word.keys}
    added = tuple(word for word in ours if not old.holds(word))
    omitted = tuple(word for word in theirs if keys.isdisjoint(word.keys) and word.kind not in keys)
    return Overlap(weight(ours) - weight(added), added, omitted, weight(theirs) - weight(omitted))


def weight(words: Iterable[Word]) -> float:
    return sum(word.weight for word in words)


def spares_an_item(old: Clause, omitted: Iterable[Word]) -> bool:
    """Whether the clause lists several things, and the change says nothing about one of them."""
    cuts = [found.start() for found in cues.LIST.finditer(old.text)]
    if not cuts:
        return False
    untouched = set(omitted)
    for cut in cuts:
        before = [word for word in old.words if word.start < cut][-1:]
        after = [word for word in old.words if word.start > cut][:1]
        if not untouched.isdisjoint(before + after):
            return True
    return False
