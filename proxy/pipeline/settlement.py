"""Takes a reply into the ledger, and a refused pin back."""

from msgspec.structs import replace

from ledger.prompt import Reply
from ledger.sessions.events import ResponseExtended
from ledger.sessions.session import Session
from ledger.sessions.view import View, extended
from ledger.store.store import Transaction
from ledger.turns.reply import needs_labels, take_reply
from ledger.turns.request import forget_gate_retries
from proxy.pipeline.admission import edits_for
from proxy.pipeline.attempt import Attempt, UpstreamReply
from proxy.pipeline.recording import number_request, record_reply, record_request
from proxy.pipeline.toolbox import Toolbox
from rewriters.dialects.replies import read_reply
from rewriters.pins.plan import Offer, Pinning, plan
from rewriters.pins.refusals import Standing, reinstate, withdraw

MAX_ATTEMPTS = 5


def again(
    transaction: Transaction,
    failed: Attempt,
    refused: Offer,
    answer: UpstreamReply,
    reply: Reply,
    pinning: Pinning,
) -> Attempt | None:
    """The same call with its pin somewhere else, smaller, or gone."""
    session, request, request_view, sent = (
        transaction.require(failed.session),
        failed.request,
        failed.request_view,
        failed.sent,
    )
    if not (request and request_view and sent) or session.windows.view != sent.view:
        return None  # another request of the session has passed since, and has made these pins its own
    record_reply(transaction, session, failed, answer, reply)
    standing = failed.standing or Standing(
        session.windows.view.anchors, session.pins.refused, session.pins.budget
    )
    exchange = Attempt(
        failed.client, request, request_view=request_view, standing=standing, attempt=failed.attempt + 1
    )
    number_request(session, exchange, transaction.now)
    if withdraw(session, refused, reply.error) and exchange.attempt < MAX_ATTEMPTS:
        exchange.offer = plan(session, request, request_view, pinning, transaction.now)
    exchange.edits = edits_for(session, request, request_view, session.windows.view.anchors)
    exchange.gated = failed.gated
    exchange.sent = replace(sent, view=session.windows.view, pins=session.pins.made)
    record_request(transaction, session, exchange, repeats=failed.id)
    return exchange


def settle(
    transaction: Transaction, exchange: Attempt, answer: UpstreamReply, reply: Reply, refused: Offer | None
) -> None:
    """`refused` is a pin that the upstream turned down where the request could not be repeated."""
    session = transaction.session(exchange.session, unread=True)
    if session is None:
        return  # forgotten while its reply was on the way
    if needs_labels(session, reply):
        transaction.read(session)
    request, sent = exchange.request, exchange.sent
    if request and sent:
        current = session.windows.view == sent.view
        if refused and current:
            withdraw(session, refused, reply.error)
        elif exchange.standing and not exchange.offer and reply.state == "failed" and current:
            reinstate(session, exchange.standing)
        if exchange.steering:
            before = session.windows.held.get(request.prompt.previous, sent.view)
            view = View(
                extended(before.runs, exchange.steering), before.anchors, taken=exchange.steering[-1] + 1
            )
            sent = replace(sent, view=view)
        if exchange.sent_back and reply.state == "failed":
            # The client keeps the attempt before this one.
            forget_gate_retries(session, sent.view.anchors[-1].item, only_last=True)
        seen, first = _as_shown(session, exchange, answer, reply), len(session.archive.keys)
        take_reply(session, request.prompt, sent, seen, Toolbox(transaction.database), transaction.now)
        if any(claim.verdict == "unsupported" and claim.item >= first for claim in session.work.claims[-1:]):
            exchange.unsupported = reply
    record_reply(transaction, session, exchange, answer, reply)


def _as_shown(session: Session, exchange: Attempt, answer: UpstreamReply, reply: Reply) -> Reply:
    """The reply as the client's history will hold it."""
    if not answer.shown or reply.state == "failed":
        return reply
    shown = read_reply(exchange.client.dialect, answer.status, answer.shown)
    if exchange.client.dialect.chain_field and shown.id != reply.id:
        session.emit(ResponseExtended(shown.id, reply.id))
    return replace(shown, last_attempt=reply.text)
