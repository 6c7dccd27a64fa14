"""Builds the request that sends the model back to work: the last one, the model's reply, and the gate's pin."""

from collections.abc import Sequence
from typing import Any

from msgspec import json

from ledger.sessions.events import GateRetry
from rewriters.dialects.replies import body_of
from rewriters.pins.splice import Edit
from rewriters.request import Request
from rewriters.values import mapping

Elements = list[dict[str, Any]]


def can_continue(request: Request) -> bool:
    choice = request.scan.field("tool_choice")
    return (
        request.has_conversation
        and request.dialect.allows_another_attempt(request.scan)
        and "none" not in (choice, mapping(choice).get("type"))
        and not request.prefilled
    )


def output_of(request: Request, reply: bytes) -> Elements:
    """A reply as the elements that a client would add to its history."""
    return request.dialect.output(request.scan, body_of(request.dialect, reply)[0])


def appended(
    request: Request, edits: Sequence[Edit], output: Elements, detour: GateRetry, text: str
) -> list[Edit]:
    """The edits of the last attempt, with its reply and the pin added to the history."""
    scan = request.scan
    added = json.encode([*output, request.dialect.message(detour.role, text)])[1:-1]
    start, end = scan.fields[request.dialect.array]
    if not request.bare:
        comma = b"," if scan.ends or any(start < edit.start < end for edit in edits) else b""
        more = [Edit(end - 1, end - 1, comma + added)]
    elif edits and any(edit.start == end for edit in edits):
        return [Edit(end, end, e.data[:-1] + b"," + added + b"]") if e.start == end else e for e in edits]
    else:
        more = [Edit(start, start, b'[{"role":"user","content":'), Edit(end, end, b"}," + added + b"]")]
    return sorted([*edits, *more], key=lambda edit: edit.start)


def chained(
    request: Request, edits: Sequence[Edit], response: str, detour: GateRetry, text: str
) -> list[Edit]:
    """For a server that holds the last attempt already: only the pin is sent."""
    scan = request.scan
    start, end = scan.fields[request.dialect.array]
    more = [Edit(start, end, json.encode([request.dialect.message(detour.role, text)]))]
    more += [] if request.prompt.conversation else [chain_to(request, response)]
    kept = [e for e in edits if not any(m.start <= e.start <= m.end for m in more)]
    return sorted([*kept, *more], key=lambda edit: edit.start)


def chain_to(request: Request, response: str) -> Edit:
    field = request.dialect.chain_field
    if span := request.scan.fields.get(field):
        return Edit(*span, json.encode(response))
    position = request.scan.body.rindex(b"}")
    return Edit(position, position, b",%b:%b" % (json.encode(field), json.encode(response)))
