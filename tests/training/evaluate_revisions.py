"""Measure how revisions are followed: `python -m tests.training.evaluate_revisions [--errors SET]`."""

import argparse
import json
import random
import re
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from ledger.language.reading import read_turn
from ledger.language.revisions import Standing, is_one_time, revise
from ledger.language.revisions.overlap import RETIRING

DATA = Path(__file__).parent.parent / "data"
MARK = re.compile(r"\[([+-])(.+?)\1\]")


@dataclass(frozen=True)
class Case:
    turns: list[str]
    active: list[str]
    retired: list[str]


@dataclass
class Session:
    """The least contract that can follow revisions: every statement stands until it is retired."""

    standing: list[Standing] = field(default_factory=list)
    revised: list[tuple[str, str]] = field(default_factory=list)
    count: int = 0

    def hears(self, turn):
        statements = [ranked for ranked in read_turn(turn).statements]
        texts = [ranked.statement.text for ranked in statements]
        self.standing = [
            replace(entry, turns_ago=entry.turns_ago + 1)
            for entry in self.standing
            if entry.turns_ago or not is_one_time(entry.text)
        ]
        for revision in revise(self.standing, texts):
            if revision.how in RETIRING:
                (target,) = [entry for entry in self.standing if entry.id == revision.target]
                at = self.standing.index(target)
                self.standing[at : at + 1] = [
                    self.entry(p, target.kind, target.turns_ago) for p in revision.remains
                ]
                self.revised.append((target.text, texts[revision.by]))
        self.standing += [self.entry(ranked.statement.text, ranked.kind, 0) for ranked in statements]

    def entry(self, text, kind, turns_ago):
        self.count += 1
        return Standing(str(self.count), text, kind, turns_ago)

    def holds(self, key, turns_ago):
        return any(key in entry.text and entry.turns_ago == turns_ago for entry in self.standing)


def lines(path):
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line and line[0] != "#"]


def written(name):
    cases = []
    for line in lines(DATA / "revisions" / f"{name}.txt"):
        marks = MARK.findall(line)
        active, retired = ([key for sign, key in marks if sign == wanted] for wanted in "+-")
        cases.append(Case(MARK.sub(r"\2", line).split(" >> "), active, retired))
    return cases


def evaluation(parity):
    rows = map(json.loads, lines(DATA / "evaluation" / "revisions.jsonl"))
    return [
        Case(row["turns"], row["active"], row["retired"]) for row in rows if int(row["id"][-1]) % 2 == parity
    ]


def play(case, background=()):
    """The keys that were rightly retired, wrongly left, and wrongly retired; and the unrelated entries retired."""
    session, heard = Session(list(background)), {}
    for ago, turn in zip(range(len(case.turns))[::-1], case.turns, strict=True):
        session.hears(turn)
        heard = {key: ago for key in case.active + case.retired if session.holds(key, 0)} | heard
    gone = {key for key, ago in heard.items() if not session.holds(key, ago)}
    others = {entry.text for entry in background}
    return (
        [key for key in case.retired if key in gone],
        [key for key in case.retired if key not in gone],
        [key for key in case.active if key in gone],
        [pair for pair in session.revised if pair[0] in others],
    )


def main():
    sets = {path.stem: written(path.stem) for path in sorted((DATA / "revisions").glob("*.txt"))}
    sets |= {"evaluation-even": evaluation(0), "evaluation-odd": evaluation(1)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", choices=[name for name in sets if name != "evaluation-odd"])
    shown = parser.parse_args().errors
    for name, cases in sets.items():
        results = [play(case) for case in cases]
        followed, missed, wrong = (sum(len(result[i]) for result in results) for i in range(3))
        kept = sum(len(case.active) for case in cases)
        print(
            f"{name}: {len(cases)} cases, followed {followed}/{followed + missed}, wrongly retired {wrong}/{kept}"
        )
        for case, (_, left, lost, _) in zip(cases, results, strict=True):
            if name == shown and (left or lost):
                print("  WRONG" if lost else "  missed", lost or left, " >> ".join(case.turns))


if __name__ == "__main__":
    main()
