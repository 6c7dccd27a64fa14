"""Which turns the extractor reads next, and what its opinion of them may change.

It can be wrong in any way. So it writes no words, only points at the user's. It never overrules the user, and it
retires an earlier rule only by quoting later words about the same thing.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from ledger.contract.edits import enter
from ledger.contract.quoting import Quoted, quotable, turns_of
from ledger.contract.revising import apply_revision
from ledger.contract.tasks import begin_task
from ledger.guards.guard import Guard
from ledger.guards.proposals import proposed_guard
from ledger.guards.rules import guard_for
from ledger.language.cutting.turn import cut
from ledger.language.masking import clipped, mask
from ledger.language.revising import Revision
from ledger.language.terms import terms
from ledger.sessions.entry import SURE, Change, Entry, Kind
from ledger.sessions.events import Consulted, EntryChanged, EntryRelabelled, Noticed
from ledger.sessions.session import Session

MOST_TURNS = 40
_BATCH_CHARACTERS = 24_000
_TURN_CHARACTERS = 8000
_EARLIER_CHARACTERS = 6000
_SHORTEST_QUOTE = 4
_UNQUOTABLE = "\0"
"""Stands for a paste, so that no quote reaches across one."""
_LISTED = ("rule", "acceptance")


class Quote(Struct, frozen=True):
    turn: int
    quote: str


class Rule(Quote, frozen=True):
    forbids: Any = None
    """The actions that the extractor proposes for its guard, unchecked."""


class Revised(Quote, frozen=True):
    """Words that change an earlier rule."""

    earlier: str
    how: Literal["replace", "revoke", "exception"]


class Opinion(NamedTuple):
    rules: Sequence[Rule] = ()
    conditions: Sequence[Quote] = ()
    goal: Quote | None = None
    """None says that the goal from before the batch is still the one."""
    changes: Sequence[Revised] = ()


class Batch(NamedTuple):
    """The turns after number `after`, up to number `through`."""

    after: int
    through: int
    asked: int
    """How many turns the session had."""
    turns: tuple[Quoted, ...]
    shown: frozenset[str]
    """Their entries that the extractor sees: the user's own words, and no paste."""
    earlier: tuple[Entry, ...]
    goal: Entry | None


class Place(NamedTuple):
    """The part of an entry's masked text that a quote covers."""

    entry: Entry
    start: int
    end: int


def next_batch(session: Session) -> Batch | None:
    after, room = session.contract.consulted.through, _BATCH_CHARACTERS
    if after >= session.contract.turns:
        return None
    turns: list[Quoted] = []
    shown: set[str] = set()
    through = session.contract.turns
    for turn in turns_of(session, set()):
        own = (e for e in turn.entries if quotable(e) and not (e.pasted or e.doubtful))
        if turn.number <= after or not (entries := _within(own, _TURN_CHARACTERS)):
            continue
        if (room := room - sum(len(entry.text) for entry in entries)) < 0 or len(turns) == MOST_TURNS:
            through = turn.number - 1
            break
        turns.append(turn)
        shown.update(entry.id for entry in entries)
    earlier = _within(reversed(_revisable(session, after)), _EARLIER_CHARACTERS)[::-1]
    goal = _goal_before(session, after)
    return Batch(after, through, session.contract.turns, tuple(turns), frozenset(shown), tuple(earlier), goal)


def _within(entries: Iterable[Entry], room: int) -> list[Entry]:
    return [entry for entry in entries if (room := room - len(entry.whole)) >= 0]


def _revisable(session: Session, turn: int) -> list[Entry]:
    return [e for e in session.contract.in_force() if e.kind in _LISTED and not e.origin and e.turn <= turn]


def _goal_before(session: Session, turn: int) -> Entry | None:
    """The built-in reader may have ended it since, for a request that the extractor has yet to see."""
    goals = (
        entry
        for entry in session.contract.entries.values()
        if entry.id == session.contract.consulted.goal
        or (entry.source == "added" and entry.id.startswith("G"))
    )
    goal = max((e for e in goals if e.turn <= turn), key=lambda e: (e.turn, e.at), default=None)
    return goal if goal and _may_be_goal(goal) else None


def _is_users(entry: Entry) -> bool:
    """The user added, confirmed, dismissed or restored it."""
    restored = any(change.cause == "restored" for change in entry.history)
    return entry.labelled_by == "user" or entry.source == "added" or restored


def _may_be_goal(entry: Entry) -> bool:
    ended_by_a_request = entry.status == "done" and bool(entry.history[-1].by)
    dismissed = entry.labelled_by == "user" and entry.kind != "goal"
    return (entry.status == "active" or ended_by_a_request) and not dismissed


