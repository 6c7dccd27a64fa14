"""The audit's queries: requests by filter, sessions by time, and how requests carried the contract."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ledger.errors import NotFound
from ledger.sessions.entry import Entry
from ledger.sessions.events import EntryAdded, Inherited, TurnRead, TurnTyped
from ledger.sessions.session import Session
from ledger.store.content import requests
from ledger.store.database import Database, owned_by, rows_among
from ledger.store.loading import load, load_with_entries
from ledger.store.records import COLUMNS, EVENTS, Record, RequestRecord

_PAGE = 100
_END = 2**62
_LONGEST_PAUSE = 86_400_000
"""Milliseconds after its last request for which a session counts as at work."""
_EARLIER = 10
_MOST_CONTRACTS = 256


@dataclass(frozen=True, slots=True)
class Selection:
    user: str | None = None
    session: str = ""
    since: int = 0
    """Milliseconds since the epoch. Both ends are included."""
    until: int = _END
    kind: str = ""
    model: str = ""
    """Any part of its name."""
    client: str = ""
    window: int | None = None
    carried: str = ""
    """Some entry was carried this way."""
    failed: bool = False
    outcome: str = ""

    def admits(self, request: RequestRecord) -> bool:
        return (
            self.kind in ("", request.kind)
            and self.model.lower() in request.model.lower()
            and self.client.lower() in ("", request.client.lower())
            and self.window in (None, request.window)
            # A record lacks the entries that its own turn became after it had left, which are native.
            and (self.carried == "native" or self.carried[:1] in request.carried)
        )

    def where(self) -> tuple[str, list[object]]:
        sql, values = "kind = 'request' AND body IS NOT NULL", list[object]()
        for condition, value, applies in (
            ("session = ?", self.session, self.session),
            # Within a session the owner is settled, and naming it would draw the planner to the wrong index.
            (
                "owner || '' = ?" if self.session else owned_by(self.user or ""),
                self.user,
                self.user is not None,
            ),
            ("time >= ?", self.since, self.since),
            ("time <= ?", self.until, self.until != _END),
        ):
            if applies:
                sql, values = f"{sql} AND {condition}", [*values, value]
        return sql, values


def has_failed(logged: requests.Logged) -> bool:
    """It ended in an error, though a model may have begun to answer it."""
    return logged.reply is not None and (logged.reply.status >= 400 or logged.reply.state == "failed")


def select(
    database: Database,
    selection: Selection,
    *,
    latest_first: bool = False,
    past: requests.Logged | None = None,
) -> Iterator[requests.Logged]:
    """The requests that meet a filter, in order of time, from the start or from just past a request."""
    found = _recorded(database, selection, latest_first, past)
    if not selection.carried:
        return found
    # A turn may add or retire entries after its record is written, so the session has the last word.
    return (
        logged
        for session, logged in with_contracts(found, partial(load_with_entries, database))
        if selection.carried in logged.carried(session).values()
    )


def with_contracts(
    found: Iterable[requests.Logged], read: Callable[[str], Session]
) -> Iterator[tuple[Session, requests.Logged]]:
    """Each request with its session. That is read once, and only its contract is kept."""
    from cachetools import LRUCache  # `standfast status` does without it

    sessions = LRUCache[str, Session](_MOST_CONTRACTS)
    for logged in found:
        if logged.session not in sessions or sessions[logged.session].requests < logged.number:
            try:
                whole = read(logged.session)
            except NotFound:
                continue  # It was forgotten a moment ago.
            sessions[logged.session] = Session(whole.id, requests=whole.requests, contract=whole.contract)
        yield sessions[logged.session], logged


def _recorded(
    database: Database, selection: Selection, latest_first: bool, past: requests.Logged | None
) -> Iterator[requests.Logged]:
    where, values = selection.where()
    first = "ref" if selection.session else "time"
    beyond, order = ("<", " DESC") if latest_first else (">", "")
    sql = (
        f"SELECT {COLUMNS} FROM records WHERE {where} AND ({first}, seq) {beyond} (?, ?) "
        f"ORDER BY {first}{order}, seq{order} LIMIT {_PAGE}"
    )
    place = (_END if latest_first else -1, 0)
    if past:
        place = (past.number if selection.session else round(past.time * 1000), past.id)
    while page := [Record(*row) for row in database.rows(sql, (*values, *place))]:
        yield from _admitted(database, selection, page)
        place = (getattr(page[-1], first), page[-1].seq)


def ended(database: Database, selection: Selection, after: int, stop: int) -> Iterator[requests.Logged]:
    """The requests whose replies lie in this stretch of the chain, which a clock that jumps cannot upset."""
    sql = f"SELECT {COLUMNS} FROM records WHERE session = ? AND kind = 'request' AND ref = ?"
    replies = (
        "SELECT session, owner, ref FROM records WHERE seq > ? AND seq <= ? AND kind = 'reply' ORDER BY seq"
    )
    for session, owner, number in database.rows(replies, (after, stop)):
        if selection.user in (None, owner) and selection.session in ("", session):
            yield from _admitted(
                database, selection, [Record(*row) for row in database.rows(sql, (session, number))]
            )


def _admitted(database: Database, selection: Selection, page: list[Record]) -> Iterator[requests.Logged]:
    wanted = [record for record in page if record.body and selection.admits(requests.request_of(record))]
    return (
        found
        for found in requests.with_replies(database, wanted)
        if (has_failed(found) or not selection.failed) and selection.outcome in ("", found.outcome.name)
    )


def count(database: Database, selection: Selection) -> int:
    """An upper bound: only the user, the session and the times are applied."""
    where, values = selection.where()
    return int(database.rows(f"SELECT COUNT(*) FROM records WHERE {where}", values)[0][0])


def sessions_in(database: Database, selection: Selection) -> Iterator[str]:
    """The sessions that may hold requests of the selection."""
    if selection.session:
        yield selection.session
        return
    owned, owner = (
        ("", ()) if selection.user is None else (f"AND {owned_by(selection.user)}", (selection.user,))
    )
    sql = f"SELECT id FROM sessions WHERE id > ? AND updated >= ? AND created <= ? {owned} ORDER BY id LIMIT {_PAGE}"
    after = ""
    while rows := database.rows(sql, (after, selection.since, selection.until, *owner)):
        yield from (row[0] for row in rows)
        after = rows[-1][0]


def sessions_at(database: Database, time: int, user: str | None, limit: int) -> tuple[list[str], list[str]]:
    """The sessions that were at work then, and the last few before those."""
    owned, owner = ("", ()) if user is None else (f"AND {owned_by(user)}", (user,))
    sql = f"SELECT id FROM sessions WHERE relation != 'side' {owned} AND"
    pause = time - _LONGEST_PAUSE
    current = database.rows(
        f"{sql} updated >= ? AND created <= ? ORDER BY created DESC LIMIT ?", (*owner, pause, time, limit)
    )
    earlier = database.rows(f"{sql} updated < ? ORDER BY updated DESC LIMIT ?", (*owner, pause, _EARLIER))
    return [row[0] for row in current], [row[0] for row in earlier]


def entries_of(database: Database, session_id: str) -> Iterator[Entry]:
    """Every entry that a session ever had, as it was when it came."""
    tags = [f'%"{event.__name__}"%' for event in (EntryAdded, Inherited, TurnTyped, TurnRead)]
    tagged = " OR ".join("body LIKE ?" for _ in tags)
    sql = f"SELECT body FROM records WHERE session = ? AND kind = 'events' AND ({tagged}) ORDER BY ref"
    unread = 0
    for (body,) in database.rows(sql, (session_id, *tags)):
        for event in EVENTS.decode(body):
            if isinstance(event, EntryAdded):
                yield event.entry
            elif isinstance(event, Inherited):
                yield from event.entries
            elif isinstance(event, TurnTyped) and event.turn:
                unread += 1
            elif isinstance(event, TurnRead):
                unread -= 1
    # The server may have stopped between committing a turn and reading it.
    if unread:
        from ledger.contract.teaching import catch_up

        catch_up(session := load(database, session_id))
        yield from (event.entry for event in session.pending if isinstance(event, EntryAdded))


def turns(
    database: Database, session_id: str, time: int = _END, *, after: bool, past: int = 0
) -> Iterator[requests.Logged]:
    """A session's turns up to a moment, latest first, or those after it, earliest first. `past` is a number."""
    side, beyond, order = (">", ">", "") if after else ("<=", "<", "DESC")
    sql = (
        f"SELECT {COLUMNS} FROM records WHERE session = ? AND kind = 'request' AND body LIKE ? AND "
        f"time {side} ? AND ref {beyond} ? ORDER BY ref {order} LIMIT 1"
    )
    number = past or (0 if after else _END)
    while rows := database.rows(sql, (session_id, '{"kind":"turn"%', time, number)):
        yield from requests.with_replies(database, [record := Record(*rows[0])])
        number = record.ref


def back_to_answered(latest_first: Iterable[requests.Logged]) -> Iterator[requests.Logged]:
    """The turns that no model has answered, and then the last one that a model did, if there is one."""
    for logged in latest_first:
        yield logged
        if logged.outcome.answered:
            return


def latest_turns(database: Database, session_id: str, time: int = _END) -> list[requests.Logged]:
    return list(back_to_answered(turns(database, session_id, time, after=False)))


def carried_by(database: Database, request_ids: Sequence[int]) -> Iterator[tuple[int, str]]:
    """The window and letters of each request that was answered: see `ledger.turns.drafts.carried`."""
    sql = f"SELECT {COLUMNS} FROM records WHERE kind = 'request' AND seq IN ({{}})"
    found = requests.with_replies(database, [Record(*row) for row in rows_among(database, sql, request_ids)])
    return ((logged.request.window, logged.request.carried) for logged in found if logged.outcome.answered)


def model_last(database: Database, session_id: str) -> str:
    return next((logged.request.model for logged in turns(database, session_id, after=False)), "")
