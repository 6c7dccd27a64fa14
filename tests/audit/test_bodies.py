"""Any series of bodies is rebuilt byte for byte."""

import asyncio
import base64
import json
import random
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.store.content import requests
from proxy.home import open_database
from tests.audit.stories import TASK
from tests.support.agent import DIALECTS, Agent, runs
from tests.support.model import scripted_model
from tests.support.proxy import proxy_in_process

SPELLINGS = st.fixed_dictionaries(
    {"ensure_ascii": st.booleans(), "sort_keys": st.booleans(), "indent": st.sampled_from([None, 0, "\t"])}
)
STEPS = st.lists(
    st.tuples(
        st.sampled_from(["add", "add", "cut", "compact"]), st.text(max_size=30), st.integers(1, 20), SPELLINGS
    ),
    min_size=2,
    max_size=8,
)


async def play(home, dialect, steps):
    async with scripted_model() as model, proxy_in_process(home, model) as proxy:
        agent, exchanges = Agent(proxy, dialect, "any"), []
        exchanges.append(await agent.says(TASK))
        for step, text, times, spelling in steps:
            if step == "compact":
                exchanges.append(await agent.compacts())
            elif step == "cut":
                del agent.history[:times]
            agent.history += [{"role": "user", "content": f"{text} {n % 3}"} for n in range(times)]
            body = json.dumps(agent.body(agent.history) | {"metadata": {"note": text * 40}}, **spelling)
            exchanges.append(await agent.post(f" {body}\r\n".encode()))
        return agent.session, exchanges


@settings(max_examples=15)
@given(st.sampled_from(DIALECTS), STEPS)
def test_both_bodies_come_back_exactly(dialect, steps):
    with tempfile.TemporaryDirectory() as folder:
        session, exchanges = asyncio.run(play(Path(folder), dialect, steps))
        with closing(open_database(Path(folder))) as database:
            for logged, exchange in zip(requests.of_session(database, session), exchanges, strict=True):
                assert requests.body(database, logged, "client") == exchange.sent
                assert requests.body(database, logged, "upstream") == exchange.got.raw
                assert json.loads(requests.body(database, logged, "reply")) == exchange.reply


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_tool_output_is_stored_once_and_its_base_is_covered_by_the_chain(proxy, sql, verify, dialect):
    output = base64.encodebytes(random.Random(0).randbytes(15_000)).decode()
    agent = Agent(proxy, dialect, "once")
    await agent.says("Read the key file.", runs("cat key"))
    await agent.returns(output, "Read.")
    assert 15_000 < sql("SELECT SUM(length(data)) FROM blobs")[0][0] < 22_000
    (hit,) = await proxy.api(f"sessions/{agent.session}/history?q={output[:6]}")
    assert (await proxy.api(f"sessions/{agent.session}/history/{hit['item_id']}"))["text"] == output
    assert verify()["whole"]

    ((digest, data),) = sql("SELECT digest, data FROM blobs WHERE substr(data, 1, 1) = ?", b"b")
    for forged in (b"b" + digest + data[21:], b"b" + bytes(20) + data[21:], data[:-1], b"b"):
        sql("UPDATE blobs SET data = ? WHERE digest = ?", forged, digest)
        assert not verify()["whole"]
