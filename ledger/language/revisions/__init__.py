"""Find the entries that a new user turn replaces, revokes, narrows or makes an exception to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ledger.language.revisions import cues
from ledger.language.revisions.changes import changes, own_words
from ledger.language.revisions.clauses import clauses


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
    how: Literal["replace", "revoke", "narrow", "exception", "once", "conflict"]
    remains: tuple[str, ...] = ()


def revise(standing: Sequence[Standing], statements: Sequence[str]) -> list[Revision]:
    """The revisions that a turn's statements make to the standing entries, at most one for each entry."""
    revisions = []
    for change in changes(statements):
        words = change.clause.words
        if change.move == "withdraw" and words:
            named = [
                e for e in standing if len(parts := clauses(e.text)) == 1 and all(map(parts[0].holds, words))
            ]
            if len(named) == 1:
                revisions.append(Revision(named[0].id, change.by, "revoke"))
    return revisions


def is_one_time(statement: str) -> bool:
    """Whether the statement is a permission for this once, and holds nothing that should outlast it."""
    own = own_words(statement)
    if cues.LASTING.search(own) or cues.KEPT.search(own):
        return False
    return bool(cues.ONCE.search(own) or (cues.THIS_TIME.search(own) and cues.PERMITS.search(own)))


def abandons_task(statement: str) -> bool:
    """Whether the statement gives up the task in hand."""
    own = own_words(statement)
    doubted = cues.QUESTION.search(own) or cues.UNREAL.search(own) or cues.KEPT.search(own)
    return bool(cues.ABANDONS.search(own)) and not doubted
