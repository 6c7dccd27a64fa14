"""One request's bodies as people read them, and what the proxy changed."""

from typing_extensions import TypedDict

from ledger.secrets import LONGEST_CREDENTIAL, mask, mask_json
from ledger.store.content import blobs, requests
from ledger.text import unescaped
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.operations.sessions.reports import EntryReport, entry_report
from proxy.operations.sessions.requests import RequestReport, request_report
from rewriters.dialects.sse import is_stream

_CONTEXT = 160


class Change(TypedDict):
    offset: int
    """In the client's body, in bytes."""
    before: str
    removed: str
    added: str
    after: str


class Diff(TypedDict):
    request: RequestReport
    entries: list[EntryReport]
    """Those that were in force, as they stand today."""
    changes: list[Change]
    """With JSON escapes read. Empty if the body was forwarded as it came, or is not kept."""
    changed: bool
    pins: list[str]
    """Every pin that the model saw, including those that the server held from earlier requests."""


def masked(body: bytes, clean: set[int] | None = None) -> str:
    return mask_json(body.decode(errors="replace"), streamed=is_stream(body), clean=clean)


@operation("GET", "/requests/{request}/diff")
def request_diff(access: Access, request: int, raw: bool = False) -> Diff:
    """How what the upstream got differs from what the client sent. Credentials are masked unless `raw`."""
    logged = access.request(request)
    session = access.read(logged.session)
    report, splices = request_report(session, logged), logged.request.splices

    def shown(data: bytes) -> str:
        text = unescaped(data.decode(errors="replace"))
        return text if raw else mask(text)

    changes = []
    if logged.content == "kept" and splices:
        sent = requests.body(access.database, logged, "client")
        added = blobs.read(access.database, session.id, [splice.blob for splice in splices])
        changes = [
            Change(
                offset=splice.start,
                before=shown(sent[max(splice.start - LONGEST_CREDENTIAL, 0) : splice.start])[-_CONTEXT:],
                removed=shown(sent[splice.start : splice.end]),
                added=shown(data),
                after=shown(sent[splice.end : splice.end + LONGEST_CREDENTIAL])[:_CONTEXT],
            )
            for splice, data in zip(splices, added, strict=True)
        ]
    return Diff(
        request=report,
        entries=[entry_report(session.entries[name]) for name in report["carried"]],
        changes=changes,
        changed=bool(splices),
        pins=[session.pins[number].text for number in logged.request.pins],
    )


@operation("GET", "/requests/{request}/masked", "text/plain; charset=utf-8", stable=False)
def masked_body(access: Access, request: int, side: requests.Side = "client") -> bytes:
    """A body with its credentials masked, and otherwise as it was."""
    return masked(requests.body(access.database, access.request(request), side)).encode()
