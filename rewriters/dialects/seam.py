"""The part of joining two attempts' streams that differs from one API to the next."""

from abc import ABC, abstractmethod
from typing import Any

Event = dict[str, Any]
SEPARATOR = "\n\n"
"""Between the texts of two attempts, where they have to share one message."""
NOTE_ID = "msg_standfast"
"""Starts the id of a note that is an element of its own. A client may send back nothing but the id."""


class Seam(ABC):
    """Respells the events of the gate's further attempts as more of the first. One serves one reply."""

    failures: tuple[str, ...] = ("error",)
    """The types of event that end an attempt in failure."""
    idle: tuple[str, ...] = ("ping", "keepalive")
    """The types of event that only keep the connection alive."""
    continued = False
    """This attempt is not the first."""
    ended = False
    """Its last event has come."""

    def resume(self) -> None:
        """Another attempt follows."""
        self.continued, self.ended = True, False

    @abstractmethod
    def says(self, event: Event) -> bool:
        """Read a further attempt's opening, which the client never sees. True once it is past that."""

    @abstractmethod
    def note(self, text: str, following: Event) -> list[Event]:
        """The events that add standfast's own text to the reply, ahead of a further attempt's first."""

    @abstractmethod
    def step(self, event: Event) -> tuple[Event | None, Event | None]:
        """What to pass now and what to hold. The event itself stands for its bytes, unchanged."""
