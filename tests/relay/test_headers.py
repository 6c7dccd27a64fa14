from hypothesis import given
from hypothesis import strategies as st

from proxy.relay.headers import as_text, end_to_end, read_headers

NAMES = b"host expect connection keep-alive te x-standfast-session hostname x-a x-b".split()
VALUES = [b"keep-alive", b"close", b"X-A, x-b", "店".encode(), b"\xff", b""]


@given(st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(VALUES)), max_size=6))
def test_the_short_way_through_the_headers_agrees_with_the_long_one(raw):
    passing = [header for header in end_to_end(raw) if header[0] not in (b"host", b"expect")]
    assert read_headers(raw) == (dict(as_text(raw)), passing)
