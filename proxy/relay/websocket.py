"""Relays one WebSocket. On a model endpoint, each request message goes through the pipeline."""

import asyncio
import time
from contextlib import suppress

from msgspec import json
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from proxy.log import log
from proxy.pipeline.attempt import CLIENT_LEFT, Attempt, UpstreamReply
from proxy.pipeline.pipeline import HEAVY_BYTES, Pipeline, Refused, compute
from proxy.rejection import Rejection
from proxy.relay.headers import RawHeaders, end_to_end
from proxy.relay.inbound import Inbound, refusal, respond
from proxy.relay.lanes import Frame, Lanes, read_frame
from proxy.relay.upstream import Upstream, explain
from rewriters.dialects import dialect_for
from rewriters.dialects.dialect import Dialect
from rewriters.pins.splice import splice

_HANDSHAKE = b"sec-websocket-"
_NO_STATUS, _ABNORMAL = 1005, 1006


def _raw(headers: list[tuple[str, str]]) -> RawHeaders:
    return [(name.lower().encode("latin-1"), value.encode("latin-1", "replace")) for name, value in headers]


class SocketRelay:
    def __init__(self, inbound: Inbound, pipeline: Pipeline, upstream: Upstream) -> None:
        self.inbound, self.pipeline, self.upstream = inbound, pipeline, upstream
        self._dialect = dialect_for(inbound.path)
        self._lanes = Lanes(pipeline, self._forward)
        self._server: ClientConnection | None = None
        self._admitting = self._passing = False

    @property
    def busy(self) -> bool:
        return self._admitting or self._lanes.busy or self._passing

    async def run(self) -> None:
        await self.inbound.receive()
        server = self._server = await self._connect()
        if server is None:
            return
        up, down = asyncio.create_task(self._up(server)), asyncio.create_task(self._down(server))
        try:
            done, _ = await asyncio.wait((up, down), return_when=asyncio.FIRST_COMPLETED)
            # A client that has gone is an OSError. Anything else is a bug, which the application logs.
            with suppress(OSError):
                done.pop().result()
        finally:
            status = 502 if down.done() and not down.exception() else CLIENT_LEFT
            up.cancel()
            down.cancel()
            await asyncio.gather(up, down, return_exceptions=True)
            await self._lanes.close(status)
            await server.close()

    async def _connect(self) -> ClientConnection | None:
        """The upstream answers first, so that its refusal is the client's and the client can fall back at once."""
        inbound = self.inbound
        headers = [header for header in inbound.forwarded_headers if not header[0].startswith(_HANDSHAKE)]
        try:
            server = await self.upstream.open_socket(
                inbound.target, headers, inbound.scope.get("subprotocols", [])
            )
        except InvalidStatus as refused:
            reply = refused.response
            passed = end_to_end(_raw(list(reply.headers.raw_items())), b"content-length")
            await respond(inbound.scope, inbound.send, reply.status_code, passed, bytes(reply.body))
            return None
        except (OSError, WebSocketException, ValueError, EOFError) as error:
            message = explain(error, inbound.target)
            log.warning("%s", message)
            raise Rejection(502, "upstream_unreachable", message) from error
        assert server.response
        passed = end_to_end(_raw(list(server.response.headers.raw_items())), _HANDSHAKE, b"content-length")
        try:
            await inbound.send(
                {"type": "websocket.accept", "subprotocol": server.subprotocol, "headers": passed}
            )
        except OSError:
            await server.close()
            return None
        return server

    async def _up(self, server: ClientConnection) -> None:
        while (message := await self.inbound.receive())["type"] == "websocket.receive":
            text = message.get("text")
            data: bytes | None = message["bytes"] if text is None else text.encode()
            if self.inbound.caller:
                try:
                    await self.inbound.caller.check_message(data or b"")
                except Rejection as rejection:
                    reason = "This message names something that is not yours, or cannot be checked."
                    await self.inbound.send({"type": "websocket.close", "code": 1008, "reason": reason})
                    return await server.close(1000, rejection.code)
            if self._dialect and data:
                self._admitting = True
                data = await self._admit(self._dialect, data)
                self._admitting = False
            if data is not None:
                # If the upstream is gone, `_down` still has its last messages to deliver.
                with suppress(ConnectionClosed):
                    await server.send(data, text=text is not None)
        code = message.get("code", _NO_STATUS)
        if code == _ABNORMAL:
            server.transport.abort()
        else:
            await server.close(1000 if code == _NO_STATUS else code, message.get("reason") or "")
        return None

    async def _admit(self, dialect: Dialect, data: bytes) -> bytes | None:
        call = self.inbound.call(dialect, data, time.perf_counter())
        # What the quick reader cannot read, the pipeline may, or else it raises the alert.
        frame = await compute(read_frame, data, heavy=len(data) > 8 * HEAVY_BYTES) or Frame("response.create")
        creates = frame.type == "response.create"
        # Any other message, such as steering or an interrupt, belongs to the response that it is about.
        lane, running = (frame.stream_id, None) if creates else self._lanes.steered(frame)
        if not (creates or running):
            return data
        try:
            exchange = await self.pipeline.admit(call, running)
        except (Refused, Rejection) as error:
            await self._send_error(dialect, frame, error if isinstance(error, Rejection) else refusal())
            return None
        if creates or frame.type == "response.steer":
            await self._lanes.sent(lane, exchange, steers=not creates)
        else:
            await self.pipeline.settle(exchange, UpstreamReply(200))
        return splice(data, exchange.edits)

    async def _forward(self, exchange: Attempt) -> None:
        if self._server:
            await self._server.send(splice(exchange.client.body, exchange.edits), text=True)

    async def _send_error(self, dialect: Dialect, frame: Frame, rejection: Rejection) -> None:
        error = dialect.error(rejection.status, rejection.code, str(rejection))
        event = {"type": "error", "status": rejection.status, **error} | (
            {"stream_id": frame.stream_id} if frame.stream_id else {}
        )
        await self.inbound.send({"type": "websocket.send", "text": json.encode(event).decode()})

    async def _down(self, server: ClientConnection) -> None:
        send = self.inbound.send
        try:
            while True:
                self._passing = False
                message = await server.recv()
                self._passing = True
                data = message.encode() if isinstance(message, str) else message
                instead = await self._lanes.received(data) if self._dialect else None
                for passed in [message] if instead is None else map(bytes.decode, instead):
                    await send(
                        {"type": "websocket.send", "text" if isinstance(passed, str) else "bytes": passed}
                    )
        except ConnectionClosed as closed:
            for ending in self._lanes.held_back():
                await send({"type": "websocket.send", "text": ending.decode()})
            # With no close frame from the upstream the client gets none either, and so sees the break.
            if closed.rcvd:
                code = 1000 if closed.rcvd.code == _NO_STATUS else closed.rcvd.code
                await send({"type": "websocket.close", "code": code, "reason": closed.rcvd.reason})
