from contextlib import ExitStack, closing

import pytest

from proxy.home import open_database
from tests.support.postgres import database_url, postgres  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    """The `database_url` of an empty ledger of each kind. SQLite's is empty, and its file is in `home`."""
    return request.getfixturevalue("database_url") if request.param == "postgresql" else ""


@pytest.fixture
def connect(home, url):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(open_database(home, url)))


@pytest.fixture
def database(connect):
    return connect()
