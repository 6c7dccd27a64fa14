"""The profile for every client that has none. It knows kinds of text, not names of programs."""

import re
from typing import Any
from weakref import WeakValueDictionary

from msgspec.structs import replace
from xxhash import xxh3_128_digest

from ledger.prompt import Item, item
from ledger.sessions.view import shared_prefix
from rewriters.harnesses.forms import authorship, envelopes, purposes, transcripts
from rewriters.harnesses.harness import Clues, Harness, joined
from rewriters.scan import decode
from rewriters.values import mapping, text_of
from rewriters.wrapper import without_pins

_ATTACHMENT = re.compile(
    r"(?i)\s{0,4}(?:-{3} [^\n]{0,60}\b(?:content|file|attach)[^\n]{0,100} -{3}"
    r"|(?:contents? (?:of|from)|(?:attached )?file:) \S{1,300}[./]\S{1,100})[ \t]{0,4}(?:\n|$)"
)
_ATTACHMENTS_END = re.compile(r"(?i)\s{0,4}-{3} end\b")
_SHORTEST_REMINDER = 12


class Generic(Harness):
    """Reads the messages that go with one system text, which some clients repeat after the user's words."""

    def __init__(self, instructions: str) -> None:
        self._instructions = instructions.rstrip()

    def read_user(self, parts: list[str], element: dict[str, Any]) -> list[Item]:
        texts = [self._without_reminder(text) for text in map(without_pins, parts) if text.strip()]
        if not texts:
            return super().read_user(parts, element)
        # A summary may quote turns; they are not being taken again.
        quotes = authorship.is_memory(texts[0]) and not transcripts.is_transcript(
            texts[0].rpartition("</")[2]
        )
        if len(texts) == 1 and not quotes and (turns := transcripts.unflatten(texts[0])):
            # A request for a summary is traced by the sentences that it quotes, so it stays whole.
            return [item("context", texts[0])] if purposes.asks_summary_of(turns) else turns

        items: list[Item] = []
        tagged, attached = any(map(authorship.is_tagged, texts)), False
        for text in texts:
            attached = attached or (len(texts) > 1 and bool(_ATTACHMENT.match(text)))
            if attached:
                attached = not _ATTACHMENTS_END.match(text)
                items.append(item("context", text))
            elif items and items[-1].role == "result":
                items.append(item("result", text))  # the heading was a part of its own
            else:
                read = authorship.read(text)
                beside = tagged and not authorship.is_tagged(text) and read[-1].role == "user"
                items += authorship.unsure(text) if beside else read
        return [self.read_result(one) if one.role == "result" else one for one in _merged(items)]

    def read_result(self, result: Item) -> Item:
        """A fork of Cline's that no profile knows may hand the user's words over here, and so may any file."""
        return replace(result, doubtful=True) if envelopes.may_hold_words(result.text) else result

    def _without_reminder(self, text: str) -> str:
        bare, instructions = text.rstrip(), self._instructions
        if len(instructions) < _SHORTEST_REMINDER or not bare.endswith(instructions[-_SHORTEST_REMINDER:]):
            return text
        repeated = shared_prefix(list(instructions[::-1]), list(bare[: -len(instructions) - 1 : -1]))
        start = bare.find("\n\n", max(len(bare) - repeated - 2, 0))
        return bare[:start] if 0 < start <= len(bare) - _SHORTEST_REMINDER and bare[:start].strip() else text


def _merged(items: list[Item]) -> list[Item]:
    """Neighbours of one kind as one item. Context beside the user's words comes and goes, so it is left out."""
    if any(found.role == "user" for found in items):
        items = [i for i in items if i.role != "context" or i.doubtful or authorship.is_memory(i.text)]
    groups: list[list[Item]] = []
    for found in items:
        if groups and (groups[-1][0].role, groups[-1][0].doubtful) == (found.role, found.doubtful):
            groups[-1].append(found)
        else:
            groups.append([found])
    return [joined(group) for group in groups]


# The reader reuses earlier work only for the very same profile, and keeps that one alive.
_IN_USE: WeakValueDictionary[bytes, Generic] = WeakValueDictionary()


def generic_for(clues: Clues) -> Generic:
    scan = clues.scan
    span = scan.fields.get("system") or scan.fields.get("instructions")
    start, end = span or ((scan.starts[0], scan.ends[0]) if clues.instructions and scan.ends else (0, 0))
    # Hashed where it lies. A sample would not do: conversations differ by one date in the middle.
    key = xxh3_128_digest(memoryview(scan.body)[start:end])
    if (profile := _IN_USE.get(key)) is None:
        value = decode(scan.body[start:end]) if end else None
        profile = _IN_USE[key] = Generic(text_of(mapping(value).get("content", value)))
    return profile
