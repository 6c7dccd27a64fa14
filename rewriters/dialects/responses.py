"""OpenAI's Responses API, over HTTP and WebSocket."""

import re
from collections.abc import Iterable
from itertools import repeat
from typing import Any

from msgspec.structs import replace

from ledger.prompt import Item, Reply, Stop, fingerprint, item
from rewriters.dialects import sse
from rewriters.dialects.dialect import (
    NO_LINKS,
    Carrier,
    Dialect,
    Links,
    error_text,
    honours_developer,
    is_prose,
    spoken,
)
from rewriters.dialects.frames import ENDINGS
from rewriters.dialects.names import name_in
from rewriters.dialects.screen import Judge, Screen
from rewriters.dialects.seam import NOTE_ID, Event, Seam
from rewriters.dialects.usage import openai_usage
from rewriters.harnesses.harness import GENERIC, Harness
from rewriters.scan import Scan, decode
from rewriters.values import as_text, mapping, number, objects, output_text, parts_of, string, text_of

_WHOLE = re.compile(
    rb'"type"\s*:\s*"(?:response\.(?:output_item\.done|created|completed|failed|incomplete)|error)"'
)
# Every event of those types holds one of these. A fixed opening makes the search quick.
_SIGNS = (
    re.compile(rb'\.(?:output_item\.done|created|completed|failed|incomplete)"'),
    re.compile(rb'error"'),
)
_DELTA = b'.delta"'
_CUT_SHORT = ("failed", "cancelled", "incomplete")
_ITEM_DONE = "response.output_item.done"
_CLIENT_CALLS: dict[str, Event] = {
    "function_call": {"arguments": "{}"},
    "custom_tool_call": {"input": ""},
    "local_shell_call": {"action": {"type": "exec", "command": [], "env": {}}},
    "shell_call": {"action": {"commands": []}},
    "apply_patch_call": {"operation": {"type": "update_file", "path": "erased", "diff": ""}},
}
"""The kinds of call that a client runs, each with arguments that say nothing."""
_NAMING = ("type", "id", "call_id", "name", "namespace", "status")
_CALL_EVENTS = tuple(f"response.{kind}_" for kind in _CLIENT_CALLS)
_SMALL_ITEM = 400
_ITEMS_SEARCHED = 32
_MAY_REFER = re.compile(
    rb"""(?sx) (?!\{"type":\ ?"[^i"\\])  # most elements open with another type
      (?=.{0,%d}+\Z)  # a reference is small
      (?: .*"item_reference" | (?:[^"]*+"){0,6}+[^"]*+\Z )  # with no type, it holds nothing but an id"""
    % (_SMALL_ITEM - 1)
)
_LINKING = frozenset(
    ["previous_response_id", "conversation", "truncation", "generate", "prompt_cache_options"]
)


