"""One relayed request or WebSocket, for as long as it is open."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass, field

from proxy.access.identity import Identity


@dataclass(eq=False, slots=True)
class Visit:
    socket: bool
    identity: Identity | None = None
    """None unless the server is a team's."""
    shared: bool = False
    """It reaches the provider as the team, and not with a key of the person's own."""
    status: int = 0
    """What the client has been answered, so far."""
    turns: int = 0
    """Requests on a WebSocket whose last message the client has yet to get."""
    ending: int = 0
    """Those of them that the ledger has settled, and that end with the next message."""
    term: asyncio.Timeout | None = None
    saving: list[asyncio.Task[None]] = field(default_factory=list)
    """Writes that must be done before the client hears more."""

    def cut_off(self) -> None:
        if self.term and self.term.when() is None:
            self.term.reschedule(0)


current: ContextVar[Visit] = ContextVar("visit")
"""For the pipeline's guards and watchers, which run in the visit's own tasks."""
