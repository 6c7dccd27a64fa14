"""What an adapter must know about its API, and the little that all of them read alike."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ledger.prompt import Item, Reply, item
from rewriters.harnesses.harness import Harness
from rewriters.scan import Scan
from rewriters.values import mapping, string

Carrier = Literal["developer", "system", "user"]


@dataclass(frozen=True, slots=True)
class Links:
    """What a request's own fields say about its place."""

    previous: str = ""
    conversation: str = ""
    reference: str = ""
    compacts: bool = False
    truncates: bool = False
    warms: bool = False


class Dialect(ABC):
    name: str
    array: str
    """The field that holds the conversation."""
    instructions: str = ""
    """The field that holds the system text, where that is no message."""
    text_part: str = "text"
    chains: bool = False
    """A request can refer to an earlier response in place of the history."""
    has_developer_role: bool = True
    prefills: bool = True
    """The model continues an assistant message that ends the request."""
    last_event: re.Pattern[bytes]
    """Found in the event that ends a stream."""

    @abstractmethod
    def serves(self, path: str) -> bool: ...

    @abstractmethod
    def items(self, element: dict[str, Any], harness: Harness) -> list[Item]:
        """The items in one element of the conversation. It must take any JSON without raising."""

    @abstractmethod
    def reply(self, body: dict[str, Any]) -> Reply: ...

    @abstractmethod
    def streamed_reply(self, events: Iterable[dict[str, Any]]) -> Reply: ...

    @abstractmethod
    def default_carrier(self, upstream_host: str) -> Carrier: ...

    def links(self, scan: Scan, path: str) -> Links:
        return Links()

    def worth_reading(self, event: bytes) -> bool:
        """Whether `streamed_reply` needs this event's data."""
        return True

    def message(self, role: str, text: str) -> dict[str, object]:
        return {"role": role, "content": text}

    def error(self, status: int, code: str, message: str) -> dict[str, object]:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def spoken(text: str) -> list[Item]:
    """An assistant message, without the thinking that some servers put first and some clients take out."""
    if text.lstrip().startswith("<think>") and "</think>" in text:
        text = text.partition("</think>")[2].lstrip()
    return [item("assistant", text)] if text.strip() else []


def error_text(error: object) -> str:
    found = mapping(error)
    return (
        string(error)
        or " ".join(filter(None, (string(found.get("code")), string(found.get("message")))))
        or "error"
    )
