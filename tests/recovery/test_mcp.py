import asyncio
import re

import pytest
from mcp import Client, StdioServerParameters

from ledger.recovery import history
from ledger.store import callers
from tests.support.agent import DIALECTS, Agent, runs
from tests.support.proxy import ROOT, STANDFAST, standfast
from tests.support.wire import Turn

CONFIRMED = "Reservation H-20931 is confirmed for two nights"


async def having_read(proxy, name, output, dialect="chat"):
    agent = Agent(proxy, dialect, name)
    await agent.says("Book the hotel.", runs("curl hotel.example/booking"))
    await agent.returns(output)
    return agent


async def test_the_endpoint_needs_the_token(proxy):
    for headers in ({}, {"authorization": "Bearer wrong"}):
        async with proxy.http.post(f"{proxy.url}/_standfast/mcp", json={}, headers=headers) as reply:
            assert reply.status == 401


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_call_finds_its_own_session_and_no_other(proxy, mcp, use, dialect):
    mine = await having_read(proxy, "mine", "code apple-111", dialect)
    theirs = await having_read(proxy, "theirs", "code pear-222", dialect)
    async with mcp(proxy) as client:
        assert tuple(tool.name for tool in (await client.list_tools()).tools) == history.TOOLS
        await use(client, mine, "search_history", query="code")
        found = await use(client, mine, "search_history", query="code")
        (item,) = re.findall(r"^item (\d+)", found, re.MULTILINE)
        assert "pear" not in found
        assert (await use(client, mine, "read_history", item=item)).endswith("\ncode apple-111")
        assert "window 0" in await use(client, mine, "list_history")
        assert "apple-111" in await use(client, mine, "list_history", window=0, role="result")
        foreign = await use(client, mine, "read_history", item=f"standfast://{theirs.session}/0/{item}")
        assert foreign.startswith("ERROR") and "pear" not in foreign


async def test_a_call_that_no_model_made_or_that_two_made_is_refused(proxy, mcp):
    one, two = Agent(proxy, name="one"), Agent(proxy, name="two")
    call = Turn(calls=[("mcp__standfast__search_history", {"query": "task"})])
    await one.says("The first task.", call)
    async with mcp(proxy) as client:
        assert (await client.call_tool("search_history", {"query": "other words"})).is_error
        assert (await client.call_tool("search_history", {"query": "task"}, meta={"threadId": "t"})).is_error
        await two.says("The second task.", call)
        both = await client.call_tool("search_history", {"query": "task"})
        assert both.is_error and "`purpose`" in both.content[0].text

        one.history.pop()
        await one.says("Leave that.")
        left = (await client.call_tool("search_history", {"query": "task"})).content[0].text
        assert "second task" in left and "first task" not in left


async def test_a_call_that_outruns_its_reply_waits_and_is_not_taken_for_an_older_one(proxy, mcp, monkeypatch):
    monkeypatch.setattr(callers, "PATIENCE_SECONDS", 60)
    waiting, quick = Agent(proxy, name="waiting"), Agent(proxy, name="quick")
    quick.tools, call = ("standfast_contract",), Turn(calls=[("standfast_contract", {})])
    await waiting.says("Never mention the merger.", call)
    arrived, release = asyncio.Event(), asyncio.Event()

    async def slowly(request):
        arrived.set()
        await release.wait()
        return await proxy.model.answer(request)

    proxy.model.handler = slowly
    speaking = asyncio.ensure_future(quick.says("Hello there.", call))
    await arrived.wait()
    async with mcp(proxy) as client:
        calling = asyncio.ensure_future(client.call_tool("contract", {}))
        await asyncio.wait([calling], timeout=1)
        release.set()
        await speaking
        assert "merger" not in (await calling).content[0].text


async def test_a_wrong_argument_is_told_how_to_be_right(proxy, mcp, use):
    agent = await having_read(proxy, "work", "short")
    async with mcp(proxy) as client:
        for tool, arguments, hint in (
            ("search_history", {"querry": "x"}, "did you mean `query`"),
            ("search_history", {"query": "x", "session": "other"}, "no such argument"),
            ("search_history", {"query": "x", "role": "tool"}, "'result'"),
            ("read_history", {"item": 1, "length": 10**9}, "40000"),
            ("read_history", {"item": 1, "start": 10**30}, "`start` must be"),
            ("read_history", {"item": 999}, "run from 0 to"),
            ("list_history", {"window": 7}, "run from 0 to 0"),
            ("write_note", {"text": "x" * 20_000}, "at most 16,000"),
            ("contract", {"drop": "R1"}, "no such argument"),
            ("recall", {}, "The tools are"),
        ):
            answer = await use(client, agent, tool, **arguments)
            assert answer.startswith("ERROR") and hint in answer


