"""Tells which request each message on a Responses WebSocket answers, and feeds it to that request's tracker.

A socket carries several streams, named by `stream_id`. They interleave, and within one the responses come in the
order in which they were asked for. Like the tracker, this does no I/O.
"""

from collections import deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from proxy.pipeline.attempt import Attempt, Steered
from proxy.pipeline.tracker import Command, Forward, Head, ReplyTracker
from rewriters.dialects.frames import ENDINGS, Frame, read_frame

_MOST_IDLE = 64
_EVENTS = "text/event-stream"


@dataclass(slots=True)
class _Stream:
    running: ReplyTracker | None = None
    waiting: deque[ReplyTracker] = field(default_factory=deque)
    steering: list[ReplyTracker] = field(default_factory=list)
    """Steering that the server may answer with a response of its own accord."""
    response: str = ""
    """The id of the latest response. It can still be steered after it has ended."""
    latest: Steered | None = None
    hidden: bool = False
    """A policy asked for the latest response, and it failed unseen."""
    interjected: bool = False
    """The client has sent something into the running response, which an error may be about."""

    def target(self) -> Steered | None:
        """The latest response, with the steering that waits for it to end."""
        waiting = (item for tracker in self.steering for item in tracker.attempt.steering)
        return self.latest and replace(self.latest, steering=(*self.latest.steering, *waiting))

    def opens(self, frame: Frame) -> bool:
        """Servers send rate limits and the like ahead of a response, and some never announce one."""
        if frame.type == "response.created":
            return not (self.running and frame.response_id == self.response)
        if self.running or not self.waiting or (self.response and frame.response_id == self.response):
            return False
        return bool(frame.response) or frame.type in ENDINGS or frame.type.startswith("response.output")


class ResponseStreams:
    def __init__(self) -> None:
        self._streams: dict[str | None, _Stream] = {}

    @property
    def busy(self) -> bool:
        """The client is waiting for a response."""
        return any(stream.running or stream.waiting for stream in self._streams.values())

    def steered(self, frame: Frame) -> tuple[str | None, Steered | None]:
        """The stream and the attempt that a message other than `response.create` is meant for."""
        for name, stream in self._streams.items():
            if stream.latest and stream.response == frame.previous_response_id:
                return name, stream.target()
        stream = self._streams.get(frame.stream_id, _Stream())
        if stream.waiting and not stream.running:
            return frame.stream_id, _steered(stream.waiting[0].attempt)
        return frame.stream_id, stream.target()

    def sent(self, name: str | None, frame: Frame, attempt: Attempt) -> list[Command]:
        """A message of the client's is about to go upstream."""
        stream, tracker = self._stream(name), ReplyTracker(attempt)
        tracker.forwarding()
        if frame.type not in ("response.create", "response.steer"):
            stream.interjected = True
            return tracker.stopped(200)
        if frame.type == "response.steer":
            stream.steering.append(tracker)
            return []
        stream.waiting.append(tracker)
        return [] if stream.running else _stop(stream.steering)

    def retried(self, tracker: ReplyTracker) -> None:
        """A further attempt is about to go upstream."""
        frame = read_frame(tracker.attempt.client.body) or Frame()
        self._stream(frame.stream_id).waiting.appendleft(tracker)
        tracker.forwarding()

    def received(self, data: bytes) -> list[Command]:
        frame = (self._streams and read_frame(data)) or Frame()
        if (stream := self._streams.get(frame.stream_id)) is None:
            return [Forward(data)]
        status = frame.status if isinstance(frame.status, int) else 200
        if frame.type == "response.steer.failed" and stream.steering:
            return _refuse(stream.steering.pop(), 400, data)
        if frame.type == "error":
            # While a response runs, a 4xx is about whatever else the client has sent, if it has sent anything.
            aside = 400 <= status < 500
            if stream.waiting and (aside or not stream.running):
                return _refuse(stream.waiting.popleft(), status, data)
            if aside and (stream.interjected or stream.steering):
                stream.interjected = False
                return [Forward(data)]
        if stream.hidden and frame.response_id == stream.response:
            return []
        commands = self._start(stream, frame) if stream.opens(frame) else []
        if (tracker := stream.running) is None:
            return [*commands, Forward(data)]
        ends = frame.type in ENDINGS or frame.type == "error"
        if ends:
            stream.running = None
            stream.hidden = bool(stream.response) and tracker.attempt.sent_back and frame.type == "error"
            tracker.may_retry &= not (stream.waiting or stream.steering)
        return commands + tracker.received(data, last=ends)

    def closed(self, status: int) -> list[Command]:
        commands: list[Command] = []
        while self._streams:
            stream = self._streams.popitem()[1]
            commands += _stop([*filter(None, [stream.running]), *stream.waiting], status)
            commands += _stop(stream.steering)
        return commands

    def _stream(self, name: str | None) -> _Stream:
        """It moves to the end, so that the streams that have been idle longest are the ones to go."""
        stream = self._streams.pop(name, None) or _Stream()
        if len(self._streams) > _MOST_IDLE:
            idle = [
                key for key, old in self._streams.items() if not (old.running or old.waiting or old.steering)
            ]
            for key in idle[:-_MOST_IDLE]:
                del self._streams[key]
        self._streams[name] = stream
        return stream

    def _start(self, stream: _Stream, frame: Frame) -> list[Command]:
        commands = stream.running.stopped() if stream.running else []
        if stream.steering:
            # One response answers all the steering so far.
            items = tuple(item for tracker in stream.steering for item in tracker.attempt.steering)
            stream.running = ReplyTracker(replace(stream.steering.pop().attempt, steering=items))
            commands += _stop(stream.steering)
        else:
            stream.running = stream.waiting.popleft() if stream.waiting else None
        if stream.running:
            stream.response, stream.latest = frame.response_id, _steered(stream.running.attempt)
            stream.hidden = stream.interjected = False
            commands += stream.running.started(Head(200, content_type=_EVENTS))
        return commands


def _steered(attempt: Attempt) -> Steered:
    return Steered(attempt.session, attempt.sent, tuple({*attempt.earlier_steering, *attempt.steering}))


def _refuse(tracker: ReplyTracker, status: int, data: bytes) -> list[Command]:
    return tracker.started(Head(status, content_type=_EVENTS)) + tracker.received(data, last=True)


def _stop(trackers: list[ReplyTracker], status: int = 200) -> list[Command]:
    """Take the trackers out of the list, with no more to come for them."""
    commands = [command for tracker in trackers for command in tracker.stopped(status)]
    trackers.clear()
    return commands
