"""Puts pins into a body by inserting bytes. Every byte of the client's goes upstream, in order."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from msgspec import Struct, json

from ledger.sessions.events import Pin
from ledger.sessions.view import START, Anchor
from ledger.turns.request_view import RequestView
from rewriters.request import Request
from rewriters.scan import Span, Unreadable, decode, elements, members
from rewriters.values import is_text_part, mapping


class Edit(Struct, frozen=True):
    """`data` takes the place of the bytes from `start` to `end`. For a pin the two are equal."""

    start: int
    end: int
    data: bytes


def splice(body: bytes, edits: Sequence[Edit]) -> bytes:
    return b"".join(spliced_parts(body, edits)) if edits else body


def spliced_parts(body: bytes, edits: Sequence[Edit]) -> list[bytes | memoryview]:
    """Splice without a copy, for a transport that can write parts."""
    view, position = memoryview(body), 0
    parts: list[bytes | memoryview] = []
    for edit in edits:
        parts += (view[position : edit.start], edit.data)
        position = edit.end
    return [*parts, view[position:]]


def pin_edits(
    request: Request, request_view: RequestView, anchors: Sequence[Anchor], pins: Mapping[int, Pin]
) -> list[Edit]:
    """The insertions for the pins that this request must bring itself, in the order of the body."""
    returned = {text for texts in request.returned.values() for text in texts} if request.returned else ()
    edits: list[Edit] = []
    for anchor in anchors if request.has_conversation else ():
        text = pins[anchor.pin].text
        resent = anchor.spot == "system" and request.dialect.resends_instructions
        if anchor.spot == "reply" or text in returned or (anchor.pin in request_view.held and not resent):
            continue
        index = -1 if anchor.item == START else request_view.numbers.index(anchor.item) - request_view.offset
        if anchor.spot == "system" and request.dialect.has_system_carrier:
            edits.append(_in_system(request, text))
        elif anchor.spot == "user" and index >= 0:
            edits.append(_in_user(request, request.owners[index], text))
        elif request.bare:
            edits.append(_in_user(request, 0, text))
        else:
            role = (
                "developer" if anchor.spot == "developer" and request.dialect.has_developer_role else "user"
            )
            edits.append(_message(request, request.owners[index] if index >= 0 else -1, role, text, edits))
    return in_order(edits)


def in_order(edits: list[Edit]) -> list[Edit]:
    return sorted(edits, key=attrgetter("start", "end")) if len(edits) > 1 else edits


def _insert(position: int, data: bytes) -> Edit:
    return Edit(position, position, data)


def _message(request: Request, after: int, role: str, text: str, earlier: Sequence[Edit] = ()) -> Edit:
    scan, encoded = request.scan, json.encode(request.dialect.message(role, text))
    if after >= 0:
        return _insert(scan.ends[after], b"," + encoded)
    if scan.starts:
        return _insert(scan.starts[0], encoded + b",")
    position = scan.fields[request.dialect.array][0] + 1
    return _insert(position, b"," * any(edit.start == position for edit in earlier) + encoded)


def _in_user(request: Request, element: int, text: str) -> Edit:
    content = request.scan.fields[request.dialect.array] if request.bare else _content(request, element)
    edit = _in_text(request, content, text, at_end=False) if content else None
    return edit or _message(request, element, "user", text)


def _in_system(request: Request, text: str) -> Edit:
    scan, field = request.scan, request.dialect.instructions
    if field and field not in scan.fields:
        return _insert(scan.body.index(b"{") + 1, b"%b:%b," % (json.encode(field), json.encode(text)))
    leads = bool(request.prompt.items) and request.prompt.items[0].role == "system" and request.owners[0] == 0
    content = scan.fields[field] if field else _content(request, 0) if leads else None
    if edit := _in_text(request, content, text, at_end=True) if content else None:
        return edit
    # A field that is null holds nothing to keep.
    return Edit(*scan.fields[field], json.encode(text)) if field else _message(request, -1, "system", text)


def _content(request: Request, element: int) -> Span | None:
    span = request.scan.starts[element], request.scan.ends[element]
    return _member(request, span, request.dialect.content)


def _member(request: Request, span: Span, name: str) -> Span | None:
    """It is None also where the object gives a key twice. The pin then goes beside that object."""
    try:
        return members(request.scan.body[span[0] : span[1]], span[0]).get(name)
    except Unreadable:
        return None


def _in_text(request: Request, content: Span, text: str, *, at_end: bool) -> Edit | None:
    """Insert into the text itself, which stays the same whether a client spells it as a string or as parts."""
    body, (start, end) = request.scan.body, content
    if body[start : start + 1] == b'"':
        escaped = json.encode(f"\n\n{text}" if at_end else f"{text}\n\n")[1:-1]
        return _insert(end - 1 if at_end else start + 1, escaped)
    if body[start : start + 1] != b"[":
        return None
    parts = elements(body[start:end], start)
    for first, last in reversed(parts) if at_end else parts:
        is_text = is_text_part(mapping(decode(body[first:last])))
        if is_text and (inner := _member(request, (first, last), "text")):
            return _in_text(request, inner, text, at_end=at_end)
    part = json.encode(request.dialect.part(text))
    return _insert(parts[-1][1], b"," + part) if parts else _insert(start + 1, part)
