"""Writes the record of a request and of its reply."""

import time

from ledger.pieces import Pieces
from ledger.prompt import Reply
from ledger.sessions.events import Requested
from ledger.sessions.session import Session
from ledger.store.records import ReplyRecord, RequestRecord, Splice
from ledger.store.store import Transaction
from ledger.turns.drafts import carried
from proxy.pipeline.attempt import Attempt, UpstreamReply
from proxy.terminal import count

_REPLY_CHUNK = 1 << 20


def number_request(session: Session, exchange: Attempt, now: float) -> None:
    session.emit(Requested(now))
    exchange.session, exchange.number = session.id, session.requests


def record_request(
    transaction: Transaction, session: Session, exchange: Attempt, repeats: int | None = None
) -> None:
    call, request, request_view = exchange.client, exchange.request, exchange.request_view
    is_turn = bool(request and request_view and request.prompt.kind == "turn")
    letters = carried(session, request_view) if request_view and is_turn else ""
    if "a" in letters:
        _alert_absent(session, letters, transaction.now)
    anchors = session.windows.view.anchors if is_turn else request_view.anchors if request_view else ()
    blobs, exchange.unasked = transaction.blobs(session), session.unasked
    record = RequestRecord(
        kind=request.prompt.kind if request else "side",
        window=session.windows.view.window if is_turn else session.windows.number,
        client=request.prompt.client if request else "generic",
        dialect=call.dialect.name,
        transport=call.transport,
        path=call.path,
        upstream=call.upstream,
        model=request.prompt.model if request else "",
        size=len(call.body),
        body=exchange.body
        or blobs.put_body(request.pieces() if request else Pieces((), (), (), bytes, [call.body])),
        splices=tuple([Splice(edit.start, edit.end, blobs.put(edit.data)) for edit in exchange.edits]),
        pins=tuple([anchor.pin for anchor in anchors]),
        new_pin=exchange.offer.anchor.pin if exchange.offer and exchange.offer.draft else None,
        pin_tokens=sum([session.pins.by_number[anchor.pin].tokens for anchor in anchors]),
        carried=letters,
        repeats=repeats,
    )
    exchange.id = transaction.record("request", session, exchange.number, record)


def _alert_absent(session: Session, letters: str, now: float) -> None:
    absent = tuple(
        name
        for name, how in session.contract.carried_by_id(letters, session.requests).items()
        if how == "absent"
    )
    last = next((alert for alert in reversed(session.alerts) if alert.kind == "absent"), None)
    window = session.windows.opened[-1]
    # Once a sliding client's pin is full, every turn pushes one more remark out of it.
    news = {
        name for name in absent if window.cause != "sliding" or session.contract.entries[name].kind != "said"
    }
    if last and news <= set(last.entries) and (last.at >= window.at or window.cause == "sliding"):
        return
    # A full pin leaves out hundreds of remarks, and a missing rule must not be lost among them.
    absent = tuple(sorted(absent, key=lambda name: session.contract.entries[name].kind == "said"))
    named = [name for name in absent if session.contract.entries[name].kind != "said"]
    others = len(absent) - len(named)
    if named:
        listed = " ".join(named[:12]) + (" …" if len(named) > 12 else "")
        message = f"The model cannot see {count(len(named), 'entry', 'entries')} in force: {listed}"
        message += f", nor {count(others, 'other statement')}." if others else "."
    else:
        message = (
            f"The model cannot see {count(others, 'statement')}, but no rule, condition or goal is absent."
        )
    why = f"`standfast contract why {absent[0]}` says why."
    session.alert("absent", f"{message} {why}", now, absent)


def record_reply(
    transaction: Transaction, session: Session, exchange: Attempt, answer: UpstreamReply, reply: Reply
) -> None:
    arrived, put = exchange.client.arrived, transaction.blobs(session).put_reply
    chunks = (answer.body[start : start + _REPLY_CHUNK] for start in range(0, len(answer.body), _REPLY_CHUNK))
    record = ReplyRecord(
        status=answer.status,
        state=reply.state,
        first_byte_ms=_milliseconds(arrived, answer.first_byte),
        total_ms=_milliseconds(arrived, time.perf_counter()),
        added_ms=_milliseconds(arrived, exchange.forwarded),
        usage=reply.usage,
        content_type=answer.content_type[:100],
        size=len(answer.body),
        body=b"".join(map(put, chunks)),
        cut=answer.cut,
    )
    transaction.record("reply", session, exchange.number, record)


def _milliseconds(start: float, end: float) -> float:
    return round(1000 * (end - start), 2) if end else 0
