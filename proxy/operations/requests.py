"""One request: what it carried, its exact bytes, what the proxy changed, and what the model read."""

from typing_extensions import TypedDict

from ledger.errors import NotFound
from ledger.language.masking import LONGEST_CREDENTIAL, mask, mask_json
from ledger.prompt import Item, Reply
from ledger.recovery.outcomes import OutcomeName
from ledger.sessions.entry import Carried
from ledger.sessions.events import Pin
from ledger.sessions.session import Session
from ledger.store.content import blobs, requests
from ledger.store.records import ReplyRecord
from ledger.text import unescaped
from proxy.operations import MAX_PAGE, operation, page
from proxy.operations.access import Access
from proxy.operations.sessions import EntryReport, entry_reports
from proxy.terminal import timestamp
from rewriters.dialects import DIALECTS
from rewriters.dialects.replies import read_reply
from rewriters.dialects.sse import is_stream
from rewriters.pins.locating import with_pins_in_place
from rewriters.request import Request, read
from rewriters.scan import Unreadable

SPEAKERS = {
    "system": "Instructions",
    "user": "User",
    "context": "Added by the client",
    "summary": "Summary",
    "compaction": "Provider's summary",
    "assistant": "Assistant",
    "call": "Tool call",
    "result": "Tool result",
}
_CONTEXT = 160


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
    outcome: OutcomeName
    outcome_text: str
    answered: bool
    """A model answered it, whole or in part. Otherwise `carried` tells only what was sent."""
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
    team_rules: dict[str, str]
    """For each of those entries that is a team's rule, its id and version in the policy."""
    content: requests.Content
    """Whether its bodies are kept, were never stored, or are erased."""


def request_report(session: Session, logged: requests.Logged) -> RequestReport:
    request, reply = logged.request, logged.reply or ReplyRecord(0, "open")
    carried, outcome, entries = logged.carried(session), logged.outcome, session.contract.entries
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
        outcome=outcome.name,
        outcome_text=outcome.words,
        answered=outcome.answered,
        size=request.size,
        added_ms=reply.added_ms,
        first_byte_ms=reply.first_byte_ms,
        total_ms=reply.total_ms,
        usage=UsageReport(input=reply.usage.input, cached=reply.usage.cached, output=reply.usage.output),
        pins=list(request.pins),
        new_pin=request.new_pin,
        pin_tokens=request.pin_tokens,
        repeats=request.repeats,
        carried=carried,
        team_rules={name: str(entries[name].origin) for name in carried if entries[name].from_team},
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
        raise NotFound(f"Session {session} has no request with id {request}.")
    return request_body(access, request, side)


class Change(TypedDict):
    offset: int
    """In the client's body, in bytes."""
    before: str
    removed: str
    added: str
    after: str


class Diff(TypedDict):
    request: RequestReport
    entries: list[EntryReport]
    """Those that were in force, as they stand today."""
    changes: list[Change]
    """With JSON escapes read. Empty if the body was forwarded as it came, or is not kept."""
    changed: bool
    pins: list[str]
    """Every pin that the model saw, including those that the server held from earlier requests."""


def masked(body: bytes, clean: set[int] | None = None) -> str:
    streamed = is_stream(body) or body.startswith(b"[")  # a stream may also be one list of its events
    return mask_json(body.decode(errors="replace"), streamed=streamed, clean=clean)


@operation("GET", "/requests/{request}/diff")
def request_diff(access: Access, request: int, raw: bool = False) -> Diff:
    """How what the upstream got differs from what the client sent. Credentials are masked unless `raw`."""
    logged = access.request(request)
    session = access.read(logged.session)
    report, splices = request_report(session, logged), logged.request.splices

    def shown(data: bytes) -> str:
        text = unescaped(data.decode(errors="replace"))
        return text if raw else mask(text)

    changes = []
    if logged.content == "kept" and splices:
        sent = requests.body(access.database, logged, "client")
        added = blobs.read(access.database, session.id, [splice.blob for splice in splices])
        changes = [
            Change(
                offset=splice.start,
                before=shown(sent[max(splice.start - LONGEST_CREDENTIAL, 0) : splice.start])[-_CONTEXT:],
                removed=shown(sent[splice.start : splice.end]),
                added=shown(data),
                after=shown(sent[splice.end : splice.end + LONGEST_CREDENTIAL])[:_CONTEXT],
            )
            for splice, data in zip(splices, added, strict=True)
        ]
    return Diff(
        request=report,
        entries=entry_reports(session, (session.contract.entries[name] for name in report["carried"])),
        changes=changes,
        changed=bool(splices),
        pins=[session.pins.by_number[number].text for number in logged.request.pins],
    )


@operation("GET", "/requests/{request}/masked", "text/plain; charset=utf-8", stable=False)
def masked_body(access: Access, request: int, side: requests.Side = "client") -> bytes:
    """A body with its credentials masked, and otherwise as it was."""
    return masked(requests.body(access.database, access.request(request), side)).encode()


class Message(TypedDict):
    role: str
    text: str
    tool: str
    failed: bool
    pin: int | None


class Conversation(TypedDict):
    messages: list[Message]
    tools: list[str]
    chained: bool
    held_pins: list[Message]
    reply: list[Message]
    error: str
    unreadable: str


def _message(part: Item | Pin) -> Message:
    if isinstance(part, Pin):
        return Message(role="pin", text=part.text, tool="", failed=False, pin=part.number)
    tool, failed = part.tool if part.role == "call" else "", bool(part.is_error or part.exit_code)
    return Message(role=part.role, text=mask(part.text), tool=mask(tool), failed=failed, pin=None)


def read_body(access: Access, logged: requests.Logged, side: requests.Side) -> Request:
    body = requests.body(access.database, logged, side)
    return read(DIALECTS[logged.request.dialect], logged.request.path, {}, body)


def reply_to(access: Access, logged: requests.Logged) -> Reply:
    status, body = logged.reply.status if logged.reply else 0, requests.body(access.database, logged, "reply")
    return read_reply(DIALECTS[logged.request.dialect], status, body)


@operation("GET", "/requests/{request}/conversation", stable=False)
def request_conversation(access: Access, request: int) -> Conversation:
    """What the upstream got and replied, as messages in any dialect, with the pins in their places.

    `held_pins` are those that the server put first by itself, for a `chained` request.
    """
    logged = access.request(request)
    session = access.read(logged.session)
    known = session.pins.by_number
    pins = [known[number] for number in logged.request.pins if number in known]
    found = Conversation(
        messages=[], tools=[], chained=False, held_pins=[], reply=[], error="", unreadable=""
    )
    try:
        sent = read_body(access, logged, "upstream")
        found["messages"] = list(map(_message, with_pins_in_place(sent, pins)))
        found["tools"], found["chained"] = list(map(mask, sent.tools)), sent.prompt.chained
    except Unreadable as error:
        found["unreadable"] = str(error)
    placed = {message["pin"] for message in found["messages"]}
    found["held_pins"] = [_message(pin) for pin in pins if pin.number not in placed]
    if logged.reply:
        reply = reply_to(access, logged)
        found["reply"], found["error"] = list(map(_message, reply.items)), mask(reply.error)
    return found
