"""Upstreams and clients that misbehave in the middle of a reply."""

import asyncio
import json
import socket
import struct

import aiohttp
import pytest
from aiohttp import web

from tests.support import wire
from tests.support.agent import Agent

ASKS = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Never edit migrations/."}]}
REPLY = "行程已全部完成。"
STREAM = b"".join(map(wire.sse, wire.chat_events(wire.chat(wire.Turn(REPLY), "1", 10))))


def streaming(proxy, body):
    """Have the model answer with whatever `body(request, response)` writes."""

    async def handler(request):
        await request.read()
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await body(request, response)
        return response

    proxy.model.handler = handler
    return proxy.http.post(f"{proxy.url}/v1/chat/completions", json=ASKS)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
async def test_a_stream_sent_a_byte_at_a_time_passes_whole_and_is_read(proxy, ending):
    stream = STREAM.replace(b"\n", ending)

    async def trickle(request, response):
        for byte in stream:
            await response.write(bytes([byte]))
            await asyncio.sleep(0)

    async with streaming(proxy, trickle) as reply:
        assert await reply.read() == stream
    assert (await proxy.api("sessions/latest/history/1"))["text"] == REPLY


async def test_half_an_event_and_a_reset_break_the_stream_and_lose_no_rule(proxy):
    seen = asyncio.Event()

    async def resets(request, response):
        await response.write(STREAM[:200])
        await seen.wait()
        request.transport.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
        )
        request.transport.abort()

    async with streaming(proxy, resets) as reply:
        assert await reply.content.readexactly(200) == STREAM[:200]
        seen.set()
        with pytest.raises(aiohttp.ClientPayloadError):
            await reply.read()
    assert (await proxy.api("sessions/latest/requests"))[0]["state"] == "open"
    assert (await proxy.api("sessions/latest"))["in_force"] == 1


@pytest.mark.parametrize("sent", [0, 200], ids=["before its first byte", "in the middle"])
async def test_ten_silent_minutes_end_nothing_and_hold_up_no_one_else(proxy, sent):
    silent, resume = asyncio.Event(), asyncio.Event()

    async def thinks(request, response):
        await response.write(STREAM[:sent])
        silent.set()
        await resume.wait()
        await response.write(STREAM[sent:])

    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as patient:
        impatient, proxy.http = proxy.http, patient
        async with streaming(proxy, thinks) as reply:
            await silent.wait()
            # Every timer of the proxy runs on this loop's clock.
            loop = asyncio.get_running_loop()
            loop.time = lambda real=loop.time: real() + 601
            proxy.http, proxy.model.handler = impatient, None
            assert (await Agent(proxy).says("Hello")).status == 200
            resume.set()
            assert await reply.read() == STREAM


async def test_a_slow_client_slows_the_upstream_and_is_not_buffered_for(proxy):
    written, total = 0, 4096

    async def floods(request, response):
        nonlocal written
        for written in range(1, total + 1):
            await response.write(b": " + b"x" * (1 << 16) + b"%d\n\n" % written)

    async with streaming(proxy, floods):
        before = -1
        while before != written:
            before = written
            await asyncio.sleep(0.5)
        assert written < total // 4


async def test_an_endless_line_passes_whole_while_the_copy_of_it_is_cut(proxy):
    async def endless(request, response):
        await response.write(b"data: ")
        for _ in range(72):
            await response.write(b'"[' * (1 << 19))

    async with streaming(proxy, endless) as reply:
        assert len(await reply.read()) == 6 + (72 << 20)
    (request,) = await proxy.api("sessions/latest/requests")
    assert len(await proxy.api(f"requests/{request['id']}/body?side=reply")) < 70 << 20


async def test_words_that_look_like_the_last_event_end_nothing(proxy):
    body = wire.responses(wire.Turn("response.completed" * 2), "1", 10)

    async def quotes(request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        for event in wire.responses_events(body):
            await response.write(wire.sse(event))
            await asyncio.sleep(0.01)
        return response

    proxy.model.handler = quotes
    async with proxy.http.post(f"{proxy.url}/v1/responses", json={"input": "Hello", "stream": True}) as reply:
        assert json.dumps(body) in await reply.text()
    assert (await proxy.api("sessions/latest/requests"))[0]["state"] == "complete"
