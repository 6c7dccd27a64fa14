"""Takes committed turns to the extractor one at a time, and its opinions back to the ledger."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from ledger.contract.opinions import revisable, statements_of, weigh
from ledger.sessions.events import Event, TurnTyped
from ledger.sessions.session import Session
from ledger.store.store import Transaction
from proxy.extractor.asking import ExtractorFailed, opinions, question
from proxy.journal import log
from proxy.pipeline.health import describe
from proxy.relay.upstream import cause_of
from proxy.server.app import App

MOST_WAITING = 256
_ENDPOINT = "/chat/completions"


@dataclass(frozen=True, slots=True)
class _Turn:
    user: str
    session: str
    item: int


class Extractor:
    def __init__(self, app: App) -> None:
        self._app, self._loop = app, asyncio.get_running_loop()
        url = urlsplit(app.settings.extractor_url or "")
        self._url = url._replace(path=url.path.rstrip("/").removesuffix(_ENDPOINT) + _ENDPOINT).geturl()
        self._problem = ""
        self.waiting: asyncio.Queue[_Turn] = asyncio.Queue(MOST_WAITING)

    def notice(self, session: Session, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, TurnTyped) and event.turn:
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
            except OSError as error:
                self._report(cause_of(error))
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
        settings, key = self._app.settings, self._app.settings.extractor_key
        headers = {"authorization": f"Bearer {key.get_secret_value()}"} if key else {}
        status, reply = await self._app.upstream.post(
            self._url, headers, body, seconds=settings.extractor_timeout
        )
        if status != 200:
            raise ExtractorFailed(f"it answered {status}. Check the `extractor_*` settings")
        return reply

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            log.warning("The extractor gave no opinion, so the built-in ranker stands: %s.", problem)
        self._problem = problem
