"""Builds every part of the server, hands each what it uses, and stops them in the reverse order."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass
from functools import partial

from ledger.language.claims import claims_completion
from ledger.language.encoder import encoder
from ledger.store.database import Database
from proxy.api.backend import Backend
from proxy.home import generated_token, make_home, open_database
from proxy.intercept import require_mitmproxy
from proxy.pipeline.health import Health
from proxy.pipeline.hooks.branch import see_branch
from proxy.pipeline.hooks.declared import DeclaredRules
from proxy.pipeline.hooks.files import PolicyFile
from proxy.pipeline.hooks.recovery import continue_earlier, point
from proxy.pipeline.pipeline import Pipeline, Settled
from proxy.pipeline.transactions import TransactionRunner
from proxy.presence import TOUCH_SECONDS, Presence, announced
from proxy.relay.routing import Router, shown
from proxy.relay.upstream import Upstream
from proxy.server import listening
from proxy.server.app import App
from proxy.server.http_server import HttpServer
from proxy.server.origins import OriginCheck
from proxy.server.restarting import noted_variables, started_by
from proxy.server.routes import OwnRoutes
from proxy.services import narration
from proxy.services.metrics import Metrics
from proxy.services.notifications import ROUND_SECONDS, Notifier
from proxy.services.secrets import SecretSearch
from proxy.services.upkeep import checkpoints, every, indexing, retention
from proxy.services.webhook import Webhook
from proxy.settings import Settings
from proxy.team.auth import TeamAuth
from proxy.team.holdings import Holdings
from proxy.team.identity import Authenticator
from proxy.team.roster import REFRESH_SECONDS, Roster
from proxy.team.shared_key import SharedKey
from proxy.team.tls import Tls

_TALLY_SECONDS = 60
_TLS_RELOAD_SECONDS = 3600

Connect = Callable[[], Database]


@dataclass(frozen=True, slots=True)
class Server:
    """A running server, for the code that started it. No part of the server is handed this."""

    settings: Settings
    url: str
    """Where programs on this machine reach it, without TLS."""
    public_url: str
    """Where people reach it."""
    tls: Tls | None
    connect: Connect
    """It opens a connection to the ledger, which the caller closes."""
    router: Router
    pipeline: Pipeline
    routes: OwnRoutes
    http: HttpServer


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[Server]:
    """The proxy, ready for requests. Leaving the block drains the streams that are still open."""
    home = make_home(settings.home)
    async with AsyncExitStack() as stack:
        router = Router(settings)
        sockets, tls = _listen(stack, settings, router)
        origins = OriginCheck(settings.allowed_origins, sockets[0].getsockname()[1])
        url = listening.local_url(sockets[-1])
        public_url = listening.public_url(settings, sockets[0], tls=bool(tls))
        if tls:
            reload = partial(asyncio.to_thread, tls.reload)
            await stack.enter_async_context(every(_TLS_RELOAD_SECONDS, reload))

        connect = partial(open_database, home, settings.database)
        upstream, metrics = Upstream(settings.upstream_ca), Metrics(connect)
        stack.push_async_callback(upstream.close)
        pipeline, secrets = await _start_pipeline(stack, settings, connect, upstream, metrics, url)

        token = settings.admin_token.get_secret_value() if settings.admin_token else generated_token(home)
        team = None
        if settings.team:
            roster = stack.enter_context(closing(Roster(connect, home, settings.token_grace_seconds)))
            await roster.refresh()
            holdings = Holdings(partial(pipeline.transactions.run, None))
            shared_key = SharedKey(holdings, [provider.url for provider in router.providers.values()])
            team = TeamAuth(settings, token, roster, shared_key)
            await stack.enter_async_context(every(REFRESH_SECONDS, team.cut_off_revoked))
        auth = team.authenticator if team else Authenticator(token, None)

        def degraded() -> bool:
            return bool(pipeline.health.problem or (team and team.roster.away))

        routes = OwnRoutes(Backend(settings, auth, connect, public_url, degraded), pipeline, metrics, secrets)
        http = HttpServer(App(router, pipeline, upstream, routes, metrics, team or origins), settings, tls)
        if settings.intercept_port is not None:
            require_mitmproxy()
            listening.check_intercept_port(router, settings.host, settings.intercept_port)
            from proxy.intercept.engine import intercepting

            stack.enter_context(intercepting(settings, settings.intercept_port, url, public_url, auth, tls))

        # Other commands learn of the server only once everything else has started.
        noted = settings.model_dump(include={"team", "pin_budget", "context_window", "mode", "guard", "gate"})
        policy = str(settings.policy.absolute()) if settings.policy else ""
        noted |= {"started_by": started_by(), "variables": noted_variables(settings), "knows_runs": True}
        presence = Presence(url, public_url, shown(settings.upstream), os.getpid(), policy=policy, **noted)
        with announced(home, presence, degraded) as touch:
            async with every(TOUCH_SECONDS, touch), http.running(sockets):
                yield Server(settings, url, public_url, tls, connect, router, pipeline, routes, http)


def _listen(
    stack: AsyncExitStack, settings: Settings, router: Router
) -> tuple[list[socket.socket], Tls | None]:
    listener = stack.enter_context(listening.listen(settings.host, settings.port))
    listening.check_exposure(settings, listener)
    listening.refuse_loops(router, *listener.getsockname()[:2])
    if not (settings.tls_cert or settings.tls_key or settings.tls_hosts):
        return [listener], None
    # The certificate names the machine as others know it, so local commands get a plain port of their own.
    return [listener, stack.enter_context(listening.listen("127.0.0.1", 0))], Tls(settings)


async def _start_pipeline(
    stack: AsyncExitStack,
    settings: Settings,
    connect: Connect,
    upstream: Upstream,
    metrics: Metrics,
    url: str,
) -> tuple[Pipeline, SecretSearch]:
    """The pipeline, with the services that follow its work."""
    on_commit = [narration.log_events, metrics.committed]
    if settings.webhook_url:
        webhook = Webhook(settings.webhook_url, upstream)
        stack.push_async_callback(webhook.close)
        on_commit.append(webhook.committed)
    if "desktop" in settings.notify and not settings.team:
        notifier = Notifier(["desktop"])
        await stack.enter_async_context(every(ROUND_SECONDS, notifier.show_if_due))
        on_commit.append(notifier.committed)
    transactions = TransactionRunner(connect, keeps_content=settings.archive == "full", on_commit=on_commit)
    stack.callback(transactions.close)

    secrets = SecretSearch(transactions)
    stack.push_async_callback(secrets.close)
    on_settled: list[Settled] = [metrics.settled]
    if settings.secret_alerts:
        on_settled.append(secrets.settled)
    if settings.log_format == "json":
        on_settled.append(narration.log_request)
    if settings.otlp_url:
        from proxy.services.tracing import Tracing

        tracing = Tracing(settings.otlp_url, content=settings.otlp_content)
        stack.push_async_callback(asyncio.to_thread, tracing.close)
        on_settled.append(tracing.settled)

    on_admitted = []
    if settings.extractor != "off" or settings.extractor_url:
        from proxy.services.extractor.worker import Extractor

        extractor = Extractor(settings, transactions, upstream, url)
        stack.push_async_callback(extractor.close)
        on_admitted.append(extractor.notice)

    await stack.enter_async_context(every(_TALLY_SECONDS, metrics.tally))
    await stack.enter_async_context(retention(settings.retention_days, connect, transactions))
    await stack.enter_async_context(indexing(connect, transactions))
    if not settings.database:
        await stack.enter_async_context(checkpoints(connect, transactions))

    # The readers load their tables on first use, which no request should wait for.
    with suppress(OSError, RuntimeError):  # a damaged model costs the labels, and each turn says so
        encoder()
    claims_completion("Warmed up.")

    declared = DeclaredRules(PolicyFile(settings), watches_files=not settings.team)
    pipeline = Pipeline(
        settings,
        transactions,
        Health(),
        # The order of the hooks is the order of their words in a pin.
        turn_hooks=[declared, continue_earlier, point, *([] if settings.team else [see_branch])],
        declared=declared,
        on_admitted=on_admitted,
        on_settled=on_settled,
    )
    return pipeline, secrets
