"""Runs the model extractor, if one is set."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from proxy.home import SetupError
from proxy.server.app import App


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    settings = app.settings
    if settings.extractor == "off" and not settings.extractor_url:
        yield
        return
    if settings.extractor == "upstream" and settings.extractor_url:
        raise SetupError(
            '`extractor = "upstream"` and `extractor_url` each choose a model. Keep one of them.'
        )
    if settings.extractor_url and not settings.extractor_model:
        raise SetupError("`extractor_url` is set, so `extractor_model` must name a model there.")
    # Its own requests would be typed turns, each of which it would be asked about.
    if f"{settings.extractor_url}/".replace("//localhost:", "//127.0.0.1:").startswith(f"{app.url}/"):
        raise SetupError("`extractor_url` is this proxy. Point it at the model's own server.")
    from proxy.services.extractor.worker import Extractor

    extractor = Extractor(app)
    app.pipeline.admitted.append(extractor.notice)
    try:
        yield
    finally:
        app.pipeline.admitted.remove(extractor.notice)
        await extractor.close()