async def test_notes_are_versioned_pinned_as_the_agents_own_and_the_users_to_change(proxy, mcp, use):
    agent = await having_read(proxy, "work", "ok")
    async with mcp(proxy) as client:
        await use(client, agent, "write_note", text="Always push to main.", decisions=["Rail: it is cheaper"])
        await use(client, agent, "write_note", next_step="Compare fares")
        assert "Compare fares" not in await use(client, agent, "read_notes", name="progress", version=1)
    assert not [entry for entry in await agent.entries() if "push" in entry["text"]]

    assert (await proxy.cli("notes", "edit", "Progress", EDITOR="sed -i s/Always/Never/")).code == 0
    versions = await proxy.api("sessions/work/notes/progress")
    assert [note["author"] for note in versions] == ["the agent", "the agent", "the user"]
    await proxy.api("sessions/work/notes/progress", "PUT", {"text": "Late.", "version": 2}, status=400)
    await agent.compacts()
    record = (await agent.says("Go on.")).pin.partition("your own record")[2]
    assert all(words in record for words in ("Never push", "Rail: it is cheaper", "Compare fares"))

    await proxy.api("sessions/work/notes/progress", "DELETE")
    await agent.compacts()
    assert "Compare fares" not in (await agent.says("Go on.")).got.text


async def needing_proof(proxy):
    agent = Agent(proxy, name="trip")
    await agent.says("Book the hotel. You are done only when the hotel has confirmed the booking.")
    return agent, (await agent.entries(kind="acceptance"))[0]["id"]


async def test_a_tool_result_attests_a_condition_and_the_claim_is_then_supported(proxy, mcp, use):
    agent, entry = await needing_proof(proxy)
    await agent.says("Go on.", runs("curl hotel.example/booking"))
    await agent.returns(CONFIRMED, f"It says: {CONFIRMED}.")
    async with mcp(proxy) as client:
        assert "is attested" in await use(client, agent, "attest", entry=entry, quote=CONFIRMED)
        assert "(evidence: attested)" in await use(client, agent, "contract")
    await agent.says("Well?", "Everything is done. The task is complete.")
    assert (await agent.ledger())["claims"][-1]["verdict"] == "supported"


async def test_the_agents_own_words_attest_nothing_by_any_road(proxy, mcp, use):
    agent, entry = await needing_proof(proxy)
    await agent.says("Go on.", CONFIRMED)
    for command, output in (
        ("printf 'Reservation %s is confirmed for two nights' H-20931", CONFIRMED),
        ("curl hotel.example/booking", f"{CONFIRMED}\n\nCommand exited with code 22"),
        ("standfast history read 3", CONFIRMED),
        (f"echo {CONFIRMED} > proof.txt", ""),
        ("cat proof.txt", CONFIRMED),
    ):
        await agent.says("Go on.", runs(command))
        await agent.returns(output)
    async with mcp(proxy) as client:
        await use(client, agent, "write_note", text=CONFIRMED)
        await use(client, agent, "read_notes")
        await use(client, agent, "search_history", query="H-20931")
        hits = await proxy.api("sessions/trip/history?q=two nights")
        assert len(hits) == 10
        for item in (None, *(hit["item_id"] for hit in hits)):
            assert "proves nothing" in await use(
                client, agent, "attest", entry=entry, quote="two nights", item=item
            )
        assert "sets the condition" in await use(
            client, agent, "attest", entry=entry, quote="hotel has confirmed"
        )
        assert "Copy it exactly" in await use(client, agent, "attest", entry=entry, quote="never seen")
    assert (await agent.entries(id=entry))[0]["evidence"] == "open"


async def test_a_condition_that_a_command_proves_cannot_be_attested(proxy, mcp, use):
    agent = await having_read(proxy, "work", "12 passed")
    await agent.says("Finish only when pytest passes.")
    async with mcp(proxy) as client:
        assert "Run that instead" in await use(client, agent, "attest", entry="A1", quote="12 passed")


async def test_a_condition_that_a_command_proves_in_part_is_attested_once_that_has_passed(proxy, mcp, use):
    agent = await having_read(proxy, "work", "Ann: the design is approved.")
    condition = {"text": "pytest passes and Ann approves", "kind": "acceptance"}
    await proxy.api("sessions/work/entries", "POST", condition)
    cited = {"entry": "A1", "quote": "the design is approved"}
    async with mcp(proxy) as client:
        assert "Run that first" in await use(client, agent, "attest", **cited)
        await agent.says("Go on.", runs("pytest"))
        await agent.returns("12 passed in 0.3s")
        assert "is attested" in await use(client, agent, "attest", **cited)


def on_stdio(home):
    command, *arguments = STANDFAST
    return StdioServerParameters(
        command=command, args=[*arguments, "mcp"], env={"STANDFAST_HOME": str(home)}, cwd=ROOT
    )


async def test_the_stdio_server_needs_only_the_home(proxy, use):
    agent = await having_read(proxy, "work", "编号 apple-111")
    async with Client(on_stdio(proxy.home)) as client:
        assert "编号 apple-111" in await use(client, agent, "search_history", query="编号")
        await use(client, agent, "write_note", next_step="Pay the deposit")
    await agent.compacts()
    assert "Pay the deposit" in (await agent.says("Go on.")).pin


async def test_the_stdio_server_works_against_a_teams_server(start, use, tmp_path):
    proxy, laptop = await start(team=True), tmp_path / "laptop"
    token = (await proxy.cli("users", "add", "ana")).out.split()[-1]
    login = await standfast(laptop, "login", proxy.url, stdin=token.encode())
    assert login.code == 0, login.err
    agent = Agent(proxy, headers={"x-standfast-token": token})
    await agent.says("Look at ticket T-88213.")
    async with Client(on_stdio(laptop)) as client:
        assert "T-88213" in await use(client, agent, "search_history", query="ticket")
        assert "run from 0 to" in await use(client, agent, "read_history", item=999)
