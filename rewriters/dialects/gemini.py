"""Google's `generateContent`, as the Gemini API, Vertex AI and Code Assist speak it.

The path names the model and asks for a stream. A field may be spelled in camelCase or snake_case, and a list of one
may be written as that one. Code Assist wraps a request in `request`, and each event of a reply in `response`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from msgspec import Struct, json

from ledger.prompt import Item, Reply, Usage, fingerprint, item
from rewriters.dialects.dialect import Carrier, Dialect, error_text, spoken, state_after
from rewriters.dialects.names import name_in
from rewriters.dialects.screen import Judge, Screen
from rewriters.dialects.seam import SEPARATOR, Event, Seam
from rewriters.harnesses.harness import GENERIC, Harness
from rewriters.scan import Scan, decode_with
from rewriters.values import is_text_part, mapping, number, objects, output_text, parts_of, string, text_of

_STREAM = ":streamGenerateContent"
_MODEL = re.compile(r"[^/]+(?=:\w+/?\Z)")
_OWN_PATH = re.compile(
    r"(?:/upload|/download)?/v1(?:(?:alpha|beta1?|internal)\b|/(?:projects|publishers|cachedContents)\b)"
    r"|/upload/v1/|/ws/google\.|/v1/(?:tunedM|m)odels/[^/]+:(?:embedContent|batch[A-Z]\w+|predict\w*)\Z"
)
_VERTEX = re.compile(r"/v1beta1/|/v1/(?:projects|publishers)/|/ws/google\.cloud\.")
_LOCATION = re.compile(r"/locations/(?!global\b)([a-z][a-z0-9-]{1,40})(?:/|\Z)")
_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    502: "UNAVAILABLE",
    503: "UNAVAILABLE",
}
_ROLES = {"": "user", "model": "assistant"}
_SIGNATURE = "thoughtSignature"
_WHOLE_NUMBER = re.compile(r"(?<=\d)\.0\b")
_LOOKBACK = 64
"""A result's call is sought within this many elements."""


