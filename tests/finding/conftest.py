import pytest

from tests.console.conftest import browse  # noqa: F401
from tests.support.postgres import database_url, postgres  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql"])
async def either(request, start):
    """A proxy on each kind of database."""
    return await start(
        **{"database_url": request.getfixturevalue("database_url")} if "post" in request.param else {}
    )
