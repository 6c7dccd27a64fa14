"""The enforcing gate's steps in the ledger."""

from msgspec import json
from msgspec.structs import replace

from ledger.language.claims import waits_for_user
from ledger.prompt import Reply
from ledger.sessions.entry import Entry
from ledger.sessions.events import Anchored, GateRetry, Pin, Pinned
from ledger.sessions.session import Session
from ledger.sessions.view import START, Anchor
from ledger.store.store import Transaction
from ledger.turns.gate import instruction, notices_covered, provable
from proxy.pipeline.attempt import Attempt, UpstreamReply
from proxy.pipeline.recording import number_request, record_request
from rewriters.dialects import sse
from rewriters.gate.continuing import appended, can_continue, chained, output_of
from rewriters.pins.plan import Pinning
from rewriters.pins.render import estimate
from rewriters.request import Request
from rewriters.tools import can_run_commands
from rewriters.wrapper import quote, wrap

_MOST_LISTED = 10


def open_conditions(session: Session, request: Request) -> list[Entry]:
    """What a claim in the reply to this request would be sent back for."""
    attests = any(tool.endswith("attest") for tool in request.tools)
    entries = provable(session, runs_commands=can_run_commands(request.tools), attests=attests)
    return entries if entries and can_continue(request) else []


def send_back(
    transaction: Transaction, last: Attempt, answer: UpstreamReply, reply: Reply, pinning: Pinning
) -> Attempt | None:
    """The next attempt, after a reply whose claim was unsupported."""
    session, request, request_view, sent = (
        transaction.session(last.session),
        last.request,
        last.request_view,
        last.sent,
    )
    if (
        not (session and request and request_view and sent)
        or session.windows.view != sent.view
        or waits_for_user(reply.text)
    ):
        return None
    if not (entries := open_conditions(session, request)):
        return None
    output = output_of(request, answer.body)
    as_developer = pinning.carrier == "developer" and request.dialect.has_developer_role
    as_developer &= "developer" not in (*session.pins.refused, *pinning.refused)
    # A streamed attempt has reached the client, whose history will hold it. A whole one never does.
    hidden = "" if sse.is_stream(answer.body) else json.encode(output)[1:-1].decode()
    said = next(item.text for item in reversed(reply.items) if item.role == "assistant")
    detour = GateRetry("developer" if as_developer else "user", said, hidden)

    number = session.pins.made + 1
    text = wrap(number, "gate", [quote(line) for line in instruction(entries[:_MOST_LISTED])])
    pin = Pin(
        number,
        "gate",
        text,
        estimate(text),
        session.windows.number,
        transaction.now,
        len(session.archive.keys),
        True,
        notices=notices_covered(session),
        retry=detour,
    )
    exchange = Attempt(last.client, request, request_view=request_view, gated=True, sent_back=True)
    number_request(session, exchange, transaction.now)
    session.emit(Pinned(pin))
    session.emit(
        Anchored(
            (
                *session.windows.view.anchors,
                Anchor(number, "reply", request_view.numbers[-1] if request_view.numbers else START),
            )
        )
    )
    if last.client.transport == "ws" or request.prompt.conversation:
        exchange.edits = chained(request, last.edits, reply.id, detour, text)
    else:
        exchange.edits = appended(request, last.edits, output, detour, text)
    exchange.sent = replace(sent, view=session.windows.view, pins=number)
    record_request(transaction, session, exchange, repeats=last.id)
    return exchange
