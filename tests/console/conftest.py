from contextlib import AsyncExitStack

import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.console.browsing import chromium, opened
from tests.support.model import scripted_model
from tests.support.proxy import proxy_in_process
from tests.team.people import Team


@pytest.fixture
async def browse():
    """Opens a console in a browser profile of its own. Script errors, policy breaches and outside loads fail."""
    async with chromium() as browser, AsyncExitStack() as stack:
        yield lambda proxy, **options: stack.enter_async_context(opened(browser, proxy, **options))


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared(tmp_path_factory):
    """One team's server and one browser for a whole file, whose tests must run in the module's loop."""
    async with (
        scripted_model() as model,
        proxy_in_process(tmp_path_factory.mktemp("console") / "home", model, team=True) as proxy,
        chromium() as browser,
    ):
        yield Team(proxy), browser


@pytest_asyncio.fixture(loop_scope="module")
async def page_of(shared):
    """Opens an address of the shared server as a person, in a browser profile of its own."""
    async with AsyncExitStack() as stack:

        async def page_of(person, address, **options):
            page = await stack.enter_async_context(opened(shared[1], person.proxy, person.token, **options))
            await page.goto(address)
            await expect(page.locator("main")).to_be_visible()
            return page

        yield page_of
