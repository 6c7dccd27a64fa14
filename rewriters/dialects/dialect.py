"""What an adapter must know about its API, and the little that all of them read alike."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct

from ledger.prompt import Item, Reply, item
from rewriters.dialects import sse
from rewriters.dialects.screen import Judge, Screen
from rewriters.dialects.seam import Event, Seam
from rewriters.harnesses.harness import Harness
from rewriters.scan import Scan
from rewriters.values import mapping, objects, string, text_of

Carrier = Literal["developer", "system", "user"]

_HONOUR_DEVELOPER = (
    *(".api.openai.com", ".chatgpt.com"),
    *(".openai.azure.com", ".openai.azure.us", ".cognitiveservices.azure.com"),
)
_NATURAL_ENDS = (
    *("stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "completed", "finished"),
    *("tool_calls", "tool_call", "tool_use", "function_call", "pause_turn", "compaction"),
)


class Links(Struct, frozen=True, gc=False):
    """What a request's own fields say about its place."""

    previous: str = ""
    conversation: str = ""
    reference: str = ""
    compacts: bool = False
    truncates: bool = False
    warms: bool = False


NO_LINKS = Links()


class Dialect(ABC):
    """The defaults suit an API whose messages have a `role` and `content`, and whose body names the model."""

    name: str
    path: str
    """The usual path of its model endpoint."""
    home: str = ""
    """Where its requests go when no upstream is set, if that is not OpenAI."""
    provider: str = ""
    """The name of that upstream."""
    sign: str = ""
    """A header that only its clients send."""
    key_header: str = "authorization"
    key_variable: str = "OPENAI_API_KEY"
    headers: Mapping[str, str] = {}
    """What a request of standfast's own needs besides the key."""
    envelopes: tuple[str, ...] = ()
    """Fields that may hold the whole request."""
    array: str
    """The field that holds the conversation."""
    content: str = "content"
    """The field that holds a message's text or parts."""
    instructions: str = ""
    """The field that holds the system text, where that is no message."""
    preamble: tuple[str, ...] = ("tools", "functions")
    """The other fields that hold tools or system text."""
    text_part: str = "text"
    counter: str = ""
    """The path under the model endpoint that counts a request's tokens."""
    chains: bool = False
    """A request can refer to an earlier response in place of the history."""
    chain_field: str = ""
    """The field that names that response, where it may be pointed at another one: the gate's last attempt."""
    resends_instructions: bool = False
    """The server keeps no system text along a chain, so each request brings its own."""
    merges_attempts: bool = True
    """A client keeps a joined stream as one message, and not as an element for each attempt."""
    has_developer_role: bool = True
    has_system_carrier: bool = True
    prefills: bool = True
    """The model continues an assistant message that ends the request."""
    last_event: re.Pattern[bytes]
    """Found in the event that ends a stream."""

    @abstractmethod
    def serves(self, path: str) -> bool: ...

    @abstractmethod
    def items(self, element: dict[str, Any], harness: Harness) -> list[Item]:
        """The items in what `element` gives. It must take any JSON without raising."""

    @abstractmethod
    def reply(self, body: dict[str, Any]) -> Reply: ...

    @abstractmethod
    def assemble(self, events: Iterable[Event]) -> tuple[dict[str, Any], bool]:
        """A stream as the body that `reply` reads, and whether it came to its end."""

    @abstractmethod
    def default_carrier(self, upstream_host: str) -> Carrier: ...

    @abstractmethod
    def allows_another_attempt(self, scan: Scan) -> bool:
        """False if the gate's second attempt would spoil the reply that this request asks for."""

    @abstractmethod
    def output(self, scan: Scan, body: dict[str, Any]) -> list[dict[str, Any]]:
        """A reply that ends a turn, as the elements that a client would add to this request's history."""

    @abstractmethod
    def seam(self) -> Seam: ...

    @abstractmethod
    def screen(self, judge: Judge) -> Screen: ...

    def counts(self, path: str) -> bool:
        """Whether this is its endpoint for counting a request's tokens."""
        model_path, _, last = path.rpartition("/")
        return last == self.counter and self.serves(model_path)

    def owns(self, path: str) -> bool:
        """Whether a path is one of those around its model endpoint, such as for fetching a response."""
        return False

    def home_of(self, path: str) -> str:
        """The base URL for a path that its provider serves on another host than `home`."""
        return ""

    def path_for(self, model: str, like: str) -> str:
        """The path for a request of standfast's own, beside the model endpoint `like`."""
        return like

    def model(self, scan: Scan, path: str) -> str:
        return string(scan.field("model"))

    def streams(self, scan: Scan, path: str) -> bool:
        return scan.field("stream") is True

    def system_text(self, scan: Scan) -> str:
        """The text in the field for instructions."""
        return text_of(scan.field(self.instructions))

    def tools(self, listed: object) -> Iterator[tuple[str, str]]:
        """The name and the description of each tool on offer."""
        for tool in objects(listed):
            if tool.get("type") == "namespace":
                yield from self.tools(tool.get("tools"))
            else:
                inner = mapping(tool.get("function") or tool.get("custom")) or tool
                yield string(inner.get("name")) or string(tool.get("type")), string(inner.get("description"))

    def element(self, scan: Scan, index: int) -> dict[str, Any]:
        """An element of the conversation in the usual shape: with `content`, and `assistant` for the model's role."""
        return mapping(scan.element(index))

    def spelled(self, elements: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Elements of the usual shape as the API spells them."""
        return elements

    def opening(self, scan: Scan, index: int) -> int:
        """Where one message may fill several elements: the first of those that this one belongs with."""
        return index

    def part(self, text: str) -> dict[str, object]:
        return {"type": self.text_part, "text": text}

    def result(self, call: Event, text: str) -> Event | None:
        """The element that says a call has failed, if the server can keep a call that the client never got."""
        return None

    def links(self, scan: Scan, path: str) -> Links:
        return NO_LINKS

    def payloads(self, stream: bytes) -> list[bytes]:
        """The data of the events that `assemble` needs."""
        return sse.payloads(stream)

    def takes_only_results(self, scan: Scan) -> bool:
        """Whether the server is in the middle of its own work, so that no message may follow the results."""
        return False

    def message(self, role: str, text: str) -> dict[str, object]:
        return {"role": role, "content": text}

    def request(self, model: str, system: str, messages: list[dict[str, object]]) -> dict[str, object]:
        """A request of standfast's own. It has few fields, since local servers and new models refuse some."""
        if self.instructions:
            return {"model": model, self.instructions: system, self.array: messages}
        return {"model": model, self.array: [self.message("system", system), *messages]}

    def error(self, status: int, code: str, message: str) -> dict[str, object]:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def credential(header: str, key: str) -> str:
    """A key as this header holds it."""
    return f"Bearer {key}" if header == "authorization" else key


def honours_developer(host: str) -> bool:
    """Elsewhere a developer message may be refused or, worse, dropped without a word."""
    return f".{host}".endswith(_HONOUR_DEVELOPER)


def spoken(text: str) -> list[Item]:
    """An assistant message, without the thinking that some servers put first and some clients take out."""
    if text.lstrip().startswith("<think>") and "</think>" in text:
        text = text.partition("</think>")[2].lstrip()
    return [item("assistant", text)] if text.strip() else []


def state_after(reason: object) -> Literal["complete", "incomplete", "failed"]:
    """Servers have many words for cutting a reply short, so only a known finish reason counts as complete."""
    word = string(reason).lower()
    if not word or word in _NATURAL_ENDS:
        return "complete"
    return "failed" if "error" in word else "incomplete"


def is_prose(output_format: object) -> bool:
    """A schema's single value, unlike prose, cannot be added to."""
    return bool(mapping(output_format).get("type", "text") == "text")


def error_text(error: object) -> str:
    found = mapping(error)
    return (
        string(error)
        or " ".join(filter(None, (string(found.get("code")), string(found.get("message")))))
        or "error"
    )
