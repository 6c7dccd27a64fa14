"""The relay changes nothing but the pin, holds nothing back, and hides no fault."""

import asyncio
import gzip
import json
import socket
import threading
import zlib

import aiohttp
import brotli
import pytest
from aiohttp import web

from proxy.relay import codings
from tests.support import wire
from tests.support.agent import DIALECTS, Agent
from tests.support.model import refusal
from tests.support.proxy import proxy_in_process

RULE = "Never edit migrations/."
ENCODERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": codings.zstd.compress,
    "gzip, br": lambda data: brotli.compress(gzip.compress(data)),
}
EVENT = b'data: {"choices":[{"index":0,"delta":{"content":"Hel"}}]}\n\n'
ASKS = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hello"}]}


async def open_stream(request):
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    await response.write(EVENT)
    return response


async def test_odd_but_valid_json_goes_upstream_byte_for_byte_also_around_a_pin(start):
    agent = Agent(await start(carrier="developer"), "responses", "odd")
    await agent.says(RULE)
    body = b'{ "z":1e400,\n"input" : [ {"type":"new_kind","x":"\\ud83d"} ,{"content":"caf\\u00e9",'
    body += b'"role":"user"}\t], "a":1.10}'
    exchange = await agent.post(body)
    pin = json.dumps(
        {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": exchange.pin}]},
        separators=(",", ":"),
    )
    assert exchange.got.raw.replace(b"," + pin.encode(), b"") == body


async def test_end_to_end_headers_and_the_query_pass_and_standfasts_own_do_not(proxy):
    proxy.model.script.append(
        web.json_response({}, headers=[("set-cookie", "a=1"), ("set-cookie", "b=2"), ("x-id", "7")])
    )
    headers = {
        "x-custom": "é",
        "x-standfast-session": "s",
        "x-standfast-other": "1",
        "connection": "x-hop",
        "x-hop": "1",
    }
    async with proxy.http.post(
        f"{proxy.url}/v1/chat/completions?api-version=2&q=a%20b", json=ASKS, headers=headers
    ) as reply:
        assert reply.headers.getall("set-cookie") == ["a=1", "b=2"]
        assert reply.headers["x-id"] == "7"
    got = proxy.model.last
    assert got.path == "/v1/chat/completions?api-version=2&q=a%20b"
    assert got.headers["x-custom"] == "é"
    assert not [
        name for name in got.headers if name.startswith(("x-standfast", "x-hop", "x-forwarded", "via"))
    ]


@pytest.mark.parametrize("coding", ENCODERS)
async def test_a_compressed_body_is_read_and_keeps_its_coding(proxy, coding):
    seen = []

    async def record(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        seen.append(await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0])))
        assert f"content-encoding: {coding}".encode() in head
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\nconnection: close\r\n\r\n{}")
        writer.close()

    async with await asyncio.start_server(record, "127.0.0.1", 0) as server, proxy_to(proxy, server) as relay:
        agent = Agent(relay, name="packed", headers={"content-encoding": coding})
        bodies = [
            ENCODERS[coding](json.dumps(agent.body([{"role": "user", "content": text}])).encode())
            for text in (RULE, "Go on.")
        ]
        for body in bodies:
            await agent.post(body)
    assert seen[0] == bodies[0]
    assert RULE.encode() in codings.decode(seen[1], coding)


def proxy_to(proxy, server):
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    return proxy_in_process(proxy.home.with_name("second"), proxy.model, upstream=url)


async def test_a_compressed_reply_passes_as_it_is_and_is_still_read(proxy):
    body = gzip.compress(json.dumps(wire.chat(wire.Turn("Hello there."), "1", 77)).encode())
    proxy.model.script.append(web.Response(body=body, headers={"content-encoding": "gzip"}))
    async with proxy.http.post(f"{proxy.url}/v1/chat/completions", json=ASKS, auto_decompress=False) as reply:
        assert await reply.read() == body
    assert (await proxy.api("sessions/latest/requests"))[0]["usage"]["input"] == 77


