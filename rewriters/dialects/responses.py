"""OpenAI's Responses API, over HTTP and WebSocket."""

import re
from collections.abc import Iterable
from typing import Any

from ledger.prompt import Item, Reply, Usage, item
from rewriters.dialects.dialect import Carrier, Dialect, Links, error_text, spoken
from rewriters.harnesses.harness import GENERIC, Harness
from rewriters.scan import Scan
from rewriters.values import as_text, mapping, number, objects, parts_of, string, text_of

_WHOLE = re.compile(
    rb'"type"\s*:\s*"(?:response\.(?:output_item\.done|created|completed|failed|incomplete)|error)"'
)
_DELTA = b'.delta"'
_SMALL_ITEM = 400
_ITEMS_SEARCHED = 32


class Responses(Dialect):
    name = "responses"
    array = "input"
    instructions = "instructions"
    text_part = "input_text"
    chains = True
    prefills = False
    last_event = re.compile(rb'"response\.(?:completed|failed|incomplete)"')

    def serves(self, path: str) -> bool:
        return path.endswith(("/responses", "/responses/compact"))

    def default_carrier(self, upstream_host: str) -> Carrier:
        return "developer"

    def message(self, role: str, text: str) -> dict[str, object]:
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    def links(self, scan: Scan, path: str) -> Links:
        small = [
            i for i in range(len(scan.ends))[-_ITEMS_SEARCHED:] if scan.ends[i] - scan.starts[i] < _SMALL_ITEM
        ]
        raws = {index: scan.body[scan.starts[index] : scan.ends[index]] for index in small}
        # Its type may be left out, and then it holds nothing but an id.
        likely = (i for i, raw in raws.items() if b'"item_reference"' in raw or raw.count(b'"') <= 6)
        references = list(filter(None, (_reference(mapping(scan.element(i))) for i in likely)))
        last = raws.get(len(scan.ends) - 1, b"")
        triggered = (
            b"compaction_trigger" in last and mapping(scan.element(-1)).get("type") == "compaction_trigger"
        )
        conversation = scan.field("conversation")
        return Links(
            previous=string(scan.field("previous_response_id")),
            conversation=string(conversation) or string(mapping(conversation).get("id")),
            reference=references[-1] if references else "",
            compacts=triggered or path.rstrip("/").endswith("/compact"),
            truncates=scan.field("truncation") == "auto",
            warms=scan.field("generate") is False,
        )

    def items(self, element: dict[str, Any], harness: Harness) -> list[Item]:
        kind, role = string(element.get("type")) or "message", element.get("role")
        call_id = string(element.get("call_id"))
        if kind == "message" and role == "user":
            return harness.read_user(parts_of(element.get("content")), element)
        if kind == "message" and role == "assistant":
            return spoken(text_of(element.get("content"), ""))
        if role in ("system", "developer"):
            return [item("system", text_of(element.get("content")))]
        if kind in ("reasoning", "compaction_trigger"):
            return []
        if kind in ("compaction", "compaction_summary"):
            return [item("compaction", string(element.get("encrypted_content")) or string(element.get("id")))]
        if call_id and kind.endswith("_call"):
            payload = next(
                (element[k] for k in ("arguments", "input", "action", "operation") if k in element), None
            )
            return [item("call", as_text(payload), call_id=call_id, tool=string(element.get("name")) or kind)]
        if call_id and kind.endswith("_output"):
            return [harness.read_result(_result(element, call_id))]
        said = as_text(element.get("output")) or text_of(element.get("content"))
        return [item("context", said or f"{kind} {string(element.get('id'))}")]

    def worth_reading(self, event: bytes) -> bool:
        return _DELTA not in event[:120] and bool(_WHOLE.search(event))

    def reply(self, body: dict[str, Any]) -> Reply:
        output = objects(body.get("output"))
        items = tuple(found for element in output for found in self._output(element))
        used = mapping(body.get("usage"))
        cached = number(mapping(used.get("input_tokens_details")).get("cached_tokens"))
        usage = Usage(number(used.get("input_tokens")), cached, number(used.get("output_tokens")))
        response, status = string(body.get("id")), body.get("status")
        if status in ("queued", "in_progress"):
            return Reply("open", response)
        if status in ("failed", "cancelled") or body.get("error"):
            return Reply("failed", response, usage=usage, error=error_text(body.get("error")))
        # A hosted tool's result comes in the same reply as its call.
        answered = {found.call_id for found in items if found.role == "result"}
        waits = any(found.role == "call" and found.call_id not in answered for found in items) or any(
            element.get("type") == "mcp_approval_request" for element in output
        )
        ends_turn = status != "incomplete" and not waits and body.get("end_turn") is not False
        stored = (
            tuple(filter(None, (string(e.get("id")) for e in output)))
            if body.get("store") is not False
            else ()
        )
        return Reply(
            "incomplete" if status == "incomplete" else "complete",
            response,
            items,
            usage,
            ends_turn,
            stored=stored,
        )

    def streamed_reply(self, events: Iterable[dict[str, Any]]) -> Reply:
        output: list[object] = []
        response = ""
        for event in events:
            kind = string(event.get("type")).removeprefix("response.")
            body = mapping(event.get("response"))
            response = string(body.get("id")) or response
            if kind == "output_item.done":
                output.append(event.get("item"))
            elif kind == "error":
                return Reply("failed", response, error=error_text(event.get("error") or event))
            elif kind in ("completed", "failed", "incomplete"):
                # Some servers leave the output out of the last event, and some send nothing else.
                whole = max(objects(output), objects(body.get("output")), key=len)
                return self.reply(body | {"id": response, "status": kind, "output": whole})
        return Reply(
            "open", response, tuple(found for element in objects(output) for found in self._output(element))
        )

    def _output(self, element: dict[str, Any]) -> list[Item]:
        if element.get("type", "message") == "message":
            element = {"role": "assistant"} | element
        # /responses/compact hands the user's messages back, and they are not the model's.
        return [] if element.get("role") == "user" else self.items(element, GENERIC)


def _reference(element: dict[str, Any]) -> str:
    refers = element.get("type") == "item_reference" or (not element.get("type") and "role" not in element)
    return string(element.get("id")) if refers else ""


def _result(element: dict[str, Any], call_id: str) -> Item:
    output = element.get("output", element.get("tools"))
    runs = [run for run in objects(output) if "outcome" in run]
    if not runs:
        failed = {"failed": True, "completed": False}.get(string(element.get("status")))
        patched = element.get("type") == "apply_patch_call_output"
        return item("result", as_text(output), call_id=call_id, is_error=failed if patched else None)
    codes = [mapping(run["outcome"]).get("exit_code") for run in runs]
    known = [code for code in codes if isinstance(code, int)]
    code = next((code for code in known if code), 0) if len(known) == len(codes) else None
    text = "\n".join(
        filter(None, (string(run.get(stream)) for run in runs for stream in ("stdout", "stderr")))
    )
    return item("result", text, call_id=call_id, exit_code=code)


DIALECT = Responses()
