import pytest

from tests.team.people import Team


@pytest.fixture
async def team(start):
    return Team(await start(team=True))


@pytest.fixture
async def sharing(start):
    """A team whose server holds the provider's key."""
    return Team(await start(team=True, upstream_key=Team.KEY))