class Gemini(Dialect):
    name = "gemini"
    path = "/v1beta/models/MODEL:generateContent"
    home = "https://generativelanguage.googleapis.com"
    provider = "google"
    sign = key_header = "x-goog-api-key"
    key_variable = "GEMINI_API_KEY"
    envelopes = ("request", "generateContentRequest", "generate_content_request")
    array = "contents"
    content = "parts"
    instructions = "systemInstruction"
    preamble = ("tools", "system_instruction")
    has_developer_role = False
    # The API refuses system text beside `cachedContent`, which a client may take up at any time.
    has_system_carrier = False
    last_event = re.compile(rb'"finishReason": ?"')

    def serves(self, path: str) -> bool:
        return path.endswith((":generateContent", _STREAM))

    def counts(self, path: str) -> bool:
        return path.endswith(":countTokens")

    def owns(self, path: str) -> bool:
        return bool(_OWN_PATH.match(path))

    def home_of(self, path: str) -> str:
        if path.startswith("/v1internal"):
            return "https://cloudcode-pa.googleapis.com"
        if not _VERTEX.match(path):
            return ""
        place = found[1] if (found := _LOCATION.search(path)) else ""
        if place in ("us", "eu"):
            return f"https://aiplatform.{place}.rep.googleapis.com"
        return f"https://{place}{'-' * bool(place)}aiplatform.googleapis.com"

    def path_for(self, model: str, like: str) -> str:
        return f"{like.rpartition('/')[0]}/{model.removeprefix('models/')}:generateContent"

    def model(self, scan: Scan, path: str) -> str:
        named = None if scan.envelope else _MODEL.search(path)
        return named[0] if named else super().model(scan, path).removeprefix("models/")

    def streams(self, scan: Scan, path: str) -> bool:
        return path.rstrip("/").endswith(_STREAM)

    def default_carrier(self, upstream_host: str) -> Carrier:
        return "user"

    def system_text(self, scan: Scan) -> str:
        return text_of(_parts(_field(scan, self.instructions)))

    def tools(self, listed: object) -> Iterator[tuple[str, str]]:
        for tool in objects(listed):
            declared = _get(tool, "functionDeclarations")
            yield from super().tools(
                [{"name": name} for name in tool] if declared is None else _listed(declared)
            )

    def error(self, status: int, code: str, message: str) -> dict[str, object]:
        word = _STATUSES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": word}}

    def part(self, text: str) -> dict[str, object]:
        return {"text": text}

    def message(self, role: str, text: str) -> dict[str, object]:
        return {"role": "model" if role == "assistant" else "user", "parts": [self.part(text)]}

    def request(self, model: str, system: str, messages: list[dict[str, object]]) -> dict[str, object]:
        return {self.instructions: {"parts": [self.part(system)]}, self.array: messages}

    def opening(self, scan: Scan, index: int) -> int:
        # Google's SDKs keep each chunk of a stream as an element of its own.
        if _is_model(scan, index):
            while _is_model(scan, index - 1):
                index -= 1
        return index

    def element(self, scan: Scan, index: int) -> dict[str, Any]:
        found = mapping(scan.element(index))
        role, parts = _role(found.get("role")), _parts(found)
        if role != "assistant":
            answers = any(_get(part, "functionResponse") for part in parts)
            return {"role": role, "content": parts, "calls": _open_calls(scan, index) if answers else []}
        if _is_model(scan, index + 1):
            return {"role": role, "content": []}  # the last element of the reply has them all
        earlier = [
            part for at in range(self.opening(scan, index), index) for part in _parts(scan.element(at))
        ]
        return {"role": role, "content": earlier + parts}

    def spelled(self, elements: list[dict[str, Any]]) -> list[dict[str, Any]]:
        signatures: list[object] = []

        def signed_once(part: Event) -> Event:
            """Both halves of a text that was cut in two have its signature."""
            if is_text_part(part) and part.get(_SIGNATURE) in signatures:
                return _unsigned(part)
            signatures.append(part.get(_SIGNATURE))
            return part

        def content(element: Event) -> Event:
            said = element["content"]
            parts = {"parts": list(map(signed_once, said))} if isinstance(said, list) else {}
            return self.message(element["role"], string(said)) | parts

        return [content(element) if "content" in element else element for element in elements]

    def items(self, element: dict[str, Any], harness: Harness) -> list[Item]:
        content, role = element.get("content"), element.get("role")
        parts = objects(content)
        if role == "assistant":
            return spoken(text_of(content, "")) + [call for _, call in _calls(_merged(parts))]
        if role == "system":
            return [item("system", text_of(content))]
        responses = objects([_get(part, "functionResponse") for part in parts])
        waiting = list(element.get("calls", ()))
        items = [harness.read_result(_result(response, waiting)) for response in responses]
        texts = parts_of(content)
        if role != "user":
            return items or [item("context", text_of(content))]
        return items + harness.read_user(texts, element) if any(texts) or not items else items

    def reply(self, body: dict[str, Any]) -> Reply:
        body = _inner(body)
        if body.get("error"):
            return Reply("failed", error=error_text(body["error"]))
        used = mapping(_get(body, "usageMetadata"))
        prompt, tools, cached, said, thought = (
            number(_get(used, f"{kind}TokenCount"))
            for kind in ("prompt", "toolUsePrompt", "cachedContent", "candidates", "thoughts")
        )
        usage = Usage(prompt + tools, cached, said + thought)
        if blocked := _blocked(body):
            return Reply("failed", usage=usage, error=f"The provider blocked the prompt: {blocked}")
        candidate = _first(body)
        items = tuple(self.items({"role": "assistant", "content": _said(candidate)}, GENERIC))
        state = state_after(_finish(candidate))
        ends_turn = state == "complete" and not any(found.role == "call" for found in items)
        return Reply(state, name_in(_get(body, "responseId")), items, usage, ends_turn)

    def assemble(self, events: Iterable[Event]) -> tuple[dict[str, Any], bool]:
        body = _assembled(events)
        inner = _inner(body)
        return body, bool(inner.get("error") or _blocked(inner) or _finish(_first(inner)))

    def allows_another_attempt(self, scan: Scan) -> bool:
        config = mapping(_field(scan, "generationConfig"))
        calling = mapping(_get(mapping(_field(scan, "toolConfig")), "functionCallingConfig"))
        return (
            _get(config, "candidateCount") in (None, 1)
            and _get(config, "responseMimeType") in (None, "text/plain")
            and string(calling.get("mode")).upper() != "NONE"
        )

    def output(self, scan: Scan, body: dict[str, Any]) -> list[dict[str, Any]]:
        # A summary of the thoughts is for people. Gemini CLI leaves it out of later requests, which must start alike.
        parts = _said(_first(_inner(body)))
        return [
            {"role": "model", "parts": [one for one in parts if _SIGNATURE in one or not one.get("thought")]}
        ]

    def seam(self) -> Seam:
        return _Seam()

    def screen(self, judge: Judge) -> Screen:
        return _Screen(judge)


