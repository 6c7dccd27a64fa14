"""One relayed request or WebSocket, for as long as it is open."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar

from msgspec import Struct

from proxy.team.identity import Identity


class Visit(Struct, eq=False):
    socket: bool
    identity: Identity | None = None
    """None unless the server is a team's."""
    shared: bool = False
    """It reaches the provider as the team, and not with a key of the person's own."""
    status: int = 0
    """What the client has been answered, so far."""
    busy: Callable[[], bool] | None = None
    """Of a WebSocket: whether the client is waiting for a response."""
    term: asyncio.Timeout | None = None
    saving: list[asyncio.Task[None]] = []
    """Writes that must be done before the client hears more."""

    @property
    def in_turn(self) -> bool:
        return self.busy() if self.busy else not self.socket

    def cut_off(self) -> None:
        if self.term and self.term.when() is None:
            self.term.reschedule(0)


current: ContextVar[Visit] = ContextVar("visit")
"""For the pipeline's guards and watchers, which run in the visit's own tasks."""
