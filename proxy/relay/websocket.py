"""Moves the messages of one WebSocket. On a model endpoint, each of the client's is admitted first."""

import asyncio
import time
from contextlib import suppress

from msgspec import json
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from ledger.recovery.outcomes import CLIENT_LEFT
from proxy.log import log
from proxy.pipeline.pipeline import HEAVY_BYTES, Pipeline, compute
from proxy.pipeline.streams import ResponseStreams
from proxy.pipeline.tracker import Forward, Head
from proxy.rejection import Rejection
from proxy.relay.headers import RawHeaders, end_to_end
from proxy.relay.inbound import Inbound, respond
from proxy.relay.upstream import Upstream, explain
from rewriters.dialects import dialect_for
from rewriters.dialects.dialect import Dialect
from rewriters.dialects.frames import Frame, read_frame
from rewriters.pins.splice import splice

_HANDSHAKE = b"sec-websocket-"
_NO_STATUS, _ABNORMAL = 1005, 1006
_LAST_STEP_SECONDS = 10


def _raw(headers: list[tuple[str, str]]) -> RawHeaders:
    return [(name.lower().encode("latin-1"), value.encode("latin-1", "replace")) for name, value in headers]


class SocketRelay:
    def __init__(self, inbound: Inbound, pipeline: Pipeline, upstream: Upstream) -> None:
        self.inbound, self.pipeline, self.upstream = inbound, pipeline, upstream
        self._dialect = dialect_for(inbound.path)
        self._streams = ResponseStreams()
        self._admitting = self._passing = self._left = self._ending = False
        self._unanswered = CLIENT_LEFT
        """The status of the requests that are open when the socket ends. It says which side went first."""
        self._binary = False
        """The upstream's latest message was binary, and is passed on as that."""

    @property
    def busy(self) -> bool:
        return self._admitting or self._streams.busy or self._passing

    async def run(self) -> None:
        await self.inbound.receive()
        server = await self._connect()
        if server is None:
            return
        up, down = asyncio.create_task(self._up(server)), asyncio.create_task(self._down(server))
        try:
            done, _ = await asyncio.wait((up, down), return_when=asyncio.FIRST_COMPLETED)
            # A client that has gone is an OSError. Anything else is a bug, which the application logs.
            with suppress(OSError):
                done.pop().result()
        finally:
            await self._stop(up, down)
            await self.pipeline.carry_out(self._streams.closed(self._unanswered), self._deliver)
            await server.close()

    async def _stop(self, up: asyncio.Task[None], down: asyncio.Task[None]) -> None:
        """A task that is at work in the ledger may finish that step, or a request would never get its reply."""
        self._left = self._ending = True
        try:
            if at_work := [task for task, busy in ((up, self._admitting), (down, self._passing)) if busy]:
                await asyncio.wait(at_work, timeout=_LAST_STEP_SECONDS)
        finally:
            up.cancel()
            down.cancel()
        await asyncio.gather(up, down, return_exceptions=True)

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
            if self._ending:
                return None
            if data is not None:
                # If the upstream is gone, `_down` still has its last messages to deliver.
                with suppress(ConnectionClosed):
                    await server.send(data, text=text is not None)
        code, self._left = message.get("code", _NO_STATUS), True
        if code == _ABNORMAL:
            server.transport.abort()
        else:
            await server.close(1000 if code == _NO_STATUS else code, message.get("reason") or "")
        return None

    async def _admit(self, dialect: Dialect, data: bytes) -> bytes | None:
        """What goes upstream in a message's place. Nothing does if standfast itself has answered it."""
        client = self.inbound.request(dialect, data, time.perf_counter())
        # What the quick reader cannot read, the pipeline may, or else it raises the alert.
        frame = await compute(read_frame, data, heavy=len(data) > 8 * HEAVY_BYTES) or Frame("response.create")
        name, steered = frame.stream_id, None
        if frame.type != "response.create":
            # Any other message, such as steering or an interrupt, belongs to the response that it is about.
            name, steered = self._streams.steered(frame)
            if not steered:
                return data
        try:
            attempt = await self.pipeline.admit(client, steered)
        except Rejection as rejection:
            await self._send_error(dialect, frame, rejection)
            return None
        await self.pipeline.carry_out(self._streams.sent(name, frame, attempt), self._deliver)
        return splice(data, attempt.edits)

    async def _send_error(self, dialect: Dialect, frame: Frame, rejection: Rejection) -> None:
        error = dialect.error(rejection.status, rejection.code, str(rejection))
        event = {"type": "error", "status": rejection.status, **error} | (
            {"stream_id": frame.stream_id} if frame.stream_id else {}
        )
        await self.inbound.send({"type": "websocket.send", "text": json.encode(event).decode()})

    async def _down(self, server: ClientConnection) -> None:
        try:
            while not self._ending:
                self._passing = False
                message = await server.recv()
                self._passing, self._binary = True, isinstance(message, bytes)
                data = message.encode() if isinstance(message, str) else message
                commands = self._streams.received(data)
                if retry := await self.pipeline.carry_out(commands, self._deliver):
                    self._streams.retried(retry)
                    if not self._left:
                        await server.send(splice(retry.attempt.client.body, retry.attempt.edits), text=True)
        except ConnectionClosed as closed:
            self._passing, self._unanswered = True, CLIENT_LEFT if self._left else 502
            await self.pipeline.carry_out(self._streams.closed(self._unanswered), self._deliver)
            # With no close frame from the upstream the client gets none either, and so sees the break.
            if closed.rcvd and not self._left:
                code = 1000 if closed.rcvd.code == _NO_STATUS else closed.rcvd.code
                await self.inbound.send(
                    {"type": "websocket.close", "code": code, "reason": closed.rcvd.reason}
                )

    async def _deliver(self, command: Head | Forward) -> None:
        if isinstance(command, Forward) and not self._left:
            content = {"bytes": command.data} if self._binary else {"text": command.data.decode()}
            try:
                await self.inbound.send({"type": "websocket.send", **content})
            except OSError:
                self._left = True  # the commands after this one are still carried out
