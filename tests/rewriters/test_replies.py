"""Replies and links in the less common spellings that the APIs allow."""

import json

import pytest

from rewriters.dialects import DIALECTS
from rewriters.dialects.replies import read_reply
from rewriters.request import read
from tests.support import wire


def test_a_byte_order_mark_does_not_cost_a_stream_its_first_event():
    body = b"\xef\xbb\xbf" + wire.sse({"choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]})
    assert read_reply(DIALECTS["chat"], 200, body).text == "Hi."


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
