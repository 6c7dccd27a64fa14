"""Chat Completions, as OpenAI and the many compatible servers speak it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ledger.prompt import Item, Reply, item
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
from rewriters.dialects.screen import Judge, Screen
from rewriters.dialects.seam import SEPARATOR, Event, Seam
from rewriters.dialects.usage import openai_usage
from rewriters.harnesses.harness import GENERIC, Harness
from rewriters.scan import Scan
from rewriters.values import as_text, mapping, number, objects, output_text, parsed, parts_of, string, text_of

_CALL_KEYS = ("tool_calls", "function_call")


class ChatCompletions(Dialect):
    name = "chat"
    path = "/v1/chat/completions"
    array = "messages"
    last_event = re.compile(rb"data: ?\[DONE\]")

    def serves(self, path: str) -> bool:
        return path.endswith("/chat/completions")

    def owns(self, path: str) -> bool:
        return "/chat/completions/" in path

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
        usage = openai_usage(body, "prompt_tokens", "completion_tokens")
        state = state_after(choice.get("finish_reason"))
        if state == "failed":
            return Reply(state, usage=usage, error=error_text(choice.get("error")))
        ends_turn = state == "complete" and not any(found.role == "call" for found in items)
        return Reply(state, name_in(body.get("id")), items, usage, ends_turn)

    def assemble(self, events: Iterable[Event]) -> tuple[dict[str, Any], bool]:
        text: list[str] = []
        reasoning: list[str] = []
        calls: dict[object, _Gathered] = {}
        response = usage = finish = tier = None
        # This runs for every token, so it calls nothing for one that is plain text.
        for event in events:
            if event.get("error"):
                return event, True
            response, usage = event.get("id") or response, event.get("usage") or usage
            tier = event.get("service_tier") or tier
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
        joined = [call.whole() for call in calls.values()]
        message = {"content": "".join(text), "reasoning_content": "".join(reasoning), "tool_calls": joined}
        choice = {"message": message, "finish_reason": finish}
        return {"id": response, "usage": usage, "service_tier": tier, "choices": [choice]}, bool(finish)

    def allows_another_attempt(self, scan: Scan) -> bool:
        return scan.field("n") in (None, 1) and is_prose(scan.field("response_format"))

    def output(self, scan: Scan, body: dict[str, Any]) -> list[dict[str, Any]]:
        message = mapping(next(iter(objects(body.get("choices"))), {}).get("message"))
        texts = {key: text_of(message.get(key), "") for key in ("content", "reasoning_content")}
        return [{"role": "assistant"} | {key: text for key, text in texts.items() if text}]

    def seam(self) -> Seam:
        return _Seam()

    def screen(self, judge: Judge) -> Screen:
        return _Screen(judge)


@dataclass(slots=True)
class _Gathered:
    """The parts of one streamed call."""

    first: Event
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)

    def whole(self) -> Event:
        kind, key = ("custom", "input") if self.first.get("custom") else ("function", "arguments")
        return self.first | {"id": self.id, kind: {"name": self.name, key: "".join(self.arguments)}}

    def is_over(self, next_id: str, next_arguments: str) -> bool:
        """Whether a further part that names a tool starts another call. Some servers name it in every part."""
        if next_id and self.id not in ("", next_id):
            return True
        return next_arguments.startswith("{") and parsed("".join(self.arguments)) is not None


def _gather(calls: dict[object, _Gathered], part: Event) -> None:
    index, call_id = number(part.get("index")), string(part.get("id"))
    function = mapping(part.get("function") or part.get("custom"))
    name, arguments = string(function.get("name")), as_text(function.get("arguments", function.get("input")))
    # Some servers number every call 0, or none at all.
    if name and index in calls and calls[index].is_over(call_id, arguments):
        calls[index, len(calls)] = calls.pop(index)
    call = calls.get(index) or calls.setdefault(index, _Gathered(part))
    call.id, call.name = call.id or call_id, call.name or name
    call.arguments.append(arguments)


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

    def note(self, text: str, following: Event) -> list[Event]:
        self._owed = ""
        return [_chunk(following, 0, {"content": text}) | ({"id": self._id} if self._id else {})]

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
        # A reply with several choices gets no further attempt, so only the first one's ending waits.
        if choice.get("index") or not (self._finished or self.ended or choice.get("finish_reason")):
            return event, None
        finished, self._finished = self._finished, True
        if finished or self.ended or not delta.get("content"):
            return None, event
        words = event | {"choices": [choice | {"finish_reason": None}], "usage": None}
        return words, event | {"choices": [choice | {"delta": {}}]}


class _Screen(Screen):
    """The parts of several calls may alternate, so a choice's calls are whole only when it finishes."""

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge)
        self._spoken: set[int] = set()
        self._changed: set[int] = set()
        self._passed = Counter[int]()
        """How many calls each choice has given the client."""

    def step(self, event: Event) -> list[Event]:
        choices = objects(event.get("choices"))
        if event.get("error"):
            self.held = []
        if len(choices) > 1:
            return [out for choice in choices for out in self.step(event | {"choices": [choice]})]
        if not choices:
            return [event]
        choice, passing = choices[0], []
        index, delta = number(choice.get("index")), mapping(choice.get("delta"))
        if delta.get("content"):
            self._spoken.add(index)
        if calls := {key: delta[key] for key in _CALL_KEYS if delta.get(key)}:
            rest = {key: value for key, value in delta.items() if key not in calls}
            if not (any(rest.values()) or choice.get("finish_reason")):
                self.held.append(event)
                return []
            self.held.append(_chunk(event, index, calls))
            if choice.get("finish_reason"):
                passing, rest = [_chunk(event, index, rest)] if any(rest.values()) else [], {}
            choice = choice | {"delta": rest}
            event = event | {"choices": [choice]}
        if not choice.get("finish_reason"):
            return [event]
        passing += self._release(index)
        if index in self._changed and not self._passed[index]:
            event = event | {"choices": [_without_calls(choice)]}
        return [*passing, event]

    def finish(self) -> list[Event]:
        return [event for index in sorted(set(map(_index, self.held))) for event in self._release(index)]

    def whole(self, body: Event) -> Event:
        choices = objects(body.get("choices"))
        screened = [self._whole_choice(choice) for choice in choices]
        return body if screened == choices else body | {"choices": screened}

    def joined(self, earlier: Event, later: Event) -> Event:
        first, last = (next(iter(objects(body.get("choices"))), {}) for body in (earlier, later))
        messages = [mapping(choice.get("message")) for choice in (first, last)]
        texts = (text_of(message.get("content"), "") for message in messages)
        message = messages[1] | {"content": SEPARATOR.join(filter(None, texts))}
        if reasoning := "".join(text_of(message.get("reasoning_content"), "") for message in messages):
            message["reasoning_content"] = reasoning
        return later | {"choices": [last | {"message": message}]} if last else later

    def _whole_choice(self, choice: Event) -> Event:
        message = mapping(choice.get("message"))
        kept, notes = self._sift(
            objects(message.get("tool_calls")) or objects([message.get("function_call")])
        )
        if not notes:
            return choice
        content = SEPARATOR.join(filter(None, (text_of(message.get("content"), ""), notes)))
        message = {key: value for key, value in message.items() if key not in _CALL_KEYS}
        choice = choice | {"message": message | {"content": content} | ({"tool_calls": kept} if kept else {})}
        return choice if kept else _without_calls(choice)

    def _release(self, index: int) -> list[Event]:
        events = [event for event in self.held if _index(event) == index]
        kept, notes = self._sift(_whole_calls(events))
        self.held = [event for event in self.held if _index(event) != index]
        if events and (notes or index in self._changed):
            self._changed.add(index)
            deltas: list[Event] = [{"content": SEPARATOR * (index in self._spoken) + notes}] if notes else []
            # Clients put a call at its index in a list, so the numbers must have no gap.
            deltas += [{"tool_calls": [c | {"index": n}]} for n, c in enumerate(kept, self._passed[index])]
            events = [_chunk(events[0], index, delta) for delta in deltas]
            self._spoken.add(index)
        self._passed[index] += len(kept)
        return events

    def _sift(self, calls: list[Event]) -> tuple[list[Event], str]:
        """The calls that may pass, and the notes on the others."""
        notes = [self.judge(_call(call), call) for call in calls]
        kept = [call for call, note in zip(calls, notes, strict=True) if not note]
        if kept and "extra_content" in calls[0]:
            # Gemini signs only the first call of a batch, and refuses a history that lacks the signature.
            kept[0] = {"extra_content": calls[0]["extra_content"]} | kept[0]
        return kept, SEPARATOR.join(filter(None, notes))


def _index(event: Event) -> int:
    return number(event["choices"][0].get("index"))


def _chunk(like: Event, index: int, delta: Event) -> Event:
    chunk = {key: value for key, value in like.items() if key != "usage"}
    return chunk | {"choices": [{"index": index, "delta": delta, "finish_reason": None}]}


def _without_calls(choice: Event) -> Event:
    return choice | {"finish_reason": "stop"} if "call" in string(choice.get("finish_reason")) else choice


def _whole_calls(events: list[Event]) -> list[Event]:
    """Each call as its first part has it, with its whole name and arguments."""
    calls: dict[object, _Gathered] = {}
    for delta in (event["choices"][0]["delta"] for event in events):
        for part in objects(delta.get("tool_calls")) or [{"function": delta.get("function_call")}]:
            _gather(calls, part)
    return [call.whole() for call in calls.values()]


DIALECT = ChatCompletions()
