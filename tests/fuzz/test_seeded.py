"""The fuzz targets, on seeded mutations of their samples."""

import random
import re

import pytest

from tests.fuzz.targets import SEEDS, TARGETS

ROUNDS = 1500


def mutated(rng, seeds):
    """Whole tokens are moved about, so that many inputs stay valid and go deep."""
    tokens = [re.findall(rb'"[^"]*"|\w+|.', seed, re.DOTALL) for seed in seeds]
    chosen, spare = (
        list(rng.choice(tokens)),
        [token for listed in tokens for token in listed] + [b"[]", b"{}", b"1", b"\xff"],
    )
    for _ in range(rng.randint(0, 3)):
        start = rng.randrange(len(chosen))
        chosen[start : start + rng.choice((0, 1, 1, 1, 3))] = rng.choices(
            spare, k=rng.choice((0, 1, 1, 1, 2))
        )
    return b"".join(chosen)


@pytest.mark.parametrize("name", TARGETS)
def test_no_input_breaks(name):
    rng = random.Random(name)
    for _ in range(ROUNDS):
        TARGETS[name](mutated(rng, SEEDS[name]))
