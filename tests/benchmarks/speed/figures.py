"""Ranks, memory, and a Markdown table that knows whether its targets were met."""

import math
import random
import re
from pathlib import Path


def p95(values):
    return sorted(values)[math.ceil(0.95 * len(values)) - 1]


def in_turns(contenders, rounds):
    """Each one once a round, in a shuffled order, so that a slow moment of the machine falls on all alike."""
    order, contenders = random.Random(0), list(contenders)
    for _ in range(rounds):
        yield from order.sample(contenders, len(contenders))


def megabytes(proxy, field="VmRSS"):
    """Resident memory now, or with `VmHWM` at its peak. Linux only."""
    status = Path(f"/proc/{proxy.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / 1e6


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


class Table:
    def __init__(self, *columns):
        self.columns, self.rows, self.met = columns, [], True

    def add(self, *cells):
        self.rows.append([figure(c) if isinstance(c, float) else "-" if c is None else str(c) for c in cells])

    def ratio(self, value, base, most=None):
        """A cell for `value / base`, which is held to `most` if there is such a target."""
        shown = f"{figure(value / base)}x" if base > 0 and value >= 0 else "no ratio"
        if most is None:
            return shown
        met = base > 0 and value <= most * base
        self.met &= met
        return f"{shown} (at most {most:.3g})" if met else f"**{shown} (MISSED {most:.3g})**"

    def __str__(self):
        rule = ["---", *["--:"] * (len(self.columns) - 1)]
        return "\n".join(f"| {' | '.join(row)} |" for row in (self.columns, rule, *self.rows))
