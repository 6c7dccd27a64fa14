from contextlib import AsyncExitStack

import pytest

from tests.console.browsing import chromium, opened


@pytest.fixture
async def browse():
    """Opens a console in a browser profile of its own. Script errors, policy breaches and outside loads fail."""
    async with chromium() as browser, AsyncExitStack() as stack:
        yield lambda proxy, **options: stack.enter_async_context(opened(browser, proxy, **options))
