"""Takes a request into the ledger and decides the pins that go with it. All of it runs inside a transaction."""

from collections.abc import Callable, Sequence
from typing import NoReturn

from msgspec import Struct
from msgspec.structs import replace

from ledger.prompt import Prompt
from ledger.sessions.events import Requested
from ledger.sessions.session import Session
from ledger.sessions.view import START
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
from ledger.turns.request_view import RequestView, has_new_words, read_only_view, recall, recall_guarded
from proxy.pipeline.attempt import Attempt, ClientRequest, Steered
from proxy.pipeline.recording import record_request
from proxy.pipeline.toolbox import Toolbox
from rewriters.pins.plan import Pinning, plan
from rewriters.request import SESSION_HEADER, Request
from rewriters.retries.blocking import Block, CallCheck, check_for, check_from_memory
from rewriters.retries.objections import ReplyPolicy
from rewriters.retries.replaying import all_edits

TurnHook = Callable[[Transaction, Session, Request, RequestView], None]
"""Runs on each turn, after it has been taught and before its pin is planned. It may emit events."""

UNREADABLE_SESSION = "(unreadable requests)"


class RolledBack(Exception):
    """Carries the result of a rehearsal out of its transaction, which so commits nothing."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt


class Admission(Struct, frozen=True):
    """A request's way into the ledger. `admit` is the whole of it, and `bulk.py` takes its steps one by one."""

    client: ClientRequest
    request: Request
    pinning: Pinning | None
    """Without it, earlier pins are replayed and no new one is made."""
    hooks: Sequence[TurnHook]
    declare: TurnHook
    """The one of them that enters declared rules."""
    policies: Sequence[ReplyPolicy]
    warns: bool
    """An unsupported claim in the reply raises an alert."""
    fails_closed: bool
    """A reply whose calls cannot be checked is refused."""

    def admit(self, transaction: Transaction) -> Attempt | Loaded:
        """If the reader has many turns to read first, the session is lent out for `bulk.py` to go on with."""
        session = self.place(transaction)
        if reads_at_length(session, self.request.prompt):
            return transaction.lend(session)
        request_view = self.take(session, transaction.database, transaction.now)
        return record_request(transaction, session, self.plan(transaction, session, request_view))

    def rehearse(self, transaction: Transaction) -> NoReturn:
        """Find the pins that the request would get, and leave no trace."""
        transaction.work_on_copies()
        session, prompt = self.place(transaction), self.request.prompt
        if reads_at_length(session, prompt):
            raise RolledBack(self.replay(session, read_only_view(session, prompt)))
        request_view = self.take(session, transaction.database, transaction.now)
        raise RolledBack(self.plan(transaction, session, request_view))

    def place(self, transaction: Transaction) -> Session:
        return place(self.request.prompt, transaction, self.client.user, transaction.now)

    def take(self, session: Session, database: Database, now: float) -> RequestView:
        """Learn what the request teaches. It changes nothing but the session in memory."""
        prompt = self.request.prompt
        session.emit(Requested(now))
        if prompt.kind == "side":
            return read_only_view(session, prompt)
        if prompt.kind == "compaction":
            return take_compaction(session, prompt, Toolbox(database), now)
        request_view = take_turn(session, prompt, Toolbox(database), now)
        forget_gate_retries(session, request_view.numbers[-1] if request_view.numbers else START)
        return request_view

    def plan(self, transaction: Transaction, session: Session, request_view: RequestView) -> Attempt:
        request, anchors, offer = self.request, request_view.anchors, None
        policies: tuple[ReplyPolicy, ...] = ()
        if session.opened.relation == "subagent":
            share_edits(transaction, session, request_view)
        for hook in self._hooks_for(session):
            hook(transaction, session, request, request_view)
        check = self._check(session)
        if request.prompt.kind == "turn":
            if self.pinning and not request.prompt.warms:
                offered = [*self.policies, Block()] if check else self.policies
                policies = tuple([policy for policy in offered if policy.watches(session, request)])
                offer = plan(session, request, request_view, self.pinning, transaction.now)
            anchors = session.windows.view.anchors
        edits = all_edits(session, request, request_view, anchors)
        sent = Sent.of(session, chains=request.dialect.chains, warns=self.warns)
        return Attempt(self.client, request, edits, session.id, request_view, sent, offer, policies, check)

    def steer(self, steered: Steered, transaction: Transaction) -> Attempt:
        """Take a message that was sent into a running response. It gets no pin."""
        session, request = transaction.require(steered.session), self.request
        if not request.prompt.items:
            request = replace(request, prompt=replace(request.prompt, kind="side"))
        session.emit(Requested(transaction.now))
        items = take_steering(session, request.prompt, transaction.now)
        attempt = Attempt(self.client, request, sent=steered.sent, check=self._check(session), steering=items)
        attempt = replace(attempt, earlier_steering=steered.steering)
        return record_request(transaction, session, attempt)

    def from_memory(self, sessions: list[Session]) -> Attempt:
        """When the ledger fails, nothing is learnt or recorded. Earlier pins and guards hold where they are known."""
        prompt = self.request.prompt
        guarded = recall_guarded(sessions, prompt)
        recalled = recall(sessions, prompt) or guarded
        attempt = self.replay(*recalled) if recalled else Attempt(self.client, self.request)
        if not guarded:
            return attempt
        session, request_view = guarded
        missed = has_new_words(prompt, request_view)
        return replace(attempt, check=check_from_memory(session, prompt.guard_modes, missed_words=missed))

    def replay(self, session: Session, request_view: RequestView) -> Attempt:
        edits = all_edits(session, self.request, request_view, request_view.anchors)
        return Attempt(self.client, self.request, edits, session.id)

    def _hooks_for(self, session: Session) -> Sequence[TurnHook]:
        prompt = self.request.prompt
        if prompt.kind == "turn":
            return self.hooks
        # No turn has brought the declared rules yet, and the reply may hold a call that breaks one.
        is_first = not (session.windows.views or session.opened.parent)
        return [self.declare] if is_first and prompt.has_tools and not prompt.warms else []

    def _check(self, session: Session) -> CallCheck | None:
        # A request that passes for a compaction or a side job can be answered with a call all the same.
        return check_for(session, self.request.prompt.guard_modes, fails_closed=self.fails_closed)


def admit_unreadable(client: ClientRequest, reason: str, transaction: Transaction) -> Attempt:
    name, now = client.headers.get(SESSION_HEADER, "").strip() or UNREADABLE_SESSION, transaction.now
    session = place(Prompt("side", [], [], name=name), transaction, client.user, now)
    session.emit(Requested(now))
    message = f"A request to {client.path} was forwarded as sent, with no pin: {reason}."
    session.alert("unreadable", message, now)
    return record_request(transaction, session, Attempt(client))
