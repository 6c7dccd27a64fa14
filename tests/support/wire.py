"""A scripted turn of the model, spelled as each API spells it, whole or as a stream of events."""

import json
from dataclasses import dataclass, field


@dataclass
class Turn:
    text: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a tool's name and its arguments."""
    input_tokens: int | None = None
    compaction: str = ""
    """An opaque compaction item that comes first, on Responses and Messages."""
    thinks: bool = False
    """It starts with a reasoning item, or a signed thinking block."""


def _halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _calls(turn, serial):
    return [(f"call_{serial}_{index}", name, arguments) for index, (name, arguments) in enumerate(turn.calls)]


def responses(turn, serial, tokens):
    output = []
    if turn.compaction:
        output.append({"type": "compaction", "id": f"cmp_{serial}", "encrypted_content": turn.compaction})
    if turn.thinks:
        output.append({"type": "reasoning", "id": f"rs_{serial}", "summary": [], "encrypted_content": serial})
    if turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        output.append(
            {
                "type": "message",
                "id": f"msg_{serial}",
                "status": "completed",
                "role": "assistant",
                "content": content,
            }
        )
    for call_id, name, arguments in _calls(turn, serial):
        output.append(
            {
                "type": "function_call",
                "id": f"fc_{call_id}",
                "call_id": call_id,
                "name": name,
                "arguments": json.dumps(arguments),
                "status": "completed",
            }
        )
    usage = {
        "input_tokens": tokens,
        "input_tokens_details": {"cached_tokens": tokens // 2},
        "output_tokens": 5,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": tokens + 5,
    }
    return {
        "id": f"resp_{serial}",
        "object": "response",
        "created_at": 1,
        "model": "m",
        "status": "completed",
        "output": output,
        "usage": usage,
    }


def responses_events(body):
    def events():
        yield "created", {"response": body | {"status": "in_progress", "output": [], "usage": None}}
        for index, item in enumerate(body["output"]):
            is_message = item["type"] == "message"
            yield (
                "output_item.added",
                {"output_index": index, "item": item | ({"content": []} if is_message else {})},
            )
            if is_message:
                at, part = (
                    {"item_id": item["id"], "output_index": index, "content_index": 0},
                    item["content"][0],
                )
                yield "content_part.added", at | {"part": part | {"text": ""}}
                for half in _halves(part["text"]):
                    yield "output_text.delta", at | {"delta": half, "logprobs": []}
                yield "output_text.done", at | {"text": part["text"], "logprobs": []}
                yield "content_part.done", at | {"part": part}
            yield "output_item.done", {"output_index": index, "item": item}
        yield "completed", {"response": body}

    return [
        {"type": f"response.{kind}", "sequence_number": n, **fields}
        for n, (kind, fields) in enumerate(events())
    ]


def chat(turn, serial, tokens):
    message = {"role": "assistant", "content": turn.text or None}
    if turn.calls:
        message["tool_calls"] = [
            {
                "id": call_id,
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for call_id, name, arguments in _calls(turn, serial)
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if turn.calls else "stop"}
    usage = {
        "prompt_tokens": tokens,
        "completion_tokens": 5,
        "total_tokens": tokens + 5,
        "prompt_tokens_details": {"cached_tokens": tokens // 2},
    }
    return {
        "id": f"chatcmpl-{serial}",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [choice],
        "usage": usage,
    }


def chat_events(body):
    choice = body["choices"][0]
    deltas = [
        {"role": "assistant"},
        *({"content": half} for half in _halves(choice["message"]["content"] or "")),
    ]
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        deltas.append(
            {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
        )
        deltas += [
            {"tool_calls": [{"index": index, "function": {"arguments": half}}]}
            for half in _halves(call["function"]["arguments"])
        ]
    chunk = {"id": body["id"], "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return [
        *(chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas),
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        chunk | {"choices": [], "usage": body["usage"]},
        "[DONE]",
    ]


def messages(turn, serial, tokens):
    content = [{"type": "compaction", "content": turn.compaction}] if turn.compaction else []
    content += [{"type": "thinking", "thinking": "Hm.", "signature": serial}] if turn.thinks else []
    content += [{"type": "text", "text": turn.text}] if turn.text else []
    content += [
        {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        for call_id, name, arguments in _calls(turn, serial)
    ]
    usage = {"input_tokens": tokens - tokens // 2, "cache_read_input_tokens": tokens // 2, "output_tokens": 5}
    stop = "tool_use" if turn.calls else "end_turn"
    return {
        "id": f"msg_{serial}",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": content,
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": usage,
    }


def messages_events(body):
    events = [{"type": "message_start", "message": body | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(body["content"]):
        if block["type"] == "text":
            empty, deltas = (
                {"text": ""},
                [{"type": "text_delta", "text": half} for half in _halves(block["text"])],
            )
        elif block["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": f"{key}_delta", key: block[key]} for key in empty]
        elif block["type"] == "tool_use":
            empty, deltas = (
                {"input": {}},
                [
                    {"type": "input_json_delta", "partial_json": h}
                    for h in _halves(json.dumps(block["input"]))
                ],
            )
        else:
            empty, deltas = {"content": None}, [{"type": "compaction_delta", "content": block["content"]}]
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {
        "type": "message_delta",
        "delta": {"stop_reason": body["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": 5},
    }
    return [*events, ending, {"type": "message_stop"}]


def gemini(turn, serial, tokens):
    """As the real API often does, it gives calls no ids and signs only the first."""
    parts = [{"text": "Hm.", "thought": True}] if turn.thinks else []
    parts += [{"text": turn.text}] if turn.text else []
    parts += [
        {"functionCall": {"name": name, "args": arguments}} | ({} if index else {"thoughtSignature": serial})
        for index, (name, arguments) in enumerate(turn.calls)
    ]
    usage = {
        "promptTokenCount": tokens,
        "cachedContentTokenCount": tokens // 2,
        "candidatesTokenCount": 3,
        "thoughtsTokenCount": 2,
        "totalTokenCount": tokens + 5,
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "m", "responseId": serial}


def gemini_events(body):
    """The last part comes with the finish reason, and nothing follows it."""
    (candidate,) = body["candidates"]
    parts = [
        piece
        for part in candidate["content"]["parts"]
        for piece in ([part | {"text": half} for half in _halves(part["text"])] if "text" in part else [part])
    ]
    chunks = [{"content": {"role": "model", "parts": [part]}, "index": 0} for part in parts or [{"text": ""}]]
    return [body | {"candidates": [chunk]} for chunk in (*chunks[:-1], candidate | chunks[-1])]


def sse(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()


WHOLE = {"responses": responses, "chat": chat, "messages": messages, "gemini": gemini}
EVENTS = {
    "responses": responses_events,
    "chat": chat_events,
    "messages": messages_events,
    "gemini": gemini_events,
}
PATHS = {
    "responses": "/v1/responses",
    "chat": "/v1/chat/completions",
    "messages": "/v1/messages",
    "gemini": "/v1beta/models/m:generateContent",
}
STREAM_PATHS = PATHS | {"gemini": "/v1beta/models/m:streamGenerateContent?alt=sse"}
