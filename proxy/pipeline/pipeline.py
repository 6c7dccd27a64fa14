"""What a transport calls: `admit` before it sends a request, and `carry_out` for all that the tracker commands.

This is the fail-open boundary. No fault of standfast's own stops a request here, unless `on_error` says so.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from cachetools import LRUCache
from msgspec.structs import replace

from ledger.prompt import Reply
from ledger.sessions.view import Spot
from ledger.turns.request import ends_in_words
from proxy.log import describe, log, notify
from proxy.pipeline.admission import Admission, RolledBack, TurnHook, admit_unreadable
from proxy.pipeline.attempt import Attempt, ClientRequest, Steered, UpstreamReply
from proxy.pipeline.bulk import BULK_BYTES, admit_bulk
from proxy.pipeline.health import Health
from proxy.pipeline.hooks.declared import DeclaredRules
from proxy.pipeline.modes import Modes, modes_for
from proxy.pipeline.settlement import Settlement
from proxy.pipeline.tokenizer import Tokenizer
from proxy.pipeline.tracker import Command, Forward, Head, ReplyTracker, Retry, Settle
from proxy.pipeline.transactions import TransactionRunner
from proxy.rejection import Rejection
from proxy.settings import Settings
from rewriters.dialects.dialect import Dialect
from rewriters.dialects.replies import read_reply
from rewriters.pins.plan import Pinning
from rewriters.reader import Reader
from rewriters.request import Request, read
from rewriters.retries.gate import Gate
from rewriters.scan import Unreadable

T = TypeVar("T")
Settled = Callable[[Attempt, UpstreamReply, Reply], None]

HEAVY_BYTES = 96 << 10
"""More new bytes than this are read off the event loop."""
_BACKGROUND_BYTES = 32 << 20
_MOST_MODELS = 256
_MOST_WITH_STOPS = 64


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
        declared: DeclaredRules,
        on_admitted: Sequence[Callable[[Attempt], None]],
        on_settled: Sequence[Settled],
    ) -> None:
        """The listeners run on the event loop, and must be quick."""
        self.settings, self.transactions, self.health = settings, transactions, health
        self._hooks, self._on_admitted, self._on_settled = turn_hooks, on_admitted, on_settled
        self._declared = declared
        self._reader = Reader()
        self._tokenizer = Tokenizer(enabled=settings.tokenizer == "tiktoken")
        self._refused_spots: LRUCache[tuple[str, str], frozenset[Spot]] = LRUCache(_MOST_MODELS)
        """For each upstream and model, the places in which it has refused a pin."""
        self._background: LRUCache[tuple[str, str], Attempt] = LRUCache(_BACKGROUND_BYTES, _weight)
        """The attempts whose output has yet to be fetched, by user and response."""
        self._with_stops: LRUCache[tuple[str, str], Attempt] = LRUCache(_MOST_WITH_STOPS)
        """The attempts whose response holds a stopped call, which a later fetch must not hand over."""

    async def admit(self, client: ClientRequest, steered: Steered | None = None) -> Attempt:
        """Commit what a request teaches, and give what is to be sent. Raises `Rejection`."""
        modes = modes_for(self.settings, client.headers)
        try:
            request, new = await self._read(client)
        except Exception as error:
            return await self._admit_unread(client, modes, error)
        if client.caller:
            await client.caller.check_request(request)
        admission = self._admission(client, request, modes, [self.health.tell_session, *self._hooks])
        try:
            attempt = await self._commit(admission, steered, new)
        except Exception as error:
            return self._fail_open(await self._from_memory(admission), error)
        self.health.succeeded()
        if attempt.offer:
            self._tokenizer.saw(attempt.offer.tokens, self.settings.pin_budget)
        notify(self._on_admitted, attempt)
        return attempt

    async def rehearse(self, client: ClientRequest) -> Attempt:
        """What `admit` would give, with nothing learnt or recorded. It serves the counting of tokens."""
        try:
            request, _ = await self._read(client)
            if not _is_fragment(request):
                admission = self._admission(
                    client, request, modes_for(self.settings, client.headers), self._hooks
                )
                await self.transactions.run(client.user, admission.rehearse, heavy=True)
        except RolledBack as rehearsal:
            return rehearsal.attempt
        except Exception as error:
            log.warning("Tokens were counted without the pins. %s", describe(error))
        return Attempt(client)

    def in_background(self, user: str, response: str) -> Attempt | None:
        """The attempt whose tracker must follow a fetch of this response."""
        return self._background.get((user, response)) or self._with_stops.get((user, response))

    async def carry_out(
        self, commands: list[Command], deliver: Callable[[Head | Forward], Awaitable[None]]
    ) -> ReplyTracker | None:
        """Do as trackers say, in order. Give the tracker whose next attempt is to be sent, if there is one."""
        waiting, retry = deque(commands), None
        while waiting:
            command = waiting.popleft()
            if isinstance(command, Settle):
                waiting.extendleft(reversed(command.tracker.settled(*await self._settle(command))))
            elif isinstance(command, Retry):
                retry = command.tracker
            else:
                await deliver(command)
        return retry

    async def _read(self, client: ClientRequest) -> tuple[Request, int]:
        """The request, and how many of its bytes no recent one had. Raises `Unreadable`."""
        if client.undecodable:
            raise Unreadable(client.undecodable)
        earlier, shared = self._reader.match(client.user, client.dialect, client.body)
        new = len(client.body) - (earlier.scan.ends[shared - 1] if earlier else 0)
        reading = (client.dialect, client.path, client.headers, client.body, earlier, shared)
        request = await compute(read, *reading, heavy=new > HEAVY_BYTES)
        self._reader.remember(client.user, request, earlier)
        return request, new

    async def _admit_unread(self, client: ClientRequest, modes: Modes, cause: Exception) -> Attempt:
        if client.caller:
            await client.caller.check_request(None)
        if not isinstance(cause, Unreadable):
            return self._fail_open(Attempt(client), cause)
        try:
            if not await self._must_check(client, modes):
                work = partial(admit_unreadable, client, str(cause))
                return await self.transactions.run(client.user, work, heavy=len(client.body) > HEAVY_BYTES)
        except Exception as error:
            return self._fail_open(Attempt(client), error)
        message = f'No guard could check the reply to this request, and `on_error` is "refuse": {cause}.'
        log.warning("%s", message)
        raise Rejection(400, "unreadable_request", message)

    async def _must_check(self, client: ClientRequest, modes: Modes) -> bool:
        """An unreadable request shows no session or scope, so any guard that blocks may apply to it."""
        return self.settings.on_error == "refuse" and (
            modes.guard.team == "block" or await self.transactions.run(client.user, self._declared.any_blocks)
        )

    def _admission(
        self, client: ClientRequest, request: Request, modes: Modes, hooks: Sequence[TurnHook]
    ) -> Admission:
        pinning = self._pinning(client, request) if self.settings.mode == "pin" else None
        request = replace(request, prompt=replace(request.prompt, guard_modes=modes.guard))
        policies = [Gate()] if modes.gate == "enforce" else []
        hooks = [modes.record, *hooks]
        fails_closed = self.settings.on_error == "refuse"
        return Admission(
            client, request, pinning, hooks, self._declared, policies, modes.gate != "off", fails_closed
        )

    def _pinning(self, client: ClientRequest, request: Request) -> Pinning:
        settings = self.settings
        return Pinning(
            client.carrier,
            settings.pin_budget,
            settings.reminder_tokens,
            settings.context_window,
            self._tokenizer.count,
            self._refused_spots.get((client.upstream, request.prompt.model), frozenset()),
        )

    async def _commit(self, admission: Admission, steered: Steered | None, new: int) -> Attempt:
        # A new pin waits for the reader of typed turns, which must not run on the event loop.
        user, heavy = admission.client.user, new > HEAVY_BYTES or ends_in_words(admission.request.prompt)
        if steered:
            return await self.transactions.run(user, partial(admission.steer, steered), heavy=heavy)
        taken = None if new > BULK_BYTES else await self.transactions.run(user, admission.admit, heavy=heavy)
        return taken if isinstance(taken, Attempt) else await admit_bulk(self.transactions, admission, taken)

    async def _from_memory(self, admission: Admission) -> Attempt:
        try:
            return await self.transactions.recall(admission.client.user, admission.from_memory)
        except Exception as error:
            self.health.failed(error, "")
            return Attempt(admission.client, admission.request)

    def _fail_open(self, attempt: Attempt, error: Exception) -> Attempt:
        self.health.failed(error, attempt.session)
        if self.settings.on_error == "refuse":
            # The cause names paths and hosts, so it stays in the log.
            message = 'standfast could not record this request, and `on_error` is "refuse". Its log says why.'
            raise Rejection(503, "ledger_unavailable", message) from error
        return attempt

    async def _settle(self, command: Settle) -> tuple[str, Attempt | None]:
        """Record a reply, and give its state and the next attempt."""
        attempt, upstream_reply, retry = command.tracker.attempt, command.reply, None
        client, request, heavy = attempt.client, attempt.request, len(upstream_reply.body) > 4 * HEAVY_BYTES
        if command.fault:
            self.health.failed(command.fault, attempt.session)
        try:
            reply = await compute(_read_reply, client.dialect, upstream_reply, heavy=heavy)
        except Exception as error:
            self.health.failed(error, attempt.session)
            reply = Reply("failed")
        if reply.state == "open" and attempt.sent_back and not upstream_reply.shown:
            reply = Reply("failed")  # the client gets the attempt before it
        if reply.state == "open" and (command.only_if_ended or attempt.background):
            return reply.state, None
        if attempt.background:
            if upstream_reply.status != 200 or (client.user, attempt.background) not in self._background:
                return reply.state, None  # the fetch has failed, or another one was first
            del self._background[client.user, attempt.background]
        try:
            if attempt.id:
                pinning = self._pinning(client, request) if request and command.may_retry else None
                settlement = Settlement(attempt, upstream_reply, reply, pinning)
                retry = await self.transactions.run(client.user, settlement.settle, heavy=heavy)
            if request and reply.state != "failed":
                self._remember(attempt, request, reply)
            self._reader.tidy()
        except Exception as error:
            self.health.failed(error, attempt.session)
        if client.caller:
            await client.caller.record_reply(request, reply)
        notify(self._on_settled, attempt, upstream_reply, reply)
        return reply.state, retry

    def _remember(self, attempt: Attempt, request: Request, reply: Reply) -> None:
        if attempt.fallback and attempt.offer:
            model = attempt.client.upstream, request.prompt.model
            self._refused_spots[model] = attempt.fallback.refused_spots.union(
                self._refused_spots.get(model, ())
            )
        if reply.state == "open" and reply.id and request.scan.raw("background") == b"true":
            self._background[attempt.client.user, reply.id] = replace(attempt, edits=(), background=reply.id)
        if reply.stops and attempt.check and request.dialect.chain_field:
            check = replace(attempt.check, stopped_before=reply.stops[0].number - 1)
            fetch = Attempt(
                replace(attempt.client, body=b"", transport="http"), check=check, background=reply.id
            )
            self._with_stops[attempt.client.user, reply.id] = fetch


def _read_reply(dialect: Dialect, upstream_reply: UpstreamReply) -> Reply:
    """The ledger learns what the client has, so a call that was kept from it counts for nothing."""
    if upstream_reply.screened is None:
        return read_reply(dialect, upstream_reply.status, upstream_reply.body)
    reply = read_reply(dialect, upstream_reply.status, upstream_reply.screened)
    return replace(reply, stops=upstream_reply.stops)


def _weight(attempt: Attempt) -> int:
    return min(4096 + (attempt.request.size if attempt.request else 0), _BACKGROUND_BYTES)


def _is_fragment(request: Request) -> bool:
    """Agents also count a file or a tool's definition, wrapped in one message, under their thread's id."""
    prompt = request.prompt
    roles = {item.role for item in prompt.items}
    return bool(prompt.thread.id) and not prompt.chained and roles <= {"system", "user", "context"}
