"""The scanner finds the same spans however a body is spelled, and whatever it remembers of an earlier one."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.pieces import digest_of
from rewriters.dialects import DIALECTS
from rewriters.dialects.replies import read_reply
from rewriters.request import read
from rewriters.scan import Unreadable, scan, shared_elements

WORDS = str.split(
    "role content type text user assistant system tool tool_calls function name id call_id output arguments input "
    "message function_call function_call_output tool_use tool_result compaction choices delta usage response item"
)
texts = st.text(max_size=8) | st.sampled_from(WORDS) | st.just('\ud83d"]},\\')
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4),
    max_leaves=12,
)
spellings = st.sampled_from(
    [{}, {"separators": (",", ":")}, {"indent": 1}, {"indent": "\t", "separators": (" ,", " : ")}]
)


def spell(items, spelling, array="input"):
    return json.dumps({"model": "m", array: items, "tools": items[:1]}, **spelling).encode()


@given(st.lists(values, max_size=6), spellings)
def test_each_span_holds_exactly_its_element(items, spelling):
    body = spell(items, spelling)
    found = scan(body, "input")
    assert [json.loads(body[start:end]) for start, end in zip(found.starts, found.ends, strict=True)] == items
    assert json.loads(found.raw("tools")) == items[:1]


@given(
    st.lists(values, max_size=6),
    st.lists(values, max_size=3),
    st.integers(0, 6),
    spellings,
    st.sampled_from(list(DIALECTS.values())),
)
def test_reading_only_the_new_bytes_gives_what_reading_them_all_does(old, more, kept, spelling, dialect):
    earlier = read(dialect, "/", {}, spell(old, spelling, dialect.array))
    body = spell(old[:kept] + more, spelling, dialect.array)
    quick = read(dialect, "/", {}, body, earlier, shared_elements(earlier.scan, body))
    assert quick == read(dialect, "/", {}, body)

    pieces = quick.pieces()
    run = [pieces.piece(index) for index in range(len(pieces.digests))]
    assert b"".join([*(piece for piece, _ in pieces.head), *run, *pieces.tail]) == body
    assert list(map(digest_of, run)) == pieces.digests


@given(st.lists(values, max_size=4), st.booleans(), st.sampled_from(list(DIALECTS.values())))
def test_any_reply_can_be_read(events, streamed, dialect):
    body = (
        "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        if streamed
        else json.dumps(events[:1])[1:-1]
    )
    assert read_reply(dialect, 200, body.encode()).state in ("open", "complete", "incomplete", "failed")


@pytest.mark.parametrize("escape", [rb"\ud83t", rb"\Ud83d", rb"\ud83d\udcZZ"])
def test_a_broken_escape_is_not_mistaken_for_half_a_character(escape):
    with pytest.raises(Unreadable):
        scan(b'{"input":["%b"]}' % escape, "input")


def test_old_tool_output_reads_the_same_and_takes_little_memory():
    outputs = [f"{number}: " + "a line of the listing, in €\n" * 500 for number in range(100)]
    results = [
        {"type": "function_call_output", "call_id": f"call_{number}", "output": output}
        for number, output in enumerate(outputs)
    ]
    bodies, request = [json.dumps({"input": results[:count]}).encode() for count in (50, 51, 100)], None

    tracemalloc.start()
    for body in bodies:
        shared = shared_elements(request.scan, body) if request else 0
        request = read(DIALECTS["responses"], "/", {}, body, request, shared)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert [item.text for item in request.prompt.items] == outputs
    assert held < len(bodies[-1]) / 2
