"""Brings back what a session lacks: an older session that it continues, or an item that the user names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from ledger.errors import NotAllowed, NotFound, StandfastError
from ledger.recovery.continuing import asked_for, is_throwaway, take_up
from ledger.recovery.pointing import MAX_CHARACTERS, OldItem, names_out_of_sight, point_at
from ledger.sessions.events import Noticed
from ledger.sessions.session import Session
from ledger.store import listing
from ledger.store.content import archive, search
from ledger.store.content.archive import Archived
from ledger.store.content.blobs import ITEM_CHUNK
from ledger.store.database import Database
from ledger.store.listing import Listed
from ledger.store.loading import load_with_entries
from ledger.store.store import Transaction
from ledger.turns.request_view import RequestView
from rewriters.request import Request

MOST_PASSED_OVER = 200
_FEW_REQUESTS = 10
_UNGUESSABLE = re.compile(r"[0-9a-f]{12,}")
_MOST_ITEMS = 1500
_MOST_CHUNKS = 2


def continue_earlier(transaction: Transaction, session: Session, request: Request, view: RequestView) -> None:
    if not (request.prompt.continues or view.typed):
        return
    for wanted, may_browse in asked_for(session, request.prompt, typed=bool(view.typed)):
        try:
            old = transaction.require((_resolve if may_browse else _by_id)(transaction, session, wanted))
        except StandfastError as error:
            session.alert("control", f"`standfast: continue` failed. {error}", transaction.now)
            session.emit(Noticed(f"Tell the user that the earlier session could not be continued. {error}"))
        else:
            # A header is a program's doing, and its reply may have a fixed form.
            take_up(session, old, transaction.now, confirm=wanted != request.prompt.continues)


def _resolve(transaction: Transaction, session: Session, wanted: str) -> str:
    if wanted.lower() != "latest":
        return listing.resolve(transaction.database, wanted, session.user).id
    database = transaction.database
    near = listing.of_project(database, session.whereabouts, session.user, limit=MOST_PASSED_OVER)
    # Where either session names no folder, nothing says that they are of different projects.
    unplaced = [
        listed
        for listed in listing.sessions(database, session.user, limit=MOST_PASSED_OVER)
        if listed.relation != "subagent" and not (session.project and listed.project)
    ]
    for earlier in (near, unplaced):
        if found := worth_continuing(database, [listed for listed in earlier if listed.id != session.id]):
            return found.id
    raise NotFound("There is no earlier session in this project. `standfast sessions` lists them all.")


def worth_continuing(database: Database, latest_first: Sequence[Listed]) -> Listed | None:
    """The latest session that was no throw-away, or else the latest."""
    for listed in latest_first:
        # A long session was none, and would be slow to load.
        is_long = listed.requests > _FEW_REQUESTS or listed.windows > 1
        if is_long or not is_throwaway(load_with_entries(database, listed.id)):
            return listed
    return next(iter(latest_first), None)


def _by_id(transaction: Transaction, session: Session, wanted: str) -> str:
    wanted = wanted.lower()
    found = _resolve(transaction, session, wanted) if _UNGUESSABLE.fullmatch(wanted) else ""
    if found and found.startswith(wanted):
        return found
    raise NotAllowed(
        "This client may serve several people, so the line needs the session's whole id. "
        "`standfast sessions` lists the ids."
    )


def point(transaction: Transaction, session: Session, request: Request, view: RequestView) -> None:
    if not (view.typed and session.pins.on and (session.windows.number or session.archive.taken_up)):
        return
    if names := names_out_of_sight(session, request.prompt, view):
        point_at(session, view, names, _old_items(transaction.database, session, view))


def _old_items(database: Database, session: Session, view: RequestView) -> Iterator[OldItem]:
    """What the request does not hold, of this session and of the last one that it continues, latest first."""
    earlier = list(session.archive.taken_up)[-1:]
    stored = chain(
        archive.latest_first(database, session), *(archive.backwards(database, s) for s in earlier)
    )
    # What the server holds for a chained request is visible too, and only the archive has its text.
    sent = set(view.numbers[max(view.offset, session.windows.view.floor) :])
    among = (a for a in islice(stored, _MOST_ITEMS) if a.holder in earlier or a.item.number not in sent)
    for archived, chunks in search.contents(database, _within_budget(among)):
        item, text = archived.item, "".join(islice(chunks, _MOST_CHUNKS))
        yield OldItem(archived.holder, item.window, item.number, item.role, item.tool, text)


def _within_budget(items: Iterable[Archived]) -> Iterator[Archived]:
    left = MAX_CHARACTERS
    for archived in items:
        if (left := left - min(archived.item.characters, _MOST_CHUNKS * ITEM_CHUNK)) < 0:
            return
        yield archived
