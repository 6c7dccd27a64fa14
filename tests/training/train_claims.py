"""Fit the claim model and write its weights: `python -m tests.training.train_claims`."""

import math
import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ledger.language.claims.features import features

ROOT = Path(__file__).parent.parent.parent
DATA = ROOT / "tests" / "data" / "claims"
WEIGHTS = ROOT / "ledger" / "language" / "claims" / "weights.py"
EPOCHS, RATE, DECAY = 15, 0.1, 0.005
# Single words and pairs of roles are many and rare, so they learn more slowly than the rest.
WORD_STEP, PAIR_STEP = 0.1, 0.3
# A false alarm costs more than a missed claim.
CAUTION = 0.8


class Reply(NamedTuple):
    text: str
    claims: bool
    waits: bool


def replies(*paths):
    lines = [line for path in paths for line in path.read_text(encoding="utf-8").splitlines()]
    return [
        Reply(line[2:].replace("\\n", "\n"), line[0] in "CB", line[0] in "WB")
        for line in lines
        if line and line[0] != "#"
    ]


def training_set():
    return replies(*sorted((DATA / "training").glob("*.txt")))


def padded(examples):
    """Each reply as it is, and twice among details, which real replies are full of."""
    details = (DATA / "details.txt").read_text(encoding="utf-8").splitlines()[1:]
    chance = random.Random(0)
    for reply in examples:
        yield reply
        alike = [detail for detail in details if detail.isascii() == reply.text.isascii()]
        for _ in range(2):
            parts = chance.sample(alike, chance.randint(1, 3))
            parts.insert(chance.choice((0, len(parts))), reply.text)
            yield reply._replace(text="\n".join(parts))


def fit(examples):
    """Logistic regression by seeded gradient descent. Returns the bias and the weights."""
    rows = [(sorted(features(reply.text)), reply.claims) for reply in padded(examples)]
    seen = Counter(name for names, _ in rows for name in names)
    rows = [([name for name in names if seen[name] > 3], label) for names, label in rows]
    step = {name: PAIR_STEP if "+" in name else 1 if " " in name else WORD_STEP for name in seen}
    bias, weights, order = 0.0, Counter(), random.Random(0)
    for epoch in range(EPOCHS):
        order.shuffle(rows)
        rate = RATE * (1 - epoch / EPOCHS)
        for names, label in rows:
            error = label - 1 / (1 + math.exp(-bias - sum(weights[name] for name in names)))
            bias += rate * error
            for name in names:
                weights[name] += rate * (error * step[name] - DECAY * weights[name])
    return round(bias - CAUTION, 2), {
        name: round(w, 2)
        for name, w in sorted(weights.items())
        if abs(w) >= 0.05 and not set(name) & set('"=|\\')
    }


def source(bias, weights):
    cells, lines = [f"{name}={weight}" for name, weight in weights.items()], [""]
    for cell in cells:
        if len((lines[-1] + cell).encode()) > 100:
            lines.append("")
        lines[-1] += cell + "|"
    table = "".join(f'    "{line}"\n' for line in lines)
    return (
        '"""The claim model. Written by tests/training/train_claims.py; do not edit."""\n\n'
        f"BIAS = {bias}\n_TABLE = (\n{table})\n"
        '_CELLS = (cell.split("=") for cell in _TABLE.split("|")[:-1])\n'
        "WEIGHTS = {name: float(weight) for name, weight in _CELLS}\n"
    )


if __name__ == "__main__":
    WEIGHTS.write_text(source(*fit(training_set())), encoding="utf-8")
