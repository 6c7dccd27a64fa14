"""Has the encoder review what the first release's reader labelled, most of which was no rule."""

from itertools import groupby
from operator import attrgetter

from ledger.guards.rules import guard_for
from ledger.language.reading import read_turn
from ledger.sessions.entry import Change, Entry, Part, Turn
from ledger.sessions.events import EntryRelabelled
from ledger.sessions.session import Session

MOST_TURNS = 60
"""The request waits for this, so of a longer session only the turns with the likeliest rules are read again."""


def review(session: Session, now: float) -> None:
    """An entry keeps its id. It keeps its label, and with it its guard, only if the encoder agrees."""
    doubted = list(session.contract.unreviewed.values())
    if not doubted:
        return
    goals = [entry.id for entry in session.contract.in_force() if entry.kind == "goal"]
    likeliest = sorted(doubted, key=lambda e: (e.id not in goals[-1:], e.kind == "goal", -e.score))
    turns = list(dict.fromkeys(entry.turn for entry in likeliest))[:MOST_TURNS]
    typed = (
        entry
        for entry in session.contract.entries.values()
        if entry.source == "typed" and entry.turn in turns
    )
    verdicts: dict[str, tuple[set[str], float]] = {}
    for _, entries in groupby(sorted(typed, key=attrgetter("turn")), attrgetter("turn")):
        verdicts |= _verdicts(list(entries))
    for entry in doubted:
        kinds, score = verdicts.get(entry.id, (set(), 0.0))
        if entry.kind == "goal":
            agreed = "goal" in kinds and entry.id == goals[-1]
        else:
            agreed = not kinds.isdisjoint(("rule", "acceptance"))
        agreed |= any(change.cause == "restored" for change in entry.history)
        # A symptom that was taken for a condition would go on accusing the agent.
        kind = "said" if not agreed else entry.kind if entry.kind in kinds else "rule"
        reason = "the new reader agrees" if kind == entry.kind else f"the new reader calls it `{kind}`"
        change = Change("active", reason, now, session.contract.turns)
        guard = None if kind == "said" else guard_for(entry.whole, guessed=True)
        session.emit(EntryRelabelled(entry.id, kind, score, False, change, "encoder", guard))


def _verdicts(entries: list[Entry]) -> dict[str, tuple[set[str], float]]:
    text, spans = "", {}
    for entry in entries:
        text += f"{entry.context}\n" if entry.context not in text else ""
        spans[entry.id] = len(text), len(text) + len(entry.text)
        text += f"{entry.text}\n"
    statements = read_turn(Turn((Part(text),), 0)).statements
    within = {
        name: [s for s in statements if s.start < end and start < s.end]
        for name, (start, end) in spans.items()
    }
    return {
        name: ({s.kind for s in found}, max((s.score for s in found), default=0.0))
        for name, found in within.items()
    }
