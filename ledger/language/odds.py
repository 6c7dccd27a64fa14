"""What the reader's network says of a turn. docs/measurements.md tells how it was trained."""

from math import exp
from typing import NamedTuple


class Odds(NamedTuple):
    """Of a token or a stretch of them, each from 0 to 1."""

    stands: float
    """It still binds at the end of the session, as a rule, a condition or a decision."""
    rule: float
    """It is meant to hold from here on."""
    acceptance: float
    goal: float
    once: float
    """An order or a permission that is used up when it has been carried out."""
    pasted: float
    starts: float
    """A statement begins here."""
    revises: float
    """At the opening mark: the turn changes something that was said before. In a pair: these words do."""


class Relation(NamedTuple):
    """What a turn does to an earlier statement. The five add up to 1."""

    none: float
    replace: float
    revoke: float
    exception: float
    once: float


Row = list[float]


def odds(rows: list[Row]) -> Odds:
    means = (sum(column) / len(rows) for column in list(zip(*rows, strict=True))[: len(Odds._fields)])
    return Odds(*(1 / (1 + exp(-mean)) for mean in means))


def relation(row: Row) -> Relation:
    powers = [exp(logit) for logit in row[len(Odds._fields) :]]
    return Relation(*(power / sum(powers) for power in powers))
