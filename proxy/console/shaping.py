"""Arranges the operations' answers for a page: what comes first, what is folded, and what is marked."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import groupby
from typing import Any, get_args

from msgspec import DecodeError, json

from ledger.language.masking import mask
from ledger.sessions.entry import Kind
from proxy.operations.console import Picture
from proxy.operations.requests import Message
from proxy.operations.sessions import ClaimReport, EntryReport, SessionReport, lacking, only_quoted

_ROWS_IN_VIEW = 16
_OPENING, _CLOSING = 3, 20
_MOST_WORDS = 16
_LONGEST_UNPACKED = 200_000


def overview(session: SessionReport, picture: Picture, *, everything: bool) -> dict[str, Any]:
    runs, columns = picture["runs"], picture["columns"]
    carried = [entry for entry in session["entries"] if entry["id"] in runs or entry["in_force"]]
    listed = [entry for entry in carried if not only_quoted(entry)]
    entries = carried if everything or not listed else listed

    def place(entry: EntryReport) -> tuple[bool, bool, int]:
        # If the rows must scroll, those that were ever absent come first.
        missed = any(how == "absent" for _, _, how in runs.get(entry["id"], ()))
        first = missed and len(entries) > _ROWS_IN_VIEW and not only_quoted(entry)
        return not first, not entry["in_force"], get_args(Kind).index(entry["kind"])

    entries.sort(key=place)
    alerts = [
        {**alert, "kind": "alert", "name": alert["kind"].replace("_", " "), "text": alert["message"]}
        for alert in session["alerts"]
    ]
    claims = [{**claim, "kind": claim["verdict"], "text": _told(claim)} for claim in session["claims"]]
    # An unsupported claim raises an alert, and one mark says both.
    told = {claim["request"] for claim in session["claims"] if claim["verdict"] == "unsupported"}
    marks: list[dict[str, Any]] = [
        *(alert for alert in alerts if alert["name"] != "unsupported claim" or alert["request"] not in told),
        *claims,
    ]
    marks.sort(key=lambda mark: mark["time"])
    drawn = {
        "columns": columns,
        "rows": [{"id": entry["id"], "runs": runs.get(entry["id"], [])} for entry in entries],
        "marks": [{key: mark[key] for key in ("kind", "request", "text")} for mark in marks],
        "causes": [window["cause"] for window in session["window_list"]],
    }
    # Most replies of a long session are unchecked claims. Each has its mark, and the list keeps the latest.
    latest = [mark for mark in marks if mark["kind"] == "unchecked"][-1:]
    marks = [mark for mark in marks if mark["kind"] != "unchecked" or mark in latest]
    ids = {column["number"]: column["id"] for column in columns}
    return {
        "picture": drawn,
        "rows": entries,
        "marks": marks,
        "ids": ids,
        "sums": _sums(picture, entries),
        "others": len(carried) - len(listed) if listed else 0,
    }


def _told(claim: ClaimReport) -> str:
    endings = {
        "supported": "and the evidence bears that out.",
        "unsupported": f"without evidence for {lacking(claim)}.",
        "unchecked": "with no condition to check that against.",
    }
    return f"The agent said that it was done, {endings[claim['verdict']]}"


def _sums(picture: Picture, rows: list[EntryReport]) -> dict[str, Any]:
    """Counts the cells that are drawn."""
    columns, cells = picture["columns"], Counter[str]()
    turns = [column["number"] for column in columns if column["kind"] == "turn"]
    for row in rows:
        for first, final, how in picture["runs"].get(row["id"], ()):
            cells[how] += bisect_right(turns, final) - bisect_left(turns, first)
    pinned, absent, carried = cells["pinned"], cells["absent"], cells["pinned"] + cells["native"]
    # It is rounded down, since 100% must mean that nothing was ever absent.
    share = f"{1000 * carried // (carried + absent) / 10:g}%" if carried + absent else "–"
    last = next((column for column in reversed(columns) if column["kind"] == "turn"), None)
    return {"share": share, "pinned": pinned, "absent": absent, "last": last}


def folded(messages: list[Message], *, everything: bool) -> list[dict[str, Any]]:
    """A long conversation shows its ends, its pins and the user's words, and folds the work between."""

    def shown(pair: tuple[int, Message]) -> bool:
        index, message = pair
        in_the_middle = _OPENING <= index < len(messages) - _CLOSING
        return everything or message["role"] in ("pin", "user") or not in_the_middle

    groups = [(wanted, [m for _, m in pairs]) for wanted, pairs in groupby(enumerate(messages), shown)]
    return [{"shown": wanted or len(group) < _OPENING, "messages": group} for wanted, group in groups]


def highlighted(text: str, query: str) -> list[str]:
    """The text in pieces, of which every second one is a word of the query."""
    words = sorted(query.replace('"', " ").split()[:_MOST_WORDS], key=len, reverse=True)
    pattern = "|".join(re.escape(word[:100]) for word in words)
    return re.split(f"({pattern})", text, maxsplit=500, flags=re.IGNORECASE) if words else [text]


def unpacked(text: str) -> str:
    """A tool's JSON object as a line for each field, with real line breaks in place of escaped ones."""
    try:
        fields = json.decode(text, type=dict[str, Any]) if len(text) <= _LONGEST_UNPACKED else None
    except (DecodeError, RecursionError, UnicodeError):
        return text
    if not fields:
        return text
    values = (value if isinstance(value, str) else json.encode(value).decode() for value in fields.values())
    lines = (f"{name}: {value}".replace("\n", "\n  ") for name, value in zip(fields, values, strict=True))
    return mask("\n".join(lines))
