"""Reads requests back: their records, and both bodies byte for byte."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import json

from ledger.errors import NotFound
from ledger.pieces import split_digests
from ledger.store import blobs
from ledger.store.database import Database
from ledger.store.records import COLUMNS, Record, ReplyRecord, RequestRecord

Side = Literal["client", "upstream", "reply"]

_REQUEST, _REPLY = json.Decoder(RequestRecord), json.Decoder(ReplyRecord)
_LARGEST_ID = 2**63 - 1


@dataclass(frozen=True, slots=True)
class Logged:
    id: int
    session: str
    user: str
    number: int
    """Its place in the session, from 1."""
    time: float
    request: RequestRecord
    reply: ReplyRecord | None
    """None while it is in flight, or if the proxy was killed first."""


def with_replies(database: Database, records: Sequence[Record]) -> list[Logged]:
    """Request records, each with its reply. Erased ones are left out."""
    logged = []
    for record in records:
        if record.body is None:
            continue
        # A background response is recorded again when its output is fetched.
        sql = "SELECT body FROM records WHERE session = ? AND kind = 'reply' AND ref = ? ORDER BY seq DESC LIMIT 1"
        rows = database.rows(sql, (record.session, record.ref))
        reply = _REPLY.decode(rows[0][0]) if rows and rows[0][0] else None
        request = _REQUEST.decode(record.body)
        logged.append(
            Logged(record.seq, record.session, record.owner, record.ref, record.time / 1000, request, reply)
        )
    return logged


def of_session(database: Database, session_id: str, *, limit: int = 1000, offset: int = 0) -> list[Logged]:
    """Oldest first."""
    sql = f"SELECT {COLUMNS} FROM records WHERE session = ? AND kind = 'request' AND ref > ? ORDER BY ref LIMIT ?"
    return with_replies(database, [Record(*row) for row in database.rows(sql, (session_id, offset, limit))])


def one(database: Database, request_id: int, user: str | None = None) -> Logged:
    sql = f"SELECT {COLUMNS} FROM records WHERE seq = ? AND kind = 'request'"
    rows = database.rows(sql, (request_id,)) if 0 < request_id <= _LARGEST_ID else []
    found = with_replies(database, [Record(*row) for row in rows])
    if not found or user not in (None, found[0].user):
        raise NotFound(f"There is no request {request_id}.")
    return found[0]


def body(database: Database, logged: Logged, side: Side) -> bytes:
    """The exact bytes, after content decoding."""
    session = logged.session
    if side == "reply":
        return b"".join(
            blobs.read(database, session, split_digests(logged.reply.body if logged.reply else b""))
        )
    sent = b"".join(blobs.read(database, session, blobs.digests_of(database, session, logged.request.body)))
    if side == "client":
        return sent
    parts, position = [], 0
    splices = logged.request.splices
    for splice, data in zip(splices, blobs.read(database, session, [s.blob for s in splices]), strict=True):
        parts += [sent[position : splice.start], data]
        position = splice.end
    return b"".join([*parts, sent[position:]])