def give_up(session: Session, batch: Batch) -> None:
    """The batch goes again with the next, but only once: one turn that a provider refuses must not stop the rest."""
    before = session.contract.consulted
    if before.through == batch.after:
        through = min(before.asked, batch.through)
        # In the turns that it will never see, the built-in reader's goal stands.
        skipped = (
            e
            for e in session.contract.entries.values()
            if e.kind == "goal" and batch.after < e.turn <= through
        )
        goal = max(skipped, key=lambda entry: entry.turn, default=None)
        session.emit(Consulted(batch.asked, through, goal.id if goal else before.goal))


def weigh(session: Session, batch: Batch, opinion: Opinion, now: float) -> bool:
    """False if it named something and quoted nothing verbatim, which is no reading of these turns."""
    if session.contract.consulted.through != batch.after:
        return True  # another replica was quicker
    weighing = _Weighing(session, batch, now)
    quotes = [*opinion.rules, *opinion.conditions, *opinion.changes, *filter(None, [opinion.goal])]
    if quotes and not any(map(weighing.find, quotes)):
        return False
    goal = weighing.take(opinion)
    session.emit(Consulted(batch.asked, batch.through, goal))
    return True


class _Weighing:
    def __init__(self, session: Session, batch: Batch, now: float) -> None:
        self._session, self._batch, self._now = session, batch, now
        # As they are now: the user may have changed them while the extractor was thinking.
        self._turns = {
            turn.number: [session.contract.entries[entry.id] for entry in turn.entries]
            for turn in batch.turns
        }
        self._shown = [e for entries in self._turns.values() for e in entries if e.id in batch.shown]

    def find(self, quote: Quote) -> list[Place]:
        """Only its spaces may differ from what was typed. Models miscount, so its turn is just a hint."""
        words = quote.quote.split()
        pattern = re.compile(r"\s+".join(map(re.escape, words)))
        for number in sorted(self._turns, key=lambda number: (number != quote.turn, -number)):
            text, spans = "", []
            for entry in self._turns[number]:
                if entry.id in self._batch.shown:
                    start = len(text := text + entry.before)
                    spans.append((entry, start, len(text := text + mask(entry.text))))
                else:
                    text += _UNQUOTABLE
            if (found := pattern.search(text)) and (
                len(found[0]) >= _SHORTEST_QUOTE or found[0] == text.strip()
            ):
                return [
                    Place(entry, max(found.start() - start, 0), min(found.end(), end) - start)
                    for entry, start, end in spans
                    if start < found.end() and found.start() < end
                ]
        return []

    def take(self, opinion: Opinion) -> str:
        """Gives the id of the goal."""
        goal = self._goal(opinion)
        conditions = [self.find(quote) for quote in opinion.conditions]
        rules = [self.find(quote) for quote in opinion.rules]
        self._demote({place.entry.id for places in (*conditions, *rules) for place in places})
        for places in conditions:
            self._promote("acceptance", places, goal.id if goal else "")
        for rule, places in zip(opinion.rules, rules, strict=True):
            self._promote("rule", places, goal.id if goal else "", rule.forbids)
        for change in opinion.changes:
            self._revise(change)
        self._set_goal(goal)
        return goal.id if goal else ""

    def _goal(self, opinion: Opinion) -> Entry | None:
        if not opinion.goal:
            return self._batch.goal
        places = [place for place in self.find(opinion.goal) if _may_be_goal(place.entry)]
        longest = max(places, key=lambda place: place.end - place.start, default=None)
        # With a quote that is discarded, the built-in reader's goal stands.
        own = (e for e in self._shown if e.kind == "goal" and e.in_force)
        return longest.entry if longest else next(own, self._batch.goal)

    def _demote(self, named: set[str]) -> None:
        session = self._session
        listed = (e for e in self._shown if e.kind in _LISTED and e.in_force)
        demoted = [entry for entry in listed if entry.id not in named and not _is_users(entry)]
        for entry in demoted:
            self._label(entry, "said")
        pinned = {
            name
            for anchor in session.windows.view.anchors
            for name in session.pins.by_number[anchor.pin].entries
        }
        if words := [f'[{e.id}] "{clipped(mask(e.whole))}"' for e in demoted if e.id in pinned]:
            news = (
                "An earlier note listed these as rules or conditions. They are only things that the user said"
            )
            session.emit(Noticed(f"{news}: {'; '.join(words)}"))

    def _promote(self, kind: Kind, places: list[Place], goal: str, forbids: object = None) -> None:
        found = []
        for place in places:
            entry = self._session.contract.entries[place.entry.id]
            # The reader makes one entry of a request and the sentences around it.
            is_request = entry.id == goal or entry.id.startswith("G")
            if self._may_bind(entry, kind):
                found.append((entry, _clauses(place) if is_request else entry.text))
        # One quote is one rule, also where the reader cut it into pieces that say nothing alone.
        if len(places) == len(found) > 1 and all(e.kind == "said" and text == e.text for e, text in found):
            found = [(found[0][0], found[0][1] + "".join(e.before + text for e, text in found[1:]))]
        for entry, text in found:
            if self._is_settled(entry, text):
                continue
            whole = f"{entry.context} {text}".strip()
            guard = guard_for(whole) or proposed_guard(forbids, whole)
            if text == entry.text and entry.status == "active" and not (entry.id == goal or entry.once):
                self._label(entry, kind, guard)
                continue
            fields = {name: getattr(entry, name) for name in ("context", "item", "since", "turn", "window")}
            fields["guard"] = guard
            fields["history"] = (self._change(entry, f"the extractor found it in {entry.id}"),)
            enter(
                self._session, kind, text, entry.at, score=SURE, labelled_by="model", excerpt=True, **fields
            )

    def _may_bind(self, entry: Entry, kind: Kind) -> bool:
        if entry.labelled_by == "user" or (entry.labelled_by == "model" and entry.kind in _LISTED):
            return False
        if entry.status == "active":
            return True
        # It corrects the built-in reader only about turns that it saw, and reopens no finished task.
        last = entry.history[-1]
        seen = entry.status == "done" or (entry.status != "undone" and last.turn <= self._batch.through)
        return kind == "rule" and seen and not last.unseen

    def _is_settled(self, entry: Entry, text: str) -> bool:
        """The same words are listed already, or the user has judged them."""
        whole = f"{entry.context} {text}".strip()
        same = (e for e in self._session.contract.entries.values() if e.whole == whole and e.id != entry.id)
        return any(e.labelled_by == "user" or (e.in_force and e.kind in _LISTED) for e in same)

    def _revise(self, change: Revised) -> None:
        session, places, earlier = self._session, self.find(change), change.earlier.split()
        meant = [e for e in self._batch.earlier if " ".join(earlier) in " ".join(mask(e.whole).split())]
        meant = [entry for entry in meant if mask(entry.whole).split() == earlier] or meant
        if not (places and earlier) or len(meant) != 1:
            return
        target, by = session.contract.entries[meant[0].id], session.contract.entries[places[0].entry.id]
        linked = by.id in target.conflicts
        if not by.in_force or by.id in target.exceptions or target.restated[-1:] >= (by.item,):
            return
        sure = not _is_users(target) and (linked or not terms(change.quote).isdisjoint(terms(target.whole)))
        if sure or not linked:
            how = change.how if sure or change.how == "exception" else "conflict"
            apply_revision(session, Revision(target.id, 0, how), by, self._now, ", as the extractor read it")

    def _set_goal(self, goal: Entry | None) -> None:
        session = self._session
        goal = goal and session.contract.entries[goal.id]
        for other in [e for e in session.contract.in_force() if e.kind == "goal" and not e.origin]:
            if goal and other.id == goal.id:
                continue
            chosen = _is_users(other)
            chosen_at = max([other.turn, *(change.turn for change in other.history)])
            if other.turn > self._batch.through or (goal and chosen and chosen_at >= goal.turn):
                return
            if other.id in self._batch.shown and not chosen:
                self._label(other, "said")
        if not goal or not _may_be_goal(goal):
            return
        if goal.status == "done":
            session.emit(
                EntryChanged(goal.id, self._change(goal, "the extractor read it as the latest request"))
            )
        if goal.kind != "goal" or (goal.source == "typed" and goal.labelled_by not in ("model", "user")):
            self._label(goal, "goal")
        if not goal.in_force or goal.kind != "goal":
            begin_task(session, session.contract.entries[goal.id], self._now)

    def _label(self, entry: Entry, kind: Kind, guard: Guard | None = None) -> None:
        score = max(entry.score, SURE) if kind in _LISTED else entry.score
        guard = None if kind == "said" else entry.guard or guard or guard_for(entry.whole)
        change = self._change(entry, f"the extractor read it as `{kind}`")
        self._session.emit(EntryRelabelled(entry.id, kind, score, False, change, "model", guard))

    def _change(self, entry: Entry, reason: str) -> Change:
        return Change("active", reason, self._now, entry.turn, entry.item)


def _clauses(place: Place) -> str:
    """A quote grows to whole clauses, or "push to main" could be cut from "never push to main"."""
    text = place.entry.text
    if mask(text) != text:
        return text
    pieces = [
        p for p in cut(text, (0, len(text)), lambda _: True) if p.start < place.end and place.start < p.end
    ]
    return text[pieces[0].start : pieces[-1].end] if pieces else text
