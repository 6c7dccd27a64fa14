"""Pins the rules of the team's policy, the user's policy, adopted files and promoted entries."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from proxy.app import App
from proxy.declarations.adviser import DeclaredRules
from proxy.declarations.files import POLICY, PolicyFile


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    settings = app.settings
    policy = PolicyFile(settings.policy or settings.home / POLICY, required=settings.policy is not None)
    app.pipeline.advisers.append(DeclaredRules(policy, watches_files=not settings.team))
    yield
