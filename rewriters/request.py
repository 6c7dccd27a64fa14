"""Reads a request body into a `Prompt`, keeping where each item stands so that pins can be spliced in.

Each request repeats the last one, so the `Reader` remembers recent bodies and reads only the new bytes.
"""

import threading
from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

from ledger.pieces import PAGE_PIECES, Pieces, digest_of, paged
from ledger.prompt import Item, Prompt, fingerprint
from rewriters.dialects.dialect import Dialect
from rewriters.harnesses import harness_for
from rewriters.harnesses.harness import Clues, Harness
from rewriters.pins.wrapper import OPENING, pins_in
from rewriters.scan import Scan, decode, scan, shared_elements
from rewriters.values import mapping, objects, string, text_of

SESSION_HEADER = "x-standfast-session"
CONTINUE_HEADER = "x-standfast-continue"
PROJECT_HEADER = "x-standfast-project"
CACHE_BYTES = 48 << 20
_WORTH_CACHING = 4096
_BYTES_PER_ITEM = 400
_CANDIDATES = 512
_PROBE = 96
_OPENING_ITEMS = 16
_OWN_PIECE = 200
_LONGEST_NAME = 256
_LARGEST_CACHED_FIELD = 1 << 18


@dataclass(frozen=True, slots=True)
class Request:
    dialect: Dialect
    harness: Harness
    scan: Scan
    prompt: Prompt
    tools: tuple[str, ...]
    instructions: str
    owners: list[int]
    """For each item, the element that holds it."""
    digests: list[bytes]
    pages: list[bytes]
    returned: dict[int, list[str]]
    """Pins that the client itself has sent back, by element."""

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
        return mapping(self.scan.element(-1)).get("role") == "assistant"

    def pieces(self) -> Pieces:
        body, ends = self.scan.body, self.scan.ends
        start = self.scan.starts[0] if ends else len(body)
        end = ends[-1] if ends else len(body)
        large = [span for span in self.scan.fields.values() if span[1] - span[0] >= _OWN_PIECE]
        cuts = sorted(
            {
                0,
                start,
                end,
                len(body),
                *(cut for span in large for cut in span if not start - 2 <= cut <= end + 2),
            }
        )
        spans = list(pairwise(cuts))
        return Pieces(
            head=[body[first:last] for first, last in spans if last <= start],
            digests=self.digests,
            pages=self.pages,
            piece=lambda index: _piece(self.scan, index),
            tail=[body[first:last] for first, last in spans if first >= end],
        )


def _piece(scanned: Scan, index: int) -> bytes:
    return scanned.body[scanned.ends[index - 1] if index else scanned.starts[0] : scanned.ends[index]]


@dataclass(frozen=True, slots=True)
class _Remembered:
    user: str
    request: Request
    size: int
    probes: tuple[tuple[bytes, int], ...]


