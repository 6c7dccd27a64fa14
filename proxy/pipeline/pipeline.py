"""What a transport calls: `admit` before it forwards, `again` after a refusal, `settle` when the reply is in.

None of them lets a fault of standfast's own stop a request, unless `on_error` says to.
"""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from ledger.prompt import Reply
from ledger.sessions.events import Event, Pinned
from ledger.sessions.session import Session
from ledger.store.store import Transaction
from ledger.turns.request import ends_in_words
from proxy.log import describe, log
from proxy.pipeline import admission as admitting
from proxy.pipeline import settlement as settling
from proxy.pipeline.admission import Admission, TurnHook
from proxy.pipeline.attempt import Attempt, ClientRequest, Running, UpstreamReply
from proxy.pipeline.background import Background
from proxy.pipeline.bulk import BULK_BYTES, admit_bulk
from proxy.pipeline.gate import send_back
from proxy.pipeline.health import Health
from proxy.pipeline.refusals import RefusedSpots, suspect
from proxy.pipeline.tokenizer import Tokenizer
from proxy.pipeline.transactions import TransactionRunner
from proxy.settings import Settings
from rewriters.dialects.replies import read_reply
from rewriters.pins.plan import Pinning
from rewriters.pins.refusals import about_roles
from rewriters.reader import Reader
from rewriters.request import Request, read
from rewriters.scan import Unreadable

T = TypeVar("T")

HEAVY_BYTES = 96 << 10
"""More new bytes than this are read off the event loop."""


class Refused(Exception):
    """The ledger failed, and `on_error` is `refuse`."""


async def compute(work: Callable[..., T], *arguments: object, heavy: bool) -> T:
    return await asyncio.to_thread(work, *arguments) if heavy else work(*arguments)


