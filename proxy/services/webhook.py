"""Posts each alert to `webhook_url`, off the request path."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec import json

from ledger.language.masking import mask
from ledger.sessions.alerts import STOPPED
from ledger.sessions.events import Alerted, Event
from ledger.sessions.session import Session
from ledger.words import ALERTS
from proxy.log import log
from proxy.relay.upstream import Upstream, cause_of
from proxy.terminal import timestamp

_MOST_WAITING = 1000
_PAUSES = (0.5, 2, 10, 0)
"""The seconds to wait after each failed try."""
_SECONDS = 10


class Webhook:
    def __init__(self, url: str, upstream: Upstream) -> None:
        self._url, self._upstream, self._loop = url, upstream, asyncio.get_running_loop()
        self._waiting = asyncio.Queue[dict[str, object]](_MOST_WAITING)
        self._task = asyncio.create_task(self._deliver())

    def committed(self, session: Session, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Alerted):
                self._loop.call_soon_threadsafe(self._enqueue, _payload(session, event))

    async def close(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._waiting.join(), 2)
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)

    def _enqueue(self, payload: dict[str, object]) -> None:
        with suppress(asyncio.QueueFull):
            self._waiting.put_nowait(payload)

    async def _deliver(self) -> None:
        while True:
            await _post(self._upstream, self._url, await self._waiting.get())
            self._waiting.task_done()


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
        "text": f"standfast: {ALERTS[STOPPED if alert.stopped else alert.kind]} in {session.id}: {shown}",
    }


async def _post(upstream: Upstream, url: str, payload: dict[str, object]) -> None:
    name = urlsplit(url).netloc.rpartition("@")[2]  # a webhook's path is its secret
    for pause in _PAUSES:
        try:
            status, _ = await upstream.post(url, {}, json.encode(payload), seconds=_SECONDS)
            cause = f"status {status}"
            if status < 300:
                return
            if status < 500 and status != 429:
                break
        except OSError as error:
            cause = f"no answer in {_SECONDS} seconds" if isinstance(error, TimeoutError) else cause_of(error)
        await asyncio.sleep(pause)
    log.warning("An alert did not reach the webhook at %s (%s). Check `webhook_url`.", name, cause)
