"""A session's first page: the picture of what each request carried."""

from bisect import bisect_left, bisect_right
from collections import Counter
from typing import Any, get_args

from ledger.sessions.alerts import shown_kind
from ledger.sessions.entry import Kind
from ledger.words import CAUSES, WAYS
from proxy.console.area import (
    Area,
    Values,
    Visit,
    about_session,
)
from proxy.operations.contract import evidence_items
from proxy.operations.picture import Picture, session_picture
from proxy.operations.sessions import ClaimReport, EntryReport, SessionReport, lacking, only_quoted

_ROWS_IN_VIEW = 16

area = Area()


@area.page("/sessions/{session}")
def overview(visit: Visit) -> Values:
    session, values = about_session(visit)
    picture = session_picture(visit.access, session, visit.number("until") or None)
    proofs = evidence_items(visit.access, session)
    drawn = _drawn(values["session"], picture, everything=bool(visit["all"]))
    return values | drawn | {"proofs": proofs}


def _drawn(session: SessionReport, picture: Picture, *, everything: bool) -> dict[str, Any]:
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
        {**alert, "kind": "alert", "name": shown_kind(alert), "text": alert["message"]}
        for alert in session["alerts"]
    ]
    claims = [{**claim, "kind": claim["verdict"], "text": _told(claim)} for claim in session["claims"]]
    # An unsupported claim raises an alert, and one mark says both.
    told = {claim["request"] for claim in session["claims"] if claim["verdict"] == "unsupported"}
    marks: list[dict[str, Any]] = [
        *(alert for alert in alerts if alert["name"] != "unsupported_claim" or alert["request"] not in told),
        *claims,
    ]
    marks.sort(key=lambda mark: mark["time"])
    drawn = {
        "columns": columns,
        "rows": [{"id": entry["id"], "runs": runs.get(entry["id"], [])} for entry in entries],
        "marks": [{key: mark[key] for key in ("kind", "request", "text")} for mark in marks],
        "causes": [CAUSES[window["cause"]] for window in session["window_list"]],
        "ways": WAYS,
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
    answered = [column for column in columns if column["kind"] == "turn" and column["answered"]]
    last, unanswered = answered[-1] if answered else None, len(turns) - len(answered)
    return {"share": share, "pinned": pinned, "absent": absent, "last": last, "unanswered": unanswered}
