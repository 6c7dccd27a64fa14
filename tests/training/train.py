"""Train the ranker and write its weights: python -m tests.training.train"""

import argparse
from collections import Counter
from math import sqrt
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from ledger.language.cutting.turn import cut
from ledger.language.ranking.features import describe, junction
from ledger.language.ranking.ranker import BIAS, Ranker
from ledger.language.ranking.weights import Weights
from tests.training import corpus
from tests.training.teacher import word_vectors

WEIGHTS = Path(__file__).parents[2] / "ledger" / "language" / "ranking" / "ranker.bin"

# The scale of a feature sets how freely it may be fitted. All were chosen by cross-validation.
SCALES = {"word": 7.0, "class": 7.0, "length": 7.0, "pair": 3.5, "part": 4.0}
SETTING_SCALE = 1.0
MEANING_SCALE = 1.8
OPENING_SCALE = 1.0
STRENGTH = 0.4


def examples(turns, vocabulary):
    """Cut each turn as its marks say, and give the labelled statements and joints that result."""
    statements, joints = [], []
    for turn in turns:

        def separates(joint, turn=turn):
            apart = not any(left < joint.position < right - 1 for left, right, _ in turn.marks)
            joints.append((junction(joint), apart))
            return apart

        pieces = cut(turn.text, separates)
        for piece, seen in zip(pieces, describe(turn.text, pieces, vocabulary), strict=True):
            if label := turn.label(piece.start, piece.end):
                statements.append((seen, corpus.LABELS.index(label)))
    return statements, joints


def matrix(rows):
    """The rows as a matrix, and its columns' names. A feature seen once teaches nothing."""
    counts = Counter(name for row in rows for name in row)
    vectorizer = DictVectorizer()
    kept = [{name: value for name, value in row.items() if counts[name] > 1} for row in rows]
    return vectorizer.fit_transform(kept), vectorizer.feature_names_


def scale_of(mark):
    return SCALES[mark.partition(" ")[0]]


def fit_statements(statements, vectors):
    seen, labels = zip(*statements, strict=True)
    marks, mark_names = matrix([{m: scale_of(m) / sqrt(len(s.marks)) for m in s.marks} for s in seen])
    setting, setting_names = matrix([dict.fromkeys(s.setting, SETTING_SCALE) for s in seen])
    words, table = list(vectors), np.stack(list(vectors.values()))
    nothing = np.zeros(table.shape[1])

    def meaning(words):
        return sum((vectors.get(word, nothing) for word in words), nothing) / sqrt(len(words) or 1)

    meanings = MEANING_SCALE * np.stack([meaning(s.words) for s in seen])
    openings = OPENING_SCALE * np.stack([meaning(s.words[:1]) for s in seen])
    blocks = [marks, setting, meanings, openings]
    model = LogisticRegression(C=STRENGTH, max_iter=500).fit(sparse.hstack(blocks).tocsr(), labels)
    by_mark, by_setting, by_meaning, by_opening = np.split(
        model.coef_.T, np.cumsum([block.shape[1] for block in blocks[:-1]])
    )
    return (
        {name: row * scale_of(name) for name, row in zip(mark_names, by_mark, strict=True)},
        dict(zip(setting_names, by_setting * SETTING_SCALE, strict=True)) | {BIAS: model.intercept_},
        dict(zip(words, table @ by_meaning * MEANING_SCALE, strict=True)),
        dict(zip(words, table @ by_opening * OPENING_SCALE, strict=True)),
    )


def fit_joints(joints):
    rows, names = matrix([dict.fromkeys(features, 1.0) for features, _ in joints])
    model = LogisticRegression(C=0.3, max_iter=500).fit(rows, [apart for _, apart in joints])
    return dict(zip(names, model.coef_.T, strict=True)) | {BIAS: model.intercept_}


def train(turns, vectors):
    statements, joints = examples(turns, vectors)
    tables = (*fit_statements(statements, vectors), fit_joints(joints))
    return Ranker(*(Weights.of({name: row.tolist() for name, row in table.items()}) for table in tables))


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    default = Path.home() / ".cache" / "standfast-training"
    parser.add_argument("--cache", type=Path, default=default, help="folder for the teacher's word vectors")
    return parser.parse_args()


if __name__ == "__main__":
    turns = corpus.turns()
    size = WEIGHTS.write_bytes(train(turns, word_vectors(turns, arguments(__doc__).cache)).pack())
    print(f"Trained on {len(turns):,} turns; wrote {size:,} bytes to {WEIGHTS}")