class Responses(Dialect):
    name = "responses"
    path = "/v1/responses"
    array = "input"
    instructions = "instructions"
    text_part = "input_text"
    counter = "input_tokens"
    chains = True
    chain_field = "previous_response_id"
    resends_instructions = True
    merges_attempts = False
    prefills = False
    last_event = re.compile(rb'"response\.(?:completed|failed|incomplete)"')

    def serves(self, path: str) -> bool:
        return path.endswith(("/responses", "/responses/compact"))

    def owns(self, path: str) -> bool:
        return "/responses/" in path or path.startswith("/v1/conversations")

    def path_for(self, model: str, like: str) -> str:
        return like.removesuffix("/compact")

    def default_carrier(self, upstream_host: str) -> Carrier:
        return "developer" if honours_developer(upstream_host) else "user"

    def request(self, model: str, system: str, messages: list[dict[str, object]]) -> dict[str, object]:
        return super().request(model, system, messages) | {"store": False}

    def message(self, role: str, text: str) -> dict[str, object]:
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    def links(self, scan: Scan, path: str) -> Links:
        body, starts, ends = scan.body, scan.starts[-_ITEMS_SEARCHED:], scan.ends[-_ITEMS_SEARCHED:]
        likely = list(filter(None, map(_MAY_REFER.match, repeat(body), starts, ends)))
        compacts = path.rstrip("/").endswith("/compact") or (
            bool(ends)
            and ends[-1] - starts[-1] < _SMALL_ITEM
            and b"compaction_trigger" in body[starts[-1] : ends[-1]]
            and mapping(scan.element(-1)).get("type") == "compaction_trigger"
        )
        if not (likely or compacts) and _LINKING.isdisjoint(scan.fields):
            return NO_LINKS
        references = (_reference(mapping(decode(body[m.pos : m.endpos]))) for m in reversed(likely))
        conversation = scan.field("conversation")
        prewarm = mapping(scan.field("prompt_cache_options")).get("prewarm")
        return Links(
            previous=name_in(scan.field("previous_response_id")),
            conversation=name_in(conversation) or name_in(mapping(conversation).get("id")),
            reference=next(filter(None, references), ""),
            compacts=compacts,
            truncates=scan.field("truncation") == "auto",
            warms=prewarm is True or scan.field("generate") is False,
        )

    def items(self, element: dict[str, Any], harness: Harness) -> list[Item]:
        kind, role = string(element.get("type")) or "message", element.get("role")
        call_id = name_in(element.get("call_id"))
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
            return [_call(element)]
        if call_id and kind.endswith("_output"):
            return [harness.read_result(_result(element, call_id))]
        said = output_text(element.get("output")) or text_of(element.get("content"))
        return [item("context", said or f"{kind} {string(element.get('id'))}")]

    def payloads(self, stream: bytes) -> list[bytes]:
        events = sse.events_holding(stream, _SIGNS)
        return [sse.data_of(event) for event in events if _DELTA not in event[:120] and _WHOLE.search(event)]

    def reply(self, body: dict[str, Any]) -> Reply:
        output = objects(body.get("output"))
        items = tuple(found for element in output for found in self._said(element))
        usage = openai_usage(body, "input_tokens", "output_tokens")
        response, status = name_in(body.get("id")), body.get("status")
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
            tuple(filter(None, (name_in(e.get("id")) for e in output)))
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

    def assemble(self, events: Iterable[Event]) -> tuple[dict[str, Any], bool]:
        output: list[object] = []
        response = ""
        for event in events:
            kind = string(event.get("type")).removeprefix("response.")
            body = mapping(event.get("response"))
            response = string(body.get("id")) or response
            if kind == "output_item.done":
                output.append(event.get("item"))
            elif kind == "error":
                return {"id": response, "status": "failed", "error": event.get("error") or event}, True
            elif kind in ("completed", "failed", "incomplete"):
                # Some servers leave the output out of the last event, and some send nothing else.
                whole = max(objects(output), objects(body.get("output")), key=len)
                # Others call every last event `completed`, whatever the status in it.
                status = body["status"] if body.get("status") in _CUT_SHORT else kind
                return body | {"id": response, "status": status, "output": whole}, True
        return {"id": response, "output": output}, False

    def allows_another_attempt(self, scan: Scan) -> bool:
        return scan.field("background") is not True and is_prose(mapping(scan.field("text")).get("format"))

    def output(self, scan: Scan, body: dict[str, Any]) -> list[dict[str, Any]]:
        output = objects(body.get("output"))
        if scan.field("store") is not False:
            return output
        # Nothing was stored, so an id leads nowhere, and reasoning can only come back with its content.
        kept = [e for e in output if e.get("type") != "reasoning" or e.get("encrypted_content")]
        return kept if len(kept) == len(output) else [{k: v for k, v in e.items() if k != "id"} for e in kept]

    def seam(self) -> Seam:
        return _Seam()

    def screen(self, judge: Judge) -> Screen:
        return _Screen(judge)

    def result(self, call: Event, text: str) -> Event:
        kind = call["type"]
        result = {"type": f"{kind}_output", "call_id": call.get("call_id"), "output": text}
        if kind == "shell_call":
            result["output"] = [{"stdout": "", "stderr": text, "outcome": {"type": "exit", "exit_code": 1}}]
        return result | {"status": "failed"} if kind == "apply_patch_call" else result

    def _said(self, element: dict[str, Any]) -> list[Item]:
        if element.get("type", "message") == "message":
            element = {"role": "assistant"} | element
        # /responses/compact hands the user's messages back, and they are not the model's.
        return [] if element.get("role") == "user" else self.items(element, GENERIC)


