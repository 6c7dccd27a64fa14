"""A ledger that an earlier release wrote opens whole, and its sessions go on."""

import json
import lzma

import pytest

from tests.support.agent import Agent
from tests.support.model import Received
from tests.upgrades.make_ledger import LEDGERS

RELEASES = sorted(path.name.removesuffix(".sqlite.xz") for path in LEDGERS.glob("*.sqlite.xz"))


def holds(now, then):
    """A later release may say more than an earlier one did, and nothing else."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_there_is_a_ledger_to_open():
    assert RELEASES


@pytest.mark.parametrize("release", RELEASES)
async def test_an_earlier_ledger_reads_the_same_verifies_and_replays_its_pins(start, home, release):
    home.mkdir()
    (home / "ledger.sqlite").write_bytes(lzma.decompress((LEDGERS / f"{release}.sqlite.xz").read_bytes()))
    proxy = await start(retention_days=0)
    assert (await proxy.cli("audit", "verify")).code == 0

    for then in json.loads(lzma.decompress((LEDGERS / f"{release}.json.xz").read_bytes())):
        agent = Agent(proxy, then["dialect"], headers=then["headers"])
        agent.session, agent.history = then["session"]["id"], then["history"]
        assert holds(await agent.ledger(), then["session"])
        assert holds(await agent.requests(), then["requests"])
        for side, body in (("client", then["last_sent"]), ("upstream", then["last_forwarded"])):
            assert await proxy.api(f"requests/{then['requests'][-1]['id']}/body?side={side}") == body.encode()

        earlier = Received("", {}, then["last_forwarded"].encode()).context
        assert (await agent.says("And now?")).got.context[: len(earlier)] == earlier
        assert agent.session == then["session"]["id"]
