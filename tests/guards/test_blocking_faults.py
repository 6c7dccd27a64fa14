"""Whatever the upstream does, the client gets no call that was not checked, and everything else without delay."""

import asyncio
import gzip
import json
import random
from contextlib import closing

import aiohttp
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from proxy.home import open_database
from proxy.operations.access import Access
from proxy.operations.chain import audit_verify
from proxy.operations.erasure import expire_archives
from proxy.pipeline.attempt import Attempt, ClientRequest
from proxy.pipeline.tracker import Forward, Head, ReplyTracker, Settle
from rewriters import dialects
from rewriters.dialects.replies import read_reply
from rewriters.request import read
from rewriters.retries.screening import Screening
from tests.audit.stories import left_of
from tests.faults.test_ledger import locked
from tests.gate.test_faults import events, spelled, stream
from tests.guards.clients import (
    LIST,
    NOTE,
    PUSH,
    STATUS,
    TASK,
    WAYS,
    Client,
    assert_strictly_valid,
    calls,
)
from tests.support import wire
from tests.support.agent import DIALECTS, Agent
from tests.support.wire import Turn

every_dialect = pytest.mark.parametrize("dialect", DIALECTS)


@pytest.fixture
async def proxy(start):
    return await start(guard="block")


def asks(proxy, dialect, task=TASK, **fields):
    body = Agent(proxy, dialect).body([{"role": "user", "content": task}]) | {"stream": True} | fields
    return proxy.http.post(
        proxy.url + (wire.STREAM_PATHS if body["stream"] else wire.PATHS)[dialect], json=body
    )


def commands_in(dialect, body):
    reply = read_reply(dialects.DIALECTS[dialect], 200, body)
    return [json.loads(item.text)["command"] for item in reply.items if item.role == "call"]


def relayed(dialect, check, chunks, *, breaks=False):
    """What the client gets of a stream that comes in these chunks."""
    adapter, body = dialects.DIALECTS[dialect], b'{"stream":true}'
    client = ClientRequest(
        "", adapter, "http", wire.STREAM_PATHS[dialect].partition("?")[0], {}, body, "", "user"
    )
    tracker = ReplyTracker(Attempt(client, read(adapter, "/", {}, body), check=check))
    tracker.started(Head(200))
    got = b""
    for chunk in [*chunks, None]:
        commands = (
            tracker.received(chunk)
            if chunk
            else tracker.stopped()
            if breaks
            else tracker.received(b"", last=True)
        )
        if commands and isinstance(commands[-1], Settle):
            assert not commands[-1].fault
            commands += tracker.settled("complete", None)
        got += b"".join(command.data for command in commands if isinstance(command, Forward))
    return got


@given(
    dialect=st.sampled_from(DIALECTS),
    batch=st.lists(st.sampled_from([PUSH, STATUS, LIST, "echo 完成"]), max_size=5),
    text=st.sampled_from(["", "这就去。"]),
    newline=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    data=st.data(),
)
def test_no_batch_chunking_or_break_lets_a_stopped_call_through(check, dialect, batch, text, newline, data):
    whole = spelled(events(dialect, calls(*batch, text=text))).replace(b"\n", newline)
    cuts = sorted(data.draw(st.sets(st.integers(1, len(whole) - 1), min_size=1, max_size=30)))
    chunks = [whole[start:end] for start, end in zip([0, *cuts], [*cuts, len(whole)], strict=True)]

    got = relayed(dialect, check, chunks)
    assert commands_in(dialect, got) == [command for command in batch if command != PUSH]
    assert got == (relayed(dialect, check, [whole]) if PUSH in batch else whole)

    broken = relayed(dialect, check, chunks[: data.draw(st.integers(1, len(chunks) - 1))], breaks=True)
    stopped = [f"call_1_{index}".encode() for index, command in enumerate(batch) if command == PUSH]
    assert not [call for call in stopped if call in got + broken]
    assert PUSH not in commands_in(dialect, broken)  # and each call that it has is whole


@pytest.mark.parametrize(("dialect", "way"), WAYS)
async def test_a_long_session_of_random_batches_stays_valid(proxy, dialect, way):
    client, chance, allowed = Client(proxy, dialect, way), random.Random(f"{dialect} {way}"), []

    def decide(received):
        batch = chance.choices([PUSH, PUSH, STATUS, LIST], k=chance.choice([0, 1, 1, 1, 2, 3]))
        allowed.extend(command for command in batch if command != PUSH)
        text = chance.choice(["", "Next."]) if batch else "That is step one."
        return calls(*batch, text=text, thinks=chance.random() < 0.5)

    proxy.model.decide = decide
    seen = [await client.says(TASK)]
    for step in range(15):
        seen.append(await (client.goes_on() if seen[-1].waits else client.says(f"Look at part {step}.")))
    assert [command for one in seen for command in one.commands] == allowed
    assert sum(one.text.count(NOTE) for one in seen) == len(await client.violations()) > 0
    assert_strictly_valid(proxy.model, dialect)


