"""What a model extractor's opinion of one turn may change.

The extractor can be wrong in any way, so it writes no words and is never the only witness to a loss: it
retires an entry only where the turn itself shows a change, and unpins only what the ranker doubted too.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from ledger.contract.entry import SURE, Change, Entry, Kind
from ledger.contract.revising import apply_revision
from ledger.language.revising import Revision
from ledger.sessions.events import EntryRelabelled
from ledger.sessions.session import Session

_DOUBTED_BELOW = 0.3
_WHOLE = 0.8
_SHORTEST_QUOTE = 4


class Opinion(Struct, frozen=True):
    quote: str
    label: Literal["goal", "rule", "acceptance", "said", "passing"]
    relation: Literal["replace", "revoke", "exception", "conflict"] | None = None
    target: str | None = None
    target_quote: str | None = None


def statements_of(session: Session, item: int) -> list[Entry]:
    """The entries that a turn made, and that nothing has changed since."""
    return [
        entry
        for entry in session.entries.values()
        if entry.item == item and entry.source == "typed" and not (entry.doubtful or entry.history)
    ]


def revisable(session: Session, turn: int) -> list[Entry]:
    return [e for e in session.in_force() if e.source in ("typed", "added") and e.turn < turn]


def weigh(session: Session, item: int, opinions: Sequence[Opinion], now: float) -> None:
    statements = statements_of(session, item)
    for statement in statements:
        own = [opinion for opinion in opinions if _quotes(opinion.quote, statement.text)]
        if not own:
            continue
        _relabel(session, statement, own, now)
        for opinion in own:
            _link(session, statement, statements, opinion, now)


def _quotes(quote: str, text: str) -> bool:
    quote = quote.strip()
    return quote == text or (len(quote) >= _SHORTEST_QUOTE and quote in text)


def _is_whole(quote: str, text: str) -> bool:
    return len(quote.strip()) >= _WHOLE * len(text)


def _relabel(session: Session, entry: Entry, opinions: list[Opinion], now: float) -> None:
    labels = {opinion.label for opinion in opinions}
    whole = any(_is_whole(opinion.quote, entry.text) for opinion in opinions)
    binding: tuple[Kind, ...] = ("rule", "acceptance", "goal")
    kind = next((kind for kind in binding if kind in labels), None)
    if entry.once or (kind == "goal" and entry.kind in ("rule", "acceptance")):
        return  # a permission must still be used up, and a goal would end with its task
    if kind:
        verdict = kind, max(entry.score, SURE), False
    elif not whole:
        return
    else:
        doubted = entry.score < _DOUBTED_BELOW and not entry.question
        verdict = "said", entry.score, "said" not in labels and (entry.passing or doubted)
    if (verdict[0], verdict[2]) != (entry.kind, entry.passing):
        reason = f"the extractor read it as {'a one-off' if verdict[2] else f'`{verdict[0]}`'}"
        session.emit(
            EntryRelabelled(entry.id, *verdict, Change("active", reason, now, entry.turn, entry.item))
        )


def _link(session: Session, by: Entry, turn: list[Entry], opinion: Opinion, now: float) -> None:
    target = next((entry for entry in revisable(session, by.turn) if entry.id == opinion.target), None)
    quote, how = opinion.target_quote or "", opinion.relation
    if not (target and how and _quotes(quote, target.text)):
        return
    # The built-in reader, a later turn or the user has dealt with it.
    if target.restated[-1:] >= (by.item,) or any(c.by == by.id or c.unseen for c in target.history):
        return
    apply_revision(session, Revision(target.id, 0, how), by, now, ", as the extractor read it")
