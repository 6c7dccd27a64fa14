"""Finds the pins in a request that was forwarded, to show the conversation as the model read it."""

from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from ledger.prompt import Item
from ledger.sessions.events import Pin
from rewriters.request import Request
from rewriters.values import text_of
from rewriters.wrapper import without_pins


def with_pins_in_place(request: Request, pins: list[Pin]) -> Iterator[Item | Pin]:
    """Only the given pins count as pins, since anybody can type the tags."""
    waiting = list(pins)

    def parts(text: str, items: list[Item]) -> list[Item | Pin]:
        found = [pin for pin in waiting if pin.text in text]
        if not found:
            return [*items]
        waiting[:] = [pin for pin in waiting if pin not in found]
        rest = [replace(item, text=own) for item in items if (own := without_pins(item.text))]
        return [*found, *rest] if text.lstrip().startswith(found[0].text) else [*rest, *found]

    if instructions := request.dialect.system_text(request.scan):
        yield from parts(instructions, [Item("system", 0, instructions)])
    if not request.scan.ends:
        yield from request.prompt.items
    owned = groupby(zip(request.owners, request.prompt.items, strict=True), key=lambda pair: pair[0])
    items = {index: [item for _, item in pairs] for index, pairs in owned}
    for index in range(len(request.scan.ends)):
        element = request.element(index)
        may_hold_pins = element.get("role") in ("user", "system", "developer")
        yield from parts(text_of(element.get("content")) if may_hold_pins else "", items.get(index, []))
