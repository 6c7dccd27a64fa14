"""Reads the few fields that say what a message on a Responses WebSocket is, in either direction."""

from msgspec import Struct, json

from rewriters.scan import Unreadable, decode_with

ENDINGS = ("response.completed", "response.failed", "response.incomplete")


class _Response(Struct, gc=False):
    id: str | None = None


class Frame(Struct, gc=False):
    type: str = ""
    stream_id: str | None = None
    previous_response_id: str | None = None
    response: _Response | None = None
    status: int | str | None = None

    @property
    def response_id(self) -> str:
        return (self.response and self.response.id) or ""


_FRAME = json.Decoder(Frame)


def read_frame(data: bytes) -> Frame | None:
    try:
        return decode_with(_FRAME, data)
    except Unreadable:
        return None
