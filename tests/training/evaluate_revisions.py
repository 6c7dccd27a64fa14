"""Measure how revisions are followed: `python -m tests.training.evaluate_revisions [--errors SET]`."""

import argparse
import json
import random
import re
import timeit
from dataclasses import dataclass, field, replace
from pathlib import Path

from ledger.language.reading import read_turn
from ledger.language.revisions.finding import Standing, is_one_time, revise
from ledger.language.revisions.overlap import RETIRING
from tests.training import corpus

DATA = Path(__file__).parent.parent / "data"
SHUFFLES = 20
CORPUS_SESSION = 40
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
    lapsing: set[str] = field(default_factory=set)
    count: int = 0

    def hears(self, turn):
        statements = read_turn(turn).statements
        texts = [f"{ranked.statement.lead} {ranked.statement.text}".strip() for ranked in statements]
        self.standing = [
            replace(entry, turns_ago=entry.turns_ago + 1)
            for entry in self.standing
            if entry.id not in self.lapsing
        ]
        revisions = revise(self.standing, texts)
        for revision in revisions:
            if revision.how in RETIRING:
                (target,) = [entry for entry in self.standing if entry.id == revision.target]
                at = self.standing.index(target)
                self.standing[at : at + 1] = [
                    self.entry(p, target.kind, target.turns_ago) for p in revision.remains
                ]
                self.revised.append((target.text, texts[revision.by]))
        once = {revision.by for revision in revisions if revision.how == "once"}
        for by, ranked in enumerate(statements):
            self.standing.append(self.entry(ranked.statement.text, ranked.kind, 0))
            if by in once or is_one_time(texts[by]):
                self.lapsing.add(self.standing[-1].id)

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
    """The keys that were rightly retired, wrongly left, and wrongly retired."""
    session, heard = Session(list(background)), {}
    for ago, turn in zip(range(len(case.turns))[::-1], case.turns, strict=True):
        session.hears(turn)
        heard = {key: ago for key in case.active + case.retired if session.holds(key, 0)} | heard
    gone = {key for key, ago in heard.items() if not session.holds(key, ago)}
    return (
        [key for key in case.retired if key in gone],
        [key for key in case.retired if key not in gone],
        [key for key in case.active if key in gone],
    )


def unrelated_turns():
    """Turns that were written one by one, so that none revises another."""
    return [json.loads(line)["text"] for line in lines(DATA / "evaluation" / "turns.jsonl")]


def long_session(turns, seed):
    session = Session()
    for turn in random.Random(seed).sample(turns, len(turns)):
        session.hears(turn)
    return session


def corpus_sessions(seed):
    """The ranker's training turns, shuffled into short sessions, so that each meets recent strangers."""
    turns = [turn.text for turn in corpus.turns()]
    random.Random(seed).shuffle(turns)
    return [
        long_session(turns[at : at + CORPUS_SESSION], seed) for at in range(0, len(turns), CORPUS_SESSION)
    ]


def report(name, cases, background=(), show=False):
    results = [play(case, background) for case in cases]
    followed, missed, wrong = (sum(len(result[i]) for result in results) for i in range(3))
    kept = sum(len(case.active) for case in cases)
    print(f"{name}: {len(cases)} cases, followed {followed}/{followed + missed}, wrong {wrong}/{kept}")
    for case, (_, left, lost) in zip(cases, results, strict=True):
        if show and (left or lost):
            print("  WRONG" if lost else "  missed", lost or left, " >> ".join(case.turns))


def main():
    sets = {path.stem: written(path.stem) for path in sorted((DATA / "revisions").glob("*.txt"))}
    sets |= {"evaluation-even": evaluation(0), "evaluation-odd": evaluation(1)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", choices=sorted(sets.keys() - {"evaluation-odd", "unseen", "sealed"}))
    parser.add_argument("--corpus", type=int, metavar="N", help="only shuffle the ranker's corpus, N times")
    arguments = parser.parse_args()
    if arguments.corpus:
        retired = [
            pair for seed in range(arguments.corpus) for s in corpus_sessions(seed) for pair in s.revised
        ]
        print(f"{arguments.corpus * len(corpus.turns())} turns: {len(retired)} retired", *retired, sep="\n")
        return
    for name, cases in sets.items():
        report(name, cases, show=name == arguments.errors)

    sessions = [long_session(unrelated_turns(), seed) for seed in range(SHUFFLES)]
    retired = [pair for session in sessions for pair in session.revised]
    print(
        f"{SHUFFLES} sessions of unrelated turns, {len(sessions[0].standing)} entries: {len(retired)} retired"
    )
    old = [replace(e, id=f"old{e.id}", turns_ago=e.turns_ago + 10) for e in sessions[0].standing]
    report("held-out, after such a session", sets["held-out"], old)

    standing = (old * 3)[:500]
    for turn in ("Add a retry to the upload.", "Actually, forget the budget rule and make the timeout 10s."):
        seconds = min(timeit.repeat(lambda turn=turn: revise(standing, [turn]), number=5, repeat=10)) / 5
        print(f"{seconds * 1000:.2f} ms against 500 entries: {turn}")


if __name__ == "__main__":
    main()
