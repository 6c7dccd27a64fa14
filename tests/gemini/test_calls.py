"""A call of Gemini's is known by what it asks, so the same call can come twice, and in two conversations."""

import json

import pytest

from tests.gemini.test_api import DONE, SSE, Chat, result, user
from tests.support.agent import Agent, exited, runs

TASK = "Add a field. Finish only when pytest passes."
PASSED, FAILED = exited(0, "3 passed in 0.1s"), exited(1, "1 failed, 2 passed in 0.1s")
WITH_IDS = pytest.mark.parametrize("ids", [False, True])


def given(output, ids, number):
    """Gemini CLI makes up an id for each call. Google's SDKs do not."""
    return [result(output, **({"id": f"bash_17987_{number}"} if ids else {}))]


def places_of_results(chat):
    return [at for at, one in enumerate(chat.history) if "functionResponse" in one["parts"][0]]


async def summarise(chat):
    """Replace all but the last call with a summary, as Gemini CLI does before it sends that call's result."""
    summariser, end = Agent(chat.proxy, "gemini"), places_of_results(chat)[-1] + 1
    summariser.history = chat.history[:end]
    await summariser.compacts(flattened=False)
    chat.history[:end] = summariser.history


async def verdicts(chat):
    return [claim["verdict"] for claim in (await chat.ledger())["claims"]]


@WITH_IDS
@pytest.mark.parametrize("cut", ["start", "summary", "pruned"])
@pytest.mark.parametrize(("first", "second"), [(PASSED, FAILED), (FAILED, PASSED)], ids=["breaks", "mends"])
async def test_the_later_of_two_equal_runs_is_the_evidence(proxy, ids, cut, first, second):
    chat = Chat(proxy, SSE)
    await chat.sends(TASK, runs("ls"))
    await chat.sends(given("api", ids, 0), runs("pytest"))
    await chat.sends(given(first, ids, 1), runs("git status"))
    await chat.sends(given("clean", ids, 2), runs("pytest"))
    session = chat.session
    results = places_of_results(chat)
    if cut == "start":
        del chat.history[1 : results[0] + 1]
    elif cut == "summary":
        await summarise(chat)
    elif cut == "pruned":
        for at in results:
            chat.history[at]["parts"][0]["functionResponse"]["response"] = {"output": "[cleared]"}
    await chat.sends(given(second, ids, 3), DONE)

    assert chat.session == session
    assert await verdicts(chat) == ["supported" if second == PASSED else "unsupported"]
    if ids and cut == "pruned":
        assert [one["windows"] for one in await proxy.api("sessions")] == [1]


@WITH_IDS
async def test_a_run_with_the_same_output_as_before_counts_after_a_compaction(proxy, ids):
    chat = Chat(proxy, SSE)
    await chat.sends(TASK, runs("pytest"))
    await chat.sends(given(PASSED, ids, 1), runs("sed -i s/a/b/ api.py"))
    await chat.sends(given("", ids, 2), runs("pytest"))
    await summarise(chat)
    await chat.sends(given(PASSED, ids, 3), DONE)

    assert await verdicts(chat) == ["supported"]


@WITH_IDS
@pytest.mark.parametrize("order", [1, -1])
async def test_two_runs_of_one_task_keep_their_own_results(proxy, ids, order):
    lucky, other = Chat(proxy, SSE), Chat(proxy, SSE)
    for chat in (lucky, other):
        await chat.sends(TASK, runs("pytest"))
    await lucky.sends(given(PASSED, ids, 1), runs("git status"))
    await other.sends(given(FAILED, ids, 2), runs("git status"))
    for number, chat in enumerate((lucky, other)[::order], 3):
        await chat.sends(given("clean", ids, number), DONE)

    assert (await verdicts(lucky), await verdicts(other)) == (["supported"], ["unsupported"])


@WITH_IDS
async def test_two_tasks_that_start_with_the_same_calls_keep_their_own_rules(proxy, ids):
    first, second = Chat(proxy, SSE), Chat(proxy, SSE)
    await first.sends("Never edit migrations/.", runs("ls"))
    await second.sends("Never push.", runs("ls"))
    sessions = first.session, second.session
    for step, command in enumerate(["git status", "git log", "pwd", "ls"]):
        for number, chat in enumerate((first, second)):
            await chat.sends(given("same", ids, f"{step}{number}"), runs(command))
        assert (first.session, second.session) == sessions
    # A third comes from before the proxy was there.
    third = Chat(proxy, SSE)
    third.history = [
        user("Never use tabs."),
        *json.loads(json.dumps(second.history[1:]).replace("_17987", "")),
    ]
    await third.sends(given("other", ids, 9), "Fine.")
    assert [e["text"] for e in (await third.ledger())["entries"]] == ["Never use tabs."]
