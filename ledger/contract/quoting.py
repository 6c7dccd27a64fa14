"""Puts entries back together as the turns that the user typed, for a pin or a handoff to quote."""

from collections.abc import Callable, Collection
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from ledger.sessions.entry import NO_ITEM, Entry
from ledger.sessions.session import Session

GAP = "[…]"
_MOST_SHOWN = 2


class Quoted(NamedTuple):
    number: int
    entries: tuple[Entry, ...]
    """All of the turn, in order. Those that are not `quotable` leave a gap."""

    @property
    def text(self) -> str:
        return "".join(entry.before + entry.text for entry in self.entries)

    @property
    def label(self) -> str:
        return f"[{self.number}]" if self.number > 0 else "[earlier session]"

    def spelled(self, kept: Collection[str], quote: Callable[[str], str]) -> str:
        """On one line. Each run of the `kept` entries is quoted as one text, so that masking sees it whole."""
        parts = []
        for pasted, group in groupby(self.entries, lambda entry: entry.pasted if entry.id in kept else None):
            run = list(group)
            text = "".join(
                f" [{e.cut:,} characters cut] {e.text}" if e.cut else e.before + e.text for e in run
            )
            question = f'(you had asked: "{quote(run[0].question)}") ' if run[0].question else ""
            words = f"<pasted>{quote(text)}</pasted>" if pasted else quote(text)
            parts.append(GAP if pasted is None else question + words)
        return " ".join(parts)


def quotable(entry: Entry) -> bool:
    """What a later turn changed is still quoted, since the model reads both better than the reader does.

    What was dropped, reworded or taken back is not: no turn in the pin would say so.
    """
    if entry.status in ("active", "done"):
        return True
    return entry.status != "undone" and not entry.history[-1].unseen and bool(entry.labelled_by)


def turns_of(session: Session, visible: set[int]) -> list[Quoted]:
    """The typed turns that are not among the `visible` items, oldest first."""
    typed = [e for e in session.contract.entries.values() if e.source == "typed" and not e.excerpt]
    for gone in (e for e in session.contract.entries.values() if e.excerpt and not quotable(e)):
        typed = [_without(entry, gone.text) if entry.turn == gone.turn else entry for entry in typed]
    grouped = groupby(sorted(typed, key=attrgetter("turn")), attrgetter("turn"))
    turns = (Quoted(number, tuple(entries)) for number, entries in grouped)
    return [turn for turn in turns if any(quotable(e) and not e.said_in(visible) for e in turn.entries)]


def _without(entry: Entry, words: str) -> Entry:
    return replace(entry, text=GAP if entry.text in words else entry.text.replace(words, GAP))


def latest_request(session: Session, turns: list[Quoted]) -> int | None:
    """The number of the turn that holds the goal, or else of the last turn, if that is among these."""
    goal = next((entry for entry in reversed(session.contract.in_force()) if entry.kind == "goal"), None)
    numbers = [turn.number for turn in turns]
    if goal and goal.source == "typed":
        return goal.turn if goal.turn in numbers else None
    return session.contract.turns if session.contract.turns in numbers else None


def was_answered(session: Session, turn: Quoted) -> bool | None:
    """Whether the agent ended its work on the turn with a reply. None if the ledger does not know."""
    item = turn.entries[0].item
    if item == NO_ITEM:
        return turn.entries[0].answered
    if item == session.contract.turn_item:
        return not session.contract.turn_open
    following = session.archive.roles[item + 1 :]
    until = following.index("user") if "user" in following else len(following)
    return [role for role in following[:until] if role in ("assistant", "call", "result")][-1:] == [
        "assistant"
    ]


class Wording(NamedTuple):
    """The words without which a listed rule would mislead."""

    earlier: tuple[Entry, ...] = ()
    """What it replaced, oldest first: "make that 300" says nothing alone."""
    later: tuple[Entry, ...] = ()
    """What may conflict with it, or makes an exception to it."""

    def around(self, entry: Entry, words: str, quote: Callable[[str], str]) -> str:
        if self.earlier:
            first, *changes = (f'"{quote(old.whole)}"' for old in self.earlier)
            later = " and then ".join([*changes[-_MOST_SHOWN:], f'"{words}"'])
            words = f"{first}, as changed by the later {later}"
        for other in self.later[-_MOST_SHOWN:]:
            how = "may conflict with" if other.id in entry.conflicts else "but see"
            words += f' ({how} the later "{quote(other.whole)}")'
        return words


def wordings(session: Session) -> dict[str, Wording]:
    """For each entry in force that cannot stand alone."""
    replaced = {
        entry.history[-1].by: entry
        for entry in session.contract.entries.values()
        if entry.status == "superseded" and not entry.history[-1].unseen
    }
    found = {}
    for entry in session.contract.in_force():
        earlier = [entry]
        while old := replaced.pop(earlier[0].id, None):
            earlier.insert(0, old)
        others = (session.contract.entries.get(other) for other in (*entry.conflicts, *entry.exceptions))
        later = tuple(other for other in others if other and other.in_force)
        if len(earlier) > 1 or later:
            found[entry.id] = Wording(tuple(earlier[:-1]), later)
    return found
