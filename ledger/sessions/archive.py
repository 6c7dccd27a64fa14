"""The outline of a session's archive: each item's key and role, by its number. The store holds the texts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from ledger.prompt import Item, Role
from ledger.sessions import events as ev
from ledger.sessions.marks import telling_phrases

_KEY, _ROLE = attrgetter("key"), attrgetter("role")
_PHRASES = {"user": 3, "assistant": 2}
"""How many sentences of an item are remembered, by its role."""


@dataclass(eq=False, slots=True)
class Archive:
    keys: list[int] = field(default_factory=list)
    roles: list[Role] = field(default_factory=list)
    latest: dict[int, int] = field(default_factory=dict)
    """The number of the last item with each key."""
    repeated: set[int] = field(default_factory=set)
    """The keys that several items have."""
    phrases: dict[int, int] = field(default_factory=dict)
    """Fingerprints of sentences, each with its item."""
    tokens: int = 0
    """An estimate. Only its growth is used."""
    inherited: int = 0
    """How many leading items are the parent's."""
    previewed: set[int] = field(default_factory=set)
    """Items that only a compaction request has shown so far."""
    taken_up: dict[str, int] = field(default_factory=dict)
    """The sessions that this one continues, oldest first, each with the archive's size at the time."""

    def event_for(self, items: Sequence[Item], repeats: Collection[int], *, previewed: bool) -> ev.Archived:
        """`repeats` are the keys of items that take an older one's place, and so add nothing to the window."""
        phrases, weight = {}, 0
        for number, item in enumerate(items, len(self.keys)):
            text = item.text
            if item.key not in repeats:
                weight += len(text) if text.isascii() else 2 * len(text)
            for phrase in telling_phrases(text, _PHRASES[item.role]) if item.role in _PHRASES else ():
                if phrase not in self.phrases:
                    phrases[phrase] = number
        return ev.Archived(tuple(map(_KEY, items)), tuple(map(_ROLE, items)), weight // 4, phrases, previewed)

    def add(self, event: ev.Archived) -> None:
        if event.previewed:
            self.previewed.update(range(len(self.keys), len(self.keys) + len(event.keys)))
        for number, key in enumerate(event.keys, len(self.keys)):
            if key in self.latest:
                self.repeated.add(key)
            self.latest[key] = number
        self.keys += event.keys
        self.roles += event.roles
        self.phrases.update(event.phrases)
        self.tokens += event.tokens

    def inherit(self, event: ev.Inherited) -> None:
        self.add(ev.Archived(event.keys, event.roles))
        self.phrases, self.inherited = dict(event.phrases), len(event.keys)

    def take_up(self, session_id: str) -> None:
        self.taken_up[session_id] = len(self.keys)
