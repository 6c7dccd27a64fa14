"""Requests: what each one carried, and its exact bytes."""

from typing_extensions import TypedDict

from ledger.carried import Carried, carried_by_id
from ledger.errors import NotFound
from ledger.sessions.session import Session
from ledger.store.content import requests
from ledger.store.records import ReplyRecord
from proxy.operations import MAX_PAGE, operation, page, timestamp
from proxy.operations.access import Access


class UsageReport(TypedDict):
    input: int
    cached: int
    output: int


class RequestReport(TypedDict):
    id: int
    session: str
    number: int
    time: str
    user: str
    client: str
    model: str
    dialect: str
    transport: str
    path: str
    upstream: str
    window: int
    kind: str
    status: int | None
    state: str
    size: int
    added_ms: float
    first_byte_ms: float
    total_ms: float
    usage: UsageReport
    pins: list[int]
    new_pin: int | None
    pin_tokens: int
    repeats: int | None
    carried: dict[str, Carried]
    content: requests.Content
    """Whether its bodies are kept, were never stored, or are erased."""


def request_report(session: Session, logged: requests.Logged) -> RequestReport:
    request, reply = logged.request, logged.reply or ReplyRecord(0, "open")
    return RequestReport(
        id=logged.id,
        session=logged.session,
        number=logged.number,
        time=timestamp(logged.time),
        user=logged.user,
        client=request.client,
        model=request.model,
        dialect=request.dialect,
        transport=request.transport,
        path=request.path,
        upstream=request.upstream,
        window=request.window,
        kind=request.kind,
        status=reply.status or None,
        state=reply.state,
        size=request.size,
        added_ms=reply.added_ms,
        first_byte_ms=reply.first_byte_ms,
        total_ms=reply.total_ms,
        usage=UsageReport(input=reply.usage.input, cached=reply.usage.cached, output=reply.usage.output),
        pins=list(request.pins),
        new_pin=request.new_pin,
        pin_tokens=request.pin_tokens,
        repeats=request.repeats,
        carried=carried_by_id(session, request.carried, logged.number),
        content=logged.content,
    )


@operation("GET", "/sessions/{session}/requests")
def list_requests(
    access: Access, session: str, limit: int = MAX_PAGE, offset: int = 0
) -> list[RequestReport]:
    """A session's requests, oldest first, each with how it carried every entry in force."""
    found = access.read(session)
    return [
        request_report(found, logged)
        for logged in requests.of_session(access.database, found.id, **page(limit, offset))
    ]


@operation("GET", "/requests/{request}")
def show_request(access: Access, request: int) -> RequestReport:
    """The record of one request."""
    logged = access.request(request)
    return request_report(access.read(logged.session), logged)


@operation("GET", "/requests/{request}/body", "application/octet-stream")
def request_body(access: Access, request: int, side: requests.Side = "client") -> bytes:
    """The exact bytes that the client sent, the upstream got, or the upstream replied, after content decoding."""
    return requests.body(access.database, access.request(request), side)


@operation("GET", "/sessions/{session}/requests/{request}/body", "application/octet-stream")
def session_request_body(access: Access, session: str, request: int, side: requests.Side = "client") -> bytes:
    """The same bytes, addressed through their session."""
    if access.request(request).session != access.find(session).id:
        raise NotFound(f"Session {session} has no request {request}.")
    return request_body(access, request, side)
