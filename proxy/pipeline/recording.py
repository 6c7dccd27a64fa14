"""Writes the record of a request and of its reply."""

import time

from msgspec.structs import replace

from ledger.pieces import Pieces
from ledger.prompt import Reply
from ledger.sessions.session import Session
from ledger.store.records import Recipe, ReplyRecord, RequestRecord, Splice
from ledger.store.store import Transaction
from ledger.turns.drafts import alert_absent, carried
from proxy.pipeline.attempt import Attempt, UpstreamReply
from rewriters.dialects.replies import has_output

_REPLY_CHUNK = 1 << 20


def record_request(
    transaction: Transaction, session: Session, attempt: Attempt, body: Recipe | None = None
) -> Attempt:
    """Give the attempt with its record's id. `body` is where its content lies, if that was stored ahead."""
    client, request, request_view = attempt.client, attempt.request, attempt.request_view
    anchors, window, letters = request_view.anchors if request_view else (), session.windows.number, ""
    if request_view and attempt.kind == "turn":
        anchors, window = session.windows.view.anchors, session.windows.view.window
        if "a" in (letters := carried(session, session.windows.view, request_view.numbers)):
            alert_absent(session, letters, transaction.now)
    elif attempt.sent and attempt.kind == "turn":
        # Steering adds to what the server holds. It can take no pin, so what it lacks raises no alert.
        view = attempt.sent.view
        anchors, window = view.anchors, view.window
        letters = carried(session, view, [*view.numbers(), *attempt.earlier_steering, *attempt.steering])
    blobs = transaction.blobs(session)
    record = RequestRecord(
        kind=attempt.kind,
        window=window,
        client=request.prompt.client if request else "generic",
        dialect=client.dialect.name,
        transport=client.transport,
        path=client.path,
        upstream=client.upstream,
        model=request.prompt.model if request else "",
        size=len(client.body),
        body=body
        or blobs.put_body(request.pieces() if request else Pieces((), (), (), bytes, [client.body])),
        splices=tuple([Splice(edit.start, edit.end, blobs.put(edit.data)) for edit in attempt.edits]),
        pins=tuple([anchor.pin for anchor in anchors]),
        new_pin=attempt.offer.anchor.pin if attempt.offer and attempt.offer.draft else None,
        pin_tokens=sum([session.pins.by_number[anchor.pin].tokens for anchor in anchors]),
        carried=letters,
        repeats=attempt.repeats,
    )
    recorded = transaction.record("request", session, session.requests, record)
    return replace(attempt, session=session.id, id=recorded, number=session.requests, unasked=session.unasked)


def record_reply(
    transaction: Transaction, session: Session, attempt: Attempt, upstream_reply: UpstreamReply, reply: Reply
) -> None:
    arrived, put = attempt.client.arrived, transaction.blobs(session).put_reply
    body = upstream_reply.body
    chunks = (body[start : start + _REPLY_CHUNK] for start in range(0, len(body), _REPLY_CHUNK))
    record = ReplyRecord(
        status=upstream_reply.status,
        state=reply.state,
        first_byte_ms=_milliseconds(arrived, upstream_reply.first_byte),
        total_ms=_milliseconds(arrived, time.perf_counter()),
        added_ms=_milliseconds(arrived, upstream_reply.forwarded),
        usage=reply.usage,
        content_type=upstream_reply.content_type[:100],
        size=len(body),
        body=b"".join(map(put, chunks)),
        cut=upstream_reply.cut,
        began=reply.state in ("failed", "open") and has_output(attempt.client.dialect, body),
        empty=reply.state == "complete" and _is_empty(attempt, reply, body),
    )
    transaction.record("reply", session, attempt.number, record)


def _is_empty(attempt: Attempt, reply: Reply, body: bytes) -> bool:
    """A warm-up asks for no output."""
    if (
        reply.items
        or reply.usage.input
        or reply.usage.output
        or (attempt.request and attempt.request.prompt.warms)
    ):
        return False
    return not has_output(attempt.client.dialect, body)


def _milliseconds(start: float, end: float) -> float:
    return round(1000 * (end - start), 2) if end else 0
