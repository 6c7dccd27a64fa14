"""What a transport calls: `admit` before it forwards, `again` after a refusal, `settle` when the reply is in.

None of them lets a fault of standfast's own stop a request, unless `on_error` says to.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from ledger.prompt import Reply
from ledger.sessions.events import Event, Pinned
from ledger.sessions.session import Session
from ledger.sessions.view import Spot
from ledger.store.store import Transaction
from proxy.pipeline import steps
from proxy.pipeline.desk import Desk
from proxy.pipeline.exchange import Answer, Call, Exchange
from proxy.pipeline.gate import send_back
from proxy.pipeline.health import Health
from proxy.pipeline.tokenizer import Tokenizer
from proxy.settings import Settings
from rewriters.dialects.replies import read_reply
from rewriters.pins.plan import Offer, Pinning
from rewriters.pins.refusals import about_roles, worth_trying_without
from rewriters.request import Reader, Request, read
from rewriters.scan import Unreadable

T = TypeVar("T")

HEAVY_BYTES = 96 << 10
"""More new bytes than this are read off the event loop."""
_BACKGROUND_BYTES = 32 << 20
_MOST_MODELS = 256


class Refused(Exception):
    """The ledger failed, and `on_error` is `refuse`."""


async def compute(work: Callable[..., T], *arguments: object, heavy: bool) -> T:
    return await asyncio.to_thread(work, *arguments) if heavy else work(*arguments)


class Pipeline:
    def __init__(self, settings: Settings, desk: Desk) -> None:
        self.settings, self.desk, self.health = settings, desk, Health()
        self.advisers: list[steps.Adviser] = [self.health.tell_session]
        self.guards: list[Callable[[Call, Request | None], Awaitable[None]]] = []
        """Awaited before a call is admitted. What they raise stops it: they fail closed."""
        self.watchers: list[Callable[[Exchange, Answer, Reply], None]] = []
        """Told of each exchange that has ended, on the event loop."""
        self._reader = Reader()
        self._tokenizer = Tokenizer(enabled=settings.tokenizer == "tiktoken")
        desk.listeners.append(self._weigh_pins)
        self._refused: dict[tuple[str, str], frozenset[Spot]] = {}
        self._background: OrderedDict[tuple[str, str], Exchange] = OrderedDict()

    async def admit(self, call: Call, running: Exchange | None = None) -> Exchange:
        """`running` is the exchange that this call steers, if it does."""
        try:
            earlier, shared = self._reader.match(call.user, call.dialect, call.body)
            heavy = len(call.body) - (earlier.scan.ends[shared - 1] if earlier else 0) > HEAVY_BYTES
            request = await compute(
                read, call.dialect, call.path, call.headers, call.body, earlier, shared, heavy=heavy
            )
            self._reader.remember(call.user, request, earlier)
        except Unreadable as error:
            return await self.admit_unreadable(call, str(error))
        except Exception as error:
            await self._guard(call, None)
            return await self._fail_open(call, None, error)
        await self._guard(call, request)
        try:
            exchange = await self.desk.run(call.user, self._admission(call, request, running), heavy=heavy)
        except Exception as error:
            return await self._fail_open(call, request, error)
        self.health.succeeded()
        return exchange

    async def admit_unreadable(self, call: Call, reason: str) -> Exchange:
        await self._guard(call, None)
        try:
            work = partial(steps.admit_unreadable, call=call, reason=reason)
            return await self.desk.run(call.user, work, heavy=len(call.body) > HEAVY_BYTES)
        except Exception as error:
            return await self._fail_open(call, None, error)

    async def _guard(self, call: Call, request: Request | None) -> None:
        for guard in self.guards:
            await guard(call, request)

    async def again(self, failed: Exchange, answer: Answer) -> Exchange | None:
        """The next attempt, if a pin may be why the upstream refused. It has then settled the failed one."""
        reply = read_reply(failed.call.dialect, answer.status, answer.body)
        refused = self._suspect(failed, answer.status, reply.error, repeatable=True)
        if not refused or not failed.request:
            return None
        pinning = self._pinning(failed.call, failed.request)
        try:
            work = partial(
                steps.again, failed=failed, refused=refused, answer=answer, reply=reply, pinning=pinning
            )
            exchange = await self.desk.run(failed.call.user, work)
        except Exception as error:
            self.health.failed(error, failed.session)
            return None
        failed.settled = exchange is not None
        if exchange and exchange.offer and about_roles(answer.status, reply.error):
            exchange.lesson = failed.lesson | {refused.anchor.spot}
        return exchange

    async def settle(self, exchange: Exchange, answer: Answer) -> None:
        """Record the reply. A transport calls this before it passes on the reply's last bytes."""
        await self.settle_if_ended(exchange, answer, anyway=True)

    async def settle_if_ended(self, exchange: Exchange, answer: Answer, *, anyway: bool = False) -> bool:
        """Record the reply if it has reached its end, and say whether it has."""
        call, heavy = exchange.call, len(answer.body) > 4 * HEAVY_BYTES
        polled = self._background.get((call.user, exchange.response)) is exchange
        if exchange.settled and not polled:
            return True
        try:
            reply = await compute(read_reply, call.dialect, answer.status, answer.body, heavy=heavy)
            ended = reply.state != "open"
            if (polled and (answer.status != 200 or not ended)) or not (ended or anyway):
                return False
            exchange.settled = True
            self._background.pop((call.user, exchange.response), None)
            if exchange.id:
                refused = (
                    self._suspect(exchange, answer.status, reply.error, repeatable=False)
                    if call.transport == "ws"
                    else None
                )
                work = partial(steps.settle, exchange=exchange, answer=answer, reply=reply, refused=refused)
                await self.desk.run(call.user, work, heavy=heavy)
            self._learn(exchange, reply)
            for watch in self.watchers:
                watch(exchange, answer, reply)
        except Exception as error:
            exchange.settled = True
            self.health.failed(error, exchange.session)
            return True
        return ended

    async def settle_at_gate(self, exchange: Exchange, answer: Answer) -> Exchange | None:
        """Record the reply, and give the attempt that sends the model back to work, if the gate wants one."""
        await self.settle(exchange, answer)
        if not (exchange.unsupported and exchange.request) or answer.cut:
            return None
        pinning = self._pinning(exchange.call, exchange.request)
        work = partial(send_back, last=exchange, answer=answer, reply=exchange.unsupported, pinning=pinning)
        try:
            return await self.desk.run(exchange.call.user, work)
        except Exception as error:
            self.health.failed(error, exchange.session)
            return None

    def in_background(self, user: str, response: str) -> Exchange | None:
        """The exchange whose output a GET of this response may bring."""
        return self._background.get((user, response))

    def _admission(
        self, call: Call, request: Request, running: Exchange | None
    ) -> Callable[[Transaction], Exchange]:
        if running:
            return partial(steps.admit_steering, call=call, request=request, running=running)
        pinning = self._pinning(call, request) if self.settings.mode == "pin" else None
        return partial(
            steps.admit,
            call=call,
            request=request,
            pinning=pinning,
            advisers=self.advisers,
            gate=self.settings.gate,
        )

    def _pinning(self, call: Call, request: Request) -> Pinning:
        settings = self.settings
        refused = self._refused.get((call.upstream, request.prompt.model), frozenset())
        return Pinning(
            call.carrier,
            settings.pin_budget,
            settings.reminder_tokens,
            settings.context_window,
            self._tokenizer.count,
            refused,
        )

    def _weigh_pins(self, session: Session, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Pinned):
                self._tokenizer.saw(event.pin.tokens, self.settings.pin_budget)

    def _suspect(self, exchange: Exchange, status: int, error: str, *, repeatable: bool) -> Offer | None:
        if (
            exchange.sent_back
            or not exchange.id
            or not exchange.edits
            or not exchange.sent
            or not exchange.request
        ):
            return None
        if exchange.offer and (worth_trying_without if repeatable else about_roles)(status, error):
            return exchange.offer
        # The session has moved to a model that refuses what the last one took.
        anchors = exchange.sent.view.anchors
        moved = repeatable and exchange.attempt == 1 and exchange.request.prompt.kind == "turn" and anchors
        return Offer(anchors[0], None, ()) if moved and about_roles(status, error) else None

    def _learn(self, exchange: Exchange, reply: Reply) -> None:
        call, request = exchange.call, exchange.request
        if not request or reply.state == "failed":
            return
        if exchange.lesson and len(self._refused) < _MOST_MODELS:
            key = (call.upstream, request.prompt.model)
            self._refused[key] = self._refused.get(key, frozenset()) | exchange.lesson
        if reply.state == "open" and reply.id and request.scan.field("background") is True:
            exchange.response, self._background[call.user, reply.id] = reply.id, exchange
            while (
                sum(len(waiting.call.body) + 4096 for waiting in self._background.values())
                > _BACKGROUND_BYTES
            ):
                self._background.popitem(last=False)

    async def _fail_open(self, call: Call, request: Request | None, error: Exception) -> Exchange:
        exchange = Exchange(call, request)
        if request and self.settings.on_error == "forward":
            try:
                exchange = await self.desk.recall(
                    call.user, partial(steps.replay_from_memory, call=call, request=request)
                )
            except Exception as second:
                self.health.failed(second, "")
        cause = self.health.failed(error, exchange.session)
        if self.settings.on_error == "refuse":
            raise Refused(cause) from error
        return exchange
