"""Credentials are masked in any spelling, and nothing else is touched."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.secrets import mask, mask_json
from tests.audit.stories import KEY


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"first line\n{KEY}", KEY),
        ("postgres://app:s3cret-pw@db/app", "s3cret-pw"),
        ("DB_PASSWORD=swordfishes", "swordfishes"),
        ('{"password": "swordfish"}', "swordfish"),
        ("Authorization: Basic YWRhOmxvdmVsYWNl", "YWRhOmxvdmVsYWNl"),
        ("密码是 hunter2hunter2", "hunter2"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIEow\nIBAAKC\n-----END RSA PRIVATE KEY-----", "IBAAKC"),
    ],
)
def test_a_credential_is_masked_in_text_in_json_and_in_json_within_json(text, secret):
    assert secret not in mask(text)
    for body in (json.dumps({"text": text}), json.dumps({"arguments": json.dumps({"command": text})})):
        assert secret not in str(json.loads(mask_json(body)))


@pytest.mark.parametrize(
    "text",
    [
        "The password is required.",
        "Use task-runner-for-the-whole-team.",
        '{"max_tokens": 100000, "token": 1234567}',
    ],
)
def test_prose_and_numbers_are_left_alone(text):
    assert mask_json(text) == text


@given(st.lists(st.integers(0, len(KEY) + 10), max_size=8).map(sorted))
def test_a_credential_is_masked_wherever_a_stream_cuts_it(cuts):
    text = f"Use {KEY} today"
    deltas = [text[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
    stream = "".join(f"data: {json.dumps({'delta': {'content': delta}})}\n\n" for delta in deltas)
    events = mask_json(stream, streamed=True).split("data: ")[1:]
    assert "".join(json.loads(event)["delta"]["content"] for event in events) == "Use [masked] today"


@given(st.dictionaries(st.text(max_size=5), st.text() | st.text().map(lambda text: f"{text} {KEY}")))
def test_masked_json_is_still_json(value):
    masked = mask_json(json.dumps(value))
    assert json.loads(masked).keys() == value.keys()
    assert KEY not in masked
