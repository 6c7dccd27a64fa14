"""Score readings against labelled turns, as a pin and a contract would show them."""

import re
from dataclasses import dataclass

_CLAUSE_END = re.compile(r"[,.;:!?，。；：！？、\n]")


@dataclass(frozen=True)
class Case:
    text: str
    rules: tuple[tuple[str, str], ...]
    """Each rule's span, and the key part of it that a rule entry must hold."""
    decoys: tuple[str, ...]


def clauses(span):
    return [clause.strip() for clause in _CLAUSE_END.split(span) if clause.strip()]


def figures(
    read, pinned=lambda ranked: not ranked.passing, standing=lambda r: r.kind in ("rule", "acceptance")
):
    """`read` is a list of cases, each with its reading."""
    kept, found, taken, shown, characters = [], [], [], [], 0
    for case, reading in read:
        statements = [ranked.statement for ranked in reading.statements if pinned(ranked)]
        pin = "\n".join(f"{statement.lead} {statement.text}" for statement in statements)
        rules = [ranked.statement.text for ranked in reading.statements if standing(ranked)]
        kept += [all(clause in pin for clause in clauses(span)) for span, _ in case.rules]
        found += [any(key in rule for rule in rules) for _, key in case.rules]
        taken += [any(decoy in rule for rule in rules) for decoy in case.decoys]
        shown += [decoy in pin for decoy in case.decoys]
        characters += sum(len(statement.text) for statement in statements)
    return {
        "rules kept": sum(kept) / len(kept),
        "decoys pinned": sum(shown) / len(shown),
        "text pinned": characters / sum(len(case.text) for case, _ in read),
        "rule recall": sum(found) / len(found),
        "decoys taken": sum(taken) / len(taken),
    }


def report(title, read, **choices):
    counts = f"{sum(len(case.rules) for case, _ in read)} rules, {sum(len(c.decoys) for c, _ in read)} decoys"
    shares = ", ".join(f"{name} {share:.3f}" for name, share in figures(read, **choices).items())
    print(f"{title} ({counts}): {shares}")
