"""The enforcing gate never leaves a client worse off than it would have been without it."""

import asyncio
import json

import aiohttp
import pytest
from aiohttp import web

from proxy.pipeline.attempt import Attempt, ClientRequest
from proxy.pipeline.tracker import Forward, Head, ReplyTracker
from rewriters.dialects.chat import ChatCompletions
from rewriters.dialects.seam import Seam
from rewriters.request import read
from rewriters.retries.gate import Gate
from tests.gate.test_enforce import DONE, TASK
from tests.support import wire
from tests.support.agent import DIALECTS, Agent, runs
from tests.support.wire import Turn

OVERLOADED = {"type": "overloaded_error", "message": "Overloaded"}
CREATE = {"type": "response.create", "input": TASK, "tools": [{"type": "function", "name": "bash"}]}


@pytest.fixture
async def proxy(start):
    return await start(gate="enforce")


def events(dialect, turn, serial="1"):
    return wire.EVENTS[dialect](wire.WHOLE[dialect](turn, serial, 10))


def spelled(listed):
    return b"".join(map(wire.sse, listed))


def stream(listed):
    return web.Response(body=spelled(listed), content_type="text/event-stream")


def fails_at_once(dialect):
    opening = events(dialect, Turn(), "2")[0]
    if dialect == "gemini":
        return [{"usageMetadata": opening["usageMetadata"]}, {"error": OVERLOADED}]
    if dialect == "responses":
        return [opening, {"type": "response.failed", "response": opening["response"] | {"error": OVERLOADED}}]
    return [opening, {"error": OVERLOADED} | ({"type": "error"} if dialect == "messages" else {})]


def asks(proxy, dialect, streams=True):
    body = Agent(proxy, dialect).body([{"role": "user", "content": TASK}]) | {"stream": streams}
    return proxy.http.post(proxy.url + (wire.STREAM_PATHS if streams else wire.PATHS)[dialect], json=body)


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_further_attempt_that_fails_before_it_says_anything_leaves_the_first(proxy, dialect):
    first = events(dialect, Turn(DONE))
    proxy.model.script += [stream(first), stream(fails_at_once(dialect))]
    async with asks(proxy, dialect) as reply:
        assert await reply.read() == spelled(first)
    assert len(proxy.model.received) == 2


async def test_a_further_attempt_that_breaks_before_it_says_anything_leaves_the_first(proxy):
    first = events("responses", Turn(DONE))

    async def breaks_the_second_time(request):
        if not proxy.model.received:
            return await proxy.model.answer(request)
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        request.transport.close()
        return response

    proxy.model.handler = breaks_the_second_time
    proxy.model.script.append(stream(first))
    async with asks(proxy, "responses") as reply:
        assert await reply.read() == spelled(first)
    assert [r["state"] for r in await proxy.api("sessions/latest/requests")] == ["complete", "failed"]


async def test_a_whole_attempt_that_fails_under_status_200_leaves_the_first(proxy):
    proxy.model.script += [DONE, web.json_response({"error": OVERLOADED})]
    async with asks(proxy, "chat", streams=False) as reply:
        assert (await reply.json())["choices"][0]["message"]["content"] == DONE


async def test_half_a_character_in_a_further_attempt_does_not_break_the_reply(proxy):
    second = spelled(events("chat", Turn("Checking."), "2")).replace(b"Chec", rb"Chec\ud83d")
    halved = web.Response(body=second, content_type="text/event-stream")
    proxy.model.script += [stream(events("chat", Turn(DONE))), halved]
    async with asks(proxy, "chat") as reply:
        text = await reply.text()
    assert ("Chec" in text, "king." in text, text.count("[DONE]")) == (True, True, 1)


def test_a_bug_in_joining_is_reported_and_costs_the_client_nothing():
    class FaultySeam(Seam):
        says = note = step = lambda self, event: 1 / 0

    class Faulty(ChatCompletions):
        def seam(self):
            return FaultySeam()

    dialect, body, whole = Faulty(), b'{"stream":true,"messages":[]}', spelled(events("chat", Turn(DONE)))
    client = ClientRequest("", dialect, "http", "/", {}, body, "", "user")
    tracker = ReplyTracker(Attempt(client, read(dialect, "/", {}, body), policies=(Gate(),)))
    tracker.started(Head(200))
    assert tracker.received(whole) == [Forward(whole)]
    (settle,) = tracker.received(b"", last=True)
    assert (type(settle.fault), settle.may_retry, settle.reply.body) == (ZeroDivisionError, False, whole)
    assert tracker.settled("complete", None) == [Forward(b"", last=True)]


async def test_a_stream_with_no_finish_reason_still_ends_once(proxy):
    bare = [e for e in events("chat", Turn(DONE)) if '"stop"' not in json.dumps(e)]
    proxy.model.script += [stream(bare), runs("pytest")]
    async with asks(proxy, "chat") as reply:
        assert (await reply.text()).partition("[DONE]")[2] == "\n\n"


async def test_an_event_with_no_number_does_not_restart_the_numbering(proxy):
    *first, last = events("responses", Turn(DONE))
    proxy.model.script += [stream([*first, {"type": "keepalive"}, last]), runs("pytest")]
    async with asks(proxy, "responses") as reply:
        got = [json.loads(line[5:]) async for line in reply.content if line.startswith(b"data:")]
    numbers = [event["sequence_number"] for event in got if "sequence_number" in event]
    assert numbers == list(range(len(numbers)))


@pytest.mark.parametrize("then", ["breaks", "lingers"])
async def test_the_ending_reaches_the_client_whatever_the_upstream_does_after_it(proxy, then):
    whole = spelled(events("responses", runs("ls")))

    async def ends_badly(request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(whole)
        await asyncio.sleep(0.1)
        request.transport.close() if then == "breaks" else await asyncio.Event().wait()
        return response

    proxy.model.handler = ends_badly
    async with asks(proxy, "responses") as reply, asyncio.timeout(10):
        assert await reply.content.readexactly(len(whole)) == whole


async def test_what_came_before_a_break_in_mid_event_reaches_the_client(proxy):
    part, seen = spelled(events("chat", Turn("Looking.")))[:300], bytearray()

    async def dies(request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(part)
        request.transport.close()
        return response

    proxy.model.handler = dies
    reader, writer = await asyncio.open_connection("127.0.0.1", int(proxy.url.rpartition(":")[2]))
    body = json.dumps(Agent(proxy).body([{"role": "user", "content": TASK}]) | {"stream": True}).encode()
    writer.write(b"POST /v1/chat/completions HTTP/1.1\r\nhost: 127.0.0.1\r\n")
    writer.write(b"content-length: %d\r\n\r\n%b" % (len(body), body))
    seen += await reader.read()
    writer.close()
    assert all(event in seen for event in part.split(b"\n\n"))
    assert not seen.endswith(b"0\r\n\r\n")


@pytest.mark.parametrize("then", ["closes", "fails"])
async def test_on_a_websocket_the_first_attempt_ends_if_the_next_never_speaks(proxy, then):
    first = events("responses", Turn(DONE))

    async def answers_once(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        for answer in (first, fails_at_once("responses") if then == "fails" else []):
            await socket.receive()
            for event in answer:
                await socket.send_json(event)
        await socket.close()
        return socket

    proxy.model.handler = answers_once
    async with proxy.http.ws_connect(f"{proxy.url}/v1/responses") as socket:
        await socket.send_json(CREATE)
        assert [m.json() async for m in socket if m.type == aiohttp.WSMsgType.TEXT] == first
