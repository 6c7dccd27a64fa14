"""The roster, as its server stops."""

import asyncio
from contextlib import closing

import pytest

from ledger.errors import LedgerError
from proxy.team.identity import hash_of
from proxy.team.roster import Roster


async def test_a_closed_roster_reads_no_more_and_lets_nobody_in(team):
    token = (await team.add("ana")).token
    with closing(Roster(team.proxy.app.connect, team.proxy.home, 300)) as roster:
        assert (await roster.by_hash(hash_of(token))).name == "ana"

    await roster.refresh()

    with pytest.raises(LedgerError):
        await roster.by_hash(hash_of(token))


async def test_a_refresh_that_is_cancelled_just_as_its_reading_ends_is_cancelled(team):
    loop = asyncio.get_running_loop()

    def connect():
        database = team.proxy.app.connect()
        loop.call_soon_threadsafe(lambda: roster._reading.add_done_callback(lambda _: refresh.cancel()))
        return database

    with closing(Roster(connect, team.proxy.home, 300)) as roster:
        refresh = asyncio.create_task(roster.refresh())
        with pytest.raises(asyncio.CancelledError):
            await refresh
