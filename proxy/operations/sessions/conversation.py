"""A request as the model read it."""

from collections.abc import Iterator
from itertools import groupby

from typing_extensions import TypedDict

from ledger.prompt import Item
from ledger.secrets import mask
from ledger.sessions.events import Pin
from ledger.store.content import requests
from proxy.operations import operation
from proxy.operations.access import Access
from rewriters.dialects import DIALECTS
from rewriters.dialects.replies import read_reply
from rewriters.pins.wrapper import without_pins
from rewriters.request import Request, read
from rewriters.scan import Unreadable
from rewriters.values import mapping, text_of


class Message(TypedDict):
    role: str
    text: str
    tool: str
    failed: bool
    pin: int | None


class Conversation(TypedDict):
    messages: list[Message]
    tools: list[str]
    chained: bool
    held_pins: list[Message]
    reply: list[Message]
    error: str
    unreadable: str


def _message(item: Item, text: str | None = None) -> Message:
    return Message(
        role=item.role,
        text=mask(item.text if text is None else text),
        tool=mask(item.tool) if item.role == "call" else "",
        failed=bool(item.is_error or item.exit_code),
        pin=None,
    )


def _pin(pin: Pin) -> Message:
    return Message(role="pin", text=pin.text, tool="", failed=False, pin=pin.number)


def _messages(request: Request, pins: list[Pin]) -> Iterator[Message]:
    """Only a pin that the record names is shown as one: anybody can type the tags."""
    waiting = list(pins)

    def part(text: str, items: list[Item]) -> Iterator[Message]:
        found = [pin for pin in waiting if pin.text in text]
        waiting[:] = [pin for pin in waiting if pin not in found]
        shown = (_message(item, without_pins(item.text) if found else None) for item in items)
        rest = [message for message in shown if message["text"] or not found]
        leads = bool(found) and text.lstrip().startswith(found[0].text)
        yield from [*map(_pin, found), *rest] if leads else [*rest, *map(_pin, found)]

    if instructions := text_of(request.scan.field(request.dialect.instructions)):
        yield from part(instructions, [Item("system", 0, instructions)])
    if not request.scan.ends:
        yield from map(_message, request.prompt.items)
    owned = groupby(zip(request.owners, request.prompt.items, strict=True), key=lambda pair: pair[0])
    items = {index: [item for _, item in pairs] for index, pairs in owned}
    for index in range(len(request.scan.ends)):
        element = mapping(request.scan.element(index))
        may_hold_pins = element.get("role") in ("user", "system", "developer")
        yield from part(text_of(element.get("content")) if may_hold_pins else "", items.get(index, []))


@operation("GET", "/requests/{request}/conversation", stable=False)
def request_conversation(access: Access, request: int) -> Conversation:
    """What the upstream got and replied, as messages in any dialect, with the pins in their places.

    `held_pins` are those that the server put first by itself, for a `chained` request.
    """
    logged = access.request(request)
    session, dialect = access.read(logged.session), DIALECTS[logged.request.dialect]
    pins = [session.pins[number] for number in logged.request.pins if number in session.pins]
    found = Conversation(
        messages=[], tools=[], chained=False, held_pins=[], reply=[], error="", unreadable=""
    )
    try:
        sent = read(dialect, logged.request.path, {}, requests.body(access.database, logged, "upstream"))
        found["messages"] = list(_messages(sent, pins))
        found["tools"], found["chained"] = list(map(mask, sent.tools)), sent.prompt.chained
    except Unreadable as error:
        found["unreadable"] = str(error)
    placed = {message["pin"] for message in found["messages"]}
    found["held_pins"] = [_pin(pin) for pin in pins if pin.number not in placed]
    if logged.reply:
        reply = read_reply(dialect, logged.reply.status, requests.body(access.database, logged, "reply"))
        found["reply"], found["error"] = list(map(_message, reply.items)), mask(reply.error)
    return found
