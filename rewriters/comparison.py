"""What a request put in front of the model, and how that differs from an earlier one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from msgspec import json

from ledger.prompt import SUMMARIES, Item
from ledger.sessions.events import Pin
from rewriters.pins.locating import with_pins_in_place
from rewriters.request import Request
from rewriters.values import mapping, string

Part = Item | Pin
Use = Literal["instructions", "tools", "history", "tool_results", "pins", "other"]

BYTES_PER_TOKEN = 4
_USES: dict[str, Use] = {"system": "instructions", "result": "tool_results"}
_DENSEST = 1.5
"""Text seldom takes more tokens than this many times its estimate. The rest went on something that is not text."""
# Claude Code puts this line first, and changes it with each request. The API does not take it for part of the prompt.
_ATTRIBUTION = re.compile(r"\Ax-anthropic-billing-header:.*\n?")


@dataclass(frozen=True)
class Context:
    """A request as the client sent it, and as the upstream got it."""

    client: Request
    upstream: Request
    pins: list[Pin]
    held: Sequence[Part] = ()
    """What the server puts first by itself, for a chained request."""

    @property
    def steers(self) -> bool:
        return string(self.client.scan.field("type")) == "response.steer"

    @cached_property
    def _sent(self) -> tuple[list[Part], list[Part]]:
        return split_instructions(self.upstream, self.pins)

    @cached_property
    def instructions(self) -> str:
        return _ATTRIBUTION.sub("", "\n".join(part.text for part in self._sent[0] if isinstance(part, Item)))

    @cached_property
    def parts(self) -> list[Part]:
        """All that follows the instructions, in order."""
        opening, rest = self._sent
        return [*(part for part in opening if isinstance(part, Pin)), *self.held, *rest]

    @cached_property
    def tools(self) -> dict[str, str]:
        """Each tool's whole definition, in order."""
        scan = self.client.scan
        listed = scan.field("tools") or scan.field("functions") or (scan.element(0) if scan.ends else None)
        found = dict(_definitions(_unmarked(listed), frozenset(self.client.tools)))
        return {name: found.get(name, "") for name in self.client.tools}


def split_instructions(request: Request, pins: list[Pin]) -> tuple[list[Part], list[Part]]:
    """The leading system text with the pins in it, and the rest."""
    parts = list(with_pins_in_place(request, pins))
    dialect = request.dialect
    # Where the API has a field for instructions, a system message is part of the conversation.
    text = dialect.system_text(request.scan) if dialect.instructions else request.instructions

    def opens(part: Part) -> bool:
        if isinstance(part, Pin):
            return part.text in text
        return part.role == "system" and (not dialect.instructions or part.text in text)

    opening = list(takewhile(opens, parts))
    return opening, parts[len(opening) :]


def _definitions(value: object, names: frozenset[str]) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        name = value.get("name", value.get("type"))
        if isinstance(name, str) and name in names and value.get("type") != "namespace":
            yield name, json.encode(value).decode()
            return
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from _definitions(inner, names)


def _unmarked(value: Any) -> Any:
    """Without `cache_control`, which clients move along, turning a string into a list of one part to hold it."""
    if isinstance(value, dict):
        return {key: _unmarked(inner) for key, inner in value.items() if key != "cache_control"}
    if not isinstance(value, list):
        return value
    parts = list(map(_unmarked, value))
    is_text = len(parts) == 1 and mapping(parts[0]).keys() == {"type", "text"}
    return parts[0]["text"] if is_text else parts


def _read_by_model(request: Request, index: int) -> Any:
    """An element without what is no part of the prompt. Codex gives a message a new id in each window."""
    element = mapping(request.scan.element(index))
    return _unmarked(element | {"id": None, "status": None} if "role" in element else element)


def _identity(part: Part) -> tuple[str, str, str]:
    if isinstance(part, Pin):
        return "pin", "", part.text
    # A client may spell a call's arguments otherwise than the model did.
    return part.role, part.call_id, part.tool if part.role == "call" and part.call_id else part.text.strip()


def _items(parts: Sequence[Part]) -> list[Item]:
    return [part for part in parts if isinstance(part, Item)]


def _shared(before: Sequence[object], after: Sequence[object]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False)))


