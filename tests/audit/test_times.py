"""Times are read as people type them, and doubt gets a message."""

from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.errors import NotAllowed
from proxy.times import read_time, spelled

BERLIN = ZoneInfo("Europe/Berlin")
FRIDAY_NOON = datetime(2026, 12, 25, 12, tzinfo=BERLIN)


def read(typed, edge=None, now=FRIDAY_NOON):
    return read_time(typed, BERLIN, edge=edge, now=now)


@pytest.mark.parametrize(
    "typed",
    [
        *("2026-12-23T14:00:00Z", "2026-12-23t15:00+01:00", "2026-12-23 15:00", "2026/12/23 3pm"),
        *("wednesday 3pm", "Wednesday at 3 PM", "3:00 p.m. on wed", "last wednesday 15:00", "wed 15:00 CET"),
        *("45h ago", "1 day 21 hours ago", "1d21h", "2 days ago at 3pm"),
        *(
            "Dec 23, 2026 3pm",
            "23rd of December 15:00",
            "Wed 23 Dec 3pm",
            "23.12.2026 15:00",
            "12/23/2026 3pm",
        ),
        *("wednesday 2pm UTC", "wednesday 9am America/New_York", "2026-12-23 19:30 +05:30"),
    ],
)
def test_one_moment_in_many_spellings(typed):
    assert read(typed) == datetime(2026, 12, 23, 15, tzinfo=BERLIN)


@pytest.mark.parametrize(
    ("typed", "edge", "meant"),
    [
        ("friday 3pm", None, "Friday 2026-12-18 15:00:00 CET (UTC+01:00)"),
        ("friday 12am", None, "Friday 2026-12-25 00:00:00 CET (UTC+01:00)"),
        ("3pm", None, "Thursday 2026-12-24 15:00:00 CET (UTC+01:00)"),
        ("yesterday noon", None, "Thursday 2026-12-24 12:00:00 CET (UTC+01:00)"),
        ("an hour ago", None, "Friday 2026-12-25 11:00:00 CET (UTC+01:00)"),
        ("july 1", "start", "Wednesday 2026-07-01 00:00:00 CEST (UTC+02:00)"),
        ("1 august", "start", "Saturday 2026-08-01 00:00:00 CEST (UTC+02:00)"),
        ("2026-12-23", "end", "Wednesday 2026-12-23 23:59:59 CET (UTC+01:00)"),
    ],
)
def test_what_is_left_out_is_the_nearest_past(typed, edge, meant):
    assert spelled(read(typed, edge)) == meant


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("wednesday 3", "3am or 3pm"),
        ("wednesday at 3:30", "3:30am or 3:30pm"),
        ("03/04/2026 15:00", "2026-03-04 or 2026-04-03"),
        ("2026-10-25 02:30", r"02:30\+02:00 or 2026-10-25T02:30\+01:00"),
        ("2026-03-29 02:30", "skipped"),
        ("wednesday 3pm CST", "stands for several"),
        ("wednesday", "whole day"),
        ("tuesday dec 23 3pm", "is a Wednesday"),
        ("teatime", "2h ago"),
        ("", "2h ago"),
    ],
)
def test_an_ambiguous_time_gets_a_message(typed, message):
    with pytest.raises(NotAllowed, match=message):
        read(typed)


def test_hours_ago_are_real_hours_across_a_change_of_the_clocks():
    assert read("4h ago", now=datetime(2026, 10, 25, 4, tzinfo=BERLIN)).hour == 1


WORDS = [
    "wed",
    "3",
    "pm",
    "99:99",
    "ago",
    "9" * 9 + "w",
    "dec",
    "0001-01-01",
    "+99",
    "a/b",
    "last",
    "²",
    "\0",
]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=6), max_size=4).map(" ".join))
def test_anything_is_read_or_refused_in_words(typed):
    with suppress(NotAllowed):
        assert read(typed, "start").tzinfo
