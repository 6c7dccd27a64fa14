"""Cross-validate the whole reading on the training data: python -m tests.training.cross_validate"""

from ledger.language.reading import read_with
from tests.training import corpus
from tests.training.scoring import Case, clauses, report
from tests.training.teacher import word_vectors
from tests.training.train import arguments, train

FOLDS = 5


def case_of(turn):
    """The marks give no key, so a rule's longest clause stands in. A lead-in is not a rule of its own."""

    def spans(labels):
        marked = (
            (turn.text[left : right + 1], turn.text[left:right])
            for left, right, k in turn.marks
            if k in labels
        )
        return [
            span for longer, span in marked if clauses(span) and not longer.rstrip().endswith((":", "："))
        ]

    rules = tuple((span, max(clauses(span), key=len)) for span in spans("RA"))
    return Case(turn.text, rules, tuple(spans("OQ")))


def held_out_readings(turns, vectors):
    for fold in range(FOLDS):
        ranker = train([turn for turn in turns if turn.fold(FOLDS) != fold], vectors)
        yield from ((turn, read_with(ranker, turn.text)) for turn in turns if turn.fold(FOLDS) == fold)


if __name__ == "__main__":
    turns = corpus.turns()
    vectors = word_vectors(turns, arguments(__doc__).cache)
    read = [(case_of(turn), reading) for turn, reading in held_out_readings(turns, vectors)]
    report("as shipped", read)
    for floor in (0.03, 0.05, 0.07, 0.10, 0.15, 0.20):
        report(f"passing below {floor:.2f}", read, pinned=lambda ranked, floor=floor: ranked.score >= floor)