def _reference(element: dict[str, Any]) -> str:
    refers = element.get("type") == "item_reference" or (not element.get("type") and "role" not in element)
    return name_in(element.get("id")) if refers else ""


def _call(element: dict[str, Any]) -> Item:
    payload = next((element[k] for k in ("arguments", "input", "action", "operation") if k in element), None)
    tool = name_in(string(element.get("name")) or element["type"])
    return item("call", as_text(payload), call_id=name_in(element.get("call_id")), tool=tool)


def _result(element: dict[str, Any], call_id: str) -> Item:
    output = element.get("output", element.get("tools"))
    runs = [run for run in objects(output) if "outcome" in run]
    if not runs:
        failed = {"failed": True, "completed": False}.get(string(element.get("status")))
        patched = element.get("type") == "apply_patch_call_output"
        return item("result", output_text(output), call_id=call_id, is_error=failed if patched else None)
    codes = [mapping(run["outcome"]).get("exit_code") for run in runs]
    known = [code for code in codes if isinstance(code, int)]
    code = next((code for code in known if code), 0) if len(known) == len(codes) else None
    text = "\n".join(
        filter(None, (string(run.get(stream)) for run in runs for stream in ("stdout", "stderr")))
    )
    return item("result", text, call_id=call_id, exit_code=code)


class _Seam(Seam):
    failures = ("error", "response.failed")

    def __init__(self) -> None:
        self._id = ""
        self._earlier: list[object] = []
        self._output: list[object] = []
        self._sequence = -1

    def resume(self) -> None:
        super().resume()
        self._earlier, self._output = self._earlier + self._output, []

    def says(self, event: Event) -> bool:
        kind = string(event.get("type"))
        return "output_index" in event or kind.startswith(
            ("response.output", "response.completed", "response.incomplete")
        )

    def note(self, text: str, following: Event) -> list[Event]:
        message = _message({}, text) | {"id": f"{NOTE_ID}{fingerprint(self._id + text):016x}"}
        alike = {key: following[key] for key in ("sequence_number", "stream_id") if key in following}
        events = [self.step(event | alike)[0] for event in _message_events(message, 0)]
        self.resume()
        return list(filter(None, events))

    def step(self, event: Event) -> tuple[Event | None, Event | None]:
        kind, response = string(event.get("type")).removeprefix("response."), mapping(event.get("response"))
        self._id = self._id or string(response.get("id"))
        if kind == "output_item.done":
            self._output.append(event.get("item"))
        ends = kind in ("completed", "failed", "incomplete")
        if ends and len(objects(response.get("output"))) > len(self._output):
            self._output = list(objects(response.get("output")))
        if self.continued:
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


