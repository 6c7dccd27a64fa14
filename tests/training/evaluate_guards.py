"""Measures the guards on real sessions: which typed words make one, and which requests open one.

python -m tests.training.evaluate_guards [--split held-out]
"""

import argparse
import re
from collections import Counter

from ledger.guards.describing import describe
from ledger.guards.rules import may_forbid
from ledger.turns.guarding import breaches
from rewriters.tools import read_call
from tests.support.memory import Memory, entries_of
from tests.training.corpus import real_sessions

ORDERS = {verb: read_call("bash", f'{{"command": "git {verb}"}}') for verb in ("commit", "push")}
NEGATION = re.compile(r"\b(?:don'?t|not|never|no|only|without|avoid|stop)\b|不|别|禁|只", re.I)


def labels_at(turn, text):
    start = turn.text.find(text)
    return "".join(mark.label for mark in turn.marks if mark.start < start + len(text) and start < mark.end)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="held-out")
    split = parser.parse_args().split
    turns = [turn for session in real_sessions() if session.split == split for turn in session.turns]
    counts = Counter(turns=len(turns))
    for turn in turns:
        guarded = [entry for entry in entries_of(turn.text) if entry.guard] if may_forbid(turn.text) else []
        for entry in guarded:
            labels = labels_at(turn, entry.text)
            counts["guards on a rule" if {"R", "D"} & set(labels) else "guards elsewhere"] += 1
            print(f"guard [{labels}] {entry.whole[-160:]!r}: {describe(entry.guard)}")
        for mark in turn.marks:
            words = turn.text[mark.start : mark.end]
            # Whether an action of the vocabulary fits it is for whoever reads the list to judge.
            has_guard = any(entry.text in words or words in entry.text for entry in guarded)
            if mark.label[0] == "R" and NEGATION.search(words) and not has_guard:
                counts["negative rules without a guard"] += 1
                print(f"none  {words[:160]!r}")
            for verb, call in ORDERS.items():
                if mark.label == "O" and re.search(rf"\b{verb}\b", words, re.I):
                    stopped = breaches(Memory().says("never commit or push without asking", turn.text), call)
                    counts["orders stopped" if stopped else "orders let through"] += 1
                    if stopped:
                        print(f"stopped {verb}: {words[:160]!r}")
    print(dict(counts))


if __name__ == "__main__":
    main()
