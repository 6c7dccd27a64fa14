"""A session's entries, and the user's turns that they come from. `ledger/contract` decides how they change."""

from dataclasses import dataclass, field
from typing import Any, assert_never

from msgspec.structs import replace

from ledger.sessions import events as ev
from ledger.sessions.entry import NO_ITEM, WAYS, Carried, Change, Entry, Label, Turn

ContractEvent = (
    ev.TurnTyped
    | ev.TurnRead
    | ev.EntryAdded
    | ev.EvidenceWeighed
    | ev.EntryChanged
    | ev.EntryRestated
    | ev.EntryRelabelled
    | ev.EntriesLinked
    | ev.Attested
    | ev.Consulted
    | ev.Pinned
)


@dataclass(eq=False, slots=True)
class Contract:
    entries: dict[str, Entry] = field(default_factory=dict)
    guarded: dict[str, Entry] = field(default_factory=dict)
    """The entries in force whose guard is on, so that a tool call need not walk them all."""
    conditions: dict[str, Entry] = field(default_factory=dict)
    """The acceptance entries in force."""
    unreviewed: dict[str, Entry] = field(default_factory=dict)
    """The entries in force that still have the label which the first release gave them."""

    turns: int = 0
    unread: list[Turn] = field(default_factory=list)
    """The typed turns that have not become entries yet."""
    consulted: ev.Consulted = field(default_factory=ev.Consulted)
    turn_item: int = NO_ITEM
    """The latest typed turn's number in the archive."""
    turn_open: bool = False
    """The agent is still at work on that turn."""
    question: str = ""
    """What the agent asked and the user has not answered."""
    confirmed: bool = False
    """The open turn answers a question of the agent's."""

    @property
    def title(self) -> str:
        """The first request, rule or condition, or else the first words."""
        typed = [e for e in self.entries.values() if e.source == "typed" and not e.passing]
        if not typed:
            return self.unread[0].text.strip() if self.unread else ""
        return min(typed, key=lambda entry: bool(entry.labelled_by) and entry.id[0] == "S").text

    def in_force(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.in_force]

    def said_at(self, number: int) -> list[Entry]:
        return [e for e in self.entries.values() if e.item == number or number in e.restated]

    def said_alike(self, entry: Entry) -> list[Entry]:
        """An entry in force, with the quoted copies that later turns made by saying it again."""
        copies = (e for e in self.in_force() if e.item in entry.restated and e.whole == entry.whole)
        return [entry, *copies]

    def letters_of(self, letters: str, request: int) -> str:
        """A record's letters as they would be, had the request's own turns been read before it left."""
        entries = list(self.entries.values())
        later = {entry.id for entry in entries[len(letters) :] if request and entry.request == request}
        if not later:
            return letters

        def letter(entry: Entry, recorded: str) -> str:
            retired = any(change.by in later and change.status != "active" for change in entry.history)
            return "-" if retired else "n" if entry.id in later else recorded

        return "".join(map(letter, entries, letters.ljust(len(entries), "-"))).rstrip("-")

    def carried_by_id(self, letters: str, request: int) -> dict[str, Carried]:
        pairs = zip(self.entries, self.letters_of(letters, request), strict=False)
        return {name: WAYS[letter] for name, letter in pairs if letter != "-"}

    def apply(self, event: ContractEvent) -> None:
        match event:
            case ev.TurnTyped():
                self.turns, self.turn_item, self.turn_open = self.turns + 1, event.item, True
                self.question, self.confirmed = "", event.answers
                self.unread += [event.turn] if event.turn else []
            case ev.TurnRead():
                del self.unread[0]
            case ev.EntryAdded():
                self._enter(event.entry)
            case ev.EvidenceWeighed():
                self._enter(replace(self.entries[event.id], proof=event.proof))
            case ev.EntryChanged():
                self._change(event.id, event.change, status=event.change.status)
            case ev.EntryRestated():
                entry = self.entries[event.id]
                self._enter(replace(entry, restated=(*entry.restated[-7:], event.item)))
            case ev.EntryRelabelled():
                self._relabel(event)
            case ev.EntriesLinked():
                links = "conflicts" if event.how == "conflict" else "exceptions"
                others = (*getattr(self.entries[event.id], links), event.change.by)
                self._change(event.id, event.change, **{links: others})
            case ev.Attested():
                self._change(event.id, event.change, attested=event.item)
            case ev.Consulted():
                self.consulted = event
            case ev.Pinned():
                self.turn_open |= event.pin.kind in ev.OBJECTIONS
            case _:
                assert_never(event)

    def end_turn(self, question: str) -> None:
        self.turn_open, self.question, self.confirmed = False, question, False

    def inherit(self, event: ev.Inherited) -> None:
        self.entries, self.guarded, self.conditions, self.unreviewed = {}, {}, {}, {}
        for entry in event.entries:
            self._enter(replace(entry, request=0))  # that number counts the parent's requests
        judged = [entry for entry in event.entries if entry.labelled_by == "model"]
        through = max([0, *(entry.turn for entry in judged)])
        goal = next((entry.id for entry in reversed(judged) if entry.kind == "goal"), "")
        self.turns, self.consulted = event.turns, ev.Consulted(through, through, goal)

    def _relabel(self, event: ev.EntryRelabelled) -> None:
        entry = self.entries[event.id]
        guard = None if event.kind == "said" else event.guard or entry.guard
        labels = {"kind": event.kind, "score": event.score, "passing": event.passing, "guard": guard}
        change = replace(event.change, was=Label(entry.kind, entry.score, entry.labelled_by, entry.guard))
        self._change(event.id, change, labelled_by=event.by or entry.labelled_by, **labels)

    def _change(self, entry_id: str, change: Change, **fields: Any) -> None:
        entry = self.entries[entry_id]
        self._enter(replace(entry, history=(*entry.history, change), **fields))

    def _enter(self, entry: Entry) -> None:
        self.entries[entry.id] = entry
        for index, listed in (
            (self.guarded, entry.guard and not entry.guard_off),
            (self.conditions, entry.kind == "acceptance"),
            (self.unreviewed, entry.source == "typed" and entry.kind != "said" and not entry.labelled_by),
        ):
            if listed and entry.in_force:
                index[entry.id] = entry
            else:
                index.pop(entry.id, None)
