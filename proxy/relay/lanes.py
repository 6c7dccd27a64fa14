"""Follows the responses on one WebSocket. Lanes interleave; within one, responses come in the order asked."""

import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from msgspec import Struct, json

from proxy.pipeline.attempt import Attempt, Running, UpstreamReply
from proxy.pipeline.pipeline import Pipeline
from proxy.relay.tap import Tap
from rewriters.dialects import sse
from rewriters.gate.joining import Joiner, joiner_for
from rewriters.scan import Unreadable, decode_with

_MOST_LANES = 64
"""That are kept while idle."""
_ENDINGS = ("response.completed", "response.failed", "response.incomplete")


class _Response(Struct):
    id: str | None = None


class Frame(Struct):
    """The little that has to be known of every message, in either direction."""

    type: str = ""
    stream_id: str | None = None
    previous_response_id: str | None = None
    response: _Response | None = None
    status: int | str | None = None


_FRAME = json.Decoder(Frame)


def read_frame(data: bytes) -> Frame | None:
    try:
        return decode_with(_FRAME, data)
    except Unreadable:
        return None


@dataclass(slots=True)
class Turn:
    exchange: Attempt
    tap: Tap
    response: str = ""
    joiner: Joiner | None = None
    """Set where the enforcing gate may follow the response with another."""

    def trace(self) -> tuple[str, Running]:
        return self.response, Running(self.exchange.session, self.exchange.sent)


@dataclass(slots=True)
class _Lane:
    running: Turn | None = None
    waiting: deque[Turn] = field(default_factory=deque)
    steering: list[Turn] = field(default_factory=list)
    """Steering that the server may answer with a response of its own accord."""
    last: tuple[str, Running] | None = None
    """The response that ended last, which may yet be steered. Its bodies are let go."""
    given_up: str = ""
    """An attempt of the gate's that failed. The client knows nothing of that response."""

    @property
    def busy(self) -> bool:
        return bool(self.running or self.waiting)


def _opens(lane: _Lane, frame: Frame) -> bool:
    """Servers send rate limits and the like ahead of a response, and some never announce one."""
    if lane.running:
        named = frame.response.id if frame.response else None
        return frame.type == "response.created" and named != lane.running.response
    return frame.type == "response.created" or bool(
        lane.waiting
        and (frame.response or frame.type in _ENDINGS or frame.type.startswith("response.output"))
    )


def _turn(exchange: Attempt, joiner: Joiner | None) -> Turn:
    exchange.forwarded = time.perf_counter()
    return Turn(exchange, Tap(exchange.client.dialect, 200, "text/event-stream"), joiner=joiner)


