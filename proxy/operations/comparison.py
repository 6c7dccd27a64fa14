"""What changed from one request to another, what that did to the prompt cache, and what the tokens went on."""

from difflib import unified_diff
from itertools import islice
from typing import Literal

from typing_extensions import TypedDict

from ledger.errors import NotFound
from ledger.language.masking import mask, masked_slice
from ledger.prompt import Item
from ledger.sessions.events import Pin
from ledger.sessions.session import Session
from ledger.store.audit import queries
from ledger.store.content import requests
from ledger.store.content.requests import Logged
from ledger.text import count
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.operations.requests import Message, RequestReport, read_body, reply_to, request_report
from rewriters.comparison import (
    Break,
    Context,
    Part,
    Use,
    cache_break,
    compare_messages,
    split_instructions,
    token_uses,
)
from rewriters.scan import Unreadable

USES: dict[Use, str] = {
    "instructions": "Instructions",
    "tools": "Tool definitions",
    "history": "History",
    "tool_results": "Tool results",
    "pins": "Pins",
    "other": "Other, such as images and reasoning",
}
PIN_STATES = {
    "new": "The earlier request did not have it.",
    "replayed": "standfast sent it again, unchanged.",
    "held": "The provider still holds it, so it was not sent again.",
    "left": "This request no longer has it.",
}
_STEERS = (
    "One of the two was typed into a running response, and so names no model, instructions or tools. "
    "Those and the cache are not compared."
)
_LONGEST_NEW, _LONGEST_OLD = 20_000, 400
_MOST_LINES = 200
_LONGEST_CHAIN = 500


class Excerpt(Message):
    characters: int
    """Of the whole message. `text` may be only its start."""


class Edited(TypedDict):
    before: Excerpt
    after: Excerpt


class PinChange(TypedDict):
    number: int
    kind: str
    state: Literal["new", "replayed", "held", "left"]
    tokens: int
    estimated: bool
    text: str


class ToolChanges(TypedDict):
    added: list[str]
    removed: list[str]
    changed: list[str]


class Cache(TypedDict):
    broken: bool | None
    """None where there is nothing to compare."""
    by: Literal["client", "standfast"] | None
    where: str | None
    after_messages: int | None
    text: str


class Tokens(TypedDict):
    total: int
    total_estimated: bool
    cached: int
    estimates: dict[Use, int]
    """The upstream gives only a total, which is shared out by the length of the text."""


class Comparison(TypedDict):
    request: RequestReport
    against: RequestReport | None
    new: list[Excerpt]
    """Oldest first."""
    left: list[Excerpt]
    edited: list[Edited]
    kept: int
    instructions: list[str]
    """The lines of a unified diff."""
    tools: ToolChanges
    pins: list[PinChange]
    cache: Cache
    tokens: Tokens | None
    notes: list[str]
    """What could not be compared, and why."""


@operation("GET", "/requests/{request}/changes")
def compare_requests(
    access: Access, request: int, against: int | None = None, raw: bool = False
) -> Comparison:
    """What changed since the request `against`, or else since the session's last answered turn before this one.

    It also says where the cached prefix broke, and what the tokens went on. Credentials are masked unless `raw`.
    """
    later = access.request(request)
    earlier = _previous(access, later) if against is None else access.request(against)
    session = access.read(later.session)
    other = session if not earlier or earlier.session == session.id else access.read(earlier.session)
    found = Comparison(
        request=request_report(session, later),
        against=request_report(other, earlier) if earlier else None,
        new=[],
        left=[],
        edited=[],
        kept=0,
        instructions=[],
        tools=ToolChanges(added=[], removed=[], changed=[]),
        pins=_pin_changes(_pins(other, earlier) if earlier else [], _pins(session, later), []),
        cache=Cache(broken=None, by=None, where=None, after_messages=None, text=""),
        tokens=None,
        notes=[],
    )
    reader = _Reader(access, found["notes"])
    if not (after := reader.context(session, later)):
        return found
    total = later.reply.usage.input if later.reply else 0
    uses = token_uses(after, total)
    cached = found["request"]["usage"]["cached"]
    found["tokens"] = Tokens(
        total=sum(uses.values()), total_estimated=not total, cached=cached, estimates=uses
    )
    before = reader.context(other, earlier) if earlier else None
    if earlier and not before:
        return found
    messages = compare_messages(before, after)
    found["new"] = [_excerpt(item, _LONGEST_NEW, raw) for item in messages.new]
    found["left"] = [_excerpt(item, _LONGEST_OLD, raw) for item in messages.left]
    found["edited"] = [
        Edited(before=_excerpt(old, _LONGEST_OLD, raw), after=_excerpt(new, _LONGEST_OLD, raw))
        for old, new in messages.edited
    ]
    found["kept"] = messages.kept
    held = [part for part in after.held if isinstance(part, Pin)]
    found["pins"] = _pin_changes(before.pins if before else [], after.pins, held)
    if before and (before.steers or after.steers):
        found["notes"].append(_STEERS)
    elif before and earlier:
        found["instructions"] = _changed_lines(before.instructions, after.instructions, raw)
        found["tools"] = _tool_changes(before.tools, after.tools)
        if earlier.id >= later.id:
            found["notes"].append(
                f"The request with id {earlier.id} was not sent before this one, so the cache is not compared."
            )
        elif reader.whole:
            found["cache"] = _cache(cache_break(before, after))
    return found


