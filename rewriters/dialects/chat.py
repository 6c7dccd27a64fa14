"""Chat Completions, as OpenAI and the many compatible servers speak it."""

import re
from collections.abc import Iterable
from typing import Any

from ledger.prompt import Item, Reply, Usage, item
from rewriters.dialects.dialect import Carrier, Dialect, error_text, spoken
from rewriters.harnesses.harness import GENERIC, Harness
from rewriters.values import as_text, mapping, number, objects, parts_of, string, text_of


class ChatCompletions(Dialect):
    name = "chat"
    array = "messages"
    last_event = re.compile(rb"data: ?\[DONE\]")

    def serves(self, path: str) -> bool:
        return path.endswith("/chat/completions")

    def default_carrier(self, upstream_host: str) -> Carrier:
        # Elsewhere a developer message may be refused or, worse, dropped without a word.
        return (
            "developer"
            if upstream_host == "api.openai.com" or upstream_host.endswith(".api.openai.com")
            else "system"
        )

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
                call_id = string(element.get("tool_call_id")) or string(element.get("name"))
                return [harness.read_result(item("result", as_text(content), call_id=call_id))]
            case _:
                return [item("context", as_text(content))]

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
        cut = choice.get("finish_reason") in ("length", "content_filter")
        ends_turn = not cut and not any(found.role == "call" for found in items)
        return Reply("incomplete" if cut else "complete", string(body.get("id")), items, usage, ends_turn)

    def streamed_reply(self, events: Iterable[dict[str, Any]]) -> Reply:
        text: list[str] = []
        calls: dict[object, dict[str, list[str]]] = {}
        whole: dict[str, Any] = {}
        finish = None
        for event in events:
            if event.get("error"):
                return self.reply(event)
            whole |= {key: event[key] for key in ("id", "usage") if event.get(key)}
            finish = finish or ("stop" if event.get("done") is True else None)
            for choice in (choice for choice in objects(event.get("choices")) if not choice.get("index")):
                delta = mapping(choice.get("delta"))
                text.append(text_of(delta.get("content"), ""))
                finish = choice.get("finish_reason") or finish
                for part in objects(delta.get("tool_calls")):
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
        message = {"content": "".join(text), "tool_calls": joined}
        reply = self.reply(whole | {"choices": [{"message": message, "finish_reason": finish}]})
        return reply if finish else Reply("open", reply.id, reply.items, reply.usage)


def _gather(calls: dict[object, dict[str, list[str]]], part: dict[str, Any]) -> None:
    # Some servers number every call 0, or none at all, and tell them apart only by id.
    index, call_id = number(part.get("index")), string(part.get("id"))
    if call_id and index in calls and calls[index]["id"][:1] not in ([], [call_id]):
        calls[index, len(calls)] = calls.pop(index)
    call = calls.setdefault(index, {"id": [], "name": [], "arguments": []})
    function = mapping(part.get("function") or part.get("custom"))
    arguments = as_text(function.get("arguments", function.get("input")))
    for key, value in (("id", call_id), ("name", string(function.get("name"))), ("arguments", arguments)):
        call[key] += [value] if value else []


def _call(call: dict[str, Any]) -> Item:
    function = mapping(call.get("function") or call.get("custom")) or call
    tool = string(function.get("name"))
    arguments = as_text(function.get("arguments", function.get("input")))
    return item("call", arguments, call_id=string(call.get("id")) or tool, tool=tool)


DIALECT = ChatCompletions()
