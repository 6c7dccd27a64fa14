"""Brings back what a session lacks: an older session that it continues, or an item that the user names."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ledger.contract import control
from ledger.errors import NotAllowed, NotFound, StandfastError
from ledger.recovery.continuing import take_up
from ledger.recovery.history import ROLE_NAMES, is_echo, names_in, pointer
from ledger.sessions.events import Noticed
from ledger.sessions.session import Session
from ledger.store import listing
from ledger.store.content import archive, search
from ledger.store.content.archive import Archived
from ledger.store.content.blobs import ITEM_CHUNK
from ledger.store.store import Transaction
from ledger.turns.request_view import RequestView
from rewriters.request import Request

_UNGUESSABLE = re.compile(r"[0-9a-f]{12,}")


def continue_earlier(
    transaction: Transaction, session: Session, request: Request, request_view: RequestView
) -> None:
    prompt = request.prompt
    if not (prompt.continues or request_view.typed) or session.opened.relation == "subagent":
        return
    # A client sends its headers with every request, and a fork has what its parent took up.
    if prompt.continues and not session.archive.taken_up and sum(session.windows.turn_counts) == 1:
        _continue(transaction, session, prompt.continues, may_browse=True)
    # The end users of an app are all one user here. Only a person's own agent is known to be no such app.
    own_agent = prompt.client != "generic" and not prompt.name
    for _, item in session.pending_items if request_view.typed else ():
        for line in control.split(item.text)[0] if item.role == "user" and not item.doubtful else ():
            if line.verb == "continue":
                _continue(transaction, session, line.argument, may_browse=own_agent)


def _continue(transaction: Transaction, session: Session, wanted: str, *, may_browse: bool) -> None:
    try:
        old = transaction.require((_resolve if may_browse else _by_id)(transaction, session, wanted))
    except StandfastError as error:
        session.alert("control", f"`standfast: continue` failed. {error}", transaction.now)
        session.emit(Noticed(f"Tell the user that the earlier session could not be continued. {error}"))
    else:
        take_up(session, old, transaction.now)


def _resolve(transaction: Transaction, session: Session, wanted: str) -> str:
    if wanted.lower() != "latest":
        return listing.resolve(transaction.database, wanted, session.user).id
    for listed in listing.sessions(transaction.database, session.user):
        elsewhere = session.project and listed.project and listed.project != session.project
        if listed.id != session.id and listed.relation != "subagent" and not elsewhere:
            return listed.id
    raise NotFound("There is no earlier session in this project. `standfast sessions` lists them all.")


def _by_id(transaction: Transaction, session: Session, wanted: str) -> str:
    wanted = wanted.lower()
    if _UNGUESSABLE.fullmatch(wanted) and (found := _resolve(transaction, session, wanted)).startswith(
        wanted
    ):
        return found
    raise NotAllowed(
        "This client may serve several people, so the line needs the session's whole id. "
        "`standfast sessions` lists the ids."
    )


# What one turn may read. Past that, the agent can still search.
MAX_CHARACTERS = 3_000_000
MAX_ITEMS = 1500
_MOST_CHUNKS = 2
_MOST_POINTERS = 3
_OPENING = 400


def point(transaction: Transaction, session: Session, request: Request, request_view: RequestView) -> None:
    if not request_view.typed or not session.pins.on:
        return
    earlier = list(session.archive.taken_up)[-1:]
    names = names_in(request_view.typed) if session.windows.number or earlier else []
    if not names or not (names := _out_of_sight(names, session, request, request_view)):
        return
    database, visible = transaction.database, set(request_view.numbers[session.windows.view.floor :])
    stored = chain(
        archive.latest_first(database, session), *(archive.backwards(database, s) for s in earlier)
    )
    # What the server holds for a chained request is visible too, and only the archive has its text.
    sent = set(request_view.numbers[max(request_view.offset, session.windows.view.floor) :])
    among = (a for a in islice(stored, MAX_ITEMS) if a.holder in earlier or a.item.number not in sent)
    found: dict[str, tuple[Archived, int]] = {}
    for archived, chunks in search.contents(database, _within_budget(among)):
        text, item = "".join(islice(chunks, _MOST_CHUNKS)), archived.item
        for name, at in [(name, at) for name in names if (at := text.find(name)) >= 0]:
            if archived.holder not in earlier and item.number in visible:
                names.remove(name)
                found.pop(name, None)
            elif not is_echo(item.role, item.tool, text[:_OPENING], [archived.holder]):
                found[name] = archived, at
                # Behind a retelling there may be a source.
                if item.role in ("result", "user"):
                    names.remove(name)
        if not names:
            break
    lines = [_line(name, *place, session, earlier) for name, place in found.items()]
    if lines:
        session.emit(
            Noticed(
                f"{' '.join(lines[:_MOST_POINTERS])} Do not guess: read it with the read_history tool, "
                "or with `standfast history read POINTER`."
            )
        )


def _out_of_sight(
    names: list[str], session: Session, request: Request, request_view: RequestView
) -> list[str]:
    items = request.prompt.items[max(session.windows.view.floor - request_view.offset, 0) :]
    texts = chain(
        (session.pins.by_number[anchor.pin].text for anchor in session.windows.view.anchors),
        (entry.text for entry in session.contract.in_force() if entry.turn < session.contract.turns),
        (item.text for item in reversed(items) if item.text is not request_view.typed),
    )
    left = MAX_CHARACTERS
    for text in texts:
        names = [name for name in names if text.find(name, 0, left) < 0]
        if (left := left - len(text)) <= 0 or not names:
            break
    return names


def _within_budget(items: Iterable[Archived]) -> Iterator[Archived]:
    left = MAX_CHARACTERS
    for archived in items:
        if (left := left - min(archived.item.characters, _MOST_CHUNKS * ITEM_CHUNK)) < 0:
            return
        yield archived


def _line(name: str, archived: Archived, at: int, session: Session, earlier: list[str]) -> str:
    item, holder = archived.item, archived.holder if archived.holder in earlier else session.id
    return (
        f'The user names "{name}", which has left your context. It is in '
        f"{pointer(holder, item.window, item.number)} ({ROLE_NAMES[item.role]}, at character {at})."
    )
