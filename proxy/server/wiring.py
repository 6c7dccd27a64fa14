"""Everything that is attached to the relay, in the order that matters. What is heavy is imported on first use."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from starlette.types import ASGIApp

from proxy.addresses import PREFIX
from proxy.api.mounting import Lazy, with_token
from proxy.pipeline.hooks.declared import DeclaredRules
from proxy.pipeline.hooks.files import POLICY, PolicyFile
from proxy.pipeline.hooks.recovery import continue_earlier, point
from proxy.server import narration
from proxy.server.app import App
from proxy.services import intercept, metrics, presence, retention, team, upkeep, webhook
from proxy.services.extractor import starting as extractor


@asynccontextmanager
async def wired(app: App) -> AsyncIterator[None]:
    _advise(app)
    _mount(app)
    app.pipeline.transactions.listeners.append(narration.report)
    if app.settings.log_format == "json":
        app.pipeline.watchers.append(narration.report_exchange)
    async with AsyncExitStack() as stack:
        # The team's door comes before any way in, and the server is announced only once all else has started.
        for feature in (team, extractor, webhook, metrics, retention, upkeep, intercept, presence):
            await stack.enter_async_context(feature.running(app))
        yield


def _advise(app: App) -> None:
    """Their order is that of their words in a pin."""
    settings = app.settings
    policy = PolicyFile(settings.policy or settings.home / POLICY, required=settings.policy is not None)
    app.pipeline.advisers += (
        DeclaredRules(policy, watches_files=not settings.team),
        continue_earlier,
        point,
    )


def _mount(app: App) -> None:
    def api() -> ASGIApp:
        from proxy.api.routes import build_api

        return build_api(app)

    def mcp() -> ASGIApp:
        from proxy.mcp.streamable import build_endpoint

        return build_endpoint(app)

    def console() -> ASGIApp:
        from proxy.console.site import build_console

        return build_console(app)

    app.mounts[f"{PREFIX}/api"] = with_token(app, Lazy(api))
    app.mounts[f"{PREFIX}/mcp"] = with_token(app, Lazy(mcp))
    app.mounts[PREFIX] = Lazy(console)