class Messages(NamedTuple):
    new: list[Item]
    left: list[Item]
    edited: list[tuple[Item, Item]]
    """Tool results that stayed with another text, as when a client prunes them."""
    kept: int


def compare_messages(before: Context | None, after: Context) -> Messages:
    old, new = _items(before.parts) if before else [], _items(after.parts)
    ours, theirs = list(map(_identity, old)), list(map(_identity, new))
    same = _shared(ours, theirs)
    came: list[Item] = []
    left: list[Item] = []
    for how, start, end, first, last in SequenceMatcher(None, ours[same:], theirs[same:]).get_opcodes():
        if how != "equal":
            left += old[same + start : same + end]
            came += new[same + first : same + last]
    results = {item.call_id: item for item in left if item.role == "result" and item.call_id}
    pairs = (
        (results[item.call_id], item) for item in came if item.role == "result" and item.call_id in results
    )
    # A call that has no id of its own may be made again after a compaction, and its result is then a new one.
    compacted = any(item.role in SUMMARIES for item in came)
    edited = [(was, now) for was, now in pairs if was.key == now.key or not compacted]
    keys = {item.key for pair in edited for item in pair}
    return Messages(
        [item for item in came if item.key not in keys],
        [item for item in left if item.key not in keys],
        edited,
        len(new) - len(came),
    )


class Break(NamedTuple):
    """The first place at which a request no longer starts as the earlier one did."""

    by: Literal["client", "standfast"]
    where: Literal["model", "tools", "instructions", "messages"]
    after: int = 0
    """How many messages come before it."""


def cache_break(before: Context, after: Context) -> Break | None:
    if before.client.prompt.model != after.client.prompt.model:
        return Break("client", "model")
    if list(before.tools.items()) != list(after.tools.items()):
        return Break("client", "tools")
    if before.instructions != after.instructions:
        return Break("client", "instructions")
    same = _shared(list(map(_identity, before.parts)), list(map(_identity, after.parts)))
    forwarded = len(_items(before.parts[:same])) if same < len(before.parts) else None
    own = _client_break(before, after)
    # Where both changed the same place, the client would have lost its cache without standfast too.
    if own is not None and (forwarded is None or own <= forwarded):
        return Break("client", "messages", own)
    return None if forwarded is None else Break("standfast", "messages", forwarded)


def _client_break(before: Context, after: Context) -> int | None:
    """How many messages come before the first that the client itself has changed."""
    old, new = before.client, after.client
    if old.prompt.chained or new.prompt.chained or not old.scan.ends or old.dialect is not new.dialect:
        ours, theirs = (list(map(_identity, _items(context.parts))) for context in (before, after))
        return same if (same := _shared(ours, theirs)) < len(ours) else None
    # Whole elements are compared, since a changed image or dropped reasoning shows in no item.
    for index, digest in enumerate(old.digests):
        if index >= len(new.digests) or (
            digest != new.digests[index] and _read_by_model(old, index) != _read_by_model(new, index)
        ):
            roles = [
                item.role for item, owner in zip(old.prompt.items, old.owners, strict=True) if owner < index
            ]
            return len(roles) - (0 if old.dialect.instructions else _shared(roles, ["system"] * len(roles)))
    return None


def token_uses(context: Context, total: int) -> dict[Use, int]:
    """Estimates from the length of the text. They add up to `total`, where the upstream has given that."""
    tools = _size("".join(context.tools.values()))
    sizes: dict[Use, int] = {
        "instructions": _size(context.instructions),
        "tools": tools,
        "history": 0,
        "tool_results": 0,
    }
    for item in _items(context.parts):
        if item.role != "compaction":
            sizes[_USES.get(item.role, "history")] += _size(item.text)
    pins, guess = sum(pin.tokens for pin in context.pins), sum(sizes.values()) / BYTES_PER_TOKEN
    pins = min(pins, total or pins)
    scale = min((total - pins) / max(guess, 1), _DENSEST) if total else 1
    uses = {use: int(size * scale / BYTES_PER_TOKEN) for use, size in sizes.items()}
    rest = total - pins - sum(uses.values()) if total else 0
    if scale < _DENSEST:
        uses[max(sizes, key=sizes.__getitem__)], rest = max(uses.values()) + rest, 0  # it is only rounding
    return {**uses, "pins": pins, "other": rest}


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
