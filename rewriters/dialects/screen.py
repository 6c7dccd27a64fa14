"""The part of stopping a tool call that differs from one API to the next."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from ledger.prompt import Item, Stop
from rewriters.dialects.seam import Event

Judge = Callable[[Item, Event], str]
"""Takes a call, as an item and as the API spells it. Gives the note that takes its place, or nothing."""


class Screen(ABC):
    """Holds a reply's calls until they are whole, and puts notes in place of those that are stopped.

    One serves one attempt. Whatever it leaves alone, it gives back as the same object.
    """

    heartbeat: Event | None = None
    """An event that says nothing, for a client that would give up during a long call."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.held: list[Event] = []

    @abstractmethod
    def step(self, event: Event) -> list[Event]:
        """The events that may pass now. Those still held when the stream breaks never do."""

    @abstractmethod
    def whole(self, body: Event) -> Event:
        """Screen a reply that is not streamed."""

    @abstractmethod
    def joined(self, earlier: Event, later: Event) -> Event:
        """A whole reply that first says what an earlier attempt said."""

    def finish(self) -> list[Event]:
        """The stream says `[DONE]`, or ends cleanly without."""
        return []

    def restorable(self, stop: Stop, call: Event, note: str) -> Stop:
        """Add what it takes to turn the note into its call again, if later requests need that."""
        return stop
