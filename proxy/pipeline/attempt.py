"""What passes between a transport and the pipeline."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from ledger.prompt import Reply
from ledger.sessions.view import Spot
from ledger.store.records import Recipe
from ledger.turns.reply import Sent
from ledger.turns.request_view import RequestView
from proxy.team.auth import Caller
from rewriters.dialects.dialect import Carrier, Dialect
from rewriters.pins.plan import Offer
from rewriters.pins.refusals import Standing
from rewriters.pins.splice import Edit
from rewriters.request import Request

CLIENT_LEFT = 499


class ClientRequest(Struct, frozen=True):
    """A model request as it arrived."""

    user: str
    dialect: Dialect
    transport: Literal["http", "ws"]
    path: str
    """At the upstream, as it may be stored: without the query, or any part that could be a key."""
    headers: Mapping[str, str]
    body: bytes
    """After content decoding."""
    upstream: str
    """Its host and port."""
    carrier: Carrier
    arrived: float = 0
    url: str = ""
    """Where it goes. With the query, so it is never logged or stored."""
    caller: Caller | None = None
    """It is None unless the server is a team's."""


class Attempt(Struct):
    """One attempt to send a call upstream."""

    client: ClientRequest
    request: Request | None = None
    edits: list[Edit] = []
    session: str = ""
    id: int = 0
    """Of its record; zero if the ledger could not take it."""
    number: int = 0
    unasked: int = 0
    """How many of the session's typed turns the extractor has not been asked about."""
    request_view: RequestView | None = None
    body: Recipe | None = None
    """Where its content was stored ahead of its record."""
    sent: Sent | None = None
    offer: Offer | None = None
    standing: Standing | None = None
    """Set once a pin has been taken back for this call."""
    attempt: int = 1
    lesson: frozenset[Spot] = frozenset()
    """The spots that this upstream plainly refused, to be avoided from now on if this attempt works."""
    steering: tuple[int, ...] = ()
    """For words typed into a running response: their items."""
    response: str = ""
    """The id of a response that goes on in the background."""
    gated: bool = False
    """The enforcing gate may follow its reply with another attempt."""
    sent_back: bool = False
    """The gate asked for this attempt, not the client."""
    unsupported: Reply | None = None
    """Its reply, if that made a claim which the evidence does not support."""
    forwarded: float = 0
    settled: bool = False


class Running(Struct, frozen=True):
    """All that steering needs of the exchange that it steers."""

    session: str
    sent: Sent | None


class UpstreamReply(Struct, frozen=True):
    """What came back, as far as it came."""

    status: int
    body: bytes = b""
    """After content decoding. WebSocket messages are kept as server-sent events."""
    content_type: str = ""
    first_byte: float = 0
    cut: bool = False
    shown: bytes = b""
    """The stream that the client got, where the gate has joined several attempts."""
