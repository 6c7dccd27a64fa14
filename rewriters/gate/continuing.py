"""Builds the request that sends the model back to work: the last one, the model's reply, and the gate's pin."""

from collections.abc import Sequence
from typing import Any

from msgspec import json

from ledger.sessions.events import Detour
from rewriters.dialects import sse
from rewriters.dialects.messages import StreamedContent
from rewriters.dialects.replies import events_of
from rewriters.pins.splice import Edit
from rewriters.request import Request
from rewriters.scan import decode
from rewriters.values import mapping, objects, parsed, text_of

Elements = list[dict[str, Any]]


def can_continue(request: Request) -> bool:
    scan = request.scan
    # A second attempt would spoil several choices, a schema's single value, or a prefill.
    formats = (
        scan.field("response_format"),
        *(mapping(scan.field(f)).get("format") for f in ("text", "output_config")),
    )
    structured = any(mapping(found).get("type", "text") != "text" for found in formats)
    choice = scan.field("tool_choice")
    return (
        request.dialect.name in _OUTPUTS
        and request.has_conversation
        and (request.dialect.name == "responses" or not request.prompt.chained)
        and scan.field("n") in (None, 1)
        and scan.field("background") is not True
        and "none" not in (choice, mapping(choice).get("type"))
        and not (structured or request.prefilled)
    )


def output_of(request: Request, reply: bytes) -> Elements:
    """A reply as the elements that a client would add to its history."""
    streamed = list(events_of(sse.events(reply))) if sse.is_stream(reply) else None
    return _OUTPUTS[request.dialect.name](request, streamed, {} if streamed else mapping(decode(reply)))


def _responses(request: Request, events: list[dict[str, Any]] | None, body: dict[str, Any]) -> Elements:
    done = [mapping(e.get("item")) for e in events or () if e.get("type") == "response.output_item.done"]
    last = next((mapping(e["response"]) for e in reversed(events or ()) if "response" in e), body)
    output = max(done, objects(last.get("output")), key=len)
    if request.scan.field("store") is not False:
        return output
    # Nothing was stored, so an id leads nowhere, and reasoning can only come back with its content.
    kept = [item for item in output if item.get("type") != "reasoning" or item.get("encrypted_content")]
    return (
        kept if len(kept) == len(output) else [{k: v for k, v in item.items() if k != "id"} for item in kept]
    )


def _chat(request: Request, events: list[dict[str, Any]] | None, body: dict[str, Any]) -> Elements:
    choices = [choice for event in events or [body] for choice in objects(event.get("choices"))]
    parts = [mapping(choice.get("delta") or choice.get("message")) for choice in choices]
    texts = {
        key: "".join(text_of(part.get(key), "") for part in parts) for key in ("content", "reasoning_content")
    }
    return [{"role": "assistant"} | {key: text for key, text in texts.items() if text}]


def _messages(request: Request, events: list[dict[str, Any]] | None, body: dict[str, Any]) -> Elements:
    content = StreamedContent()
    for event in events or ():
        content.take(event)
    blocks = content.blocks(read_input=lambda text: parsed(text) or {})
    return [{"role": "assistant", "content": blocks if events else body.get("content")}]


_OUTPUTS = {"responses": _responses, "chat": _chat, "messages": _messages}


def appended(
    request: Request, edits: Sequence[Edit], output: Elements, detour: Detour, text: str
) -> list[Edit]:
    """The edits of the last attempt, with its reply and the pin added to the history."""
    scan = request.scan
    added = json.encode([*output, request.dialect.message(detour.role, text)])[1:-1]
    start, end = scan.fields[request.dialect.array]
    if not request.bare:
        comma = b"," if scan.ends or any(start < edit.start < end for edit in edits) else b""
        more = [Edit(end - 1, end - 1, comma + added)]
    elif edits and any(edit.start == end for edit in edits):
        return [Edit(end, end, e.data[:-1] + b"," + added + b"]") if e.start == end else e for e in edits]
    else:
        more = [Edit(start, start, b'[{"role":"user","content":'), Edit(end, end, b"}," + added + b"]")]
    return sorted([*edits, *more], key=lambda edit: edit.start)


def chained(request: Request, edits: Sequence[Edit], response: str, detour: Detour, text: str) -> list[Edit]:
    """For a server that holds the last attempt already: only the pin is sent."""
    scan = request.scan
    start, end = scan.fields[request.dialect.array]
    more = [Edit(start, end, json.encode([request.dialect.message(detour.role, text)]))]
    more += [] if request.prompt.conversation else [chain_to(request, response)]
    kept = [e for e in edits if not any(m.start <= e.start <= m.end for m in more)]
    return sorted([*kept, *more], key=lambda edit: edit.start)


def chain_to(request: Request, response: str) -> Edit:
    if span := request.scan.fields.get("previous_response_id"):
        return Edit(*span, json.encode(response))
    position = request.scan.body.rindex(b"}")
    return Edit(position, position, b',"previous_response_id":' + json.encode(response))