@pytest.mark.parametrize("gate", ["warn", "enforce"])
async def test_each_chunk_reaches_the_client_before_the_next_is_made(start, gate):
    proxy, may_finish = await start(gate=gate), asyncio.Event()

    async def slow(request):
        response = await open_stream(request)
        await may_finish.wait()
        await response.write(b"data: [DONE]\n\n")
        return response

    proxy.model.handler = slow
    body = Agent(proxy).body([{"role": "user", "content": "Finish only when pytest passes."}]) | {
        "stream": True
    }
    async with proxy.http.post(f"{proxy.url}/v1/chat/completions", json=body) as reply:
        assert await reply.content.readany() == EVENT
        may_finish.set()
        assert await reply.content.read() == b"data: [DONE]\n\n"


@pytest.mark.parametrize("started", [False, True], ids=["before the reply", "in the middle of it"])
async def test_a_client_that_leaves_cancels_the_upstream_request(proxy, started):
    arrived, cancelled = asyncio.Event(), asyncio.Event()

    async def endless(request):
        if started:
            await open_stream(request)
        arrived.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    async def ask():
        async with proxy.http.post(f"{proxy.url}/v1/chat/completions", json=ASKS) as reply:
            await reply.read()

    proxy.model.handler, task = endless, asyncio.create_task(ask())
    await arrived.wait()
    task.cancel()
    await asyncio.wait_for(cancelled.wait(), 30)
    while (status := (await proxy.api("sessions/latest/requests"))[0]["status"]) is None:
        await asyncio.sleep(0.01)
    assert status == 499


@pytest.mark.parametrize("gate", ["warn", "enforce"])
async def test_an_upstream_that_breaks_breaks_the_clients_stream(start, gate):
    proxy = await start(gate=gate)

    async def dies(request):
        response = await open_stream(request)
        await asyncio.sleep(0.05)
        request.transport.abort()
        return response

    proxy.model.handler = dies
    body = Agent(proxy).body([{"role": "user", "content": "Finish only when pytest passes."}]) | {
        "stream": True
    }
    async with proxy.http.post(f"{proxy.url}/v1/chat/completions", json=body) as reply:
        with pytest.raises(aiohttp.ClientPayloadError):
            await reply.read()