class _Screen(Screen):
    """A note is a message in its call's own place, so no index changes."""

    heartbeat: Event | None = {"type": "keepalive"}  # noqa: RUF012

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge)
        self._open: set[object] = set()
        """The places of the calls that are not whole yet."""
        self._notes: dict[tuple[int, str], str] = {}
        """The last event repeats every call, and each is judged once."""
        self._sequence: int | None = None
        self._reordered = False

    def step(self, event: Event) -> list[Event]:
        kind, response = string(event.get("type")), mapping(event.get("response"))
        if kind in ("keepalive", "error"):
            self._reordered |= bool(self.held)
            return self._numbered([event])
        if response:
            passing = self._release(objects(response.get("output"))) if kind in ENDINGS and self.held else []
            screened = self.whole(response)
            self._reordered |= bool(self.held)
            return self._numbered(
                [*passing, event if screened is response else event | {"response": screened}]
            )
        if _is_call(event.get("item")) or kind.startswith(_CALL_EVENTS):
            self._open.add(_place(event))
        if not self._open:
            return self._numbered([event])
        if kind == _ITEM_DONE:
            self._open.discard(_place(event))
        self.held.append(event)
        return [] if self._open else self._numbered(self._release([]))

    def whole(self, body: Event) -> Event:
        output = objects(body.get("output"))
        screened = [self._stand_in(element) or element for element in output]
        if screened != output:
            body = body | {"output": screened}
        # Codex would ask again for ever.
        if body.get("end_turn") is False and self._notes and all(self._notes.values()):
            return body | {"end_turn": True}
        return body

    def joined(self, earlier: Event, later: Event) -> Event:
        return later | {"output": objects(earlier.get("output")) + objects(later.get("output"))}

    def restorable(self, stop: Stop, call: Event, note: str) -> Stop:
        message = _message(call, note)
        spellings = (message, {"type": "item_reference", "id": message["id"]})
        keys = tuple(found.key for element in spellings for found in DIALECT.items(element, GENERIC))
        emptied = {key: call[key] for key in _NAMING if key in call} | _CLIENT_CALLS[call["type"]]
        return replace(stop, call=as_text(call), emptied=as_text(emptied), keys=keys)

    def _stand_in(self, element: Event) -> Event | None:
        if not _is_call(element):
            return None
        call = _call(element)
        key = call.key, "".join(call.text.split())
        if key not in self._notes:
            self._notes[key] = self.judge(call, element)
        return _message(element, self._notes[key]) if self._notes[key] else None

    def _release(self, output: list[Event]) -> list[Event]:
        """`output` is the last event's, for a server that never said that a call was done."""
        whole: dict[object, Event] = dict(enumerate(output))
        whole |= {_place(e): mapping(e.get("item")) for e in self.held if e.get("type") == _ITEM_DONE}
        passing, seen = [], set()
        for event in self.held:
            place = _place(event)
            if place in self._open and not _is_call(whole.get(place)):
                self._reordered = True  # it can never be checked
            elif not (message := self._stand_in(whole.get(place, {}))):
                passing.append(event)
            elif place not in seen:
                self._reordered = True
                passing += _message_events(message, event.get("output_index", 0))
            seen.add(place)
        self.held, self._open = [], set()
        return passing

    def _numbered(self, events: list[Event]) -> list[Event]:
        for index, event in enumerate(events):
            if self._reordered and self._sequence is not None:
                event = events[index] = event | {"sequence_number": self._sequence + 1}
            if "sequence_number" in event:
                self._sequence = number(event["sequence_number"])
        return events


def _is_call(element: object) -> bool:
    """Whether the client is to run it. A shell in a container has run at the server already."""
    found = mapping(element)
    hosted = string(mapping(found.get("environment")).get("type")).startswith("container")
    return string(found.get("type")) in _CLIENT_CALLS and not hosted


def _place(event: Event) -> object:
    if "output_index" in event:
        return number(event["output_index"])
    element = mapping(event.get("item"))
    return string(event.get("item_id") or element.get("id") or element.get("call_id"))


def _message(call: Event, note: str) -> Event:
    name = f"msg_{fingerprint(string(call.get('call_id')) + note):016x}"
    content = [{"type": "output_text", "text": note, "annotations": []}]
    return {"type": "message", "id": name, "status": "completed", "role": "assistant", "content": content}


def _message_events(message: Event, index: object) -> list[Event]:
    part = message["content"][0]
    within = {"item_id": message["id"], "content_index": 0}
    events: dict[str, Event] = {
        "output_item.added": {"item": message | {"status": "in_progress", "content": []}},
        "content_part.added": within | {"part": part | {"text": ""}},
        "output_text.delta": within | {"delta": part["text"], "logprobs": []},
        "output_text.done": within | {"text": part["text"], "logprobs": []},
        "content_part.done": within | {"part": part},
        "output_item.done": {"item": message},
    }
    return [{"type": f"response.{kind}", "output_index": index} | fields for kind, fields in events.items()]


DIALECT = Responses()
