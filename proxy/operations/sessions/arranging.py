"""How a session's report is put to a person, in the terminal and the console alike.

Every typed statement is an entry, and most are merely `said`. What binds, or may, comes first.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ledger.contract.entry import Kind
from proxy.operations.sessions.reports import ClaimReport, EntryReport, SessionReport
from proxy.terminal import count

MOST_SUGGESTED = 8
_NOUNS: dict[Kind, str] = {"goal": "goal", "rule": "rule", "acceptance": "condition"}
_CHECKS = {"test": "the tests", "lint": "the linter", "types": "the type check", "build": "the build"}
_ORDER = ("rule", "acceptance", "goal", "said")


class Contract(NamedTuple):
    """Each entry stands in one of these, except that the goal may be suggested too."""

    suggested: list[EntryReport]
    listed: list[EntryReport]
    """Rules, conditions, the goal, and what was noted on purpose."""
    quoted: list[EntryReport]
    retired: list[EntryReport]
    earlier: dict[str, list[EntryReport]]
    """What an entry revised, oldest first: "make that 300" says nothing alone."""


def arranged(report: SessionReport) -> Contract:
    entries = {entry["id"]: entry for entry in report["entries"]}
    suggested = report["likely_rules"][:MOST_SUGGESTED]
    active = [entry for entry in entries.values() if entry["status"] == "active"]
    return Contract(
        [entries[name] for name in suggested],
        sorted((e for e in active if not only_quoted(e)), key=lambda entry: _ORDER.index(entry["kind"])),
        [entry for entry in active if only_quoted(entry) and entry["id"] not in suggested],
        [entry for entry in entries.values() if entry["status"] != "active"],
        {name: [entries[old] for old in olds] for name, olds in report["earlier_wordings"].items()},
    )


def only_quoted(entry: EntryReport) -> bool:
    one_off = entry["status"] == "active" and not entry["in_force"]
    return one_off or (entry["kind"], entry["source"]) == ("said", "typed")


def tally(kinds: Iterable[Kind]) -> str:
    """Such as "1 goal, 3 rules, 280 other statements"."""
    numbers = Counter(kinds)
    parts = [count(numbers[kind], noun) for kind, noun in _NOUNS.items() if numbers[kind]]
    if numbers["said"]:
        parts.append(count(numbers["said"], "other statement" if parts else "statement"))
    return ", ".join(parts) or "nothing"


def lacking(claim: ClaimReport) -> str:
    """What a claim has no evidence for."""
    return ", ".join([*claim["unproven"], *(f"{_CHECKS.get(c, c)} passing" for c in claim["unshown"])])
