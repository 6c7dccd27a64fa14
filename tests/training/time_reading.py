"""Measure what reading turns costs in CPU time and memory: python -m tests.training.time_reading"""

import json
import time
import tracemalloc

from ledger.language.ranking.ranker import trained
from ledger.language.reading import read_turn
from tests.training import corpus

MEGABYTE = 1_000_000
UNITS = {
    "log": "2026-03-01 10:00:00 INFO worker {} handled a request\n",
    "prose": "The ferry was late on day {}, and nobody on the quay seemed to mind.\n\n",
    "one line of JSON": json.dumps({"note": "item {}"})[1:-1] + ", ",
    "one word": "x",
    "lone surrogates": "\ud800",
    "short lines": "a\n",
    "abbreviations": "e.g. ",
    "rules": "- Never use port {}\n",
}


def seconds(text):
    started = time.process_time()
    reading = read_turn(text)
    return time.process_time() - started, len(reading.statements)


if __name__ == "__main__":
    tracemalloc.start()
    trained()
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    print(f"weights: {held / MEGABYTE:.1f} MB held, {peak / MEGABYTE:.1f} MB while loading")
    times, counts = zip(*(seconds(turn.text) for turn in corpus.turns()), strict=True)
    print(f"a statement, cutting included: {1000 * sum(times) / sum(counts):.2f} ms")
    for name, unit in UNITS.items():
        text = "".join(unit.format(number) for number in range(MEGABYTE // len(unit) + 1))[:MEGABYTE]
        print(f"1 MB of {name}: {seconds(text)[0]:.2f} s")
