"""Scores the shipped reader and pin on what it never trained on: python -m tests.training.evaluate [PART...]

Each session goes through the core turn by turn, and the pin is the one that would open its next window.
"""

import argparse
import json
import lzma
from collections import defaultdict
from pathlib import Path

from ledger.turns.drafts import next_window_draft
from rewriters.pins.render import render
from tests.support.memory import Memory, assistant, user
from tests.training import corpus

BUDGET = 6000
_SHARED_RUN = 30


def replayed(turns):
    memory = Memory()
    for number, turn in enumerate(turns):
        reply = turn.reply or f"This is reply {number}."
        session = memory.sends([*memory.history, user(turn.text)], reply)
        memory.history += [user(turn.text), assistant(reply)]
    return session


def quotes(session, wanted):
    return [
        {"turn": number, "quote": turn.text[mark.start : mark.end]}
        for number, turn in enumerate(session.turns)
        for mark in turn.marks
        if wanted(mark.label)
    ]


def case(session):
    """What still binds, what is spent, and what is asked for at the end."""
    asked = [one for one in quotes(session, lambda label: "G" in label) if one["turn"] == session.task]
    return {
        "id": session.id,
        "language": session.language,
        "turns": [{"user": turn.text, "reply": turn.reply} for turn in session.turns],
        "standing": quotes(session, lambda label: set(label) & set("RDA") and "-" not in label),
        "spent": [
            q for q in quotes(session, lambda label: set(label) & set("OH-")) if q["turn"] < session.task
        ],
        "task": asked[0]
        if asked
        else {"turn": session.task, "quote": session.turns[session.task].text[:160]},
    }


def letters(text):
    return "".join(filter(str.isalnum, text))


def among(quote, texts):
    pairs = (sorted((letters(quote), letters(text)), key=len) for text in texts)
    return any(
        short[start : start + _SHARED_RUN] in long
        for short, long in pairs
        for start in range(max(len(short) - _SHARED_RUN + 1, 1) if len(short) > 4 else 0)
    )


def score(real):
    session, labels = replayed(real.turns), case(real)
    pin = letters(render(next_window_draft(session, 1), 1, session.id, 1, BUDGET).text)
    rules = [entry.text for entry in session.contract.in_force() if entry.kind in ("rule", "acceptance")]
    goals = [entry.text for entry in session.contract.in_force() if entry.kind == "goal"]
    retired = [
        entry.text for entry in session.contract.entries.values() if entry.status in ("superseded", "revoked")
    ]
    standing, spent = ([one["quote"] for one in labels[name]] for name in ("standing", "spent"))
    asking = [turn.text for turn in real.turns[real.task :]]
    return {
        "what binds is in the pin": [letters(quote) in pin for quote in standing],
        "listed rules that stand": [among(rule, standing) for rule in rules],
        "what binds is listed": [among(quote, rules) for quote in standing],
        "what binds was retired": [among(quote, retired) for quote in standing],
        "spent orders in force": [among(quote, rules + goals) for quote in spent],
        "the goal is the task": [any(among(goal, asking) for goal in goals)],
    }


def report(title, results):
    print(f"{title}: " + "; ".join(f"{name} {sum(values)}/{len(values)}" for name, values in results.items()))


def sessions(split, name="labels"):
    results = defaultdict(lambda: defaultdict(list))
    for real in corpus.real_sessions(split, name):
        for figure, values in score(real).items():
            results["all"][figure] += values
            results[real.language][figure] += values
    for language, figures in results.items():
        report(f"{name}, {language}", figures)


def revisions():
    results = defaultdict(list)
    for one in (one for one in corpus.revision_cases() if one.source in corpus.HELD_OUT_REVISIONS):
        entries = replayed(one.turns).contract.entries.values()
        for turn in one.turns:
            for start, end, label in turn.marks:
                own = [entry.in_force for entry in entries if turn.text[start:end] in entry.text]
                results["wrongly retired" if label == "+" else "retired"].append(bool(own) and not any(own))
    report("revisions", results)


if __name__ == "__main__":
    parts = {
        "sessions": lambda: sessions(options.split),
        "long": lambda: sessions("held-out", "long"),
        "revisions": revisions,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument("--split", choices=("development", "held-out"), default="held-out")
    parser.add_argument("--export", type=Path, help="only write the sessions, with their text, as .jsonl.xz")
    options = parser.parse_args()
    if options.export:
        lines = (json.dumps(case(session)) + "\n" for session in corpus.real_sessions(options.split))
        options.export.write_bytes(lzma.compress("".join(lines).encode()))
    for name in () if options.export else options.parts or parts:
        parts[name]()
