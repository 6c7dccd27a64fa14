"""Clients and upstreams that speak HTTP in unusual ways get through as they would without the proxy."""

import asyncio
import gzip
import json
import re

import pytest
from aiohttp import web

from proxy.addresses import host_and_port
from tests.support import wire
from tests.support.wire import Turn

ASKS = {"model": "m", "messages": [{"role": "user", "content": "Hello. " * 50}]}
H2C = b"connection: Upgrade, HTTP2-Settings\r\nupgrade: h2c\r\nhttp2-settings: AAMAAABk\r\n"


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("body_comes_later", [False, True])
@pytest.mark.parametrize("offer", [H2C, b"connection: upgrade\r\nupgrade: TLS/1.2\r\n"], ids=["h2c", "TLS"])
async def test_a_post_that_offers_an_upgrade_is_forwarded_whole(proxy, offer, body_comes_later, chunked):
    body = json.dumps(ASKS).encode()
    framing = b"transfer-encoding: chunked" if chunked else b"content-length: %d" % len(body)
    head = b"POST /v1/chat/completions?a=b HTTP/1.1\r\nhost: %b\r\n%b%b\r\n" % (
        proxy.url.removeprefix("http://").encode(),
        offer,
        framing,
    )
    sent = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body) if chunked else body
    reader, writer = await asyncio.open_connection(*host_and_port(proxy.url))
    for last_header in (b"", b"connection: close\r\n"):
        if body_comes_later:
            writer.write(head + last_header + b"expect: 100-continue\r\n\r\n")
            await reader.readuntil(b"100 Continue\r\n\r\n")
            writer.write(sent)
        else:
            writer.write(head + last_header + b"\r\n" + sent)
        replied = await reader.readuntil(b"\r\n\r\n")
        assert b"Noted" in await reader.readexactly(int(re.search(rb"content-length: (\d+)", replied)[1]))
    writer.close()

    assert [(got.path, got.raw) for got in proxy.model.received] == [("/v1/chat/completions?a=b", body)] * 2
    assert not {"upgrade", "http2-settings"} & proxy.model.last.headers.keys()


async def test_a_reply_with_its_length_given_twice_reaches_the_client(proxy):
    reply = json.dumps(wire.WHOLE["chat"](Turn("Noted."), "1", 9)).encode()

    async def repeats(request):
        await request.read()
        lengths = b"content-length: %d\r\n" % len(reply) * 2
        request.transport.write(
            b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n%b\r\n%b" % (lengths, reply)
        )
        request.transport.close()
        return web.Response()

    proxy.model.handler = repeats
    async with proxy.http.post(f"{proxy.url}/v1/chat/completions", json=ASKS) as got:
        assert (got.status, await got.read()) == (200, reply)


@pytest.mark.parametrize("gate", ["warn", "enforce"])
@pytest.mark.parametrize("coding", ["utf-8", "none", "gzip, UTF-8"])
async def test_a_reply_whose_encoding_names_no_coding_passes_and_is_read(start, coding, gate):
    proxy, whole = await start(gate=gate), wire.WHOLE["chat"](Turn("Noted."), "1", 77)
    stream = b"".join(wire.sse(event) for event in wire.EVENTS["chat"](whole))
    sent = gzip.compress(stream) if "gzip" in coding else stream
    headers = {"content-type": "text/event-stream", "content-encoding": coding}
    proxy.model.script.append(web.Response(body=sent, headers=headers))
    asks = ASKS | {
        "stream": True,
        "messages": [{"role": "user", "content": "Finish only when pytest passes."}],
    }

    async with proxy.http.post(f"{proxy.url}/v1/chat/completions", json=asks, auto_decompress=False) as got:
        # The gate reads a stream event by event, and passes it on decoded.
        assert await got.read() == (sent if "content-encoding" in got.headers else stream)
    assert (await proxy.api("sessions/latest/requests"))[0]["usage"]["input"] == 77
