"""Exports, one request to a line in every format, so that a reader can count its progress."""

import base64
import json
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from ipaddress import ip_address
from typing import Any, Literal, Unpack
from urllib.parse import urlsplit

from ledger.errors import NotAllowed
from ledger.sessions.entry import WAYS
from ledger.store.audit import queries
from ledger.store.content import blobs, requests
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.operations.audit import Filters, Scope, reports, selection
from proxy.operations.requests import RequestReport, masked
from proxy.operations.spreadsheets import csv_line

Format = Literal["jsonl", "csv", "har"]
Rows = Iterable[tuple[requests.Logged, RequestReport]]
Body = Callable[[requests.Logged, requests.Side], dict[str, str]]

_SIDES: tuple[requests.Side, ...] = ("client", "upstream", "reply")
_CHUNK = 1 << 16
_COLUMNS = (
    *("id", "time", "user", "session", "number", "window", "kind", "client", "model", "dialect", "transport"),
    *("upstream", "path", "status", "state", "size", "added_ms", "first_byte_ms", "total_ms"),
    *("input_tokens", "cached_tokens", "output_tokens", "pin_tokens", *WAYS.values(), "content"),
    *("outcome", "answered", "team_rules"),
)


@operation("GET", "/audit/count", stable=False)
def audit_count(access: Access, **scope: Unpack[Scope]) -> int:
    """How many requests an export has to go through."""
    return queries.count(access.database, selection(access, scope))


@operation("GET", "/audit/export", "application/octet-stream")
def audit_export(
    access: Access,
    format: Format = "jsonl",
    bodies: bool = False,
    raw: bool = False,
    **filters: Unpack[Filters],
) -> Iterator[bytes]:
    """Request records, oldest first, as a stream. HAR always holds the bodies, and JSONL with `bodies`.

    Credentials in them are masked unless `raw`.
    """
    if bodies and format == "csv":
        raise NotAllowed("A body does not fit a spreadsheet's cell. Export bodies as JSONL or HAR.")
    filters["until"] = filters.get("until") or "now"
    wanted = selection(access, filters)
    rows, clean = reports(access, queries.select(access.database, wanted)), set[int]()

    def body(logged: requests.Logged, side: requests.Side) -> dict[str, str]:
        try:
            data = requests.body(access.database, logged, side)
            return {"text": data.decode() if raw else masked(data, clean)}
        except UnicodeDecodeError:
            return {"text": base64.b64encode(data).decode(), "encoding": "base64"}
        except blobs.NotKept as error:
            return {"text": "", "comment": str(error)}

    lines = (
        _csv(rows) if format == "csv" else _har(rows, body) if format == "har" else _jsonl(rows, body, bodies)
    )
    chunk = bytearray()
    for line in lines:
        chunk += line.encode(errors="replace")
        if len(chunk) >= _CHUNK:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def _line(value: object) -> str:
    # ASCII output holds no character that a reader takes for a line break, or a terminal for a command.
    return json.dumps(value, separators=(",", ":"))


def _jsonl(rows: Rows, body: Body, bodies: bool) -> Iterator[str]:
    for logged, report in rows:
        extra = {"bodies": {side: body(logged, side) for side in _SIDES}} if bodies else {}
        yield _line({**report, **extra}) + "\n"


def _csv(rows: Rows) -> Iterator[str]:
    yield csv_line(_COLUMNS)
    for _, report in rows:
        tokens = {f"{name}_tokens": count for name, count in report["usage"].items()}
        ways: dict[str, str] = {
            way: " ".join(name for name, how in report["carried"].items() if how == way)
            for way in WAYS.values()
        }
        rules = (f"{rule} ({name})" for name, rule in report["team_rules"].items())
        cells = {**report, **tokens, **ways, "team_rules": ", ".join(rules)}
        yield csv_line(cells[column] for column in _COLUMNS)


def _har(rows: Rows, body: Body) -> Iterator[str]:
    creator = _line({"name": "standfast", "version": version("standfast")})
    yield f'{{"log":{{"version":"1.2","creator":{creator},"entries":['
    for index, (logged, report) in enumerate(rows):
        yield f"{',' if index else ''}\n{_line(_har_entry(logged, report, body))}"
    yield "]}}\n"


def likely_scheme(upstream: str) -> str:
    """A record holds only host and port. Providers speak TLS on the usual port, and local servers seldom do."""
    address = urlsplit(f"//{upstream}")
    if address.port:
        return "https" if address.port % 1000 == 443 else "http"
    host = address.hostname or ""
    try:
        public = ip_address(host).is_global
    except ValueError:
        public = "." in host and not host.endswith((".localhost", ".local"))
    return "https" if public else "http"


def _har_entry(logged: requests.Logged, report: RequestReport, body: Body) -> dict[str, Any]:
    """The exchange as the upstream saw it. Headers and queries are never stored, since they hold keys."""
    request, reply, held = logged.request, logged.reply, report["added_ms"]
    first_byte = max(report["first_byte_ms"] or report["total_ms"], held)
    total = max(report["total_ms"], first_byte)
    common = {"httpVersion": "HTTP/1.1", "cookies": [], "headersSize": -1}
    content_type = reply.content_type if reply else ""
    sent = {
        "_encoding" if key == "encoding" else key: value for key, value in body(logged, "upstream").items()
    }
    return {
        "startedDateTime": report["time"],
        "time": total,
        "request": {
            "method": "POST",
            "url": f"{likely_scheme(request.upstream)}://{request.upstream}{request.path}",
            "comment": "The URL's scheme is inferred from its host and port. Headers and queries are not recorded.",
            **common,
            "headers": [{"name": "content-type", "value": "application/json"}],
            "queryString": [],
            "postData": {"mimeType": "application/json", **sent},
            "bodySize": -1,
        },
        "response": {
            "status": report["status"] or 0,
            "statusText": "",
            "comment": f"The request {report['outcome_text']}.",
            **common,
            "headers": [{"name": "content-type", "value": content_type}] if content_type else [],
            "content": {
                "size": reply.size if reply else 0,
                "mimeType": content_type,
                **body(logged, "reply"),
            },
            "redirectURL": "",
            "bodySize": -1,
        },
        "cache": {},
        "timings": {
            "blocked": held,
            "send": 0,
            "wait": round(first_byte - held, 2),
            "receive": round(total - first_byte, 2),
        },
        "_standfast": {**report, **({"client_body": body(logged, "client")} if request.splices else {})},
    }
