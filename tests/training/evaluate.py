"""Score the shipped ranker on the evaluation turns: python -m tests.training.evaluate"""

import json
from pathlib import Path

from ledger.language.reading import read_turn
from tests.training.scoring import Case, report

TURNS = Path(__file__).parent.parent / "data" / "evaluation" / "turns.jsonl"


def readings():
    rows = map(json.loads, TURNS.read_text(encoding="utf-8").splitlines())
    cases = (
        Case(
            row["text"], tuple((rule["span"], rule["key"]) for rule in row["rules"]), tuple(row["not_rules"])
        )
        for row in rows
    )
    return [(case, read_turn(case.text)) for case in cases]


if __name__ == "__main__":
    read = readings()
    report("even lines, errors inspected", read[1::2])
    report("odd lines, never read", read[::2])
    report("all", read)
