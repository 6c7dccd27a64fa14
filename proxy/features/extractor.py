"""Runs the model extractor, if one is set."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from proxy.home import SetupError
from proxy.server.app import App


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    if not app.settings.extractor_url:
        yield
        return
    if not app.settings.extractor_model:
        raise SetupError("`extractor_url` is set, so `extractor_model` must name a model there.")
    from proxy.extractor.worker import Extractor

    # Its own requests would be typed turns, each of which it would be asked about.
    if f"{app.settings.extractor_url}/".replace("//localhost:", "//127.0.0.1:").startswith(f"{app.url}/"):
        raise SetupError("`extractor_url` is this proxy. Point it at the model's own server.")
    extractor = Extractor(app)
    app.pipeline.desk.listeners.append(extractor.notice)
    task = asyncio.create_task(extractor.work())
    try:
        yield
    finally:
        app.pipeline.desk.listeners.remove(extractor.notice)
        task.cancel()
