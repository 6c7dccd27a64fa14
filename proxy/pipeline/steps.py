"""The steps of the pipeline that touch the ledger. Each runs inside one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from msgspec import structs

from ledger.prompt import Prompt, Reply
from ledger.sessions.alignment import NEW
from ledger.sessions.events import Continued
from ledger.sessions.placement import place
from ledger.sessions.session import Session
from ledger.sessions.view import START, Anchor, View, extended
from ledger.store.store import Transaction
from ledger.turns.reply import Sent, take_reply
from ledger.turns.request import Sight, glance, take_steering, take_turn
from ledger.turns.tools import weigh_evidence
from proxy.pipeline.exchange import Answer, Call, Exchange
from proxy.pipeline.gate import forget_detours, open_conditions
from proxy.pipeline.recording import number_request, record_reply, record_request
from proxy.pipeline.toolbox import Toolbox
from rewriters.dialects.replies import read_reply
from rewriters.gate.continuing import chain_to
from rewriters.gate.replaying import detour_edits
from rewriters.pins.plan import Offer, Pinning, plan
from rewriters.pins.refusals import Standing, reinstate, withdraw
from rewriters.pins.splice import Edit, pin_edits
from rewriters.request import SESSION_HEADER, Request

Adviser = Callable[[Transaction, Session, Request, Sight], None]
"""Runs on each turn, after it has been taught and before its pin is planned. It may emit events."""

MAX_ATTEMPTS = 5
UNREADABLE_SESSION = "(unreadable requests)"


def admit(
    transaction: Transaction,
    call: Call,
    request: Request,
    pinning: Pinning | None,
    advisers: Sequence[Adviser],
    *,
    gate: str,
) -> Exchange:
    """Without `pinning`, earlier pins are replayed and no new one is made."""
    prompt, now = request.prompt, transaction.now
    session = place(prompt, transaction, call.user, now)
    exchange = Exchange(call, request)
    number_request(transaction, session, exchange)
    if prompt.kind == "turn":
        sight = take_turn(session, prompt, Toolbox(transaction.database), now)
        forget_detours(session, sight.numbers[-1] if sight.numbers else START)
        _share_edits(transaction, session, sight)
        for advise in advisers:
            advise(transaction, session, request, sight)
        if pinning and not prompt.warms:
            exchange.offer = plan(session, request, sight, pinning, now)
            exchange.gated = gate == "enforce" and bool(open_conditions(session, request))
        anchors = session.view.anchors
    else:
        sight = glance(session, prompt)
        anchors = sight.anchors
    exchange.sight, exchange.edits = sight, _edits(session, request, sight, anchors)
    exchange.sent = Sent.of(session, chains=call.dialect.chains, warns=gate != "off")
    record_request(transaction, session, exchange)
    return exchange


def _edits(session: Session, request: Request, sight: Sight, anchors: Sequence[Anchor]) -> list[Edit]:
    edits = pin_edits(request, sight, anchors, session.pins) + detour_edits(
        request, sight, anchors, session.pins
    )
    if response := session.continued.get(request.prompt.previous):
        edits.append(chain_to(request, response))
    return sorted(edits, key=lambda edit: edit.start)


def _share_edits(transaction: Transaction, session: Session, sight: Sight) -> None:
    """A sub-agent's checks prove nothing for its parent, but its edits make the parent's evidence stale."""
    edits = [seen for seen in sight.observations if seen.action.edits or seen.action.writes]
    while (
        edits
        and session.opened.relation == "subagent"
        and (parent := transaction.session(session.opened.parent))
    ):
        for observation in edits:
            weigh_evidence(parent, observation, only_stale=True)
        session = parent


def admit_unreadable(transaction: Transaction, call: Call, reason: str) -> Exchange:
    name = call.headers.get(SESSION_HEADER, "").strip() or UNREADABLE_SESSION
    session = place(Prompt("side", [], [], name=name), transaction, call.user, transaction.now)
    exchange = Exchange(call)
    number_request(transaction, session, exchange)
    session.alert(
        "unreadable",
        f"A request to {call.path} was forwarded as sent, with no pin: {reason}.",
        transaction.now,
    )
    record_request(transaction, session, exchange)
    return exchange


def admit_steering(transaction: Transaction, call: Call, request: Request, running: Exchange) -> Exchange:
    session = transaction.require(running.session)
    if not request.prompt.items:
        request = replace(request, prompt=structs.replace(request.prompt, kind="side"))
    exchange = Exchange(call, request, sent=running.sent)
    number_request(transaction, session, exchange)
    exchange.steering = take_steering(session, request.prompt, transaction.now)
    record_request(transaction, session, exchange)
    return exchange


def again(
    transaction: Transaction, failed: Exchange, refused: Offer, answer: Answer, reply: Reply, pinning: Pinning
) -> Exchange | None:
    """The same call with its pin somewhere else, smaller, or gone."""
    session, request, sight, sent = (
        transaction.require(failed.session),
        failed.request,
        failed.sight,
        failed.sent,
    )
    if not (request and sight and sent) or session.view != sent.view:
        return None  # another request of the session has passed since, and has made these pins its own
    record_reply(transaction, session, failed, answer, reply)
    standing = failed.standing or Standing(session.view.anchors, session.refused, session.budget)
    exchange = Exchange(failed.call, request, sight=sight, standing=standing, attempt=failed.attempt + 1)
    number_request(transaction, session, exchange)
    if withdraw(session, refused, reply.error) and exchange.attempt < MAX_ATTEMPTS:
        exchange.offer = plan(session, request, sight, pinning, transaction.now)
    exchange.edits = _edits(session, request, sight, session.view.anchors)
    exchange.gated = failed.gated
    exchange.sent = replace(sent, view=session.view, pins=session.pins_made)
    record_request(transaction, session, exchange, repeats=failed.id)
    return exchange


def settle(
    transaction: Transaction, exchange: Exchange, answer: Answer, reply: Reply, refused: Offer | None
) -> None:
    """`refused` is a pin that the upstream turned down where the request could not be repeated."""
    session = transaction.session(exchange.session)
    if session is None:
        return  # forgotten while its reply was on the way
    request, sent = exchange.request, exchange.sent
    if request and sent:
        current = session.view == sent.view
        if refused and current:
            withdraw(session, refused, reply.error)
        elif exchange.standing and not exchange.offer and reply.state == "failed" and current:
            reinstate(session, exchange.standing)
        if exchange.steering:
            before = session.held.get(request.prompt.previous, sent.view)
            view = View(
                extended(before.runs, exchange.steering), before.anchors, taken=exchange.steering[-1] + 1
            )
            sent = replace(sent, view=view)
        if exchange.sent_back and reply.state == "failed":
            # The client keeps the attempt before this one.
            forget_detours(session, sent.view.anchors[-1].item, only_last=True)
        seen, claims = _as_shown(session, exchange, answer, reply), len(session.claims)
        take_reply(session, request.prompt, sent, seen, Toolbox(transaction.database), transaction.now)
        if any(claim.verdict == "unsupported" for claim in session.claims[claims:]):
            exchange.unsupported = reply
    record_reply(transaction, session, exchange, answer, reply)


def _as_shown(session: Session, exchange: Exchange, answer: Answer, reply: Reply) -> Reply:
    """The reply as the client's history will hold it."""
    if not answer.shown or reply.state == "failed":
        return reply
    shown = read_reply(exchange.call.dialect, answer.status, answer.shown)
    if exchange.call.dialect.name == "responses" and shown.id != reply.id:
        session.emit(Continued(shown.id, reply.id))
    return structs.replace(shown, last_attempt=reply.text)


def replay_from_memory(sessions: list[Session], call: Call, request: Request) -> Exchange:
    """For when the ledger fails: the pins that this conversation has already been sent, if it is known."""
    prompt = request.prompt
    for session in sessions:
        if (
            prompt.chained
            or not session.view.anchors
            or (prompt.name or "") not in (session.opened.name, session.id)
        ):
            continue
        sight = glance(session, prompt)
        accepted = [anchor for anchor in sight.anchors if anchor.pin <= session.replied.pins]
        # With no ledger to ask, only the model's answer to these pins, after the same words, shows their owner.
        reached = max((session.pins[anchor.pin].since for anchor in accepted), default=0)
        known = takewhile(lambda number: number != NEW, sight.numbers)
        replied = any(
            number >= reached and session.roles[number] in ("assistant", "call") for number in known
        )
        if accepted and (prompt.name or replied):
            return Exchange(call, request, _edits(session, request, sight, accepted), session.id)
    return Exchange(call, request)