class Lanes:
    def __init__(self, pipeline: Pipeline, forward: Callable[[Attempt], Awaitable[None]]) -> None:
        self._pipeline, self._forward = pipeline, forward
        self._lanes: dict[str | None, _Lane] = {}

    @property
    def busy(self) -> bool:
        """The client is waiting for a response."""
        return any(lane.busy for lane in self._lanes.values())

    def steered(self, frame: Frame) -> tuple[str | None, Running | None]:
        """The lane and the exchange that a steering message is meant for."""
        for name, lane in self._lanes.items():
            trace = lane.running.trace() if lane.running else lane.last
            if trace and trace[0] == frame.previous_response_id:
                return name, trace[1]
        lane = self._lanes.get(frame.stream_id, _Lane())
        turn = lane.running or next(iter(lane.waiting), None)
        trace = turn.trace() if turn else lane.last
        return frame.stream_id, trace[1] if trace else None

    async def sent(self, name: str | None, exchange: Attempt, *, steers: bool) -> None:
        lane = self._lanes[name] = self._lanes.pop(name, _Lane())
        if len(self._lanes) > _MOST_LANES:
            idle = [key for key, old in self._lanes.items() if not (old.busy or old.steering or old is lane)]
            for key in idle[:-_MOST_LANES]:
                del self._lanes[key]
        turn = _turn(
            exchange, joiner_for(exchange.client.dialect.name, frames=True) if exchange.gated else None
        )
        if steers:
            lane.steering.append(turn)
        else:
            if not lane.running:
                await self._settle_all(lane.steering)
            lane.waiting.append(turn)

    async def received(self, data: bytes) -> list[bytes] | None:
        """Take a message from the upstream, and give what the client gets in its place, if not the same.

        A response is in the ledger before its last message is passed on.
        """
        frame = read_frame(data) or Frame()
        lane = self._lanes.get(frame.stream_id)
        if lane is None:
            return None
        if frame.type == "error" and lane.waiting:
            return await self._refused(lane.waiting.popleft(), frame, data)
        if frame.type == "response.steer.failed" and lane.steering:
            await self._pipeline.settle(lane.steering.pop().exchange, UpstreamReply(400, data))
            return None
        if lane.given_up and frame.response and frame.response.id == lane.given_up:
            return []
        if _opens(lane, frame):
            await self._start(lane, frame)
        turn = lane.running
        if turn is None:
            return None
        turn.tap.feed(b"".join(sse.frame(data)))
        passed = turn.joiner.feed(data) if turn.joiner else None
        if turn.joiner and turn.joiner.silent and turn.joiner.ended:
            lane.running, lane.given_up = None, turn.response
            await self._pipeline.settle(turn.exchange, turn.tap.answer(502))
            return turn.joiner.release()
        if frame.type not in _ENDINGS:
            return passed
        lane.running, lane.last = None, turn.trace()
        answer = turn.tap.answer(shown=turn.joiner.shown() if turn.joiner else b"")
        # Where the client has already said what comes next, the gate has nothing to add.
        if not turn.joiner or lane.waiting or lane.steering:
            await self._pipeline.settle(turn.exchange, answer)
        elif again := await self._pipeline.settle_at_gate(turn.exchange, answer):
            turn.joiner.resume()
            lane.waiting.appendleft(_turn(again, turn.joiner))
            await self._forward(again)
            return passed
        return turn.joiner.release() if turn.joiner else None

    async def _refused(self, turn: Turn, frame: Frame, data: bytes) -> list[bytes] | None:
        turn.tap.feed(b"".join(sse.frame(data)))
        await self._pipeline.settle(
            turn.exchange, turn.tap.answer(frame.status if isinstance(frame.status, int) else None)
        )
        # The gate's own request is none of the client's business.
        return turn.joiner.release() if turn.joiner and turn.exchange.sent_back else None

    def held_back(self) -> list[bytes]:
        """For when the upstream has gone: the endings that were waiting for the gate's next attempt."""
        turns = (turn for lane in self._lanes.values() for turn in (lane.running, *lane.waiting) if turn)
        return [
            data for turn in turns if turn.joiner and turn.joiner.silent for data in turn.joiner.release()
        ]

    async def close(self, status: int) -> None:
        for lane in self._lanes.values():
            await self._settle_all([*filter(None, [lane.running]), *lane.waiting], status)
            await self._settle_all(lane.steering)

    async def _start(self, lane: _Lane, frame: Frame) -> None:
        await self._settle_all([*filter(None, [lane.running])])
        if lane.steering:
            lane.running = lane.steering.pop()
            earlier = tuple(number for turn in lane.steering for number in turn.exchange.steering)
            await self._settle_all(lane.steering)
            lane.running.exchange.steering = earlier + lane.running.exchange.steering
        else:
            lane.running = lane.waiting.popleft() if lane.waiting else None
        if lane.running and frame.response:
            lane.running.response = frame.response.id or ""

    async def _settle_all(self, turns: list[Turn], status: int | None = None) -> None:
        while turns:
            turn = turns.pop(0)
            await self._pipeline.settle(turn.exchange, turn.tap.answer(status))
