"""The scripted upstream: a real server on loopback that speaks every API and says what it is told to."""

import json
import re
import secrets
from collections import deque
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.support import wire
from tests.support.wire import Turn

PIN = re.compile(r"<standfast .*?</standfast>", re.DOTALL)
LARGEST = 256 << 20


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def pins_in(value):
    return [pin for text in strings(value) for pin in PIN.findall(text)]


@dataclass
class Received:
    """A request as the model got it."""

    path: str
    headers: dict
    raw: bytes
    held: list = field(default_factory=list)
    """The items that the server itself put first, for a chained request."""

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def request(self):
        """The body, out of Code Assist's envelope."""
        return self.body.get("request", self.body)

    @property
    def items(self):
        items = next(
            (self.request[key] for key in ("input", "messages", "contents") if key in self.request), []
        )
        return [{"role": "user", "content": items}] if isinstance(items, str) else items

    @property
    def context(self):
        request = self.request
        system = request.get("system") or request.get("systemInstruction")
        return [system, request.get("instructions"), *self.held, *self.items]

    @property
    def pins(self):
        return pins_in(self.context)

    @property
    def text(self):
        """Everything that the model can read."""
        return "\n".join(strings(self.context))


class Model:
    """Answers with what is queued in `script`, then with `decide(received)`.

    Either may give a `Turn`, a string, or an aiohttp response. `handler` replaces all of this with a test's own.
    """

    def __init__(self):
        self.url = ""
        self.received = []
        self.script = deque()
        self.decide = lambda received: f"Noted, and carrying on with step {len(self.received)}."
        self.handler = None
        self._stored = {}

    @property
    def last(self):
        return self.received[-1]

    async def handle(self, request):
        return await (self.handler or self.answer)(request)

    async def answer(self, request):
        if request.headers.get("upgrade", "").lower() == "websocket":
            return await self._socket(request)
        if request.path.endswith((":generateContent", ":streamGenerateContent")):
            return await self._generate(request)
        path = request.path.removesuffix("/compact")
        dialect = next(
            (name for name, known in wire.PATHS.items() if path.endswith(known.removeprefix("/v1"))), None
        )
        if not dialect or request.method != "POST":
            raise web.HTTPNotFound
        body = self.reply(dialect, request, await request.read())
        if isinstance(body, web.StreamResponse):
            return body
        if not self.last.body.get("stream"):
            return web.json_response(body)
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        for event in wire.EVENTS[dialect](body):
            await response.write(wire.sse(event))
        return response

    async def _generate(self, request):
        """Gemini's API, where the URL asks for a stream and for its form."""
        body = self.reply("gemini", request, await request.read())
        if isinstance(body, web.StreamResponse):
            return body
        streams = request.path.endswith(":streamGenerateContent")
        events = wire.gemini_events(body) if streams else [body]
        if "request" in self.last.body:
            events = [{"response": event, "traceId": body["responseId"]} for event in events]
        if not streams:
            return web.json_response(events[0])
        if request.query.get("alt") == "sse":
            kind, chunks = "text/event-stream", [wire.sse(event).replace(b"\n", b"\r\n") for event in events]
        else:
            listed = [
                ",\r\n" * bool(index) + json.dumps(event, indent=2) for index, event in enumerate(events)
            ]
            kind, chunks = "application/json", [text.encode() for text in ("[", *listed, "\n]")]
        response = web.StreamResponse(headers={"content-type": kind})
        await response.prepare(request)
        for chunk in chunks:
            await response.write(chunk)
        return response

    def reply(self, dialect, request, raw):
        """Note a request, and give the whole reply to it."""
        received = Received(request.path_qs, {k.lower(): v for k, v in request.headers.items()}, raw)
        body = received.body
        chain = body.get("previous_response_id") or body.get("conversation")
        received.held = self._stored.get(chain, [])
        self.received.append(received)
        if body.get("generate") is False:
            turn = Turn()
        else:
            turn = self.script.popleft() if self.script else self.decide(received)
        if isinstance(turn, web.StreamResponse):
            return turn
        turn = Turn(turn) if isinstance(turn, str) else turn
        reply = wire.WHOLE[dialect](turn, secrets.token_hex(8), turn.input_tokens or len(received.text) // 4)
        if dialect == "responses":
            self._stored[reply["id"]] = self._stored[body.get("conversation", "")] = [
                *received.held,
                *received.items,
                *reply["output"],
            ]
        return reply

    async def _socket(self, request):
        socket = web.WebSocketResponse(max_msg_size=LARGEST)
        await socket.prepare(request)
        async for message in socket:
            frame = json.loads(message.data) if message.type == WSMsgType.TEXT else {}
            if frame.get("type") != "response.create":
                continue
            reply = self.reply("responses", request, message.data.encode())
            lane = {"stream_id": frame["stream_id"]} if "stream_id" in frame else {}
            if isinstance(reply, web.Response):
                await socket.send_json(
                    {"type": "error", "status": reply.status, **json.loads(reply.text), **lane}
                )
                continue
            for event in wire.responses_events(reply):
                await socket.send_json(event | lane)
        return socket


def refusal(status, message, code=None):
    return web.json_response(
        {"error": {"message": message, "type": "invalid_request_error", "code": code}}, status=status
    )


@asynccontextmanager
async def scripted_model(ssl_context=None):
    model, app = Model(), web.Application(client_max_size=LARGEST)
    app.router.add_route("*", "/{path:.*}", model.handle)
    runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=ssl_context).start()
    model.url = f"http{'s' * bool(ssl_context)}://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield model
    finally:
        await runner.cleanup()
