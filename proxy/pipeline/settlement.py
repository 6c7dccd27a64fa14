"""Takes a reply into the ledger and decides whether another attempt follows. It runs inside a transaction."""

from msgspec import Struct
from msgspec.structs import replace

from ledger.prompt import Reply
from ledger.sessions.events import Requested, ResponseExtended
from ledger.sessions.session import Session
from ledger.sessions.view import View, extended
from ledger.store.store import Transaction
from ledger.turns.reply import Sent, needs_labels, take_reply
from ledger.turns.request import forget_gate_retries
from ledger.turns.tools import take_stops
from proxy.pipeline.attempt import Attempt, Fallback, UpstreamReply
from proxy.pipeline.recording import record_reply, record_request
from proxy.pipeline.toolbox import Toolbox
from rewriters.dialects import sse
from rewriters.dialects.replies import read_reply
from rewriters.pins.plan import Offer, Pinning, plan
from rewriters.pins.refusals import PinsBefore, Refusal, cause_of, withdraw
from rewriters.request import Request
from rewriters.retries.objections import TurnedBack
from rewriters.retries.replaying import all_edits

MAX_REFUSALS = 4
"""After this many, a request goes without a new pin."""


class Settlement(Struct, frozen=True):
    attempt: Attempt
    upstream_reply: UpstreamReply
    reply: Reply
    pinning: Pinning | None
    """How to pin a further attempt. It is None if the client could no longer be given one."""

    def settle(self, transaction: Transaction) -> Attempt | None:
        """Record the reply, and give the next attempt, recorded too, if there is to be one."""
        attempt, reply, retry = self.attempt, self.reply, None
        session = transaction.session(attempt.session, unread=True)
        if session is None:
            return None  # it was forgotten while its reply was on the way
        # If another request of the session has passed since, it has made these pins its own.
        current = attempt.sent is not None and session.windows.view == attempt.sent.view
        # Only a refusal by status has shown the client nothing, so that the request can be repeated.
        pinning = self.pinning if self.upstream_reply.status >= 400 else None
        refusal = self._refusal(repeatable=bool(pinning)) if current and reply.state == "failed" else None
        if session.contract.unread and (refusal or needs_labels(session, reply)):
            transaction.read(session)
        if refusal and pinning:
            record_reply(transaction, session, attempt, self.upstream_reply, reply)
            return self._record(transaction, session, self._fall_back(transaction, session, refusal, pinning))
        if refusal:
            withdraw(session, refusal)  # the client's own next try gets a better pin
        elif current and reply.state == "failed" and attempt.fallback and not attempt.offer:
            attempt.fallback.before.restore(session)
        first_item = len(session.archive.keys)
        take_stops(session, reply, transaction.now)
        if attempt.request and attempt.sent:
            self._take(transaction, session, attempt.request, attempt.sent)
        record_reply(transaction, session, attempt, self.upstream_reply, reply)
        # A call that the client has got must be answered by the client, even if it ends the turn.
        if current and self.pinning and reply.ends_turn:
            retry = self._send_back(transaction, session, first_item, self.pinning)
        return retry and self._record(transaction, session, retry)

    def _take(self, transaction: Transaction, session: Session, request: Request, sent: Sent) -> None:
        attempt, reply, shown = self.attempt, self.reply, self.upstream_reply.shown
        if steering := attempt.steering:
            before = session.windows.held.get(request.prompt.previous, sent.view)
            sent = replace(
                sent, view=View(extended(before.runs, steering), before.anchors, taken=steering[-1] + 1)
            )
        if attempt.sent_back and reply.state == "failed":
            # The client keeps the attempt before this one.
            forget_gate_retries(session, sent.view.anchors[-1].item, only_last=True)
        elif shown:
            # The client's history will hold all the attempts as one reply.
            joined = read_reply(request.dialect, 200, shown)
            if request.dialect.chain_field and joined.id != reply.id:
                session.emit(ResponseExtended(joined.id, reply.id))
            reply = replace(joined, last_attempt=reply.text)
        reply = request.harness.read_reply(reply)
        if self.reply.stops:
            # The model meant to go on, so its words claim nothing and ask nothing. Nor do standfast's.
            policies, first_item = attempt.policies if self.pinning else (), len(session.archive.keys)
            goes_on = any(policy.objection(session, request, self.reply, first_item) for policy in policies)
            reply = replace(reply, last_attempt="", ends_turn=reply.ends_turn and not goes_on)
        take_reply(session, request.prompt, sent, reply, Toolbox(transaction.database), transaction.now)

    def _refusal(self, *, repeatable: bool) -> Refusal | None:
        attempt, request, sent = self.attempt, self.attempt.request, self.attempt.sent
        if attempt.sent_back or not (attempt.edits and request and sent):
            return None
        cause = cause_of(self.upstream_reply.status, self.reply.error)
        # Only sending the request without the pin can clear up an unknown cause.
        if attempt.offer and cause and (repeatable or cause != "unknown"):
            return Refusal(attempt.offer, cause)
        # The session may have moved to a model that refuses what the last one took.
        first_try = repeatable and not attempt.repeats and request.prompt.kind == "turn"
        if cause == "place" and first_try and sent.view.anchors:
            return Refusal(Offer(sent.view.anchors[0], None, ()), cause)
        return None

    def _fall_back(
        self, transaction: Transaction, session: Session, refusal: Refusal, pinning: Pinning
    ) -> Attempt:
        """The same request with its pin somewhere else, smaller, or gone."""
        failed, offer = self.attempt, None
        assert failed.request and failed.request_view
        so_far = failed.fallback or Fallback(PinsBefore.of(session))
        session.emit(Requested(transaction.now))
        if withdraw(session, refusal) and so_far.refusals + 1 < MAX_REFUSALS:
            offer = plan(session, failed.request, failed.request_view, pinning, transaction.now)
        named = {refusal.offer.anchor.spot} if refusal.cause == "place" else set()
        fallback = Fallback(so_far.before, so_far.refusals + 1, so_far.refused_spots | named)
        edits = all_edits(session, failed.request, failed.request_view, session.windows.view.anchors)
        return replace(failed, edits=edits, offer=offer, fallback=fallback)

    def _send_back(
        self, transaction: Transaction, session: Session, first_item: int, pinning: Pinning
    ) -> Attempt | None:
        """The request that takes the first policy's objection to the model."""
        last, request = self.attempt, self.attempt.request
        for policy in last.policies:
            assert request and last.request_view
            if objection := policy.objection(session, request, self.reply, first_item):
                held = last.client.transport == "ws" or bool(request.prompt.conversation)
                body, screened = self.upstream_reply.body, self.upstream_reply.screened
                shown = sse.is_stream(body) or bool(self.upstream_reply.shown)
                turned_back = TurnedBack(
                    request, last.request_view, last.edits, self.reply, body, screened, shown, held
                )
                session.emit(Requested(transaction.now))
                edits = turned_back.send_back(session, objection, pinning, transaction.now)
                return replace(
                    last, edits=edits, offer=None, fallback=None, sent_back=True, note=objection.note
                )
        return None

    def _record(self, transaction: Transaction, session: Session, retry: Attempt) -> Attempt:
        assert retry.sent
        sent = replace(retry.sent, view=session.windows.view, pins=session.pins.made)
        return record_request(transaction, session, replace(retry, sent=sent, repeats=self.attempt.id))
