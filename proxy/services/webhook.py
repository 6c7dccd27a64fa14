"""Posts each alert to `webhook_url`, off the request path."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

from msgspec import json

from ledger.language.masking import mask
from ledger.sessions.events import Alerted, Event
from ledger.sessions.session import Session
from proxy.log import log
from proxy.operations import timestamp
from proxy.relay.upstream import cause_of
from proxy.server.app import App

_MOST_WAITING = 1000
_PAUSES = (0.5, 2, 10, 0)
_SECONDS = 10


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    url = app.settings.webhook_url
    if not url:
        yield
        return
    loop, waiting = asyncio.get_running_loop(), asyncio.Queue[dict[str, object]](_MOST_WAITING)

    def enqueue(payload: dict[str, object]) -> None:
        with suppress(asyncio.QueueFull):
            waiting.put_nowait(payload)

    def listen(session: Session, events: Sequence[Event]) -> None:
        for alert in (event for event in events if isinstance(event, Alerted)):
            loop.call_soon_threadsafe(enqueue, _payload(session, alert))

    async def deliver() -> None:
        while True:
            await _post(app, url, await waiting.get())
            waiting.task_done()

    app.pipeline.transactions.listeners.append(listen)
    task = asyncio.create_task(deliver())
    try:
        yield
    finally:
        with suppress(TimeoutError):
            await asyncio.wait_for(waiting.join(), 2)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def _payload(session: Session, alert: Alerted) -> dict[str, object]:
    message = mask(alert.message)
    # Chat services show `text`, and would read mentions and links in the user's words.
    shown = message.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\u200b")
    return {
        "kind": alert.kind,
        "message": message,
        "session": session.id,
        "user": session.user,
        "request": alert.request,
        "entries": alert.entries,
        "time": timestamp(alert.at),
        "text": f"standfast {alert.kind} in {session.id}: {shown}",
    }


async def _post(app: App, url: str, payload: dict[str, object]) -> None:
    name = urlsplit(url).netloc.rpartition("@")[2]  # a webhook's path is its secret
    for pause in _PAUSES:
        try:
            status, _ = await app.upstream.post(url, {}, json.encode(payload), seconds=_SECONDS)
            cause = f"status {status}"
            if status < 300:
                return
            if status < 500 and status != 429:
                break
        except OSError as error:
            cause = f"no answer in {_SECONDS} seconds" if isinstance(error, TimeoutError) else cause_of(error)
        await asyncio.sleep(pause)
    log.warning("An alert did not reach the webhook at %s (%s). Check `webhook_url`.", name, cause)
