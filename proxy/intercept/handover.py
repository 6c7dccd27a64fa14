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
    """What a client must give, where the port serves one agent."""
    ca: Path | None = None
    """Vouches for a listener on another machine."""
    certificate: Callable[[], bytes] | None = None
    """The server's own chain and key as PEM, for a client that speaks TLS to the forward proxy itself."""


def distrust_message(host: str) -> str:
    return (
        f"A client broke off its connection to {host} on seeing standfast's certificate, so it probably does not "
        "trust the CA. `standfast certs trust` prints the steps; restart the client after them. "
        "A client that pins certificates cannot be intercepted: give it the base URL instead."
    )
