"""Follows the responses on one WebSocket. Lanes interleave; within one, responses come in the order asked."""

import time
from collections import deque
from dataclasses import dataclass, field

from msgspec import DecodeError, Struct, json

from proxy.pipeline.exchange import Exchange
from proxy.pipeline.pipeline import Pipeline
from proxy.relay.tap import Tap
from rewriters.dialects import sse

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
        return _FRAME.decode(data)
    except (DecodeError, RecursionError, UnicodeDecodeError):
        return None


@dataclass(slots=True)
class Turn:
    exchange: Exchange
    tap: Tap
    response: str = ""


@dataclass(slots=True)
class _Lane:
    running: Turn | None = None
    waiting: deque[Turn] = field(default_factory=deque)
    steering: list[Turn] = field(default_factory=list)
    """Steering that the server may answer with a response of its own accord."""
    last: Turn | None = None


class Lanes:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._lanes: dict[str | None, _Lane] = {}

    def steered(self, frame: Frame) -> tuple[str | None, Exchange | None]:
        """The lane and the exchange that a steering message is meant for."""
        for name, lane in self._lanes.items():
            turn = lane.running or lane.last
            if turn and turn.response == frame.previous_response_id:
                return name, turn.exchange
        lane = self._lanes.get(frame.stream_id, _Lane())
        turn = lane.running or next(iter(lane.waiting), None) or lane.last
        return frame.stream_id, turn.exchange if turn else None

    async def sent(self, name: str | None, exchange: Exchange, *, steers: bool) -> None:
        lane = self._lanes.setdefault(name, _Lane())
        turn = Turn(exchange, Tap(exchange.call.dialect, 200, "text/event-stream"))
        if steers:
            lane.steering.append(turn)
        else:
            if not lane.running:
                await self._settle_all(lane.steering)
            lane.waiting.append(turn)
        exchange.forwarded = time.perf_counter()

    async def received(self, data: bytes) -> None:
        """Take a message from the upstream. A response is in the ledger before its last one is passed on."""
        frame = read_frame(data) or Frame()
        lane = self._lanes.get(frame.stream_id)
        if lane is None:
            return
        if frame.type == "error" and lane.waiting:
            turn: Turn | None = lane.waiting.popleft()
        else:
            if frame.type == "response.created" or (
                not lane.running and lane.waiting and "steer" not in frame.type
            ):
                await self._start(lane, frame)
            turn = lane.running
        if turn is None:
            return
        turn.tap.feed(b"".join(sse.frame(data)))
        if frame.type in _ENDINGS or (frame.type == "error" and turn is not lane.running):
            lane.running = None if turn is lane.running else lane.running
            status = frame.status if frame.type == "error" and isinstance(frame.status, int) else None
            await self._pipeline.settle(turn.exchange, turn.tap.answer(status))
            lane.last = turn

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
