"""Puts a hidden exchange back into later requests, so that the model's history is the one that it lived."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from msgspec import json

from ledger.prompt import FROM_MODEL
from ledger.sessions.events import Pin
from ledger.sessions.session import Session
from ledger.sessions.view import START, Anchor
from ledger.turns.request_view import RequestView
from rewriters.dialects.seam import SEPARATOR
from rewriters.pins.splice import Edit, in_order, pin_edits
from rewriters.request import Request
from rewriters.retries.objections import chain_to
from rewriters.values import is_text_part, mapping, objects


def all_edits(
    session: Session, request: Request, request_view: RequestView, anchors: Sequence[Anchor]
) -> list[Edit]:
    """Every change that a request needs: its pins, and the attempts that earlier replies left out."""
    pins, items = session.pins.by_number, request.prompt.items
    edits = pin_edits(request, request_view, anchors, pins)
    # An objection's pin is anchored to the item that the turned-back reply answered.
    objections = [one for one in anchors if one.spot == "reply" and one.pin not in request_view.held]
    for item, group in groupby(objections, key=lambda anchor: anchor.item) if objections else ():
        first = 0 if item == START else request_view.numbers.index(item) - request_view.offset + 1
        if 0 <= first < len(items) and items[first].role in FROM_MODEL:
            edits += _edits(request, first, [pins[anchor.pin] for anchor in group])
    if response := session.windows.continued.get(request.prompt.previous):
        edits.append(chain_to(request, response))
    return in_order(edits)


def _edits(request: Request, first: int, pins: list[Pin]) -> list[Edit]:
    scan, items, owners = request.scan, request.prompt.items, request.owners
    attempts = [(pin.retry, request.dialect.message(pin.retry.role, pin.text)) for pin in pins if pin.retry]
    if not attempts:
        return []  # retention has erased them
    if attempts[0][0].elements:
        # The client saw only the last attempt. Reasoning has no item, so go by what precedes the reply.
        position = scan.starts[owners[first - 1] + 1 if first else 0]
        hidden = b"".join(
            b"%b,%b," % (retry.elements.encode(), json.encode(message)) for retry, message in attempts
        )
        return [Edit(position, position, hidden)]

    if not request.dialect.merges_attempts:
        edits, index = [], first
        for retry, message in attempts:
            replies = range(index, min(index + 16, len(items)))
            found = next((i for i in replies if items[i].text.strip() == retry.said.strip()), None)
            if found is not None:
                edits.append(
                    Edit(scan.ends[owners[found]], scan.ends[owners[found]], b"," + json.encode(message))
                )
                index = found + 1
        return edits

    rest, elements = mapping(scan.element(owners[first])), []
    for retry, message in attempts:
        if halves := _split(rest, retry.said):
            elements += [halves[0], message]
            rest = halves[1]
    if not elements or not (rest.get("content") or rest.get("tool_calls")):
        return []
    return [Edit(scan.starts[owners[first]], scan.ends[owners[first]], json.encode([*elements, rest])[1:-1])]


def _split(message: dict[str, Any], said: str) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """An assistant message cut in two after the words of its first attempt."""
    content = message.get("content")
    if isinstance(content, str):
        before, found, after = content.partition(said.strip())
        if not found:
            return None
        first = said if content.startswith(said) else before + found
        second = content[len(first) :].removeprefix(SEPARATOR) if after.strip() else None
        return {"role": "assistant", "content": first}, message | {"content": second}
    blocks, text = objects(content), ""
    for index, block in enumerate(blocks):
        text += block["text"] if is_text_part(block) else ""
        if said.strip() in text:
            extra = text.partition(said.strip())[2]
            head, tail = blocks[: index + 1], blocks[index + 1 :]
            if extra.strip():
                head[-1] = block | {"text": block["text"][: -len(extra)]}
                tail.insert(0, block | {"text": extra.removeprefix(SEPARATOR)})
            return {"role": "assistant", "content": head}, message | {"content": tail or None}
    return None
