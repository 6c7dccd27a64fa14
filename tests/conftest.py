import os
from contextlib import AsyncExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support.model import scripted_model
from tests.support.proxy import proxy_in_process, proxy_process

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("STANDFAST_") or name.lower().endswith("_proxy")]:
    del os.environ[name]


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
async def model():
    async with scripted_model() as model:
        yield model


@pytest.fixture
async def start(home, model):
    """Starts a proxy in this process with the given settings."""
    async with AsyncExitStack() as stack:
        yield lambda **settings: stack.enter_async_context(proxy_in_process(home, model, **settings))


@pytest.fixture
async def proxy(start):
    return await start()


@pytest.fixture
async def serve(home, model):
    """Starts `standfast serve` with the given flags and variables."""
    async with AsyncExitStack() as stack:
        yield lambda *flags, **env: stack.enter_async_context(proxy_process(home, model, *flags, **env))
