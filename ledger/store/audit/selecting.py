"""Walks the requests that meet a filter, a page at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

from ledger.store.content import requests
from ledger.store.databases.database import Database, owned_by
from ledger.store.records import COLUMNS, Record, RequestRecord

_PAGE = 100
_END = 2**62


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

    def admits(self, request: RequestRecord) -> bool:
        return (
            self.kind in ("", request.kind)
            and self.model.lower() in request.model.lower()
            and self.client.lower() in ("", request.client.lower())
            and self.window in (None, request.window)
            and self.carried[:1] in request.carried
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
    return logged.reply is not None and (logged.reply.status >= 400 or logged.reply.state == "failed")


def select(
    database: Database,
    selection: Selection,
    *,
    latest_first: bool = False,
    past: requests.Logged | None = None,
) -> Iterator[requests.Logged]:
    """In order of time, from the start or from just past a request."""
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
        if has_failed(found) or not selection.failed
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