class Reader:
    def __init__(self) -> None:
        self._recent: OrderedDict[int, _Remembered] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def match(self, user: str, dialect: Dialect, body: bytes) -> tuple[Request | None, int]:
        """The user's recent request that this body goes on from, and how many elements they share."""
        if len(body) < _WORTH_CACHING:
            return None, 0
        with self._lock:
            candidates = list(islice(reversed(self._recent.values()), _CANDIDATES))
        # The end of the last element tells conversations apart. Some clients reword their last few.
        for attempt in (0, 1):
            fitting = (c for c in candidates if body.startswith(*c.probes[attempt]))
            for found in islice(
                (c.request for c in fitting if c.user == user and c.request.dialect is dialect), 3
            ):
                shared = shared_elements(found.scan, body)
                if 2 * shared > len(found.scan.ends):
                    return found, shared
        return None, 0

    def remember(self, user: str, request: Request, earlier: Request | None) -> None:
        body, ends = request.scan.body, request.scan.ends
        size = 2 * len(body) + _BYTES_PER_ITEM * len(ends)
        with self._lock:
            if earlier and (old := self._recent.pop(id(earlier), None)):
                self._size -= old.size
            if not ends or len(body) < _WORTH_CACHING or size > CACHE_BYTES // 2 or request.prompt.chained:
                return
            spots = (ends[-1], ends[max(len(ends) - 4, len(ends) // 2)])
            probes = tuple((body[max(end - _PROBE, 0) : end], max(end - _PROBE, 0)) for end in spots)
            self._recent[id(request)] = _Remembered(user, request, size, probes)
            self._size += size
            while self._size > CACHE_BYTES:
                self._size -= self._recent.popitem(last=False)[1].size


def read(
    dialect: Dialect,
    path: str,
    headers: Mapping[str, str],
    body: bytes,
    earlier: Request | None = None,
    shared: int = 0,
) -> Request:
    """Raises `Unreadable`. `earlier` and `shared` come from `Reader.match`, and change only the time it takes."""
    scanned = scan(body, dialect.array, earlier.scan if earlier else None, shared)
    reuses = earlier is not None and earlier.scan.raw(dialect.instructions) == scanned.raw(
        dialect.instructions
    )
    instructions = earlier.instructions if earlier and reuses else _instructions(dialect, scanned)
    tools = _tools(scanned)
    clues = Clues(headers, scanned, instructions[:2000], tuple(tools))
    harness = harness_for(clues)

    items: list[Item] = []
    keys: list[int] = []
    owners: list[int] = []
    digests, pages, returned = [], [], {}
    if earlier and earlier.harness is harness:
        count = bisect_left(earlier.owners, shared)
        items, keys, owners = (
            earlier.prompt.items[:count],
            earlier.prompt.keys[:count],
            earlier.owners[:count],
        )
        digests, pages = earlier.digests[:shared], earlier.pages[: shared // PAGE_PIECES]
        returned = {index: pins for index, pins in earlier.returned.items() if index < shared}
    for index in range(len(digests), len(scanned.ends)):
        piece = _piece(scanned, index)
        digests.append(digest_of(piece))
        element = mapping(scanned.element(index))
        if OPENING in piece and element.get("role") in ("user", "system", "developer"):
            returned[index] = pins_in(text_of(element.get("content")))
        for found in dialect.items(element, harness):
            items.append(found)
            keys.append(found.key)
            owners.append(index)
    if not scanned.ends and isinstance(text := scanned.field(dialect.array), str):
        items = dialect.items({"role": "user", "content": text}, harness)
        keys, owners = [found.key for found in items], [0] * len(items)

    links, thread = dialect.links(scanned, path), harness.thread(clues)
    kind = "compaction" if links.compacts else thread.kind or harness.kind(clues, items)
    # A prewarm that carries history is all that the ledger will see of that history.
    if links.warms and not any(found.role == "user" for found in items):
        kind = "side"
    files = harness.workflow_files(items[:_OPENING_ITEMS])
    scaffold = {f"tool {name}": key for name, key in tools.items()} | {
        n: fingerprint(t) for n, t in files.items()
    }
    if instructions:
        scaffold["instructions"] = fingerprint(instructions)
    prompt = Prompt(
        kind=kind,
        items=items,
        keys=keys,
        client=harness.name,
        thread=thread,
        name=headers.get(SESSION_HEADER, "").strip()[:_LONGEST_NAME],
        continues=headers.get(CONTINUE_HEADER, "").strip()[:_LONGEST_NAME],
        project=headers.get(PROJECT_HEADER) or thread.project,
        model=string(scanned.field("model"))[:_LONGEST_NAME],
        previous=links.previous,
        conversation=links.conversation,
        reference=links.reference,
        scaffold=scaffold,
        truncates=links.truncates,
        warms=links.warms,
    )
    return Request(
        dialect,
        harness,
        scanned,
        prompt,
        tuple(tools),
        instructions,
        owners,
        digests,
        paged(digests, pages),
        returned,
    )


def _instructions(dialect: Dialect, scanned: Scan) -> str:
    if text := text_of(scanned.field(dialect.instructions)):
        return text
    for index in range(min(len(scanned.ends), 2)):
        element = mapping(scanned.element(index))
        if element.get("role") not in ("system", "developer"):
            break
        if text := text_of(element.get("content")):
            return text
    return ""


def _tools(scanned: Scan) -> dict[str, int]:
    raw = scanned.raw("tools") or scanned.raw("functions")
    if (
        not raw
        and scanned.ends
        and b'"additional_tools"' in scanned.body[scanned.starts[0] : scanned.starts[0] + 100]
    ):
        raw = _piece(scanned, 0)
    return (_remembered_tools if len(raw) <= _LARGEST_CACHED_FIELD else _named_tools)(raw) if raw else {}


def _named_tools(raw: bytes) -> dict[str, int]:
    listed = decode(raw)
    return dict(islice(_walk_tools(listed.get("tools") if isinstance(listed, dict) else listed), 1000))


_remembered_tools = lru_cache(maxsize=16)(_named_tools)


def _walk_tools(listed: Any) -> Iterator[tuple[str, int]]:
    for tool in objects(listed):
        if tool.get("type") == "namespace":
            yield from _walk_tools(tool.get("tools"))
        else:
            inner = mapping(tool.get("function") or tool.get("custom")) or tool
            name = string(inner.get("name")) or string(tool.get("type"))
            yield name[:_LONGEST_NAME], fingerprint(string(inner.get("description")))
