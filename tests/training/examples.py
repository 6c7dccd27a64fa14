"""Turns labelled text into what the encoder is fitted to: tokens, and a target and a weight for each output."""

import random
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ledger.language.cutting.parts import parts_of
from ledger.language.cutting.turn import cut
from ledger.language.odds import Odds, Relation
from ledger.language.questions import closing_question, question_for
from ledger.language.revising import Standing, candidates
from ledger.language.terms import terms
from ledger.sessions.entry import Turn
from tests.training.corpus import Mark

COLUMN = {name: number for number, name in enumerate(Odds._fields)}
RETIRES, STAYS = ("replace", "revoke"), ("none", "exception", "once")
_WITH_KINDS = ("english", "languages", "longer")
_MOST_WINDOWS = 2
_ENDED = 0.3
"""What was meant to last, and did not, sounds like what does."""


class Cut(NamedTuple):
    """A labelled turn, cut where its marks say."""

    turn: Turn
    marks: list[Mark]
    statements: list[tuple[int, int, str]]
    joints: list[tuple[int, int, bool]]


def _shifted(marked, turn):
    """The marks as offsets in what the ledger keeps of the turn."""
    marks, source, kept = [], 0, 0
    for part in turn.parts:
        source = marked.text.index(part.text, source + part.cut)
        for start, end, label in marked.marks:
            start, end = max(start - source, 0), min(end - source, len(part.text))
            marks += [Mark(kept + start, kept + end, label)] if start < end else []
        source, kept = source + len(part.text), kept + len(part.text)
    return marks


def cut_as_marked(marked, question="", *, keys=False):
    """With `keys`, a mark covers only a few words of its statement."""
    turn = Turn(parts_of(marked.text), 0, question=question_for(marked.text, question))
    marks, joints, statements, end = _shifted(marked, turn), [], [], 0

    def separates(span):
        if any(mark.start < span[0] and span[1] <= mark.end for mark in marks):
            apart = False
        elif keys:
            return any(mark.end <= span[0] for mark in marks) and any(span[0] <= m.start for m in marks)
        elif any(span[0] - 1 <= edge <= span[1] for mark in marks for edge in mark[:2]):
            apart = True
        else:
            return False
        joints.append((*span, apart))
        return apart

    for part in turn.parts:
        start, end = end, end + len(part.text)
        for left, right, *_ in () if part.pasted else cut(turn.text, (start, end), separates):
            within = (
                m
                for m in marks
                if min(right, m.end) - max(left, m.start) > 0.4 * min(right - left, m.end - m.start)
            )
            statements.append((left, right, " ".join(mark.label for mark in within)))
    return Cut(turn, marks, statements, joints)


def real_targets(labels):
    binding = [label for label in labels.split() if set(label) & set("RDA")]
    stands = max((_ENDED if "-" in label else 1 for label in binding), default=0)
    letters = {"rule": "R", "acceptance": "A", "goal": "G", "once": "O", "pasted": "Q"}
    return {"stands": stands} | {name: letter in labels for name, letter in letters.items()}


def written_targets(labels):
    targets = {"stands": bool(set(labels) & set("RA")), "rule": "R" in labels, "acceptance": "A" in labels}
    if not labels:
        return {}
    # There a one-off may be a question, which is a request, or small talk, which is not.
    return (
        targets
        | {"pasted": labels == "Q"}
        | ({} if "O" in labels else {"goal": "G" in labels, "once": "E" in labels})
    )


def _example(tokens, source, relations=()):
    shape = (len(tokens), len(COLUMN))
    return {
        "ids": np.array([token.id for token in tokens], np.int32),
        "roles": np.array([token.role for token in tokens], np.int8),
        "targets": np.zeros(shape, np.float16),
        "weights": np.zeros(shape, np.float16),
        "relations": [name in relations for name in Relation._fields],
        "source": source,
    }


def _inside(tokens, start, end):
    return [number for number, token in enumerate(tokens) if 0 <= token.start < end and start < token.end]


def _aim(example, places, targets):
    for name, target in targets.items() if places else ():
        example["targets"][places, COLUMN[name]] = target
        example["weights"][places, COLUMN[name]] = 1 / len(places)


def turn_examples(tokenizer, labelled, targets_of, revises, source):
    for number, tokens in enumerate(tokenizer.windows(labelled.turn)[:_MOST_WINDOWS]):
        example = _example(tokens, source)
        for start, end, labels in labelled.statements:
            if places := _inside(tokens, start, end):
                _aim(example, places, targets_of(labels))
        for start, end, apart in labelled.joints:
            places = _inside(tokens, start, end)
            _aim(example, places[-1:] if apart else places, {"starts": apart})
        if revises is not None and not (number and revises):
            _aim(example, [0], {"revises": revises})
        if example["weights"].any():
            yield example


def pair_example(tokenizer, earlier, later, relations, by, source):
    tokens = tokenizer.pair(earlier.text, earlier.turns_ago, later.turn)
    example = _example(tokens, source, relations)
    for start, end, _ in later.statements if by else ():
        _aim(example, _inside(tokens, start, end), {"revises": any(start < b and a < end for a, b in by)})
    return example


