"""Two logistic regressions: one names statements, the other judges where a sentence may be cut.

Training gives every word of a large vocabulary a vector from a sentence encoder. The model is linear, so
those vectors fold into one row of weights a word, and nothing of the encoder is needed here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache
from importlib.resources import files
from math import exp, sqrt
from typing import NamedTuple, Self

from ledger.language.cutting.joints import Joint
from ledger.language.cutting.turn import Piece
from ledger.language.ranking.features import describe, junction
from ledger.language.ranking.weights import Weights

BIAS = "bias"
# Log-odds. A wrong cut can cost a rule half its words, while a missed one only leaves a longer statement.
_CUT_ABOVE = 0.8


class Odds(NamedTuple):
    """The probability of each label of the training data."""

    rule: float
    acceptance: float
    goal: float
    said: float
    one_off: float
    quoted: float

    @property
    def standing(self) -> float:
        return self.rule + self.acceptance

    @property
    def lasting(self) -> float:
        return self.standing + self.goal + self.said / 2


@dataclass(frozen=True, slots=True)
class Ranker:
    marks: Weights
    setting: Weights
    meanings: Weights
    openings: Weights
    joints: Weights

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        tables, offset = [], 0
        while offset < len(data):
            table, offset = Weights.unpack(data, offset)
            tables.append(table)
        return cls(*tables)

    def pack(self) -> bytes:
        return b"".join(getattr(self, field.name).pack() for field in fields(self))

    def separates(self, joint: Joint) -> bool:
        return self.joints.total([BIAS, *junction(joint)])[0] > _CUT_ABOVE

    def odds(self, text: str, pieces: Sequence[Piece]) -> Iterator[Odds]:
        for seen in describe(text, pieces, self.meanings):
            parts = (
                self.marks.total(seen.marks, 1 / sqrt(len(seen.marks))),
                self.setting.total([BIAS, *seen.setting]),
                self.meanings.total(seen.words, 1 / sqrt(len(seen.words) or 1)),
                self.openings.total(seen.words[:1]),
            )
            powers = [exp(sum(column)) for column in zip(*parts, strict=True)]
            yield Odds(*(power / sum(powers) for power in powers))


@cache
def trained() -> Ranker:
    """The ranker that ships with the package, read on first use."""
    return Ranker.unpack(files(__package__).joinpath("ranker.bin").read_bytes())
