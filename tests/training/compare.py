"""Compares the shipped encoder with a linear model fitted to the same turns: python -m tests.training.compare

Each statement of the real sessions of a split is scored, cut as its labels say.
"""

import argparse
import time

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_curve
from sklearn.pipeline import make_pipeline, make_union

from ledger.language.encoder import encoder
from ledger.language.statements import Scores
from tests.training import corpus
from tests.training.examples import cut_as_marked, real_targets, written_targets

OUTPUTS = ("stands", "rule", "goal", "pasted")


def statements(turns, targets):
    """Each as its turn, its span and its targets."""
    return [
        (labelled.turn, (start, end), targets(labels))
        for labelled in map(cut_as_marked, turns)
        for start, end, labels in labelled.statements
    ]


def words(rows):
    return [turn.text[slice(*span)] for turn, span, _ in rows]


def linear(training):
    """Words, word pairs and parts of words, under a logistic regression."""
    models = {}
    for name in OUTPUTS:
        known = [row for row in training if name in row[2]]
        features = make_union(
            TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", min_df=2, sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), min_df=3, sublinear_tf=True),
        )
        model = make_pipeline(features, LogisticRegression(solver="liblinear"))
        models[name] = model.fit(words(known), [aim[name] == 1 for *_, aim in known])
    return lambda judged: [(name, model.decision_function(words(judged))) for name, model in models.items()]


def encoded(judged):
    model, scores = encoder(), {}
    for turn in dict.fromkeys(turn for turn, *_ in judged):
        scores[turn] = Scores(
            (tokens, model.run("turns", tokens)) for tokens in model.tokenizer.windows(turn)
        )
    found = [scores[turn].of(*span) for turn, span, _ in judged]
    return [(name, np.array([getattr(own, name) for own in found])) for name in OUTPUTS]


def main(split):
    training, judged = (
        statements([turn for one in corpus.real_sessions(name) for turn in one.turns], real_targets)
        for name in ("training", split)
    )
    training += statements(corpus.written_turns(), written_targets)
    turns = len({turn for turn, *_ in judged})
    for design, judge in (("linear", linear(training)), ("encoder", encoded)):
        started = time.process_time()
        outputs = judge(judged)
        print(f"{design}: {1000 * (time.process_time() - started) / turns:.1f} ms of processor time a turn")
        for name, scores in outputs:
            truth = [aim[name] == 1 for *_, aim in judged]
            precision, recall, _ = precision_recall_curve(truth, scores)
            print(
                f"{design}, {name} ({sum(truth)} of {len(truth)}): "
                f"average precision {average_precision_score(truth, scores):.2f}, "
                f"precision {precision[recall >= 0.3].max():.2f} at a recall of 0.3"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("development", "held-out"), default="held-out")
    main(parser.parse_args().split)