def of_real(tokenizer, session):
    earlier, question, chance = [], "", random.Random(session.id)
    for number, marked in enumerate(session.turns):
        own = [one for one in session.reversals if one.turn == number]
        by = [Mark(one.start, one.end, "X") for one in own]
        labelled = cut_as_marked(marked._replace(marks=(*marked.marks, *by)), question)
        yield from turn_examples(tokenizer, labelled, real_targets, bool(own), "real")
        spans = [mark[:2] for mark in labelled.marks if mark.label == "X"]
        reversed_turns = {one.earlier for one in own}
        reversed_words = [
            session.turns[one.earlier].text[one.earlier_start :][:20] for one in own if one.earlier_start >= 0
        ]
        pool = [Standing(labels, text, score, number - at) for at, labels, text, score in earlier]
        for entry in pool:
            if number - entry.turns_ago in reversed_turns and any(w in entry.text for w in reversed_words):
                yield pair_example(tokenizer, entry, labelled, RETIRES, spans, "real pair")
        # Only what is known to stand at the end is known not to have been retired on the way.
        others = [
            e
            for e in candidates(labelled.turn.text, pool)
            if e.score == 1 and number - e.turns_ago not in reversed_turns
        ]
        for entry in others[: 2 if own else chance.random() < 0.25] if labelled.statements else ():
            yield pair_example(tokenizer, entry, labelled, ("none",), (), "real pair")
        earlier += [
            (number, labels, labelled.turn.text[start:end], real_targets(labels)["stands"])
            for start, end, labels in labelled.statements
            if labels
        ]
        question = closing_question(marked.reply)


def of_written(tokenizer, marked):
    yield from turn_examples(tokenizer, cut_as_marked(marked), written_targets, None, "written")


def of_revision(tokenizer, case):
    turns = [cut_as_marked(marked, keys=True) for marked in case.turns]
    labels = "".join(mark.label for turn in turns for mark in turn.marks)
    source = "revision"
    last = turns[-1]
    # The older files do not say which turn retires a key, unless only one turn can.
    if len(turns) < 2 or any(
        mark.label != "+" for turn in turns[1:-1] for mark in turn.marks if not last.marks
    ):
        return
    if any(mark.label == "~" for turn in turns[:-1] for mark in turn.marks) or "-" in (
        m.label for m in last.marks
    ):
        return
    excepts = "once" if "~" in labels else "exception" if case.kind == "exception" else ""
    changes = "-" in labels or bool(excepts)
    spans = [mark[:2] for mark in last.marks]

    def last_targets(marks):
        if case.kind == "hold":
            return {"stands": 0, "rule": 0}
        return {"once": 1, "stands": 0, "rule": 0} if "~" in marks else {"once": 0} if "+" in marks else {}

    def first_targets(marks):
        return dict.fromkeys(("stands", "rule"), case.kind != "hold" or "+" in marks) if marks else {}

    yield from turn_examples(tokenizer, last, last_targets, changes or None, source)
    # Nearly every case opens with a terse rule. Taken whole, they would teach that any short turn is one.
    if crc32(turns[0].turn.text.encode()) % 4 == 0:
        yield from turn_examples(tokenizer, turns[0], first_targets, False, source)
    for between in (turn for turn in turns[1:-1] if not turn.marks):
        yield from turn_examples(tokenizer, between, lambda _: {"stands": 0, "rule": 0}, False, source)
    standing = [(ago, turn, *one) for ago, turn in enumerate(turns[-2::-1], 1) for one in turn.statements]
    alone = sum("+" in marks for *_, marks in standing) == 1
    for ago, turn, start, end, marks in standing:
        if "-" in marks and "+" in marks:
            relations = ("exception",)
        elif "-" in marks:
            known = {"replace": "replace", "narrow": "replace", "revoke": "revoke", "hold": "revoke"}
            relations = (known.get(case.kind) or ("replace" if spans else "revoke"),)
        elif "+" in marks and excepts:
            relations = (excepts,) if alone else ("none", excepts)
        elif "+" in marks and case.source not in _WITH_KINDS and not changes:
            relations = STAYS
        else:
            relations = ("none",)
        entry = Standing("", turn.turn.text[start:end], 1, ago)
        by = spans if "none" not in relations else ()
        yield pair_example(tokenizer, entry, last, relations, by, f"{source} pair")


def of_strangers(tokenizer, cases):
    """Each change beside a statement from another case, which it is not about however sure it sounds."""
    chance = random.Random(0)
    earlier = [cut_as_marked(case.turns[0], keys=True) for case in cases]
    texts = [one.turn.text[start:end] for one in earlier for start, end, marks in one.statements if marks]
    for case in cases:
        if any(mark.label in "-~" for turn in case.turns for mark in turn.marks):
            last = cut_as_marked(case.turns[-1], keys=True)
            alike = [text for text in chance.sample(texts, 40) if text.isascii() == last.turn.text.isascii()]
            # With so few words of its own, "scratch that" may be about whatever was just said.
            ago = chance.choice((1, 2, 2, 3)) if len(terms(last.turn.text)) > 3 else 3
            for text in alike[:1]:
                yield pair_example(
                    tokenizer, Standing("", text, 1, ago), last, ("none",), (), "stranger pair"
                )
