"""What the forward proxy is told about the listener that it serves."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from proxy.intercept.scope import ModelHosts


@dataclass(frozen=True, slots=True)
class Handover:
    hosts: ModelHosts
    base: str = field(repr=False)
    """The listener's URL, with any prefix for a token and a project."""
    admit: Callable[[str], None]
    """Makes the listener accept an origin."""
    distrusted: Callable[[str], None]
    """Called with a host whose certificate a client would not take."""
    check_token: Callable[[str], Awaitable[object]] | None = None
    """On a team's server. It raises unless the token is a user's."""
    password: str = field(default="", repr=False)
    """What a client must give, where `base` holds a token that is not for all who can reach the port."""
    ca: Path | None = None
    """Vouches for a listener on another machine."""


def distrust_message(host: str) -> str:
    return (
        f"A client broke off its connection to {host} on seeing standfast's certificate, so it probably does not "
        "trust the CA. `standfast certs trust` prints the steps; restart the client after them. "
        "A client that pins certificates cannot be intercepted: give it the base URL instead."
    )
