"""Chat Completions, as OpenAI and the many compatible servers speak it."""

import re
from collections.abc import Iterable
from typing import Any

from ledger.prompt import Item, Reply, Usage, item
from rewriters.dialects.dialect import (
    Carrier,
    Dialect,
    error_text,
    honours_developer,
    is_prose,
    spoken,
    state_after,
)
from rewriters.dialects.names import name_in
from rewriters.dialects.seam import SEPARATOR, Event, Seam
from rewriters.harnesses.harness import GENERIC, Harness
from rewriters.scan import Scan
from rewriters.values import as_text, mapping, number, objects, output_text, parts_of, string, text_of


class ChatCompletions(Dialect):
    name = "chat"
    array = "messages"
    last_event = re.compile(rb"data: ?\[DONE\]")

    def serves(self, path: str) -> bool:
        return path.endswith("/chat/completions")

    def default_carrier(self, upstream_host: str) -> Carrier:
        return "developer" if honours_developer(upstream_host) else "system"

    def items(self, element: dict[str, Any], harness: Harness) -> list[Item]:
        content = element.get("content")
        match element.get("role"):
            case "user":
                return harness.read_user(parts_of(content), element)
            case "system" | "developer":
                return [item("system", text_of(content))]
            case "assistant":
                calls = objects(element.get("tool_calls")) + objects([element.get("function_call")])
                return spoken(text_of(content, "")) + [_call(call) for call in calls]
            case "tool" | "function":
                call_id = name_in(element.get("tool_call_id")) or name_in(element.get("name"))
                return [harness.read_result(item("result", output_text(content), call_id=call_id))]
            case _:
                return [item("context", output_text(content))]

    def reply(self, body: dict[str, Any]) -> Reply:
        if body.get("error") or body.get("object") == "error":
            return Reply("failed", error=error_text(body.get("error") or body))
        choice = next(iter(objects(body.get("choices"))), {})
        items = tuple(self.items(mapping(choice.get("message")) | {"role": "assistant"}, GENERIC))
        used = mapping(body.get("usage"))
        cached = mapping(used.get("prompt_tokens_details")).get("cached_tokens") or used.get(
            "prompt_cache_hit_tokens"
        )
        usage = Usage(
            number(used.get("prompt_tokens")), number(cached), number(used.get("completion_tokens"))
        )
        state = state_after(choice.get("finish_reason"))
        if state == "failed":
            return Reply(state, usage=usage, error=error_text(choice.get("error")))
        ends_turn = state == "complete" and not any(found.role == "call" for found in items)
        return Reply(state, name_in(body.get("id")), items, usage, ends_turn)

    def assemble(self, events: Iterable[Event]) -> tuple[dict[str, Any], bool]:
        text: list[str] = []
        reasoning: list[str] = []
        calls: dict[object, dict[str, list[str]]] = {}
        response = usage = finish = None
        # This runs for every token, so it calls nothing for one that is plain text.
        for event in events:
            if event.get("error"):
                return event, True
            response, usage = event.get("id") or response, event.get("usage") or usage
            if event.get("done") is True:
                finish = finish or "stop"
            for choice in choices if isinstance(choices := event.get("choices"), list) else ():
                if not isinstance(choice, dict) or choice.get("index"):
                    continue
                finish = choice.get("finish_reason") or finish
                if not isinstance(delta := choice.get("delta"), dict):
                    continue
                if words := delta.get("content"):
                    text.append(words if isinstance(words, str) else text_of(words, ""))
                if words := delta.get("reasoning_content"):
                    reasoning.append(words if isinstance(words, str) else text_of(words, ""))
                if parts := delta.get("tool_calls"):
                    for part in objects(parts):
                        _gather(calls, part)
                if function := delta.get("function_call"):
                    _gather(calls, {"function": function})
        joined = [
            {
                "id": "".join(c["id"][:1]),
                "function": {"name": "".join(c["name"][:1]), "arguments": "".join(c["arguments"])},
            }
            for c in calls.values()
        ]
        message = {"content": "".join(text), "reasoning_content": "".join(reasoning), "tool_calls": joined}
        choice = {"message": message, "finish_reason": finish}
        return {"id": response, "usage": usage, "choices": [choice]}, bool(finish)

    def allows_another_attempt(self, scan: Scan) -> bool:
        return scan.field("n") in (None, 1) and is_prose(scan.field("response_format"))

    def output(self, scan: Scan, body: dict[str, Any]) -> list[dict[str, Any]]:
        message = mapping(next(iter(objects(body.get("choices"))), {}).get("message"))
        texts = {key: text_of(message.get(key), "") for key in ("content", "reasoning_content")}
        return [{"role": "assistant"} | {key: text for key, text in texts.items() if text}]

    def seam(self) -> Seam:
        return _Seam()


def _gather(calls: dict[object, dict[str, list[str]]], part: dict[str, Any]) -> None:
    # Some servers number every call 0, or none at all, and tell them apart only by id.
    index, call_id = number(part.get("index")), string(part.get("id"))
    if call_id and index in calls and calls[index]["id"][:1] not in ([], [call_id]):
        calls[index, len(calls)] = calls.pop(index)
    call = calls.setdefault(index, {"id": [], "name": [], "arguments": []})
    function = mapping(part.get("function") or part.get("custom"))
    arguments = as_text(function.get("arguments", function.get("input")))
    for key, value in (("id", call_id), ("name", string(function.get("name"))), ("arguments", arguments)):
        if value:
            call[key].append(value)


def _call(call: dict[str, Any]) -> Item:
    function = mapping(call.get("function") or call.get("custom")) or call
    tool = name_in(function.get("name"))
    arguments = as_text(function.get("arguments", function.get("input")))
    return item("call", arguments, call_id=name_in(call.get("id")) or tool, tool=tool)


class _Seam(Seam):
    def __init__(self) -> None:
        self._id: object = None
        self._owed, self._finished = "", False

    def resume(self) -> None:
        super().resume()
        self._owed, self._finished = SEPARATOR, False

    def says(self, event: Event) -> bool:
        choice = next(iter(objects(event.get("choices"))), {})
        said = (value for key, value in mapping(choice.get("delta")).items() if key != "role")
        return bool(choice.get("finish_reason")) or any(said)

    def step(self, event: Event) -> tuple[Event | None, Event | None]:
        self._id = self._id or event.get("id")
        choice = next(iter(objects(event.get("choices"))), {})
        delta = mapping(choice.get("delta"))
        if self.continued and "id" in event:
            delta = {key: value for key, value in delta.items() if key != "role"}
            if string(delta.get("content")):
                delta["content"], self._owed = self._owed + delta["content"], ""
            choice = choice and choice | {"delta": delta}
            event = event | {"id": self._id, "choices": [choice] if choice else []}
        if not (self._finished or self.ended or choice.get("finish_reason")):
            return event, None
        finished, self._finished = self._finished, True
        if finished or self.ended or not delta.get("content"):
            return None, event
        words = event | {"choices": [choice | {"finish_reason": None}], "usage": None}
        return words, event | {"choices": [choice | {"delta": {}}]}


DIALECT = ChatCompletions()