class Pipeline:
    def __init__(
        self,
        settings: Settings,
        transactions: TransactionRunner,
        health: Health,
        *,
        turn_hooks: Sequence[TurnHook],
        on_admitted: Sequence[Callable[[Attempt], None]],
        on_settled: Sequence[Callable[[Attempt, UpstreamReply, Reply], None]],
    ) -> None:
        """The listeners run on the event loop, and must be quick."""
        self.settings, self.transactions, self.health = settings, transactions, health
        self.advisers = [health.tell_session, *turn_hooks]
        self.admitted, self.watchers = on_admitted, on_settled
        self.background = Background()
        self._reader, self._refused = Reader(), RefusedSpots()
        self._tokenizer = Tokenizer(enabled=settings.tokenizer == "tiktoken")
        transactions.listeners.append(self._weigh_pins)

    async def admit(self, call: ClientRequest, running: Running | None = None) -> Attempt:
        """`running` is the exchange that this call steers, if it does."""
        try:
            earlier, shared = self._reader.match(call.user, call.dialect, call.body)
            new = len(call.body) - (earlier.scan.ends[shared - 1] if earlier else 0)
            reading = (call.dialect, call.path, call.headers, call.body, earlier, shared)
            request = await asyncio.to_thread(read, *reading) if new > HEAVY_BYTES else read(*reading)
        except Unreadable as error:
            return await self.admit_unreadable(call, str(error))
        except Exception as error:
            await self._guard(call, None)
            return await self._fail_open(call, None, error)
        self._reader.remember(call.user, request, earlier)
        if call.caller:
            await self._guard(call, request)
        settings = self.settings
        pinning = self._pinning(call, request) if settings.mode == "pin" else None
        admission = Admission(call, request, pinning, self.advisers, settings.gate)
        # A new pin waits for the reader, which must not run on the event loop.
        heavy = new > HEAVY_BYTES or ends_in_words(request.prompt)
        try:
            if running:
                steer = partial(admitting.admit_steering, call=call, request=request, running=running)
                exchange = await self.transactions.run(call.user, steer, heavy=heavy)
            elif new > BULK_BYTES:
                exchange = await admit_bulk(self.transactions, admission)
            else:
                taken = await self.transactions.run(call.user, admission.admit, heavy=heavy)
                exchange = (
                    taken
                    if isinstance(taken, Attempt)
                    else await admit_bulk(self.transactions, admission, taken)
                )
        except Exception as error:
            return await self._fail_open(call, request, error)
        self.health.succeeded()
        for tell in self.admitted:
            try:
                tell(exchange)
            except Exception as error:
                log.error("%s", describe(error))
        return exchange

    async def admit_unreadable(self, call: ClientRequest, reason: str) -> Attempt:
        await self._guard(call, None)
        try:
            work = partial(admitting.admit_unreadable, call=call, reason=reason)
            return await self.transactions.run(call.user, work, heavy=len(call.body) > HEAVY_BYTES)
        except Exception as error:
            return await self._fail_open(call, None, error)

    async def again(self, failed: Attempt, answer: UpstreamReply) -> Attempt | None:
        """The next attempt, if a pin may be why the upstream refused. It has then settled the failed one."""
        reply = read_reply(failed.client.dialect, answer.status, answer.body)
        refused = suspect(failed, answer.status, reply.error, repeatable=True)
        if not refused or not failed.request:
            return None
        pinning = self._pinning(failed.client, failed.request)
        work = partial(
            settling.again, failed=failed, refused=refused, answer=answer, reply=reply, pinning=pinning
        )
        if not (exchange := await self._or_nothing(failed, work)):
            return None
        failed.settled = True
        self._tell_watchers(failed, answer, reply)
        if exchange.offer and about_roles(answer.status, reply.error):
            exchange.lesson = failed.lesson | {refused.anchor.spot}
        return exchange

    async def settle(self, exchange: Attempt, answer: UpstreamReply) -> None:
        """Record the reply. A transport calls this before it passes on the reply's last bytes."""
        await self.settle_if_ended(exchange, answer, anyway=True)

    async def settle_if_ended(
        self, exchange: Attempt, answer: UpstreamReply, *, anyway: bool = False
    ) -> bool:
        """Record the reply if it has reached its end, and say whether it has."""
        call, heavy = exchange.client, len(answer.body) > 4 * HEAVY_BYTES
        polled = self.background.get(call.user, exchange.response) is exchange
        if exchange.settled and not polled:
            return True
        try:
            reply = await compute(read_reply, call.dialect, answer.status, answer.body, heavy=heavy)
        except Exception as error:
            self.health.failed(error, exchange.session)
            reply = Reply("failed")
        ended = reply.state != "open"
        if (polled and (answer.status != 200 or not ended)) or not (ended or anyway):
            return False
        exchange.settled = True
        self.background.remove(exchange)
        if exchange.id:
            on_socket = call.transport == "ws"
            refused = suspect(exchange, answer.status, reply.error, repeatable=False) if on_socket else None
            work = partial(settling.settle, exchange=exchange, answer=answer, reply=reply, refused=refused)
            await self._or_nothing(exchange, work, heavy=heavy)
        self._learn(exchange, reply)
        self._reader.tidy()
        if call.caller:
            await call.caller.record_reply(exchange.request, reply)
        self._tell_watchers(exchange, answer, reply)
        return ended

    async def settle_at_gate(self, exchange: Attempt, answer: UpstreamReply) -> Attempt | None:
        """Record the reply, and give the attempt that sends the model back to work, if the gate wants one."""
        await self.settle(exchange, answer)
        if not (exchange.unsupported and exchange.request) or answer.cut:
            return None
        pinning = self._pinning(exchange.client, exchange.request)
        work = partial(send_back, last=exchange, answer=answer, reply=exchange.unsupported, pinning=pinning)
        return await self._or_nothing(exchange, work)

    async def _guard(self, call: ClientRequest, request: Request | None) -> None:
        if call.caller:
            await call.caller.check_request(request)

    async def _or_nothing(
        self, exchange: Attempt, work: Callable[[Transaction], T], *, heavy: bool = False
    ) -> T | None:
        try:
            return await self.transactions.run(exchange.client.user, work, heavy=heavy)
        except Exception as error:
            self.health.failed(error, exchange.session)
            return None

    def _pinning(self, call: ClientRequest, request: Request) -> Pinning:
        settings = self.settings
        return Pinning(
            call.carrier,
            settings.pin_budget,
            settings.reminder_tokens,
            settings.context_window,
            self._tokenizer.count,
            self._refused.of(call.upstream, request.prompt.model),
        )

    def _weigh_pins(self, session: Session, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Pinned):
                self._tokenizer.saw(event.pin.tokens, self.settings.pin_budget)

    def _learn(self, exchange: Attempt, reply: Reply) -> None:
        request = exchange.request
        if not request or reply.state == "failed":
            return
        if exchange.lesson:
            self._refused.add(exchange.client.upstream, request.prompt.model, exchange.lesson)
        if reply.state == "open" and reply.id and request.scan.raw("background") == b"true":
            exchange.response = reply.id
            self.background.add(exchange)

    def _tell_watchers(self, exchange: Attempt, answer: UpstreamReply, reply: Reply) -> None:
        for watch in self.watchers:
            try:
                watch(exchange, answer, reply)
            except Exception as error:
                log.error("%s", describe(error))

    async def _fail_open(self, call: ClientRequest, request: Request | None, error: Exception) -> Attempt:
        exchange = Attempt(call, request)
        if request and self.settings.on_error == "forward":
            try:
                work = partial(admitting.admit_from_memory, call=call, request=request)
                exchange = await self.transactions.recall(call.user, work)
            except Exception as second:
                self.health.failed(second, "")
        cause = self.health.failed(error, exchange.session)
        if self.settings.on_error == "refuse":
            raise Refused(cause) from error
        return exchange
