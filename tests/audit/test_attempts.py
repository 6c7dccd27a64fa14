"""A reply that the gate turned back is replayed for as long as the archive is kept, and no longer."""

import json

import pytest

from proxy.operations.erasure import expire_archives
from tests.audit.stories import left_of
from tests.support.agent import DIALECTS, Agent, exited, runs

TASK = "Add a discount field to the order API. Finish only when pytest passes."
CLAIM = "All done. The task is complete, and the quagga has its field."


async def turned_back(agent):
    await agent.says(TASK, CLAIM, runs("pytest"))
    return await agent.returns(
        exited(0, "3 passed in 0.1s"), "The three tests pass on my last run of them. " * 3
    )


@pytest.mark.parametrize(("dialect", "archive"), [*((one, "full") for one in DIALECTS), ("chat", "hashes")])
async def test_it_outlasts_a_restart_and_not_retention(start, home, access, verify, dialect, archive):
    agent = Agent(await start(gate="enforce", archive=archive), dialect)
    last = await turned_back(agent)
    agent.proxy = await start(gate="enforce", archive=archive)
    resumed = await agent.says("Thanks.")
    assert resumed.got.context[: len(last.got.context)] == last.got.context and CLAIM in resumed.got.text

    assert expire_archives(access, 0)["sessions"] == 1
    assert (left_of(home, "quagga"), verify()["whole"]) == ([], True)
    assert expire_archives(access, 0)["sessions"] == 0

    compaction = agent.body(
        [*agent.history, {"role": "user", "content": "Summarize the conversation so far."}]
    )
    assert "quagga" not in (await agent.copy().post(compaction)).got.text
    assert (await agent.says("I am back.")).unchanged
    assert ((await agent.requests())[-1]["pins"], await agent.proxy.health()) == ([], "ok")


async def test_a_streamed_one_goes_too(start, home, access):
    proxy = await start(gate="enforce")
    agent, said = Agent(proxy, name="streamed"), "I have not run the tests yet. Shall I?"
    agent.history.append({"role": "user", "content": TASK})
    proxy.model.script += [CLAIM, said]
    body = json.dumps(agent.body(agent.history) | {"stream": True})
    async with proxy.http.post(f"{proxy.url}/v1/chat/completions", data=body, headers=agent.headers) as reply:
        await reply.read()
    agent.history.append({"role": "assistant", "content": f"{CLAIM}\n\n{said}"})
    assert 'kind="gate"' in (await agent.says("Not today.")).pins[0]

    expire_archives(access, 0)
    assert left_of(home, "quagga") == []
    assert (await agent.says("I am back.")).unchanged and await proxy.health() == "ok"


async def test_a_fork_has_its_own_copy_which_goes_with_its_archive(start, home, access, verify):
    agent = Agent(await start(gate="enforce"))
    await turned_back(agent)
    fork = agent.copy()
    await agent.says("Add a coupon field.")
    await agent.says("And a voucher field.")
    await fork.says("Add a gift field instead.")
    await agent.proxy.api(f"sessions/{agent.session}?keep_forks=true", "DELETE")
    fork.proxy = await start(gate="enforce")
    assert CLAIM in (await fork.says("Go on.")).got.text

    expire_archives(access, 0)
    assert (left_of(home, "quagga"), verify()["whole"]) == ([], True)


async def test_it_cannot_be_removed_without_an_erasure(start, sql, verify):
    await turned_back(Agent(await start(gate="enforce")))
    sql("UPDATE records SET body = NULL WHERE kind = 'attempt'")
    assert verify()["fault"]["what"] == "removed"