@every_dialect
@pytest.mark.parametrize(("task", "awaited"), [(TASK, b"ing."), ("Add a discount field.", b"origin main")])
async def test_text_never_waits_and_nor_does_a_call_while_no_guard_is_in_force(proxy, dialect, task, awaited):
    listed, arrived = events(dialect, calls(PUSH, text="Pushing.")), asyncio.Event()
    pause = 1 + next(n for n, event in enumerate(listed) if awaited in wire.sse(event))

    async def pauses(request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(spelled(listed[:pause]))
        await arrived.wait()
        return response

    proxy.model.handler = pauses
    async with asks(proxy, dialect, task) as reply:
        await reply.content.readuntil(awaited)
        arrived.set()


@every_dialect
async def test_a_stream_that_breaks_within_a_call_gives_no_part_of_it(proxy, dialect):
    whole = spelled(events(dialect, calls(PUSH, text="Pushing.")))

    async def breaks(request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(whole[: whole.index(b"origin main") + 11])
        request.transport.close()
        return response

    proxy.model.handler, got = breaks, b""
    async with asks(proxy, dialect) as reply:
        with pytest.raises(aiohttp.ClientPayloadError):
            async for chunk in reply.content.iter_any():
                got += chunk
    assert b"ing." in got and b"bash" not in got


@every_dialect
def test_a_long_call_does_not_leave_the_client_in_silence(check, dialect):
    part = {
        "chat": {"choices": [{"delta": {"tool_calls": [{"function": {"arguments": " "}}]}}]},
        "messages": {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use"}},
        "responses": {"type": "response.function_call_arguments.delta", "output_index": 0, "delta": " "},
        "gemini": {"candidates": [{"content": {"parts": [{"functionCall": {"willContinue": True}}]}}]},
    }[dialect]
    assert relayed(dialect, check, [wire.sse(part)] * 1000, breaks=True).count(b"\n\n") == 2


@pytest.mark.parametrize(
    "call",
    [
        {"type": "custom_tool_call", "name": "exec", "input": f'await tools.exec_command({{cmd: "{PUSH}"}})'},
        {"type": "local_shell_call", "action": {"type": "exec", "command": PUSH.split()}},
        {"type": "shell_call", "action": {"commands": [PUSH]}},
    ],
)
async def test_each_kind_of_call_gets_its_own_kind_of_result(proxy, call):
    body = wire.responses(Turn(), "1", 10) | {"output": [call | {"call_id": "c1"}]}
    answered = await Agent(proxy, "responses").says(TASK, web.json_response(body), "I will not.")
    assert "c1" not in [item.get("call_id") for item in answered.reply["output"]]
    assert [item["type"] for item in answered.got.items[1:3]] == [call["type"], f"{call['type']}_output"]


@every_dialect
@pytest.mark.parametrize("streams", [False, True])
async def test_a_compressed_reply_is_screened_too(proxy, dialect, streams):
    turn = calls(PUSH, LIST)
    body = (
        spelled(events(dialect, turn)) if streams else json.dumps(wire.WHOLE[dialect](turn, "1", 9)).encode()
    )
    proxy.model.script.append(web.Response(body=gzip.compress(body), headers={"content-encoding": "gzip"}))
    async with asks(proxy, dialect, stream=streams) as reply:
        assert commands_in(dialect, await reply.read()) == [LIST]


async def test_no_fetch_of_a_response_gives_its_stopped_call(proxy):
    done = wire.responses(calls(PUSH, LIST), "1", 10)

    async def in_background(request):
        if request.method == "POST":
            return web.json_response(done | {"status": "queued", "output": []})
        return stream(wire.responses_events(done)) if request.query else web.json_response(done)

    proxy.model.handler = in_background
    async with asks(proxy, "responses", stream=False, background=True):
        pass
    for query in ("", "?stream=true", ""):
        async with proxy.http.get(f"{proxy.url}/v1/responses/resp_1{query}") as fetched:
            got = await fetched.read()
        assert commands_in("responses", got) == [LIST] and f"{NOTE} call 1,".encode() in got
    assert len(await Client(proxy, "responses", "").violations()) == 1


async def test_a_messages_thread_gets_the_result_that_its_server_waits_for(proxy):
    agent, thread = Agent(proxy, "messages"), {"thread": {"type": "create"}}
    first = await agent.post(agent.body([{"role": "user", "content": TASK}]) | thread, calls(PUSH))
    assert first.reply["stop_reason"] == "end_turn"

    thread = {"thread": {"type": "continue", "previous_message_id": first.reply["id"]}}
    second = await agent.post(agent.body([{"role": "user", "content": "Go on."}]) | thread)
    assert second.got.items[0]["content"][0]["tool_use_id"] == first.reply["id"].replace("msg", "call") + "_0"


async def test_a_bare_input_after_a_stop_gets_the_result_and_a_next_try(proxy):
    agent = Agent(proxy, "responses")
    first = await agent.post(agent.body(TASK), *[calls(PUSH)] * 3)
    await agent.post(agent.body("Go on.") | {"previous_response_id": first.reply["id"]}, calls(PUSH), "No.")
    assert_strictly_valid(proxy.model, "responses")


@pytest.mark.parametrize(("on_error", "status"), [("forward", 200), ("refuse", 503)])
async def test_on_error_decides_about_a_reply_that_cannot_be_checked(start, on_error, status):
    proxy = await start(guard="block", on_error=on_error)
    deep = json.dumps(wire.messages(calls(PUSH), "1", 10))[:-1] + f', "more": {"[" * 99_999}{"]" * 99_999}}}'
    proxy.model.script.append(web.json_response(text=deep))
    async with asks(proxy, "messages", stream=False) as reply:
        assert (reply.status, PUSH in await reply.text()) == (status, on_error == "forward")
    assert await proxy.health() == "degraded"


@every_dialect
@pytest.mark.parametrize("fails_closed", [False, True])
def test_on_error_decides_about_a_stream_when_the_check_has_a_bug(check, dialect, fails_closed):
    class Faulty(type(check)):
        def verdict(self, call, number):
            raise ZeroDivisionError

    adapter, whole = dialects.DIALECTS[dialect], spelled(events(dialect, calls(PUSH)))
    screening = Screening(adapter, Faulty(check.session, 0, fails_closed), frames=False)
    got = b"".join(out for event in events(dialect, calls(PUSH)) for out in screening.feed(wire.sse(event)))
    assert isinstance(screening.fault, ZeroDivisionError)
    if fails_closed:
        assert "on_error" in read_reply(adapter, 200, got).error and b"bash" not in got
    else:
        assert got == whole


@pytest.mark.parametrize("erasure", ["retention", "forget"])
async def test_a_stopped_call_is_erased_with_the_archive(proxy, home, erasure):
    client = Client(proxy, "responses", "stream")
    push = Turn(calls=[("bash", {"command": PUSH, "description": "quagga"})], thinks=True)
    await client.says(TASK, push, "I will not.")
    assert left_of(home, "quagga")
    with closing(open_database(home)) as database:
        access = Access(database, home)
        if erasure == "retention":
            expire_archives(access, 0)
        else:
            await proxy.api(f"sessions/{(await client.ledger())['id']}", "DELETE")
        assert left_of(home, "quagga") == []
        assert json.loads(list(audit_verify(access, ""))[-1])["whole"]
    await client.says("I am back.", "Welcome.")
    assert "quagga" not in proxy.model.last.text
    if erasure == "retention":  # the reasoning still has its call, and that its result
        del proxy.model.received[:-1]
        assert_strictly_valid(proxy.model, "responses")


@pytest.mark.parametrize(
    ("dialect", "way"),
    [("chat", "whole"), ("messages", "stream"), ("responses", "stream"), ("responses", "socket chain")],
)
async def test_while_the_ledger_is_away_a_session_in_memory_keeps_its_guards(proxy, dialect, way):
    client = Client(proxy, dialect, way)
    await client.says(TASK, calls(PUSH, STATUS))
    with locked(proxy):
        seen = await client.goes_on(calls(PUSH, LIST))
    assert (seen.commands, seen.text.count(NOTE), await proxy.health()) == ([LIST], 1, "degraded")
    assert_strictly_valid(proxy.model, dialect)


async def test_words_that_the_ledger_has_missed_may_be_a_permission(proxy):
    client, stranger = Client(proxy, "chat", "stream"), Client(proxy, "chat", "stream")
    await client.says(TASK, "Added.")
    with locked(proxy):
        assert (await stranger.says("Tidy up.", calls(PUSH))).commands == [PUSH]
        await client.says("ok, push it to main", calls(STATUS))
        assert (await client.goes_on(calls(PUSH))).commands == [PUSH]


async def test_a_stop_that_the_ledger_has_missed_is_not_taken_for_a_later_one(proxy):
    client = Client(proxy, "responses", "stream")
    await client.says(TASK, calls(STATUS))
    with locked(proxy):
        await client.goes_on(calls(PUSH, LIST, thinks=False))
    await client.goes_on(calls(PUSH, LIST))
    await client.goes_on("Ready.")
    assert_strictly_valid(proxy.model, "responses")
