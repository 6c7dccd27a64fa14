"""Anthropic's Messages API."""

import re
from collections.abc import Iterable
from typing import Any

from ledger.prompt import Item, Reply, Usage, item
from rewriters.dialects.dialect import (
    NO_LINKS,
    Carrier,
    Dialect,
    Links,
    error_text,
    is_prose,
    spoken,
    state_after,
)
from rewriters.dialects.names import name_in
from rewriters.dialects.screen import Judge, Screen
from rewriters.dialects.seam import Event, Seam
from rewriters.harnesses.harness import GENERIC, Harness
from rewriters.scan import Scan
from rewriters.values import as_text, mapping, number, objects, output_text, parsed, parts_of, string, text_of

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
    path = "/v1/messages"
    home = "https://api.anthropic.com/v1"
    provider = "anthropic"
    sign = "anthropic-version"
    key_header = "x-api-key"
    key_variable = "ANTHROPIC_API_KEY"
    headers = {sign: "2023-06-01"}  # noqa: RUF012
    array = "messages"
    instructions = "system"
    counter = "count_tokens"
    chains = True
    has_developer_role = False
    last_event = re.compile(rb'"message_stop"')

    def serves(self, path: str) -> bool:
        return bool(_PATH.search(path))

    def owns(self, path: str) -> bool:
        return path == "/api/hello"

    def default_carrier(self, upstream_host: str) -> Carrier:
        return "user"

    def error(self, status: int, code: str, message: str) -> dict[str, object]:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        # This code makes a client send its whole conversation again.
        details = {"details": {"error_code": code}} if code == "thread_not_found" else {}
        return {"type": "error", "error": {"type": kind, "message": message, **details}}

    def request(self, model: str, system: str, messages: list[dict[str, object]]) -> dict[str, object]:
        return super().request(model, system, messages) | {"max_tokens": 4096}

    def message(self, role: str, text: str) -> dict[str, object]:
        return {"role": role, "content": [{"type": "text", "text": text}]}

    def links(self, scan: Scan, path: str) -> Links:
        if "thread" not in scan.fields and "compaction" not in scan.fields:
            return NO_LINKS
        return Links(
            previous=name_in(mapping(scan.field("thread")).get("previous_message_id")),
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
        items += [_result(block, harness) for block in blocks if block.get("type") == "tool_result"]
        parts = parts_of(content)
        return items + harness.read_user(parts, element) if any(parts) or not items else items

    def reply(self, body: dict[str, Any]) -> Reply:
        if body.get("type") == "error" or body.get("error"):
            return Reply("failed", error=error_text(body.get("error")))
        items = tuple(self.items(body | {"role": "assistant"}, GENERIC))
        used = mapping(body.get("usage"))
        compactions = (step for step in objects(used.get("iterations")) if step.get("type") == "compaction")
        stop = body.get("stop_reason")
        ends_turn = stop in ("end_turn", "stop_sequence", None) and not any(
            found.role == "call" for found in items
        )
        usage = _usage(used, tuple(map(_usage, compactions)))
        return Reply(state_after(stop), name_in(body.get("id")), items, usage, ends_turn)

    def assemble(self, events: Iterable[Event]) -> tuple[dict[str, Any], bool]:
        message: dict[str, Any] = {}
        blocks: dict[int, dict[str, Any]] = {}
        deltas: dict[int, list[object]] = {}
        ended = False
        for event in events:
            match event.get("type"):
                case "content_block_delta":
                    if (index := number(event.get("index"))) in deltas:
                        deltas[index].append(event.get("delta"))
                case "content_block_start":
                    blocks[index := number(event.get("index"))] = mapping(event.get("content_block"))
                    deltas.setdefault(index, [])
                case "error":
                    return event, True
                case "message_start":
                    message = mapping(event.get("message"))
                case "message_delta":
                    usage = mapping(message.get("usage")) | _counted(event)
                    message = message | mapping(event.get("delta")) | {"usage": usage}
                case "message_stop":
                    ended = True
        content = [_whole(block, objects(deltas[index])) for index, block in blocks.items()]
        return message | {"content": content}, ended

    def takes_only_results(self, scan: Scan) -> bool:
        blocks: list[dict[str, Any]] = []
        for element in (mapping(scan.element(index)) for index in reversed(range(len(scan.ends)))):
            content = element.get("content")
            if element.get("role") == "assistant":
                blocks = objects(content)
                break
            if element.get("role") == "user" and text_of(content):
                break  # the client has put words here itself
        answered = {string(block.get("tool_use_id")) for block in blocks}
        return any(
            (
                block.get("type") in ("server_tool_use", "mcp_tool_use")
                and string(block.get("id")) not in answered
            )
            or (
                block.get("type") == "tool_use"
                and mapping(block.get("caller")).get("type", "direct") != "direct"
            )
            for block in blocks
        )

    def allows_another_attempt(self, scan: Scan) -> bool:
        # The client would continue a thread from the first attempt's id, and so lose the second.
        return scan.field("thread") is None and is_prose(mapping(scan.field("output_config")).get("format"))

    def output(self, scan: Scan, body: dict[str, Any]) -> list[dict[str, Any]]:
        blocks = [
            block | {"input": parsed(block["input"]) or {}} if isinstance(block.get("input"), str) else block
            for block in objects(body.get("content"))
        ]
        return [{"role": "assistant", "content": blocks}]

    def seam(self) -> Seam:
        return _Seam()

    def screen(self, judge: Judge) -> Screen:
        return _Screen(judge)

    def result(self, call: Event, text: str) -> Event:
        block = {"type": "tool_result", "tool_use_id": call.get("id"), "content": text, "is_error": True}
        return {"role": "user", "content": [block]}


def _whole(block: dict[str, Any], deltas: list[dict[str, Any]]) -> dict[str, Any]:
    """A block with what its deltas add. Only text is added: a count, say, is no part of the block."""
    for key in sorted(set().union(*deltas) - {"type"}):
        added = [delta[key] for delta in deltas if key in delta]
        if key == "citation":
            block["citations"] = [*objects(block.get("citations")), *added]
        elif texts := [text for text in added if isinstance(text, str)]:
            if key != "partial_json":
                block[key] = string(block.get(key)) + "".join(texts)
            elif any(texts):
                # A call's arguments stay the text that the model wrote, even if the stream broke within them.
                block["input"] = "".join(texts)
    return block


def _usage(used: dict[str, Any], extra: tuple[Usage, ...] = ()) -> Usage:
    """This API's `input_tokens` leaves out what was read from the cache, and what was written to it."""
    cached = number(used.get("cache_read_input_tokens"))
    written = number(used.get("cache_creation_input_tokens"))
    return Usage(
        input=number(used.get("input_tokens")) + cached + written,
        cached=cached,
        output=number(used.get("output_tokens")),
        written=written,
        written_long=number(mapping(used.get("cache_creation")).get("ephemeral_1h_input_tokens")),
        tier="fast" if used.get("speed") == "fast" else "",
        extra=extra,
    )


def _counted(event: Event) -> dict[str, Any]:
    return {key: value for key, value in mapping(event.get("usage")).items() if value is not None}


def _call(block: dict[str, Any]) -> Item:
    return item(
        "call", as_text(block.get("input")), call_id=name_in(block.get("id")), tool=name_in(block.get("name"))
    )


def _result(block: dict[str, Any], harness: Harness) -> Item:
    text, status = output_text(block.get("content")), block.get("status")
    if status == "running":
        return item("context", text)  # the call stays open for a later result
    failed = status == "failed" or block.get("is_error")
    is_error = failed if isinstance(failed, bool) else None
    return harness.read_result(
        item("result", text, call_id=name_in(block.get("tool_use_id")), is_error=is_error)
    )


class _Seam(Seam):
    def __init__(self) -> None:
        self._blocks = self._earlier = 0
        self._usage: Event = {}

    def resume(self) -> None:
        super().resume()
        self._earlier = self._blocks

    def says(self, event: Event) -> bool:
        if event.get("type") == "message_start":
            self._usage = mapping(mapping(event.get("message")).get("usage"))
        return "index" in event or event.get("type") == "message_delta"

    def note(self, text: str, following: Event) -> list[Event]:
        self._earlier = self._blocks = self._blocks + 1
        return [event | {"index": self._blocks - 1} for event in _text_events(text)]

    def step(self, event: Event) -> tuple[Event | None, Event | None]:
        kind = event.get("type")
        self._blocks += kind == "content_block_start"
        self.ended |= kind == "message_stop"
        if self.continued:
            if "index" in event:
                event = event | {"index": number(event["index"]) + self._earlier}
            if kind == "message_delta":
                # The client has the first attempt's input tokens, and compacts by them.
                event = event | {"usage": self._usage | _counted(event)}
        return (None, event) if kind in ("message_delta", "message_stop") else (event, None)


class _Screen(Screen):
    """The API refuses a history with text after a call. So a batch is held whole, and its notes go ahead of it."""

    heartbeat: Event | None = {"type": "ping"}  # noqa: RUF012

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge)
        self._open: set[int] = set()
        """The calls that are not whole yet, by index."""
        self._stopped = self._passed = False

    def step(self, event: Event) -> list[Event]:
        kind, index = event.get("type"), number(event.get("index"))
        if kind in ("ping", "error"):
            return [event]
        if kind == "message_start":
            message = self.whole(opening := mapping(event.get("message")))
            return [event if message is opening else event | {"message": message}]
        if kind == "content_block_start" and _is_call(event.get("content_block")):
            self._open.add(index)
        if self._open and kind not in ("message_delta", "message_stop"):
            self._open -= {index} if kind == "content_block_stop" else set()
            self.held.append(event)
            return []
        passing = self._release() if self.held else []
        if kind == "message_delta" and self._stopped:
            event = event | {"delta": self._ended(mapping(event.get("delta")))}
        return [*passing, event]

    def whole(self, body: Event) -> Event:
        blocks = objects(body.get("content"))
        notes = [self._note(block) for block in blocks]
        if not any(notes):
            return body
        kept = [block for block, note in zip(blocks, notes, strict=True) if not note]
        first = next(index for index, block in enumerate(blocks) if _is_call(block))
        kept[first:first] = [{"type": "text", "text": note} for note in notes if note]
        return self._ended(body | {"content": kept})

    def joined(self, earlier: Event, later: Event) -> Event:
        return later | {"content": objects(earlier.get("content")) + objects(later.get("content"))}

    def _note(self, block: Event) -> str:
        if not _is_call(block):
            return ""
        note = self.judge(_call(block), block)
        self._stopped, self._passed = self._stopped or bool(note), self._passed or not note
        return note

    def _ended(self, ending: Event) -> Event:
        waits_in_vain = ending.get("stop_reason") == "tool_use" and not self._passed
        return ending | {"stop_reason": "end_turn"} if waits_in_vain else ending

    def _release(self) -> list[Event]:
        blocks: dict[int, list[Event]] = {}
        for event in self.held:
            blocks.setdefault(number(event.get("index")), []).append(event)
        notes, kept = [], []
        for start, *rest in blocks.values():
            deltas = objects([event.get("delta") for event in rest])
            if note := self._note(_whole(dict(mapping(start.get("content_block"))), deltas)):
                notes.append(_text_events(note))
            else:
                kept.append([start, *rest])
        held, self.held, self._open = self.held, [], set()
        if not notes:
            return held
        placed = zip(blocks, notes + kept, strict=True)
        return [event | {"index": index} for index, events in placed for event in events]


def _is_call(block: object) -> bool:
    return mapping(block).get("type") == "tool_use"


def _text_events(text: str) -> list[Event]:
    return [
        {"type": "content_block_start", "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop"},
    ]


DIALECT = Messages()
