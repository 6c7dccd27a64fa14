"""History: search what every window held, list it, and read any item exactly."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise, takewhile

from typing_extensions import TypedDict

from ledger.errors import NotAllowed, NotFound
from ledger.language.masking import LONGEST_CREDENTIAL, mask, masked_slice
from ledger.prompt import Role
from ledger.recovery.history import address, pointer
from ledger.sessions.session import Session
from ledger.store.content import archive, search
from ledger.store.content.archive import Archived
from ledger.text import unescaped
from proxy.operations import operation, page
from proxy.operations.access import Access
from proxy.terminal import timestamp

MAX_READ = 4_000_000
_PREVIEW = 200
_JSON = re.compile(r'\s*(?:[\[{]\s*)+"')


class ItemSummary(TypedDict):
    item_id: int | str
    """A number, or `SESSION:NUMBER` in a session that this one continues."""
    window_id: int
    session: str
    pointer: str
    role: Role
    tool: str
    time: str
    characters: int


class Hit(ItemSummary):
    at: int
    excerpt: str
    readable: str
    """The excerpt with its escapes read, if the item is JSON."""


class ItemText(ItemSummary):
    start: int
    stop: int
    text: str


class WindowSummary(TypedDict):
    window_id: int
    cause: str
    time: str
    first_item: int
    items: int
    turns: int


def _with_earlier(access: Access, session: Session) -> Iterator[Session]:
    """The session, then those that it continues and that have not been forgotten."""
    yield session
    for earlier in reversed(session.archive.taken_up):
        with suppress(NotFound):
            if (found := access.read(earlier)).user == session.user:
                yield found


def locate(access: Access, session: Session, item: int | str) -> tuple[Session, Archived]:
    wanted = address(item)
    inherited = wanted.session == session.opened.parent and wanted.item < session.archive.inherited
    for source in _with_earlier(access, session):
        if inherited or wanted.session in ("", source.id):
            return source, archive.find(access.database, source, wanted.item)
    raise NotFound(f"Session {wanted.session} is not this session, nor one that it continues.")


def _summary(session: Session, source: Session, archived: Archived) -> ItemSummary:
    item = archived.item
    return ItemSummary(
        item_id=item.number if source is session else f"{source.id}:{item.number}",
        window_id=item.window,
        session=source.id,
        pointer=pointer(source.id, item.window, item.number),
        role=item.role,
        tool=item.tool,
        time=timestamp(archived.time),
        characters=item.characters,
    )


def readable(text: str, opening: str) -> str:
    """A part of the item with this `opening`. Only in JSON is a backslash an escape, and it may hide a credential."""
    return mask(unescaped(text)) if _JSON.match(opening) else text


def _hit(summary: ItemSummary, at: int, excerpt: str, opening: str) -> Hit:
    return Hit(**summary, at=at, excerpt=excerpt, readable=readable(excerpt, opening))


@operation("GET", "/sessions/{session}/history")
def search_history(
    access: Access,
    session: str,
    q: str,
    window: int | None = None,
    role: Role | None = None,
    echoes: bool = True,
    limit: int = 50,
    offset: int = 0,
) -> list[Hit]:
    """Items that hold every word of `q` anywhere, in any letter case, latest first. "Quotes" make a phrase.

    Sessions that this one continues follow. `echoes=false` leaves out the use of standfast's own tools.
    """
    page(limit, offset)
    found, terms = access.read(session), search.terms_of(q)

    def hits() -> Iterator[Hit]:
        for source in _with_earlier(access, found):
            among = (
                archived
                for archived in archive.latest_first(access.database, source)
                if window in (None, archived.item.window) and role in (None, archived.item.role)
            )
            for match in search.matches(access.database, among, terms):
                if echoes or not match.is_echo:
                    summary = _summary(found, source, match.archived)
                    yield _hit(summary, match.at, mask(match.around), match.opening)

    listed = list(islice(hits(), offset, offset + limit))
    if not listed:
        search.check_kept(access.database, found.id)
    return listed


@operation("GET", "/sessions/{session}/history/{item}")
def read_item(
    access: Access,
    session: str,
    item: int | str,
    start: int = 0,
    stop: int | None = None,
    raw: bool = True,
) -> ItemText:
    """An item's characters from `start` up to `stop`, exactly, and at most 4,000,000 at a time.

    `raw=false` hides what looks like a credential.
    """
    found = access.read(session)
    source, archived = locate(access, found, item)
    size = archived.item.characters
    if not 0 <= start <= size or (stop is not None and stop < start):
        raise NotAllowed(
            f"The message has {size:,} characters. `start` must be from 0 to {size}, and `stop` not below it."
        )
    stop = min(size if stop is None else stop, size, start + MAX_READ)
    first = start if raw else max(start - LONGEST_CREDENTIAL, 0)
    text = archive.text(access.database, archived, first, stop if raw else stop + LONGEST_CREDENTIAL)
    text = text if raw else masked_slice(text, start - first, stop - first)
    return ItemText(**_summary(found, source, archived), start=start, stop=stop, text=text)


@operation("GET", "/sessions/{session}/windows")
def list_windows(access: Access, session: str) -> list[WindowSummary]:
    """A session's windows, oldest first, each with the items that first appeared in it."""
    found = access.read(session)
    return [
        WindowSummary(
            window_id=window.number,
            cause=window.cause,
            time=timestamp(window.at),
            first_item=window.item,
            items=len(items),
            turns=turns,
        )
        for window, items, turns in zip(
            found.windows.opened, _spans(found), found.windows.turn_counts, strict=True
        )
    ]


@operation("GET", "/sessions/{session}/items")
def list_items(
    access: Access,
    session: str,
    window: int | None = None,
    role: Role | None = None,
    limit: int = 100,
    offset: int = 0,
) -> list[Hit]:
    """The items of a session or of one window, oldest first, each with its opening words."""
    page(limit, offset)
    found = access.read(session)
    spans = _spans(found)
    if window is not None and not 0 <= window < len(spans):
        raise NotFound(f"Session {found.id} has no window {window}; they run from 0 to {len(spans) - 1}.")
    span = range(spans[-1].stop) if window is None else spans[window]
    numbers = [n for n in span if role in (None, found.archive.roles[n])][offset : offset + limit]
    if not numbers:
        return []
    stored = takewhile(
        lambda a: a.item.number <= numbers[-1], archive.items(access.database, found, numbers[0])
    )
    wanted = (archived for archived in stored if role in (None, archived.item.role))
    return [
        _hit(_summary(found, found, archived), 0, preview := _preview(chunks), preview)
        for archived, chunks in search.contents(access.database, wanted)
    ]


def _preview(chunks: Iterable[str]) -> str:
    return mask(next(iter(chunks), "")[: 4 * _PREVIEW])[:_PREVIEW]


def _spans(session: Session) -> list[range]:
    """For each window, the numbers of the items that first appeared in it."""
    starts = [window.item for window in session.windows.opened]
    return [range(start, stop) for start, stop in pairwise([*starts, len(session.archive.keys)])]
