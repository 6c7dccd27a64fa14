"""Takes a session's typed turns to the extractor in batches, and its opinion and its cost back to the ledger."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from ledger.contract.opinions import Batch, Opinion, give_up, next_batch, weigh
from ledger.pieces import Pieces
from ledger.prompt import Reply
from ledger.sessions.events import Requested
from ledger.store.records import RequestRecord
from ledger.store.store import Transaction
from proxy.log import Throttle, describe, log
from proxy.pipeline.attempt import Attempt, ClientRequest, UpstreamReply
from proxy.pipeline.recording import record_reply
from proxy.pipeline.transactions import TransactionRunner
from proxy.relay.routing import shown
from proxy.relay.upstream import Upstream, cause_of
from proxy.services.extractor.endpoints import Endpoint, configured, in_flight
from proxy.settings import Settings
from rewriters.dialects.replies import read_reply
from rewriters.extraction import ExtractorFailed, opinion_in, question

MOST_WAITING = 1024
"""Past this many sessions, a session's turns wait for one of its later requests."""
_MOST_AT_ONCE = 4
_SECONDS_BETWEEN_WARNINGS = 600


@dataclass(slots=True)
class _Pending:
    """A session with turns that are yet to be sent. Its API key is kept here and nowhere else."""

    user: str
    endpoint: Endpoint
    timer: asyncio.TimerHandle
    least: int
    """How many turns must be waiting when the timer fires: a batch that was under way may have taken them."""
    due: bool = False


