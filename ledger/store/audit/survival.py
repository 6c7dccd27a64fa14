"""Reads how given requests carried the contract, without their sessions."""

from collections.abc import Iterator, Sequence

from msgspec import json

from ledger.store.databases.database import Database
from ledger.store.records import RequestRecord

_AT_ONCE = 500
_LOOKBACK = 20


def carried_by(database: Database, request_ids: Sequence[int]) -> Iterator[tuple[int, str]]:
    """Each one's window, and its letters: see `ledger.turns.carrying.carried`. Erased ones are left out."""
    for start in range(0, len(request_ids), _AT_ONCE):
        some = request_ids[start : start + _AT_ONCE]
        sql = f"SELECT body FROM records WHERE kind = 'request' AND seq IN ({', '.join('?' * len(some))})"
        for (body,) in database.rows(sql, some):
            if body:
                record = json.decode(body, type=RequestRecord)
                yield record.window, record.carried


def carried_last(database: Database, session_id: str) -> tuple[str, int]:
    """The letters of a session's latest turn, and its number."""
    sql = "SELECT body, ref FROM records WHERE session = ? AND kind = 'request' ORDER BY ref DESC LIMIT ?"
    rows = database.rows(sql, (session_id, _LOOKBACK))
    recent = ((json.decode(body, type=RequestRecord), number) for body, number in rows if body)
    return next(((record.carried, number) for record, number in recent if record.kind == "turn"), ("", 0))