@pytest.mark.parametrize("gate", ["warn", "enforce"])
async def test_a_stream_with_no_length_that_stops_short_is_a_break_too(start, gate):
    async def stops(reader, writer):
        await reader.readuntil(b"]}")
        writer.write(
            b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n" + EVENT
        )
        writer.close()

    async with await asyncio.start_server(stops, "127.0.0.1", 0) as server:
        proxy = await start(gate=gate, upstream=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1")
        body = Agent(proxy).body([{"role": "user", "content": "Finish only when pytest passes."}])
        reply = await proxy.http.post(f"{proxy.url}/v1/chat/completions", json={"stream": True} | body)
        with pytest.raises(aiohttp.ClientPayloadError):
            await reply.read()


async def test_an_error_passes_unchanged(proxy):
    exchange = await Agent(proxy).says("Hello", refusal(429, "Slow down.", "rate_limit"))
    assert (exchange.status, exchange.reply["error"]["code"]) == (429, "rate_limit")


async def test_any_other_path_is_passed_through_as_it_streams(proxy):
    first_part = asyncio.Event()

    async def echo(request):
        start = await request.content.readexactly(3)
        first_part.set()
        return web.Response(
            status=201,
            body=f"{request.method} {request.raw_path} ".encode() + start + await request.content.read(),
        )

    async def upload():
        yield b"\x00\xff\x01"
        await first_part.wait()
        yield b"rest"

    proxy.model.handler = echo
    async with proxy.http.put(f"{proxy.url}/backend-api/files/a%2Fb?x=1", data=upload()) as reply:
        assert (reply.status, await reply.read()) == (
            201,
            b"PUT /backend-api/files/a%2Fb?x=1 \x00\xff\x01rest",
        )
    assert await proxy.api("sessions") == []


async def test_a_background_response_is_learnt_when_it_is_fetched_and_only_once(proxy):
    finished = wire.responses(wire.Turn("All done. The task is complete."), "bg", 50)

    async def background(request):
        return web.json_response(
            finished if request.method == "GET" else finished | {"status": "queued", "output": []}
        )

    proxy.model.handler, agent = background, Agent(proxy, "responses")
    await agent.post({"model": "m", "background": True, "input": "Add a discount field to the order API."})
    for _ in range(2):
        async with proxy.http.get(f"{proxy.url}/v1/responses/resp_bg") as reply:
            assert await reply.json() == finished
    assert len((await agent.ledger())["claims"]) == 1
    assert [request["state"] for request in await agent.requests()] == ["complete"]


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_an_unreachable_upstream_gives_502_in_the_dialects_shape(start, dialect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        name = f"127.0.0.1:{closed.getsockname()[1]}"
        exchange = await Agent(await start(upstream=f"http://{name}/v1"), dialect).says("Hello")
    assert exchange.status == 502
    assert f"{name}: connection refused" in exchange.reply["error"]["message"]
    assert exchange.reply.get("type") == ("error" if dialect == "messages" else None)


@pytest.mark.parametrize(
    ("body", "coding", "why"),
    [
        (b'{"messages": [', "", "JSON"),
        (b"[1]", "", "JSON"),
        (b'{"messages":[{"role":"user","content":"\xff"}]}', "", "JSON"),
        (b'{"messages":[],"messages":[]}', "", "twice"),
        (b'{"messages":[' + b"[" * 199 + b"]" * 199 + b"]}", "", "nests"),
        (b'{"x":' + b"[" * 100_000 + b"]" * 100_000 + b"}", "", "nests"),
        (b'{"messages":[' + b"1," * 1_000_000 + b"1]}", "", "items"),
        (b"\x1f\x9d\x90", "compress", "encoding"),
    ],
    ids=[
        "cut short",
        "no object",
        "not UTF-8",
        "a key twice",
        "too deep",
        "far too deep",
        "a million items",
        "unknown coding",
    ],
)
async def test_an_unreadable_body_is_forwarded_as_sent_with_an_alert(proxy, body, coding, why):
    async def echo(request):
        return web.json_response({"same": await request.read() == body})

    proxy.model.handler, agent = echo, Agent(proxy, headers={"content-encoding": coding} if coding else {})
    assert (await agent.post(body)).reply == {"same": True}
    (alert,) = (await agent.ledger())["alerts"]
    assert alert["kind"] == "unreadable"
    assert why in alert["message"]


@pytest.mark.parametrize("coding", ["gzip", "br", "zstd"])
async def test_a_body_that_inflates_past_the_limit_gets_413(proxy, coding):
    bomb = codings.encode(b" " * (codings.MAX_BODY + 1), coding)
    exchange = await Agent(proxy, headers={"content-encoding": coding}).post(bomb)
    assert (exchange.status, proxy.model.received) == (413, [])
    assert "128 MiB" in exchange.reply["error"]["message"]


async def test_a_body_declared_too_large_gets_413_before_it_is_sent(proxy):
    reader, writer = await asyncio.open_connection("127.0.0.1", int(proxy.url.rpartition(":")[2]))
    writer.write(b"POST /v1/responses HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-length: 200000000\r\n\r\n")
    assert b" 413 " in await reader.readline()
    writer.close()


def test_a_body_of_many_members_is_not_copied_again_for_each(monkeypatch):
    given, real = [], zlib.decompressobj

    class Counting:
        def __init__(self, *arguments):
            self.inner = real(*arguments)

        def decompress(self, data, limit):
            given.append(len(data))
            return self.inner.decompress(data, limit)

        def __getattr__(self, name):
            return getattr(self.inner, name)

    def work(members):
        given.clear()
        assert codings.decode(gzip.compress(b"a") * members, "gzip") == b"a" * members
        return sum(given)

    monkeypatch.setattr(zlib, "decompressobj", Counting)
    assert work(10_000) < 12 * work(1_000)


async def test_a_small_body_that_inflates_a_lot_is_not_inflated_on_the_event_loop(proxy, monkeypatch):
    on_the_loop, real = [], codings.Decoder.feed

    def feed(self, *arguments, **options):
        data = real(self, *arguments, **options)
        on_the_loop.extend([len(data)] * (threading.current_thread() is threading.main_thread()))
        return data

    monkeypatch.setattr(codings.Decoder, "feed", feed)
    proxy.model.handler = lambda request: asyncio.sleep(0, web.json_response({}))
    body = brotli.compress(json.dumps(ASKS).encode() + b" " * (20 << 20), quality=4)
    assert len(body) < 4096
    assert (await Agent(proxy, headers={"content-encoding": "br"}).post(body)).status == 200
    assert sum(on_the_loop) < 2 << 20
