"""The error that standfast itself answers a request with."""

from msgspec import json

from rewriters.dialects import error_body


class Rejection(Exception):
    """The message names cause and remedy, and goes to the client in its dialect's shape."""

    def __init__(
        self, status: int, code: str, message: str, headers: list[tuple[bytes, bytes]] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, headers or []

    def body(self, path: str) -> bytes:
        return json.encode(error_body(path, self.status, self.code, str(self)))
