"""Anthropic's Messages API."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from ledger.prompt import Item, Reply, Usage, item
from rewriters.dialects.dialect import Carrier, Dialect, Links, error_text, spoken
from rewriters.harnesses.harness import GENERIC, Harness
from rewriters.scan import Scan
from rewriters.values import as_text, mapping, number, objects, parts_of, string, text_of

_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
}
# Other APIs have a /messages too, such as the Assistants API's threads.
_PATH = re.compile(r"(?:^|/v1|/anthropic)/messages$")


class Messages(Dialect):
    name = "messages"
    array = "messages"
    instructions = "system"
    chains = True
    has_developer_role = False
    last_event = re.compile(rb'"message_stop"')

    def serves(self, path: str) -> bool:
        return bool(_PATH.search(path))

    def default_carrier(self, upstream_host: str) -> Carrier:
        return "user"

    def error(self, status: int, code: str, message: str) -> dict[str, object]:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}

    def message(self, role: str, text: str) -> dict[str, object]:
        return {"role": role, "content": [{"type": "text", "text": text}]}

    def links(self, scan: Scan, path: str) -> Links:
        return Links(
            previous=string(mapping(scan.field("thread")).get("previous_message_id")),
            compacts=mapping(scan.field("compaction")).get("type") == "summarize",
        )

    def items(self, element: dict[str, Any], harness: Harness) -> list[Item]:
        content, role = element.get("content"), element.get("role")
        blocks = objects(content)
        # A block with no content is a compaction that failed and changes nothing.
        items = [
            item("compaction", as_text(b["content"]))
            for b in blocks
            if b.get("type") == "compaction" and b.get("content")
        ]
        if role == "assistant":
            calls = [_call(block) for block in blocks if block.get("type") == "tool_use"]
            return items + spoken(text_of(content, "")) + calls
        if role != "user":
            return [item("system", text_of(content))]
        items += [
            harness.read_result(_result(block)) for block in blocks if block.get("type") == "tool_result"
        ]
        parts = parts_of(content)
        return items + harness.read_user(parts, element) if any(parts) or not items else items

    def reply(self, body: dict[str, Any]) -> Reply:
        if body.get("type") == "error" or body.get("error"):
            return Reply("failed", error=error_text(body.get("error")))
        items = tuple(self.items(body | {"role": "assistant"}, GENERIC))
        used = mapping(body.get("usage"))
        cached = number(used.get("cache_read_input_tokens"))
        total = number(used.get("input_tokens")) + cached + number(used.get("cache_creation_input_tokens"))
        stop = body.get("stop_reason")
        ends_turn = stop in ("end_turn", "stop_sequence", None) and not any(
            found.role == "call" for found in items
        )
        cut = stop in ("max_tokens", "model_context_window_exceeded")
        usage = Usage(total, cached, number(used.get("output_tokens")))
        return Reply("incomplete" if cut else "complete", string(body.get("id")), items, usage, ends_turn)

    def streamed_reply(self, events: Iterable[dict[str, Any]]) -> Reply:
        message: dict[str, Any] = {}
        content = StreamedContent()
        ended = False
        for event in events:
            content.take(event)
            match event.get("type"):
                case "error":
                    return self.reply(event)
                case "message_start":
                    message = mapping(event.get("message"))
                case "message_delta":
                    counted = {
                        key: value for key, value in mapping(event.get("usage")).items() if value is not None
                    }
                    delta = mapping(event.get("delta"))
                    message = message | delta | {"usage": mapping(message.get("usage")) | counted}
                case "message_stop":
                    ended = True
        # A call's arguments stay the text that the model wrote, even if the stream broke within them.
        reply = self.reply(message | {"content": content.blocks(read_input=str)})
        return reply if ended else Reply("open", reply.id, reply.items, reply.usage)


class StreamedContent:
    """Puts a message's content blocks together from its stream."""

    def __init__(self) -> None:
        self._blocks: dict[int, dict[str, Any]] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}
        self._citations: dict[int, list[object]] = {}

    def take(self, event: dict[str, Any]) -> None:
        index, delta = number(event.get("index")), mapping(event.get("delta"))
        if event.get("type") == "content_block_start":
            self._blocks[index] = mapping(event.get("content_block"))
        elif event.get("type") == "content_block_delta" and index in self._blocks:
            if "citation" in delta:
                self._citations.setdefault(index, []).append(delta["citation"])
            for key in delta.keys() - {"type", "citation"}:
                self._pieces.setdefault((index, key), []).append(string(delta[key]))

    def blocks(self, read_input: Callable[[str], object]) -> list[dict[str, Any]]:
        blocks = {index: dict(block) for index, block in self._blocks.items()}
        for index, citations in self._citations.items():
            blocks[index]["citations"] = [*objects(blocks[index].get("citations")), *citations]
        for (index, key), pieces in self._pieces.items():
            if key != "partial_json":
                blocks[index][key] = string(blocks[index].get(key)) + "".join(pieces)
            elif any(pieces):
                blocks[index]["input"] = read_input("".join(pieces))
        return list(blocks.values())


def _call(block: dict[str, Any]) -> Item:
    return item(
        "call", as_text(block.get("input")), call_id=string(block.get("id")), tool=string(block.get("name"))
    )


def _result(block: dict[str, Any]) -> Item:
    failed = block.get("is_error")
    call_id = string(block.get("tool_use_id"))
    return item(
        "result",
        as_text(block.get("content")),
        call_id=call_id,
        is_error=failed if isinstance(failed, bool) else None,
    )


DIALECT = Messages()
