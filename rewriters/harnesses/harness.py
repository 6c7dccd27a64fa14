"""What a profile can tell about a request. Each one overrides what it knows better."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from ledger.prompt import Item, Reply, RequestKind, Thread, item
from rewriters.harnesses.forms import purposes, tags
from rewriters.scan import Scan
from rewriters.wrapper import without_pins


class Clues(Struct, frozen=True, gc=False):
    """What there is to know about a request before its conversation is read."""

    headers: Mapping[str, str]
    """Names in lower case."""
    scan: Scan
    instructions: str
    """The leading system text, or its start."""
    tools: tuple[str, ...]


class Harness:
    name = "generic"

    def matches(self, clues: Clues) -> bool:
        return False

    def thread(self, clues: Clues) -> Thread:
        return Thread()

    def kind(self, clues: Clues, items: list[Item]) -> RequestKind:
        """It is asked only where the thread does not give the kind."""
        return purposes.guess(clues.instructions, bool(clues.tools), items, clues.scan.raw("stop"))

    def read_user(self, parts: list[str], element: dict[str, Any]) -> list[Item]:
        """A user-role message as one item: what the user typed in it or, failing that, what else it is."""
        read = [
            item("context", text) if tags.is_relayed(text) else self.read_part(text)
            for text in map(without_pins, parts)
            if text.strip()
        ]
        if not read:
            return [] if any(parts) else [item("context", "[attachment]")]
        role = next(
            (role for role in ("user", "summary", "result") if any(i.role == role for i in read)), "context"
        )
        return [joined([part for part in read if part.role == role])]

    def read_part(self, text: str) -> Item:
        return item("user", text)

    def read_result(self, result: Item) -> Item:
        """Override it to find the user's answer in the result of a question tool."""
        return result

    def read_after(self, found: list[Item], before: list[Item]) -> list[Item]:
        """One message's items, where their meaning depends on the items before them, as a result's does on its call."""
        return found

    def read_reply(self, reply: Reply) -> Reply:
        """What a reply means to this client, which may take text for a call, or a call for the end of a turn."""
        return reply

    def workflow_files(self, opening: list[Item]) -> dict[str, str]:
        """The workflow files, such as AGENTS.md, among a request's first items, by name."""
        return {}


def joined(parts: list[Item]) -> Item:
    """Parts in one role as one item."""
    if len(parts) == 1:
        return parts[0]
    text = "\n\n".join(part.text for part in parts if part.text)
    question = "\n\n".join(part.question for part in parts if part.question)
    return item(parts[0].role, text, question=question, doubtful=any(part.doubtful for part in parts))


GENERIC = Harness()
"""It reads replies, which hold no text of a client's."""