class Extractor:
    def __init__(
        self, settings: Settings, transactions: TransactionRunner, upstream: Upstream, own_url: str
    ) -> None:
        self._settings, self._transactions, self._upstream = settings, transactions, upstream
        self._loop = asyncio.get_running_loop()
        self._fixed = configured(settings, own_url) if settings.extractor_url else None
        self._pending: dict[str, _Pending] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self._room, self._throttle = asyncio.Semaphore(_MOST_AT_ONCE), Throttle(_SECONDS_BETWEEN_WARNINGS)

    def notice(self, attempt: Attempt) -> None:
        """Schedule a session's turns to be sent. This only sets a timer, so the request goes on at once."""
        prompt, session_id = attempt.request.prompt if attempt.request else None, attempt.session
        if not prompt or prompt.kind == "side" or prompt.warms:
            return
        before = self._pending.pop(session_id, None)
        if before:
            before.timer.cancel()
        if not attempt.unasked or len(self._pending) >= MOST_WAITING:
            return
        try:
            endpoint = self._fixed or in_flight(attempt.client, prompt.model)
        except ExtractorFailed as refusal:
            self._report(str(refusal))
            return
        compacts, full = prompt.kind == "compaction", attempt.unasked >= self._settings.extractor_batch
        # A client may have another model write its summaries.
        endpoint = before.endpoint if before and compacts else endpoint
        # What was due while a batch was under way stays due.
        urgent = compacts or bool(before and before.due and before.least == 1)
        timer = self._loop.call_later(
            0 if urgent or full else self._settings.extractor_quiet, self._start, session_id
        )
        least = self._settings.extractor_batch if full and not urgent else 1
        self._pending[session_id] = _Pending(attempt.client.user, endpoint, timer, least)

    async def close(self) -> None:
        for pending in self._pending.values():
            pending.timer.cancel()
        self._pending.clear()
        for task in (tasks := list(self._running.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _start(self, session_id: str) -> None:
        self._pending[session_id].due = True
        if session_id not in self._running:
            self._running[session_id] = asyncio.create_task(self._work(session_id))

    async def _work(self, session_id: str) -> None:
        try:
            while (pending := self._pending.get(session_id)) and pending.due:
                del self._pending[session_id]
                async with self._room:
                    await self._catch_up(session_id, pending)
        except Exception as error:
            self._report(describe(error).rstrip("."))
        finally:
            del self._running[session_id]

    async def _catch_up(self, session_id: str, pending: _Pending) -> None:
        run = partial(self._transactions.run, pending.user, heavy=True)
        left = await run(partial(_waiting, session_id))
        if left < pending.least:
            if left and session_id not in self._pending:
                pending.least, pending.due = 1, False
                pending.timer = self._loop.call_later(self._settings.extractor_quiet, self._start, session_id)
                self._pending[session_id] = pending
            return
        while begun := await run(partial(_begin, session_id, pending)):
            batch, attempt = begun
            upstream_reply, problem = await self._ask(pending.endpoint, attempt)
            reply, opinion = (
                read_reply(pending.endpoint.dialect, upstream_reply.status, upstream_reply.body),
                None,
            )
            try:
                opinion = None if problem else opinion_in(reply)
            except ExtractorFailed as error:
                problem = str(error)
            if not await run(partial(_end, batch, attempt, upstream_reply, reply, opinion)):
                self._report(problem or "none of its quotes was verbatim")
                return
            if batch.through == batch.asked:
                return

    async def _ask(self, endpoint: Endpoint, attempt: Attempt) -> tuple[UpstreamReply, str]:
        seconds, body = self._settings.extractor_timeout, attempt.client.body
        try:
            status, reply = await self._upstream.post(endpoint.url, endpoint.headers, body, seconds=seconds)
        except TimeoutError:
            return UpstreamReply(502), f"it took over {seconds:g} s. Raise `extractor_timeout`"
        except OSError as error:
            return UpstreamReply(502), cause_of(error)
        problem = (
            "" if status == 200 else f"it answered {status}. `standfast audit show {attempt.id}` has more"
        )
        return UpstreamReply(status, reply, "application/json", time.perf_counter()), problem

    def _report(self, problem: str) -> None:
        if self._throttle.allows(problem.partition(".")[0]):
            log.warning("The extractor gave no opinion, so the built-in reader's labels stand: %s.", problem)


def _waiting(session_id: str, transaction: Transaction) -> int:
    session = transaction.session(session_id, unread=True)
    return session.unasked if session else 0


def _begin(session_id: str, pending: _Pending, transaction: Transaction) -> tuple[Batch, Attempt] | None:
    """The question is recorded before it is sent, so that no call goes unrecorded."""
    session, endpoint = transaction.session(session_id), pending.endpoint
    if not session or not (batch := next_batch(session)):
        return None
    if not batch.turns:
        weigh(session, batch, Opinion(), transaction.now)
        return None
    body, url = question(endpoint.dialect, endpoint.model, batch), urlsplit(shown(endpoint.url))
    client = ClientRequest(
        pending.user, endpoint.dialect, "http", url.path, {}, body, url.netloc, "user", time.perf_counter()
    )
    # The session keeps its time, so it neither becomes the latest nor is retained for longer.
    session.emit(Requested(session.updated))
    record = RequestRecord(
        kind="extractor",
        window=session.windows.number,
        client="standfast",
        dialect=endpoint.dialect.name,
        transport="http",
        path=client.path,
        upstream=client.upstream,
        model=endpoint.model,
        size=len(body),
        body=transaction.blobs(session).put_body(Pieces((), (), (), bytes, [body])),
    )
    recorded = transaction.record("request", session, session.requests, record)
    return batch, Attempt(client, session=session_id, id=recorded, number=session.requests)


def _end(
    batch: Batch,
    attempt: Attempt,
    upstream_reply: UpstreamReply,
    reply: Reply,
    opinion: Opinion | None,
    transaction: Transaction,
) -> bool:
    session = transaction.session(attempt.session)
    if not session:
        return True  # forgotten meanwhile
    if not (taken := opinion is not None and weigh(session, batch, opinion, transaction.now)):
        give_up(session, batch)
    record_reply(transaction, session, attempt, upstream_reply, reply)
    return taken
