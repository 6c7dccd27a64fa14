"""Reads a request body into a `Prompt`, keeping where each item stands so that pins can be spliced in."""

from bisect import bisect_left
from collections.abc import Mapping
from functools import partial
from itertools import islice, pairwise
from typing import Any

from msgspec import Struct

from ledger.caching import memoised
from ledger.pieces import PAGE_PIECES, Pieces, digest_of, paged
from ledger.prompt import Item, Prompt, fingerprint
from rewriters.dialects import DIALECTS
from rewriters.dialects.dialect import Dialect
from rewriters.harnesses import harness_for
from rewriters.harnesses.harness import Clues, Harness
from rewriters.packing import packed
from rewriters.scan import Scan, decode, scan
from rewriters.values import text_of
from rewriters.wrapper import OPENING, pins_in

SESSION_HEADER = "x-standfast-session"
CONTINUE_HEADER = "x-standfast-continue"
PROJECT_HEADER = "x-standfast-project"
_BYTES_PER_ITEM = 400
_OPENING_ITEMS = 16
_UNPACKED_ITEMS = 8
"""The latest items are the ones that a request teaches, so their text stays at hand."""
_OWN_PIECE = 200
_LONGEST_NAME = 256
_LONGEST_PATH = 4096


class Preamble(Struct, frozen=True):
    """What a request says besides its conversation. It seldom changes between requests."""

    instructions: str
    tools: tuple[str, ...]
    scaffold: dict[str, int]


class Request(Struct, frozen=True):
    dialect: Dialect
    harness: Harness
    scan: Scan
    prompt: Prompt
    preamble: Preamble
    owners: list[int]
    """For each item, the element that holds it."""
    head: list[tuple[bytes, bytes]]
    """All that precedes the conversation, cut into pieces for the store."""
    digests: list[bytes]
    pages: list[bytes]
    returned: dict[int, list[str]]
    """Pins that the client itself has sent back, by element."""

    @property
    def tools(self) -> tuple[str, ...]:
        return self.preamble.tools

    @property
    def instructions(self) -> str:
        return self.preamble.instructions

    @property
    def size(self) -> int:
        """About how many bytes of memory it keeps in use."""
        scan = self.scan
        ahead = scan.starts[0] if scan.starts else 0
        return 2 * (len(scan.body) + ahead) + _BYTES_PER_ITEM * len(scan.ends)

    @property
    def has_conversation(self) -> bool:
        """There is a list, or the text of a message, that a pin can go into."""
        start, end = self.scan.fields.get(self.dialect.array, (0, 0))
        return start < end and (
            self.scan.body[start : start + 1] == b"[" or (self.bare and bool(self.prompt.items))
        )

    @property
    def bare(self) -> bool:
        """The conversation is one string, not a list."""
        return not self.scan.ends and self.scan.raw(self.dialect.array).startswith(b'"')

    @property
    def prefilled(self) -> bool:
        """It ends with an assistant message that the model goes on with. A paused one may hold no item."""
        if not (self.dialect.prefills and self.scan.ends):
            return False
        if self.owners[-1:] == [len(self.scan.ends) - 1]:
            return self.prompt.items[-1].role == "assistant"
        return self.element(len(self.scan.ends) - 1).get("role") == "assistant"

    def element(self, index: int) -> dict[str, Any]:
        """It has a `role` and `content`, however the API spells them."""
        return self.dialect.element(self.scan, index)

    def pieces(self) -> Pieces:
        scan = self.scan
        tail = _cut(scan, scan.ends[-1], len(scan.body)) if scan.ends else []
        return Pieces(self.head, self.digests, self.pages, partial(_piece, scan), tail)


def _cut(scanned: Scan, start: int, end: int) -> list[bytes]:
    """The bytes between two places, with each large field as a piece of its own."""
    cuts = [start]
    for first, last in scanned.fields.values() if end - start > _OWN_PIECE else ():
        if last - first >= _OWN_PIECE and start <= first and last <= end:
            cuts += first, last
    return [scanned.body[first:last] for first, last in pairwise([*sorted(cuts), end]) if first < last]


def _piece(scanned: Scan, index: int) -> bytes:
    return scanned.body[scanned.ends[index - 1] if index else scanned.starts[0] : scanned.ends[index]]


