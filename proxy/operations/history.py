"""History: search what every window held, list it, and read any item exactly."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile

from typing_extensions import TypedDict

from ledger.errors import NotAllowed, NotFound
from ledger.language.masking import LONGEST_CREDENTIAL, mask, masked_slice
from ledger.prompt import Role
from ledger.recovery.describing import describe
from ledger.recovery.history import address, is_echo, pointer
from ledger.sessions.checkpoint import Checkpoint
from ledger.sessions.session import Session
from ledger.store.content import archive, search
from ledger.store.content.archive import Archived
from ledger.turns.request import checkpoint_of
from proxy.operations import operation, page
from proxy.operations.access import Access
from proxy.operations.recovery import NoteReport, note_report
from proxy.terminal import timestamp

MAX_READ = 4_000_000
_PREVIEW = 200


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


class CheckReport(TypedDict):
    command: str
    outcome: str
    stale: bool
    item_id: int
    window_id: int


class CheckpointReport(TypedDict):
    window_id: int
    """The window whose end it records."""
    closed: bool
    time: str
    lines: list[str]
    question: str
    steps: list[str]
    checks: list[CheckReport]
    files: list[str]
    notes: list[NoteReport]
    scaffold: list[str]


def within_reach(access: Access, session: Session) -> Iterator[Session]:
    """The session, then those that it continues and that have not been forgotten."""
    yield session
    for earlier in reversed(session.archive.taken_up):
        with suppress(NotFound):
            if (found := access.read(earlier)).user == session.user:
                yield found


def locate(access: Access, session: Session, item: int | str) -> tuple[Session, Archived]:
    wanted = address(item)
    inherited = wanted.session == session.opened.parent and wanted.item < session.archive.inherited
    for source in within_reach(access, session):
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
        for source in within_reach(access, found):
            among = (
                archived
                for archived in archive.latest_first(access.database, source)
                if window in (None, archived.item.window) and role in (None, archived.item.role)
            )
            for match in search.matches(access.database, among, terms):
                item = match.archived.item
                if echoes or not is_echo(item.role, item.tool, match.opening, [match.archived.holder]):
                    summary = _summary(found, source, match.archived)
                    yield Hit(**summary, at=match.at, excerpt=mask(match.around))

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
            f"The item has {size:,} characters. `start` must be from 0 to {size}, and `stop` not below it."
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
    ends = [*(window.item for window in found.windows.opened[1:]), len(found.archive.keys)]
    return [
        WindowSummary(
            window_id=window.number,
            cause=window.cause,
            time=timestamp(window.at),
            first_item=window.item,
            items=end - window.item,
            turns=turns,
        )
        for window, end, turns in zip(found.windows.opened, ends, found.windows.turn_counts, strict=True)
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
    if window is not None and not 0 <= window <= found.windows.number:
        raise NotFound(
            f"Session {found.id} has no window {window}; they run from 0 to {found.windows.number}."
        )
    start = 0 if window is None else found.windows.opened[window].item
    stop = (
        len(found.archive.keys)
        if window in (None, found.windows.number)
        else found.windows.opened[(window or 0) + 1].item
    )
    numbers = [n for n in range(start, stop) if role in (None, found.archive.roles[n])][
        offset : offset + limit
    ]
    if not numbers:
        return []
    spanned = takewhile(
        lambda a: a.item.number <= numbers[-1], archive.items(access.database, found, numbers[0])
    )
    return [
        Hit(
            **_summary(found, found, archived),
            at=0,
            excerpt=mask(next(iter(chunks), "")[: 4 * _PREVIEW])[:_PREVIEW],
        )
        for archived, chunks in search.contents(
            access.database, (archived for archived in spanned if role in (None, archived.item.role))
        )
    ]


@operation("GET", "/sessions/{session}/checkpoints")
def list_checkpoints(access: Access, session: str) -> list[CheckpointReport]:
    """Where the work stood as each window closed, and last of all where it stands now."""
    found = access.read(session)
    closed = [
        _checkpoint(found, window.number - 1, window.at, window.checkpoint)
        for window in found.windows.opened[1:]
        if window.cause != "sliding"
    ]
    return [*closed, _checkpoint(found, found.windows.number, found.updated, checkpoint_of(found))]


def _checkpoint(session: Session, window: int, at: float, checkpoint: Checkpoint) -> CheckpointReport:
    work = checkpoint.work
    return CheckpointReport(
        window_id=window,
        closed=window < session.windows.number,
        time=timestamp(at),
        lines=describe(checkpoint, session.id),
        question=mask(checkpoint.question),
        steps=[mask(step.text) for step in work.steps],
        checks=[
            CheckReport(
                command=mask(run.command),
                outcome=run.outcome,
                stale=run.stale,
                item_id=run.item,
                window_id=run.window,
            )
            for run in work.checks
        ],
        files=list(map(mask, work.files)),
        notes=list(map(note_report, checkpoint.notes)),
        scaffold=sorted(checkpoint.scaffold),
    )