@cache
def _snake_case(name: str) -> str:
    return re.sub(r"[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def _get(fields: Event, name: str) -> Any:
    return fields[name] if name in fields else fields.get(_snake_case(name))


def _field(scan: Scan, name: str) -> Any:
    return scan.field(name if name in scan.fields else _snake_case(name))


def _listed(value: object) -> list[Event]:
    return [value] if isinstance(value, dict) else objects(value)


def _parts(content: object) -> list[Event]:
    return _listed(mapping(content).get("parts"))


def _role(value: object) -> str:
    role = string(value).lower()
    return _ROLES.get(role, role)


class _Speaker(Struct, gc=False):
    role: Any = None


_SPEAKER = json.Decoder(_Speaker, float_hook=float)


def _is_model(scan: Scan, index: int) -> bool:
    if not (0 <= index < len(scan.ends) and scan.body.startswith(b"{", scan.starts[index])):
        return False
    element = memoryview(scan.body)[scan.starts[index] : scan.ends[index]]
    return _role(decode_with(_SPEAKER, element).role) == "assistant"


def _calls(parts: list[Event]) -> list[tuple[Event, Item]]:
    """Each part that holds a call, with its item.

    The model often gives no id, and a client then makes one up for its history. So a call is known by what it asks.
    That id is short, since two conversations may well make the same call, and a long id would link them.
    """
    calls, seen = [], Counter[str]()
    for part in parts:
        if call := mapping(_get(part, "functionCall")):
            tool, arguments = name_in(call.get("name")), call.get("args") or {}
            # Clients reorder keys, and differ in how they write a whole number.
            asked = tool + _WHOLE_NUMBER.sub("", json.encode(arguments, order="sorted").decode())
            seen[asked] += 1
            call_id = f"{fingerprint(f'{seen[asked]} {asked}'):x}"[-10:]
            calls.append((part, item("call", json.encode(arguments).decode(), call_id=call_id, tool=tool)))
    return calls


def _open_calls(scan: Scan, index: int) -> list[tuple[Event, Item]]:
    """The calls of the reply before an element, less those that elements in between have answered."""
    said: list[Event] = []
    between: list[Event] = []
    for at in reversed(range(max(index - _LOOKBACK, 0), index)):
        if _is_model(scan, at):
            said[:0] = _parts(scan.element(at))
        elif said:
            break
        else:
            between[:0] = _parts(scan.element(at))
    waiting = _calls(_merged(said))
    for response in objects([_get(part, "functionResponse") for part in between]):
        _answered(response, waiting)
    return waiting


def _answered(response: Event, waiting: list[tuple[Event, Item]]) -> str:
    """Take a response's call out of those that wait, and give its id. Without ids, results come in the calls' order."""
    tool = name_in(response.get("name"))
    named = [at for at, (_, call) in enumerate(waiting[:_LOOKBACK]) if call.tool == tool]
    same = [at for at in named if _get(waiting[at][0], "functionCall").get("id") == response.get("id")]
    return waiting.pop((same or named)[0])[1].call_id if named else tool or "function"


def _result(response: Event, waiting: list[tuple[Event, Item]]) -> Item:
    given = response.get("response")
    fields = mapping(given)
    # A result has to be an object, so a tool's text stands in one field of it, whose name is the client's choice.
    texts = [value for name, value in fields.items() if name != "name"]
    text = output_text(texts[0] if len(texts) == 1 and isinstance(texts[0], str | dict) else given)
    failed = True if fields.get("error") else None
    # The same call may come again, or in another conversation. An id tells the runs apart even if output is pruned.
    run = string(response.get("id")) or text
    return item("result", text, call_id=_answered(response, waiting), is_error=failed, run=run)


def _inner(event: Event) -> Event:
    return mapping(event.get("response")) or event


def _with(event: Event, candidates: list[Event]) -> Event:
    """An event with other candidates, in its envelope if it has one."""
    inner = _inner(event)
    changed = inner | {"candidates": candidates}
    return changed if inner is event else event | {"response": changed}


def _candidates(event: Event) -> list[Event]:
    return objects(_inner(event).get("candidates"))


def _first(event: Event) -> Event:
    return next((candidate for candidate in _candidates(event) if not candidate.get("index")), {})


def _said(candidate: Event) -> list[Event]:
    return _parts(candidate.get("content"))


def _saying(candidate: Event, parts: list[Event]) -> Event:
    # The SDKs drop a reply from their history if one of its events has no parts.
    return candidate | {"content": {"role": "model", "parts": parts or [{"text": ""}]}}


def _finish(candidate: Event) -> str:
    return string(_get(candidate, "finishReason")).removeprefix("FINISH_REASON_UNSPECIFIED")


def _blocked(body: Event) -> str:
    return string(_get(mapping(_get(body, "promptFeedback")), "blockReason"))


def _unsigned(part: Event) -> Event:
    return {name: value for name, value in part.items() if name != _SIGNATURE}


def _assembled(events: Iterable[Event]) -> Event:
    """Events as one, with the latest of each field and all the parts."""
    outer: Event = {}
    inner: Event = {}
    candidates: dict[int, tuple[Event, list[Event]]] = {}
    for event in events:
        if _inner(event).get("error"):
            return event
        outer = outer if _inner(event) is event else outer | event
        inner.update(_inner(event))
        for candidate in _candidates(event):
            fields, parts = candidates.setdefault(number(candidate.get("index")), ({}, []))
            fields.update((name, value) for name, value in candidate.items() if value is not None)
            parts += _said(candidate)
    inner["candidates"] = [_saying(fields, _merged(parts)) for fields, parts in candidates.values()]
    return outer | {"response": inner} if outer else inner


def _merged(parts: list[Event]) -> list[Event]:
    """Streamed parts as whole ones. A thought, or a part with a signature, stays as it is."""
    merged: list[Event] = []
    words: list[str] = []
    for part in [*parts, {}]:
        if len(part) == 1 and is_text_part(part):
            words.append(part["text"])
            continue
        if text := "".join(words):
            merged.append({"text": text})
        words = []
        call = part.get("functionCall")
        begun = mapping(merged[-1].get("functionCall")) if merged else {}
        if isinstance(call, dict) and begun.get("willContinue"):
            merged[-1] = merged[-1] | {"functionCall": _continued(begun, call)}
        elif isinstance(call, dict) and "partialArgs" in call:
            merged.append(part | {"functionCall": _continued(call, call)})
        elif part:
            merged.append(part)
    return merged


def _continued(call: Event, more: Event) -> Event:
    """Vertex AI can stream a call's arguments, each piece under its JSON path. Nested ones are kept by that path."""
    arguments = mapping(call.get("args")) | mapping(more.get("args"))
    for piece in objects(more.get("partialArgs")):
        name = string(piece.get("jsonPath")).removeprefix("$.")
        if isinstance(text := piece.get("stringValue"), str):
            arguments[name] = string(arguments.get(name)) + text
        else:
            arguments[name] = piece.get("numberValue", piece.get("boolValue"))
    named = {name: call[name] for name in ("id", "name") if name in call}
    return named | {"args": arguments} | ({"willContinue": True} if more.get("willContinue") else {})


class _Seam(Seam):
    """The event with a finish reason is the last. If another attempt follows, that one brings the words in it."""

    def __init__(self) -> None:
        self._owed = ""
        self._unsaid: list[Event] = []

    def resume(self) -> None:
        super().resume()
        self._owed = SEPARATOR

    def says(self, event: Event) -> bool:
        candidate = _first(event)
        return any(any(part.values()) for part in _said(candidate)) or bool(_finish(candidate))

    def note(self, text: str, following: Event) -> list[Event]:
        parts, self._unsaid, self._owed = [*self._unsaid, {"text": text}], [], ""
        return [_with(following, [_saying({"index": 0}, parts)])]

    def step(self, event: Event) -> tuple[Event | None, Event | None]:
        if self.ended:
            return None, event
        candidate = _first(event)
        parts = _said(candidate)
        if self._owed and text_of(parts):
            at = next(at for at, text in enumerate(parts_of(parts)) if text)
            parts[at], self._owed = parts[at] | {"text": self._owed + parts[at]["text"]}, ""
        parts, self._unsaid = self._unsaid + parts, []
        if parts != _said(candidate):
            event = _with(event, [_saying(candidate, parts)])
        if not _finish(candidate):
            return event, None
        self.ended, self._unsaid = True, [part for part in parts if any(part.values())]
        return None, event


class _Screen(Screen):
    """Only the first call of a batch is signed. So a batch is held whole, and its notes go ahead of it."""

    # The SDKs cannot read a comment line.
    heartbeat: Event | None = {"candidates": [_saying({}, [])]}  # noqa: RUF012
    _spoken = False

    def step(self, event: Event) -> list[Event]:
        candidates = _candidates(event)
        if _inner(event).get("error"):
            self.held = []
        if not (self.held or any(_get(part, "functionCall") for one in candidates for part in _said(one))):
            self._spoken = self._spoken or bool(text_of(_said(_first(event))))
            return [event]
        self.held.append(event)
        is_whole = any(map(_finish, candidates)) and all(map(_finish, _candidates(_assembled(self.held))))
        return self.finish() if is_whole else []

    def finish(self) -> list[Event]:
        body = _assembled(self.held)
        screened = self.whole(body)
        held, self.held = self.held, []
        return held if screened is body else [screened]

    def whole(self, body: Event) -> Event:
        candidates = _candidates(body)
        screened = list(map(self._sifted, candidates))
        return body if screened == candidates else _with(body, screened)

    def joined(self, earlier: Event, later: Event) -> Event:
        first, last = _first(earlier), _first(later)
        between = [{"text": SEPARATOR}] if text_of(_said(last)) else []
        return (
            _with(later, [_saying(last, _merged([*_said(first), *between, *_said(last)]))]) if last else later
        )

    def _sifted(self, candidate: Event) -> Event:
        parts = _merged(_said(candidate))
        calls = _calls(parts)
        notes = [self.judge(call, part) for part, call in calls]
        if not any(notes):
            return candidate
        kept = [part for (part, _), note in zip(calls, notes, strict=True) if not note]
        if kept and _SIGNATURE in calls[0][0]:
            kept[0] = {_SIGNATURE: calls[0][0][_SIGNATURE]} | kept[0]
        others = [part for part in parts if not _get(part, "functionCall")]
        told = {
            "text": SEPARATOR * (self._spoken or bool(text_of(others))) + SEPARATOR.join(filter(None, notes))
        }
        return _saying(candidate, [*others, told, *kept])


DIALECT = Gemini()
