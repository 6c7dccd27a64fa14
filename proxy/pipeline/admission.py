"""Takes a request into the ledger, and decides the pins that go with it."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ledger.contract.teaching import catch_up
from ledger.prompt import Prompt
from ledger.sessions.session import Session
from ledger.sessions.view import START, Anchor
from ledger.store.database import Database
from ledger.store.loading import Loaded
from ledger.store.store import Transaction
from ledger.turns.placement import place
from ledger.turns.reply import Sent
from ledger.turns.request import (
    forget_gate_retries,
    reads_at_length,
    share_edits,
    take_compaction,
    take_steering,
    take_turn,
)
from ledger.turns.request_view import RequestView, read_only_view, recall
from proxy.pipeline.attempt import Attempt, ClientRequest, Running
from proxy.pipeline.gate import open_conditions
from proxy.pipeline.recording import number_request, record_request
from proxy.pipeline.toolbox import Toolbox
from rewriters.gate.continuing import chain_to
from rewriters.gate.replaying import detour_edits
from rewriters.pins.plan import Pinning, plan
from rewriters.pins.splice import Edit, in_order, pin_edits
from rewriters.request import SESSION_HEADER, Request

TurnHook = Callable[[Transaction, Session, Request, RequestView], None]
"""Runs on each turn, after it has been taught and before its pin is planned. It may emit events."""

UNREADABLE_SESSION = "(unreadable requests)"


class Admission(Struct, frozen=True):
    """A request's way into the ledger. `admit` is the whole of it; `bulk` takes the parts one by one."""

    call: ClientRequest
    request: Request
    pinning: Pinning | None
    """Without it, earlier pins are replayed and no new one is made."""
    advisers: Sequence[TurnHook]
    gate: str

    def admit(self, transaction: Transaction) -> Attempt | Loaded:
        """If the reader has much to do first, the session is lent out, for `bulk` to go on with."""
        session = self.place(transaction)
        if reads_at_length(session, self.request.prompt):
            return transaction.lend(session)
        return self.answer(transaction, session, self.take(session, transaction.database, transaction.now))

    def place(self, transaction: Transaction) -> Session:
        return place(self.request.prompt, transaction, self.call.user, transaction.now)

    def take(self, session: Session, database: Database, now: float) -> Attempt:
        """What the request teaches. It changes nothing but the session in memory."""
        prompt, exchange = self.request.prompt, Attempt(self.call, self.request)
        number_request(session, exchange, now)
        if prompt.kind == "turn":
            request_view = exchange.request_view = take_turn(session, prompt, Toolbox(database), now)
            forget_gate_retries(session, request_view.numbers[-1] if request_view.numbers else START)
        elif prompt.kind == "compaction":
            exchange.request_view = take_compaction(session, prompt, Toolbox(database), now)
        else:
            exchange.request_view = read_only_view(session, prompt)
        return exchange

    def answer(self, transaction: Transaction, session: Session, exchange: Attempt) -> Attempt:
        """Plan its pins, and record it."""
        request, request_view = self.request, exchange.request_view
        assert request_view
        anchors = request_view.anchors
        if session.opened.relation == "subagent":
            share_edits(transaction, session, request_view)
        if request.prompt.kind == "turn":
            for advise in self.advisers:
                advise(transaction, session, request, request_view)
            if self.gate == "enforce":
                catch_up(session)
            if self.pinning and not request.prompt.warms:
                exchange.offer = plan(session, request, request_view, self.pinning, transaction.now)
                exchange.gated = self.gate == "enforce" and bool(open_conditions(session, request))
            anchors = session.windows.view.anchors
        exchange.edits = edits_for(session, request, request_view, anchors)
        exchange.sent = Sent.of(session, chains=self.call.dialect.chains, warns=self.gate != "off")
        record_request(transaction, session, exchange)
        return exchange


def edits_for(
    session: Session, request: Request, request_view: RequestView, anchors: Sequence[Anchor]
) -> list[Edit]:
    edits = pin_edits(request, request_view, anchors, session.pins.by_number)
    if any(anchor.spot == "reply" for anchor in anchors):
        edits += detour_edits(request, request_view, anchors, session.pins.by_number)
    if response := session.windows.continued.get(request.prompt.previous):
        edits.append(chain_to(request, response))
    return in_order(edits)


def admit_unreadable(transaction: Transaction, call: ClientRequest, reason: str) -> Attempt:
    name, now = call.headers.get(SESSION_HEADER, "").strip() or UNREADABLE_SESSION, transaction.now
    session = place(Prompt("side", [], [], name=name), transaction, call.user, now)
    exchange = Attempt(call)
    number_request(session, exchange, now)
    session.alert(
        "unreadable", f"A request to {call.path} was forwarded as sent, with no pin: {reason}.", now
    )
    record_request(transaction, session, exchange)
    return exchange


def admit_steering(
    transaction: Transaction, call: ClientRequest, request: Request, running: Running
) -> Attempt:
    session = transaction.require(running.session)
    if not request.prompt.items:
        request = replace(request, prompt=replace(request.prompt, kind="side"))
    exchange = Attempt(call, request, sent=running.sent)
    number_request(session, exchange, transaction.now)
    exchange.steering = take_steering(session, request.prompt, transaction.now)
    record_request(transaction, session, exchange)
    return exchange


def admit_from_memory(sessions: list[Session], call: ClientRequest, request: Request) -> Attempt:
    """For when the ledger fails: nothing is learnt or recorded, and earlier pins go where they are known."""
    if recalled := recall(sessions, request.prompt):
        session, request_view = recalled
        return Attempt(
            call, request, edits_for(session, request, request_view, request_view.anchors), session.id
        )
    return Attempt(call, request)
