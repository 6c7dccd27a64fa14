"""Joins the streams of several attempts into one valid reply.

Every event passes at once, but for those that end an attempt: they wait until the policies have decided, and then
until the next attempt has said something. If it never does, they end the reply after all. If it does, a note to the
user may come first.
"""

from codecs import BOM_UTF8

from msgspec import json

from rewriters.dialects import sse
from rewriters.dialects.seam import SEPARATOR, Event, Seam
from rewriters.values import mapping, parsed, string


class Joiner:
    def __init__(self, seam: Seam, *, frames: bool) -> None:
        self._seam, self._frames = seam, frames
        self._held: list[bytes] = []
        self._earlier_ending: list[bytes] = []
        self._shown = bytearray()
        self._released, self._note = False, ""
        self.silent = False
        """A policy asked for this attempt, and the client has seen nothing of it."""

    @property
    def ended(self) -> bool:
        """The attempt's last event has come."""
        return self._seam.ended

    def feed(self, raw: bytes) -> list[bytes]:
        """Take one event, or one WebSocket message, and give what the client may have now."""
        if self._released:
            return [raw]
        data = data_in(raw, frames=self._frames)
        event = parsed(data.decode(errors="replace"))
        if self.silent and not self._breaks_silence(event, data):
            # What keeps the connection alive has to pass, if it is whole.
            idle = mapping(event).get("type") in self._seam.idle or (not data and sse.ends_event(raw))
            return self._show([raw]) if idle else []
        if not isinstance(event, dict):
            self._seam.ended |= data == sse.DONE
            if not (self._held or self.ended):
                return self._show([raw])
            self._held.append(raw)
            return []
        noted = self._noted(event)
        now, later = self._seam.step(event)
        self._held += [raw if later is event else self._spell(later)] if later else []
        return self._show([*noted, raw if now is event else self._spell(now)] if now else noted)

    def release(self) -> list[bytes]:
        """End the reply with the last ending that was held. Whatever follows passes as it is."""
        ending = self._earlier_ending if self.silent else self._held
        self._held, self._earlier_ending, self._released = [], [], True
        return ending

    def resume(self, note: str) -> None:
        """Another attempt follows."""
        self._held, self._earlier_ending = [], self._held
        self.silent, self._note = True, note
        self._seam.resume()

    def _noted(self, following: Event) -> list[bytes]:
        if not self._note:
            return []
        # Some clients join a reply's texts with nothing between them.
        text, self._note = f"{SEPARATOR}{self._note}{SEPARATOR}", ""
        return list(map(self._spell, self._seam.note(text, following)))

    def _breaks_silence(self, event: object, data: bytes) -> bool:
        found = mapping(event)
        self._seam.ended |= (
            data == sse.DONE or bool(found.get("error")) or found.get("type") in self._seam.failures
        )
        self.silent = self.ended or not self._seam.says(found)
        return not self.silent

    def shown(self) -> bytes:
        """The reply as the client will have it if this attempt is the last. Empty until there are two."""
        joined = self._seam.continued and not self.silent
        return bytes(self._shown) + b"".join(map(self._as_event, self._held)) if joined else b""

    def _show(self, events: list[bytes]) -> list[bytes]:
        self._shown += b"".join(map(self._as_event, events))
        return events

    def _as_event(self, raw: bytes) -> bytes:
        return sse.frame(raw) if self._frames else raw

    def _spell(self, event: Event) -> bytes:
        return spell(event, frames=self._frames)


def data_in(raw: bytes, *, frames: bool) -> bytes:
    """The data of one event, or of one WebSocket message."""
    return raw if frames else sse.data_of(b"\n".join(raw.removeprefix(BOM_UTF8).splitlines()))


def spell(event: Event, *, frames: bool) -> bytes:
    name, data = string(event.get("type")).encode(), json.encode(event)
    return data if frames else (b"event: %b\n" % name if name else b"") + b"data: %b\n\n" % data