def _previous(access: Access, logged: Logged) -> Logged | None:
    """A title, a summary or a failed attempt in between is not what the conversation goes on from."""
    turns = queries.turns(access.database, logged.session, after=False, past=logged.number)
    return next((turn for turn in turns if turn.outcome.answered), None)


def _pins(session: Session, logged: Logged) -> list[Pin]:
    return [session.pins.by_number[number] for number in logged.request.pins]


class _Reader:
    """Rebuilds what the model had in front of it, and notes what it cannot."""

    def __init__(self, access: Access, notes: list[str]) -> None:
        self._access, self._notes = access, notes
        self.whole = True
        self._links: dict[int, tuple[str, str, str, list[Part]]] = {}

    def context(self, session: Session, logged: Logged) -> Context | None:
        try:
            client, upstream = (read_body(self._access, logged, side) for side in ("client", "upstream"))
        except NotFound as error:
            self._notes.append(str(error))
            return None
        except Unreadable as error:
            self._notes.append(f"The request with id {logged.id} cannot be read as a conversation: {error}.")
            return None
        prompt = upstream.prompt
        held = self._held(session, logged, prompt.previous, prompt.conversation) if prompt.chained else []
        return Context(client, upstream, _pins(session, logged), held)

    def _held(self, session: Session, logged: Logged, previous: str, conversation: str) -> list[Part]:
        """The earlier exchanges that the server puts ahead of a chained request."""
        exchanges: list[list[Part]] = []
        past = requests.up_to(self._access.database, session.id, logged.number - 1, _LONGEST_CHAIN)
        for earlier in reversed(past):
            if not (previous or conversation):
                break
            if not earlier.outcome.answered or earlier.content != "kept":
                continue
            response, before, within, parts = self._link(session, earlier)
            if response == previous if previous else within == conversation:
                exchanges.append(parts)
                previous, conversation = before, within
        if previous:
            self.whole = False
            self._notes.append(
                f"The request with id {logged.id} goes on from earlier messages that the provider holds. Those that "
                f"are not in its session's {_LONGEST_CHAIN} requests before it are left out here."
            )
        return [part for parts in reversed(exchanges) for part in parts]

    def _link(self, session: Session, logged: Logged) -> tuple[str, str, str, list[Part]]:
        """A reply's id, the response and the conversation that it went on from, and what the exchange added."""
        if logged.id not in self._links:
            try:
                sent, reply = read_body(self._access, logged, "upstream"), reply_to(self._access, logged)
            except Unreadable:
                return "", "", "", []
            parts = [*split_instructions(sent, _pins(session, logged))[1], *reply.items]
            self._links[logged.id] = reply.id, sent.prompt.previous, sent.prompt.conversation, parts
        return self._links[logged.id]


def _excerpt(item: Item, most: int, raw: bool) -> Excerpt:
    text = item.text
    return Excerpt(
        role=item.role,
        text=text[:most] if raw else masked_slice(text, 0, most),
        tool=mask(item.tool) if item.role == "call" else "",
        failed=bool(item.is_error or item.exit_code),
        pin=None,
        characters=len(text),
    )


def _pin_changes(before: list[Pin], after: list[Pin], held: list[Pin]) -> list[PinChange]:
    had, has = {pin.text for pin in before}, {pin.text for pin in after}
    return [
        PinChange(
            number=pin.number,
            kind=pin.kind,
            state="left"
            if pin.text not in has
            else "new"
            if pin.text not in had
            else "held"
            if pin in held
            else "replayed",
            tokens=pin.tokens,
            estimated=pin.estimated,
            text=pin.text,
        )
        for pin in [*reversed(after), *(pin for pin in before if pin.text not in has)]
    ]


def _changed_lines(before: str, after: str, raw: bool) -> list[str]:
    if before == after:
        return []
    old, new = ((text if raw else mask(text)).splitlines() for text in (before, after))
    lines = list(islice(unified_diff(old, new, n=1, lineterm=""), 2, _MOST_LINES + 3))
    if len(lines) > _MOST_LINES:
        lines[-1] = "@@ More lines changed than are shown. @@"
    return lines or ["@@ Only a masked value or a line's ending changed. @@"]


def _tool_changes(before: dict[str, str], after: dict[str, str]) -> ToolChanges:
    return ToolChanges(
        added=[mask(name) for name in after if name not in before],
        removed=[mask(name) for name in before if name not in after],
        changed=[
            mask(name) for name, definition in after.items() if before.get(name, definition) != definition
        ],
    )


def _cache(found: Break | None) -> Cache:
    if found is None:
        text = "This request starts with all that the earlier one held."
        return Cache(broken=False, by=None, where=None, after_messages=None, text=text)
    place = f"after {count(found.after, 'message')}" if found.after else "right after the instructions"
    causes = {
        "model": "at the start: it asked for another model",
        "tools": "at the start: it changed or reordered its tools",
        "instructions": "in the instructions: it changed them",
        "messages": f"{place}: it changed or dropped what came next",
    }
    text = f"The client broke it {causes[found.where]}."
    if found.by == "standfast":
        text = f"standfast broke it {place}: it added, changed or took out a pin there."
    return Cache(broken=True, by=found.by, where=found.where, after_messages=found.after, text=text)
