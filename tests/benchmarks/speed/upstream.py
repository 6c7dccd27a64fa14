"""A model that costs next to nothing, in a process of its own: Responses, Chat and WebSocket.

A reply is one event, a pause, and the rest at once. The model `paced` instead sends a word every `PACE`
seconds, and each word is the time at which it left, by the clock that all processes share.
"""

import asyncio
import itertools
import json
import multiprocessing
import socket
import ssl
import time
from contextlib import contextmanager
from types import SimpleNamespace

import uvloop
from aiohttp import web

WORDS = ["Now ", "for ", "the ", "following ", "file. "] * 4
TEXT = "".join(WORDS)
PACE, PACED_WORDS = 0.01, 50
_PAUSE = 0.002
_SERIAL, _WORD = b"@serial@", b"@word@"
_serials = itertools.count()


def _responses():
    part = {"type": "output_text", "text": TEXT, "annotations": []}
    item = {"type": "message", "id": "msg_@serial@", "role": "assistant", "status": "completed"}
    head = {"id": "resp_@serial@", "object": "response", "created_at": 1, "model": "prompt"}
    usage = {"input_tokens": 1000, "output_tokens": 20, "total_tokens": 1020}
    whole = head | {"status": "completed", "output": [item | {"content": [part]}], "usage": usage}
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    events = [
        {"type": "response.created", "response": head | {"status": "in_progress", "output": []}},
        {"type": "response.output_text.delta", **place, "delta": "@word@"},
        {"type": "response.output_item.done", "output_index": 0, "item": whole["output"][0]},
        {"type": "response.completed", "response": whole},
    ]
    return [(event["type"], json.dumps(event | {"sequence_number": 0}).encode()) for event in events]


def _chat():
    head = {"id": "chatcmpl-@serial@", "object": "chat.completion.chunk", "created": 1, "model": "prompt"}
    deltas = [({"role": "assistant", "content": "So. "}, None), ({"content": "@word@"}, None), ({}, "stop")]
    chunks = [head | {"choices": [{"index": 0, "delta": d, "finish_reason": end}]} for d, end in deltas]
    return [b"data: %b\n\n" % json.dumps(chunk).encode() for chunk in chunks] + [b"data: [DONE]\n\n"]


_MESSAGES = [data for _, data in _responses()]
_STREAMS = {
    "/v1/responses": [b"event: %b\ndata: %b\n\n" % (kind.encode(), data) for kind, data in _responses()],
    "/v1/chat/completions": _chat(),
}


async def _bursts(events, paced):
    serial = b"%012d" % next(_serials)
    first, word, *last = (event.replace(_SERIAL, serial) for event in events)
    yield [first]
    for _ in range(PACED_WORDS if paced else 0):
        await asyncio.sleep(PACE)
        yield [word.replace(_WORD, b"~%d~" % time.monotonic_ns())]
    await asyncio.sleep(_PAUSE)
    yield [word.replace(_WORD, text.encode()) for text in WORDS] + last


async def _stream(request):
    paced = False
    async for chunk in request.content.iter_any():
        paced = paced or (request.content.total_bytes < 100_000 and b'"paced"' in chunk)
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    async for burst in _bursts(_STREAMS[request.path], paced):
        await response.write(b"".join(burst))
    return response


async def _socket(request):
    connection = web.WebSocketResponse(max_msg_size=0, compress=False)
    await connection.prepare(request)
    async for message in connection:
        async for burst in _bursts(_MESSAGES, '"paced"' in message.data):
            for event in burst:
                await connection.send_str(event.decode())
    return connection


def _serve(listener, certificate):
    app, context = web.Application(), None
    app.add_routes([*(web.post(path, _stream) for path in _STREAMS), web.get("/v1/responses", _socket)])
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
    loop = uvloop.new_event_loop()
    web.run_app(app, sock=listener, ssl_context=context, print=None, loop=loop, handler_cancellation=True)


@contextmanager
def upstream(certificate=None):
    """Gives something with a `url`. With a file that holds a key and a certificate, it speaks TLS."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=(listener, certificate))
        process.start()
        port = listener.getsockname()[1]
    try:
        yield SimpleNamespace(url=f"{'https' if certificate else 'http'}://127.0.0.1:{port}")
    finally:
        process.kill()
        process.join()
