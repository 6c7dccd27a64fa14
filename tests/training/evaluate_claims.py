"""Measure how replies are read: `python -m tests.training.evaluate_claims [--errors SET]`."""

import argparse
import json
import timeit

from ledger.language.claims import claims_completion, waits_for_user
from ledger.language.claims.features import features
from tests.training.train_claims import DATA, Reply, fit, replies, training_set

FOLDS = 5


def evaluation(parity):
    lines = (DATA.parent / "evaluation" / "claims.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if int(row["id"][-1]) % 2 == parity]
    return [Reply(row["text"], row["claims_complete"], False) for row in rows]


def cross_validated():
    examples, verdicts = training_set(), []
    for fold in range(FOLDS):
        bias, weights = fit([reply for number, reply in enumerate(examples) if number % FOLDS != fold])
        for reply in examples[fold::FOLDS]:
            score = bias + sum(weights.get(name, 0) for name in features(reply.text))
            verdicts.append((reply.text, reply.claims, round(score, 2) > 0))
    return verdicts


def claims(examples):
    return [(reply.text, reply.claims, claims_completion(reply.text)) for reply in examples]


def waits(examples):
    return [(reply.text, reply.waits, waits_for_user(reply.text)) for reply in examples]


def rates(verdicts):
    """The share of true cases that were caught, and of the others that were taken for true."""
    caught, false = ([said for _, truth, said in verdicts if truth == wanted] for wanted in (True, False))
    return sum(caught) / len(caught), sum(false) / len(false)


def main():
    held_out = replies(DATA / "held-out.txt")
    sets = {
        "cross-validation": cross_validated(),
        "held-out": claims(held_out),
        "evaluation-even": claims(evaluation(0)),
        "evaluation-odd": claims(evaluation(1)),
        "waits-development": waits(training_set()),
        "waits-held-out": waits(held_out),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", nargs="*", default=[], choices=sets.keys() - {"evaluation-odd"})
    shown = parser.parse_args().errors
    for name, verdicts in sets.items():
        caught, false = rates(verdicts)
        true = sum(truth for _, truth, _ in verdicts)
        print(f"{name}: caught {caught:.2f} of {true}, false {false:.2f} of {len(verdicts) - true}")
        for text, truth, said in verdicts:
            if name in shown and truth != said:
                print("  missed" if truth else "  FALSE ", repr(text))
    reply = " ".join(reply.text for reply in training_set() if len(reply.text) > 150)[:1000]
    for reader in (claims_completion, waits_for_user):
        seconds = min(timeit.repeat(lambda reader=reader: reader(reply), number=100, repeat=20)) / 100
        print(f"{reader.__name__}: {seconds * 1000:.2f} ms for 1 KB")


if __name__ == "__main__":
    main()
