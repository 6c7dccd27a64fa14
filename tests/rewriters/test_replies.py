"""Replies and links in the less common spellings that the APIs allow."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewriters.dialects import DIALECTS, sse
from rewriters.dialects.dialect import Links
from rewriters.dialects.replies import body_of, read_reply
from rewriters.request import read
from rewriters.scan import Unreadable, decode, scan
from rewriters.values import mapping
from tests.support import wire


def test_a_byte_order_mark_does_not_cost_a_stream_its_first_event():
    body = b"\xef\xbb\xbf" + wire.sse({"choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]})
    assert read_reply(DIALECTS["chat"], 200, body).text == "Hi."


@pytest.mark.parametrize(
    ("reason", "state"),
    [
        *[(reason, "complete") for reason in ("stop", "STOP", "eos_token", "end_turn", "stop_sequence")],
        *[(reason, "incomplete") for reason in ("length", "model_length", "max_tokens", "content_filter")],
        *[
            (reason, "incomplete")
            for reason in ("abort", "sensitive", "refusal", "insufficient_system_resource")
        ],
        *[(reason, "failed") for reason in ("error", "network_error")],
    ],
)
@pytest.mark.parametrize("dialect", ["chat", "messages"])
def test_only_a_natural_end_completes_a_reply(dialect, reason, state):
    body = wire.WHOLE[dialect](wire.Turn("All done."), "1", 10)
    body["choices"][0].update(finish_reason=reason) if dialect == "chat" else body.update(stop_reason=reason)
    for spelled in (json.dumps(body).encode(), b"".join(map(wire.sse, wire.EVENTS[dialect](body)))):
        reply = read_reply(DIALECTS[dialect], 200, spelled)
        assert reply.state == state
        assert state == "complete" or not reply.ends_turn


@pytest.mark.parametrize("status", ["incomplete", "failed"])
def test_a_response_that_is_announced_as_completed_keeps_its_own_status(status):
    events = wire.responses_events(wire.responses(wire.Turn("All done."), "1", 10) | {"status": status})
    assert read_reply(DIALECTS["responses"], 200, b"".join(map(wire.sse, events))).state == status


def test_a_streamed_function_call_of_the_old_kind_is_a_call():
    deltas = [{"function_call": {"name": "bash", "arguments": "{"}}, {"function_call": {"arguments": "}"}}]
    body = b"".join(map(wire.sse, [*({"choices": [{"delta": delta}]} for delta in deltas), "[DONE]"]))
    reply = read_reply(DIALECTS["chat"], 200, body)
    assert ([(item.tool, item.text) for item in reply.items], reply.ends_turn) == ([("bash", "{}")], False)


@pytest.mark.parametrize("answered", [True, False])
def test_a_call_that_the_server_answered_itself_does_not_keep_the_turn_open(answered):
    body = wire.responses(wire.Turn("All done."), "1", 10)
    call = {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}}
    body["output"][:0] = [call, *[{"type": "shell_call_output", "call_id": "c", "output": []}] * answered]
    assert read_reply(DIALECTS["responses"], 200, json.dumps(body).encode()).ends_turn is answered


@pytest.mark.parametrize("spelling", [{"type": "item_reference"}, {"type": None}, {}])
def test_an_item_reference_needs_no_type(spelling):
    body = {"input": [spelling | {"id": "msg_1"}, {"role": "user", "id": "msg_2", "content": "Go on."}]}
    assert read(DIALECTS["responses"], "/", {}, json.dumps(body).encode()).prompt.reference == "msg_1"


def plainly(dialect, stream):
    """Every event split off and decoded, one by one."""
    events = []
    for event in re.split(rb"\n\n+", re.sub(rb"\r\n?", b"\n", stream)):
        data = sse.data_of(event)
        with suppress(Unreadable):
            events.append({"done": True} if data == b"[DONE]" else mapping(decode(data)))
    return dialect.assemble(events)


ODD_EVENTS = [
    b": ping",
    b"data: [DONE]",
    b"data: [1]",
    b'data: {"type":',
    b'data: {"type":\n: between\ndata: "error", "error": {"message": "No."}}',
    b'data:{"type": "response.output_text.delta", "delta": "error"}\nid: 4',
    b'data: {"choices": [{"delta": {"content": "\\ud83d"}}]}',
    b'data: {"type": "response.failed", "response": {"id": "r"}}\x0c',
    b'data: "\xff"',
]


@st.composite
def streams(draw):
    name = draw(st.sampled_from(sorted(DIALECTS)))
    turn = wire.Turn('It says "error" and "response.completed".', [("bash", {"command": "ls"})])
    whole = getattr(wire, f"{name}_events")(getattr(wire, name)(turn, "1", 10))
    events = [wire.sse(event).strip() for event in whole]
    for odd in draw(st.lists(st.sampled_from(ODD_EVENTS), max_size=3)):
        events.insert(draw(st.integers(0, len(events))), odd)
    stream = b"".join(event + b"\n" * draw(st.sampled_from([2, 2, 2, 3, 4])) for event in events)
    stream = stream.replace(b"\n", draw(st.sampled_from([b"\n", b"\r\n", b"\r"])))
    return DIALECTS[name], stream[: draw(st.none() | st.integers(10, len(stream)))]


@given(streams())
def test_searching_a_stream_finds_what_reading_every_event_would(drawn):
    assert body_of(*drawn) == plainly(*drawn)


ELEMENTS = [
    ({"type": "item_reference", "id": "a"}, "a"),
    ({"id": "b"}, "b"),
    ({"id": "c", "type": "item_reference", "note": "more"}, "c"),
    ({"type": "reasoning", "id": "d"}, ""),
    ({"role": "user", "id": "e", "content": "item_reference"}, ""),
    ({"role": "user", "content": "compaction_trigger"}, ""),
    ({"role": "user", "content": "Long. " * 100}, ""),
    ({"type": "compaction_trigger"}, ""),
    (7, ""),
]


@given(st.lists(st.sampled_from(ELEMENTS), max_size=40), st.sampled_from([None, 1]))
def test_links_are_the_last_recent_reference_and_a_closing_trigger(drawn, indent):
    elements = [element for element, _ in drawn]
    body = json.dumps({"input": elements}, indent=indent).encode()
    assert DIALECTS["responses"].links(scan(body, "input"), "/v1/responses") == Links(
        reference=["", *(named for _, named in drawn[-32:] if named)][-1],
        compacts=elements[-1:] == [{"type": "compaction_trigger"}],
    )


@pytest.mark.parametrize("fields", [{"generate": False}, {"prompt_cache_options": {"prewarm": True}}])
def test_a_prewarm_is_no_turn(fields):
    body = {"input": [{"role": "developer", "content": "Be useful."}]} | fields
    prompt = read(DIALECTS["responses"], "/", {}, json.dumps(body).encode()).prompt
    assert (prompt.warms, prompt.kind) == (True, "side")


@pytest.mark.parametrize("name", sorted(DIALECTS))
def test_overlong_ids_and_tool_names_are_clipped_and_stay_apart(name):
    def names(middle):
        long = f"{'x' * 5000}{middle}{'x' * 5000}"
        body = getattr(wire, name)(wire.Turn(calls=[(f"{long}__bash", {})]), long, 10)
        reply = read_reply(DIALECTS[name], 200, json.dumps(body).encode())
        (call,) = reply.items
        assert call.tool.endswith("__bash")
        return reply.id, call.call_id, call.tool, *reply.stored

    assert names("a") == names("a")
    assert all(0 < len(one) < 300 and one != other for one, other in zip(names("a"), names("b"), strict=True))
