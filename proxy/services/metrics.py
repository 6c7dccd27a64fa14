"""Prometheus metrics, at /_standfast/metrics, for an auditor's or an admin's token."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from starlette.types import Receive, Scope, Send

from ledger.errors import LedgerError
from proxy.addresses import PREFIX
from proxy.api.mounting import with_token
from proxy.rejection import Rejection
from proxy.relay.inbound import respond
from proxy.server.app import App
from proxy.services import every
from proxy.services.counting import CONTENT_TYPE, Metrics

_TALLY_SECONDS = 60


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    metrics = Metrics(app)

    async def tally() -> None:
        with suppress(LedgerError):  # the pipeline is already loud about it
            await asyncio.to_thread(metrics.tally_carried)

    async def scrape(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["identity"].role == "member":
            raise Rejection(403, "permission_denied", "The metrics need the auditor or admin role.")
        if not app.degraded:
            await tally()
        await respond(
            scope, send, 200, [(b"content-type", CONTENT_TYPE)], await asyncio.to_thread(metrics.text)
        )

    app.mounts[f"{PREFIX}/metrics"] = with_token(app, scrape, fresh=False)
    async with every(_TALLY_SECONDS, tally):
        yield
