"""Takes committed turns to the extractor one at a time, and its opinions back to the ledger."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import aiohttp
from yarl import URL

from ledger.contract.opinions import revisable, statements_of, weigh
from ledger.sessions.events import Event, TurnTyped
from ledger.sessions.session import Session
from ledger.store.store import Transaction
from proxy.app import App
from proxy.extractor.asking import ExtractorFailed, opinions, question
from proxy.journal import log
from proxy.pipeline.health import describe
from proxy.relay.upstream import proxy_for

MOST_WAITING = 256
_LONGEST_REPLY = 1 << 20
_ENDPOINT = "/chat/completions"


@dataclass(frozen=True, slots=True)
class _Turn:
    user: str
    session: str
    item: int


class Extractor:
    def __init__(self, app: App, http: aiohttp.ClientSession) -> None:
        self._app, self._http, self._loop = app, http, asyncio.get_running_loop()
        url = URL(app.settings.extractor_url or "")
        self._url = url.with_path(url.path.rstrip("/").removesuffix(_ENDPOINT) + _ENDPOINT).with_query(
            url.query
        )
        self._problem = ""
        self.waiting: asyncio.Queue[_Turn] = asyncio.Queue(MOST_WAITING)

    def notice(self, session: Session, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, TurnTyped):
                self._loop.call_soon_threadsafe(self._queue, _Turn(session.user, session.id, event.item))

    def _queue(self, turn: _Turn) -> None:
        if self.waiting.full():
            self._report("it cannot keep up")
        else:
            self.waiting.put_nowait(turn)

    async def work(self) -> None:
        while True:
            turn = await self.waiting.get()
            try:
                await self._consult(turn)
            except TimeoutError:
                self._report(f"it took over {self._app.settings.extractor_timeout:g} s")
            except aiohttp.ClientError as error:
                # The error's own text may hold the URL, and so a key.
                self._report(f"it cannot be reached ({type(error).__name__})")
            except Exception as error:
                self._report(describe(error).rstrip("."))
            finally:
                self.waiting.task_done()

    async def _consult(self, turn: _Turn) -> None:
        def ask(transaction: Transaction) -> bytes | None:
            session = transaction.session(turn.session)
            if not session or not (statements := statements_of(session, turn.item)):
                return None
            model = self._app.settings.extractor_model
            return question(model, statements, revisable(session, statements[0].turn))

        def record(transaction: Transaction) -> None:
            if session := transaction.session(turn.session):
                weigh(session, turn.item, found, transaction.now)

        desk = self._app.pipeline.desk
        if body := await desk.run(turn.user, ask, heavy=True):
            found = opinions(await self._post(body))
            await desk.run(turn.user, record, heavy=True)
            self._problem = ""

    async def _post(self, body: bytes) -> bytes:
        settings, url = self._app.settings, self._url
        key = settings.extractor_key
        async with self._http.post(
            url,
            data=body,
            headers={"content-type": "application/json"}
            | ({"authorization": f"Bearer {key.get_secret_value()}"} if key else {}),
            timeout=aiohttp.ClientTimeout(total=settings.extractor_timeout),
            allow_redirects=False,
            proxy=proxy_for(url.scheme, url.host or ""),
            ssl=self._app.upstream.trust if url.scheme == "https" else True,
        ) as response:
            if response.status != 200:
                raise ExtractorFailed(f"it answered {response.status}. Check the `extractor_*` settings")
            reply = bytearray()
            async for chunk in response.content.iter_any():
                reply += chunk
                if len(reply) > _LONGEST_REPLY:
                    raise ExtractorFailed("its reply was over 1 MiB")
            return bytes(reply)

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            log.warning("The extractor gave no opinion, so the built-in ranker stands: %s.", problem)
        self._problem = problem