def read(
    dialect: Dialect,
    path: str,
    headers: Mapping[str, str],
    body: bytes,
    earlier: Request | None = None,
    shared: int = 0,
) -> Request:
    """Raises `Unreadable`. `earlier` and `shared` come from `Reader.match`, and change only the time it takes."""
    earlier = earlier if shared else None
    scanned = scan(body, dialect.array, earlier.scan if earlier else None, shared, dialect.envelopes)
    same = earlier and scanned.repeats(earlier.scan, (dialect.instructions, *dialect.preamble))
    preamble = earlier.preamble if earlier and same else _preamble(dialect, scanned)
    clues = Clues(headers, scanned, preamble.instructions, preamble.tools)
    harness = harness_for(clues)

    items: list[Item] = []
    keys: list[int] = []
    owners: list[int] = []
    digests, pages, returned = [], [], {}
    if earlier and earlier.harness is harness:
        shared = min(dialect.opening(earlier.scan, shared), dialect.opening(scanned, shared))
        count = bisect_left(earlier.owners, shared)
        items, keys, owners = (
            earlier.prompt.items[:count],
            earlier.prompt.keys[:count],
            earlier.owners[:count],
        )
        digests, pages = earlier.digests[:shared], earlier.pages[: shared // PAGE_PIECES]
        if earlier.returned:
            returned = {index: pins for index, pins in earlier.returned.items() if index < shared}
    for index in range(len(digests), len(scanned.ends)):
        piece = _piece(scanned, index)
        digests.append(digest_of(piece))
        element = dialect.element(scanned, index)
        if OPENING in piece and element.get("role") in ("user", "system", "developer"):
            returned[index] = pins_in(text_of(element.get("content")))
        for found in harness.read_after(dialect.items(element, harness), items):
            items.append(found)
            if len(items) > _UNPACKED_ITEMS:
                items[-_UNPACKED_ITEMS - 1] = packed(items[-_UNPACKED_ITEMS - 1])
            keys.append(found.key)
            owners.append(index)
    if not scanned.ends and isinstance(text := scanned.field(dialect.array), str):
        items = harness.read_after(dialect.items({"role": "user", "content": text}, harness), [])
        keys, owners = [found.key for found in items], [0] * len(items)

    links, thread = dialect.links(scanned, path), harness.thread(clues)
    kind = "compaction" if links.compacts else thread.kind or harness.kind(clues, items)
    # A prewarm that carries history is all that the ledger will see of that history.
    if links.warms and not any(found.role == "user" for found in items):
        kind = "side"
    scaffold = preamble.scaffold
    if files := harness.workflow_files(items[:_OPENING_ITEMS]):
        scaffold = scaffold | {name: fingerprint(text) for name, text in files.items()}
    prompt = Prompt(
        kind=kind,
        items=items,
        keys=keys,
        client=harness.name,
        thread=thread,
        name=headers.get(SESSION_HEADER, "").strip()[:_LONGEST_NAME],
        continues=headers.get(CONTINUE_HEADER, "").strip()[:_LONGEST_NAME],
        project=(headers.get(PROJECT_HEADER) or thread.project)[:_LONGEST_PATH],
        model=dialect.model(scanned, path)[:_LONGEST_NAME],
        previous=links.previous,
        conversation=links.conversation,
        reference=links.reference,
        scaffold=scaffold,
        truncates=links.truncates,
        compacts=links.compacts,
        warms=links.warms,
    )
    head = earlier.head if earlier else _head(scanned)
    return Request(
        dialect, harness, scanned, prompt, preamble, owners, head, digests, paged(digests, pages), returned
    )


def _head(scanned: Scan) -> list[tuple[bytes, bytes]]:
    end = scanned.starts[0] if scanned.ends else len(scanned.body)
    return [(piece, digest_of(piece)) for piece in _cut(scanned, 0, end)]


def _preamble(dialect: Dialect, scanned: Scan) -> Preamble:
    instructions, tools = _instructions(dialect, scanned), _tools(dialect, scanned)
    scaffold = {f"tool {name}": key for name, key in tools.items()}
    if instructions:
        scaffold["instructions"] = fingerprint(instructions)
    return Preamble(instructions, tuple(tools), scaffold)


def _instructions(dialect: Dialect, scanned: Scan) -> str:
    if text := dialect.system_text(scanned):
        return text
    for index in range(min(len(scanned.ends), 2)):
        element = dialect.element(scanned, index)
        if element.get("role") not in ("system", "developer"):
            break
        if text := text_of(element.get("content")):
            return text
    return ""


def _tools(dialect: Dialect, scanned: Scan) -> dict[str, int]:
    raw = scanned.raw("tools") or scanned.raw("functions")
    if (
        not raw
        and scanned.ends
        and b'"additional_tools"' in scanned.body[scanned.starts[0] : scanned.starts[0] + 100]
    ):
        raw = _piece(scanned, 0)
    return _named_tools(dialect.name, raw) if raw else {}


@memoised(4 << 20, weight=2)
def _named_tools(dialect: str, raw: bytes) -> dict[str, int]:
    listed = decode(raw)
    tools = DIALECTS[dialect].tools(listed.get("tools", [listed]) if isinstance(listed, dict) else listed)
    return {name[:_LONGEST_NAME]: fingerprint(description) for name, description in islice(tools, 1000)}
