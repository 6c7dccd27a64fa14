"""What passes between a transport and the pipeline. None of it changes once it is made."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from ledger.prompt import RequestKind, Stop
from ledger.sessions.view import Spot
from ledger.turns.reply import Sent
from ledger.turns.request_view import RequestView
from proxy.team.auth import Caller
from rewriters.dialects.dialect import Carrier, Dialect
from rewriters.pins.plan import Offer
from rewriters.pins.refusals import PinsBefore
from rewriters.pins.splice import Edit
from rewriters.request import Request
from rewriters.retries.blocking import CallCheck
from rewriters.retries.objections import ReplyPolicy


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
    """Where it goes. It holds the query, so it is never logged or stored."""
    undecodable: str = ""
    """Why the body could not be decoded, if it could not."""
    caller: Caller | None = None
    """It is None unless the server is a team's."""


class Fallback(Struct, frozen=True):
    """How the search for a pin that the upstream accepts has gone."""

    before: PinsBefore
    refusals: int = 0
    refused_spots: frozenset[Spot] = frozenset()
    """The upstream has named these as the cause. If this attempt works, other sessions avoid them too."""


class Attempt(Struct, frozen=True):
    """One sending of a client's request: its body with `edits` spliced in."""

    client: ClientRequest
    request: Request | None = None
    """It is None if the body could not be read."""
    edits: Sequence[Edit] = ()
    session: str = ""
    request_view: RequestView | None = None
    sent: Sent | None = None
    offer: Offer | None = None
    policies: tuple[ReplyPolicy, ...] = ()
    """Those that watch its reply."""
    check: CallCheck | None = None
    """Judges its reply's tool calls, if a guard blocks."""

    id: int = 0
    """The id of its record, or zero if the ledger could not take it."""
    number: int = 0
    unasked: int = 0
    """How many of the session's typed turns the extractor has not been asked about."""

    repeats: int | None = None
    """The record of the attempt before it. The client's own attempt has none."""
    fallback: Fallback | None = None
    sent_back: bool = False
    """A policy objected to the reply before it."""
    note: str = ""
    """Tells the user so, between the two in a stream."""
    steering: tuple[int, ...] = ()
    """The items that were typed into a running response."""
    earlier_steering: tuple[int, ...] = ()
    """Those that were typed into it before, or into the responses that it goes on from."""
    background: str = ""
    """The id of its response, if that went on in the background and is now being fetched."""

    @property
    def kind(self) -> RequestKind:
        return self.request.prompt.kind if self.request else "side"


class Steered(Struct, frozen=True):
    """What steering needs to know of the attempt that it steers."""

    session: str
    sent: Sent | None
    steering: tuple[int, ...]
    """The items that steering has added since that was sent."""


class UpstreamReply(Struct, frozen=True):
    """What came back, as far as it came."""

    status: int
    body: bytes = b""
    """After content decoding. WebSocket messages are kept as server-sent events."""
    content_type: str = ""
    first_byte: float = 0
    forwarded: float = 0
    """When the request set out."""
    cut: bool = False
    shown: bytes = b""
    """The reply that the client gets, if it joins several attempts or is a changed whole one."""
    screened: bytes | None = None
    """This attempt as the client has it, if a call was kept from it."""
    stops: tuple[Stop, ...] = ()
    unsent: bool = False
    """No connection was made, so nothing of the request left the machine."""
