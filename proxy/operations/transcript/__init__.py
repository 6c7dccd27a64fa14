"""A session as one HTML file, which has no script, loads nothing and holds no credential."""

import heapq
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import count as counting
from typing import Any

from ledger import words
from ledger.errors import NotFound
from ledger.language.masking import LONGEST_CREDENTIAL, mask, masked_slice
from ledger.sessions.session import Session
from ledger.store.content import archive
from ledger.text import count, unescaped
from ledger.turns import secrets
from proxy.operations import MAX_PAGE, operation
from proxy.operations.access import Access
from proxy.operations.recovery import list_notes
from proxy.operations.requests import RequestReport, list_requests
from proxy.operations.sessions import AlertReport, arranged, show_session
from proxy.terminal import inert, timestamp

MOST_CHARACTERS = 50_000
"""Of one message. A browser slows to a crawl on megabytes of text."""
_PARTS_A_CHUNK = 500

Step = tuple[str, int, str, Any]
"""Its time, its place among the steps of that moment, its kind and its report."""


@operation("GET", "/sessions/{session}/export", "application/octet-stream")
def export_session(access: Access, session: str) -> Iterator[bytes]:
    """The session as one self-contained HTML file, with credentials masked."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    found = access.read(session)
    report, requests = show_session(access, found.id), list(_requests(access, found.id))
    sent = {request["number"]: request["time"] for request in requests}

    def alert_step(alert: AlertReport) -> Step:
        # The search for credentials may end several requests later.
        about = sent.get(alert["request"]) if alert["kind"] == secrets.ALERT else None
        return about or alert["time"], 4, "alert", alert

    steps: list[list[Step] | Iterator[Step]] = [
        [(window["time"], 0, "window", window) for window in report["window_list"][1:]],
        _messages(access, found),
        [(pin["time"], 2, "pin", pin) for pin in report["pins"]],
        [(request["time"], 3, "request", request) for request in requests],
        sorted(map(alert_step, report["alerts"]), key=lambda step: step[0]),
    ]
    environment = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        # Whatever the template shows is masked here, so that no field can be forgotten.
        finalize=lambda value: inert(mask(value)) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["plain"] = words
    environment.filters |= {"of": count, "n": "{:,}".format, "clock": lambda at: at[:19].replace("T", " ")}
    stream = environment.get_template("session.html").stream(
        session=report,
        contract=arranged(report),
        requests=requests,
        carried=Counter(pair for one in requests if one["answered"] for pair in one["carried"].items()),
        notes=list_notes(access, found.id),
        steps=heapq.merge(*steps, key=lambda step: step[:2]),
        now=timestamp(time.time()),
    )
    stream.enable_buffering(_PARTS_A_CHUNK)
    return (chunk.encode(errors="replace") for chunk in stream)


def _requests(access: Access, session: str) -> Iterator[RequestReport]:
    for offset in counting(0, MAX_PAGE):
        yield from (page := list_requests(access, session, offset=offset))
        if len(page) < MAX_PAGE:
            return


def _messages(access: Access, session: Session) -> Iterator[Step]:
    for archived in archive.items(access.database, session):
        item, text = archived.item, None
        with suppress(NotFound):
            whole = archive.text(access.database, archived, 0, MOST_CHARACTERS + LONGEST_CREDENTIAL)
            text = masked_slice(whole, 0, MOST_CHARACTERS)
            text = unescaped(text) if item.role in ("call", "result") else text
        message = {"item": item, "text": text, "cut": max(item.characters - MOST_CHARACTERS, 0)}
        yield timestamp(archived.time), 1, "message", message
