"""Joins the streams of several attempts into one valid reply.

Every event passes at once, but for those that end an attempt: they wait until the gate has decided, and then
until the next attempt has said something. If it never does, they end the reply after all.
"""

from abc import ABC, abstractmethod
from typing import Any

from msgspec import json

from rewriters.dialects import sse
from rewriters.values import mapping, number, objects, parsed, string

Event = dict[str, Any]
SEPARATOR = "\n\n"
"""Between the texts of two attempts, where they have to share one message."""
_FAILURES = ("error", "response.failed")
_IDLE = ("ping", "keepalive")


class Joiner(ABC):
    def __init__(self, *, frames: bool) -> None:
        self._frames = frames
        self._held: list[bytes] = []
        self._earlier_ending: list[bytes] = []
        self._shown = bytearray()
        self._continued = self._released = False
        self.ended = False
        """The attempt's last event has come."""
        self.silent = False
        """The gate asked for this attempt, and the client has seen nothing of it."""

    def feed(self, raw: bytes) -> list[bytes]:
        """Take one event, or one WebSocket message, and give what the client may have now."""
        if self._released:
            return [raw]
        data = raw if self._frames else sse.data_of(b"\n".join(raw.splitlines()))
        event = parsed(data.decode(errors="replace"))
        if self.silent and not self._breaks_silence(event, data):
            # What keeps the connection alive has to pass, if it is whole.
            idle = mapping(event).get("type") in _IDLE or (not data and sse.ends_event(raw))
            return self._show([raw]) if idle else []
        if not isinstance(event, dict):
            self.ended |= data == sse.DONE
            if not (self._held or self.ended):
                return self._show([raw])
            self._held.append(raw)
            return []
        now, later = self._step(event)
        self._held += [raw if later is event else self._spell(later)] if later else []
        return self._show([raw if now is event else self._spell(now)] if now else [])

    def release(self) -> list[bytes]:
        """End the reply with the last ending that was held. Whatever follows passes as it is."""
        ending = self._earlier_ending if self.silent else self._held
        self._held, self._earlier_ending, self._released = [], [], True
        return ending

    def resume(self) -> None:
        """Another attempt follows."""
        self._held, self._earlier_ending = [], self._held
        self._continued, self.silent, self.ended = True, True, False

    def _breaks_silence(self, event: object, data: bytes) -> bool:
        found = mapping(event)
        self.ended |= data == sse.DONE or bool(found.get("error")) or found.get("type") in _FAILURES
        self.silent = self.ended or not self._says(found)
        return not self.silent

    def shown(self) -> bytes:
        """The reply as the client will have it if this attempt is the last. Empty until there are two."""
        joined = self._continued and not self.silent
        return bytes(self._shown) + b"".join(map(self._as_event, self._held)) if joined else b""

    def _show(self, events: list[bytes]) -> list[bytes]:
        self._shown += b"".join(map(self._as_event, events))
        return events

    def _as_event(self, raw: bytes) -> bytes:
        return b"".join(sse.frame(raw)) if self._frames else raw

    def _spell(self, event: Event) -> bytes:
        name = string(event.get("type")).encode()
        data = json.encode(event)
        return data if self._frames else (b"event: %b\n" % name if name else b"") + b"data: %b\n\n" % data

    @abstractmethod
    def _says(self, event: Event) -> bool:
        """Read a further attempt's opening, which the client never sees. True once it is past that."""

    @abstractmethod
    def _step(self, event: Event) -> tuple[Event | None, Event | None]:
        """What to pass now and what to hold. The event itself stands for its bytes, unchanged."""


class _Responses(Joiner):
    def __init__(self, *, frames: bool) -> None:
        super().__init__(frames=frames)
        self._id = ""
        self._earlier: list[object] = []
        self._output: list[object] = []
        self._sequence = -1

    def resume(self) -> None:
        super().resume()
        self._earlier, self._output = self._earlier + self._output, []

    def _says(self, event: Event) -> bool:
        kind = string(event.get("type"))
        return "output_index" in event or kind.startswith(
            ("response.output", "response.completed", "response.incomplete")
        )

    def _step(self, event: Event) -> tuple[Event | None, Event | None]:
        kind, response = string(event.get("type")).removeprefix("response."), mapping(event.get("response"))
        self._id = self._id or string(response.get("id"))
        if kind == "output_item.done":
            self._output.append(event.get("item"))
        ends = kind in ("completed", "failed", "incomplete")
        if ends and len(objects(response.get("output"))) > len(self._output):
            self._output = list(objects(response.get("output")))
        if self._continued:
            if kind in ("created", "queued", "in_progress"):
                return None, None
            event = dict(event)
            if "output_index" in event:
                event["output_index"] = number(event["output_index"]) + len(self._earlier)
            if "sequence_number" in event:
                event["sequence_number"] = self._sequence + 1
            if response:
                event["response"] = response | {"id": self._id, "output": self._earlier + self._output}
        if ends:
            self.ended = True
            return None, event
        self._sequence = number(event["sequence_number"]) if "sequence_number" in event else self._sequence
        return event, None


class _Chat(Joiner):
    def __init__(self, *, frames: bool) -> None:
        super().__init__(frames=frames)
        self._id: object = None
        self._owed = ""

    def resume(self) -> None:
        super().resume()
        self._owed = SEPARATOR

    def _says(self, event: Event) -> bool:
        choice = next(iter(objects(event.get("choices"))), {})
        said = (value for key, value in mapping(choice.get("delta")).items() if key != "role")
        return bool(choice.get("finish_reason")) or any(said)

    def _step(self, event: Event) -> tuple[Event | None, Event | None]:
        self._id = self._id or event.get("id")
        choice = next(iter(objects(event.get("choices"))), {})
        delta = mapping(choice.get("delta"))
        if self._continued and "id" in event:
            delta = {key: value for key, value in delta.items() if key != "role"}
            if string(delta.get("content")):
                delta["content"], self._owed = self._owed + delta["content"], ""
            choice = choice and choice | {"delta": delta}
            event = event | {"id": self._id, "choices": [choice] if choice else []}
        if not self._held and not choice.get("finish_reason"):
            return event, None
        if self._held or not delta.get("content"):
            return None, event
        words = event | {"choices": [choice | {"finish_reason": None}], "usage": None}
        return words, event | {"choices": [choice | {"delta": {}}]}


class _Messages(Joiner):
    def __init__(self, *, frames: bool) -> None:
        super().__init__(frames=frames)
        self._blocks = self._earlier = 0
        self._usage: Event = {}

    def resume(self) -> None:
        super().resume()
        self._earlier = self._blocks

    def _says(self, event: Event) -> bool:
        if event.get("type") == "message_start":
            self._usage = mapping(mapping(event.get("message")).get("usage"))
        return "index" in event or event.get("type") == "message_delta"

    def _step(self, event: Event) -> tuple[Event | None, Event | None]:
        kind = event.get("type")
        self._blocks += kind == "content_block_start"
        self.ended |= kind == "message_stop"
        if self._continued:
            if "index" in event:
                event = event | {"index": number(event["index"]) + self._earlier}
            if kind == "message_delta":
                # The client has the first attempt's input tokens, and compacts by them.
                counted = {
                    key: value for key, value in mapping(event.get("usage")).items() if value is not None
                }
                event = event | {"usage": self._usage | counted}
        return (None, event) if kind in ("message_delta", "message_stop") else (event, None)


def joiner_for(dialect: str, *, frames: bool = False) -> Joiner:
    kinds: dict[str, type[Joiner]] = {"responses": _Responses, "chat": _Chat, "messages": _Messages}
    return kinds[dialect](frames=frames)
