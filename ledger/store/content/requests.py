"""Reads requests back: their records, and both bodies byte for byte."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from msgspec import DecodeError, json

from ledger.errors import LedgerError, NotFound
from ledger.pieces import split_digests
from ledger.recovery.outcomes import Outcome, outcome_of
from ledger.sessions.entry import Carried
from ledger.sessions.session import Session
from ledger.store.content import blobs
from ledger.store.database import Database, owned_by
from ledger.store.records import COLUMNS, Record, ReplyRecord, RequestRecord, last_erasure

Side = Literal["client", "upstream", "reply"]
Content = Literal["kept", "hashes", "erased"]

T = TypeVar("T")

WHY_NOT_KEPT = {
    "hashes": 'it was recorded with archive = "hashes"',
    "erased": "they were erased when their retention ended",
}
_REQUEST, _REPLY = json.Decoder(RequestRecord), json.Decoder(ReplyRecord)
_LARGEST_ID = 2**63 - 1


@dataclass(frozen=True, slots=True)
class Logged:
    """A recorded request, with its reply."""

    id: int
    session: str
    user: str
    number: int
    """Its place in the session, from 1."""
    time: float
    request: RequestRecord
    reply: ReplyRecord | None
    """None while it is in flight, or if the proxy was killed first."""
    content: Content = "kept"
    """What the ledger has of its bodies."""

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.reply)

    def carried(self, session: Session) -> dict[str, Carried]:
        """How it carried each entry that was in force. Only its `outcome` tells whether a model read them."""
        return session.contract.carried_by_id(self.request.carried, self.number)


def with_replies(database: Database, records: Sequence[Record]) -> list[Logged]:
    """Request records, each with its reply. Erased ones are left out."""
    logged = []
    erased = {session: _erased_before(database, session) for session in {r.session for r in records}}
    for record in records:
        if record.body is None:
            continue
        # A background response is recorded again when its output is fetched.
        sql = "SELECT body FROM records WHERE session = ? AND kind = 'reply' AND ref = ? ORDER BY seq DESC LIMIT 1"
        rows = database.rows(sql, (record.session, record.ref))
        reply = _decoded(_REPLY, rows[0][0], record.seq) if rows and rows[0][0] else None
        request = request_of(record)
        content: Content = (
            "hashes" if request.hashed else "erased" if record.seq < erased[record.session] else "kept"
        )
        logged.append(
            Logged(
                record.seq,
                record.session,
                record.owner,
                record.ref,
                record.time / 1000,
                request,
                reply,
                content,
            )
        )
    return logged


def request_of(record: Record) -> RequestRecord:
    return _decoded(_REQUEST, record.body or "", record.seq)


def decoded(request_id: int, request: str, reply: str | None) -> tuple[RequestRecord, ReplyRecord | None]:
    return _decoded(_REQUEST, request, request_id), _decoded(_REPLY, reply, request_id) if reply else None


def _decoded(decoder: json.Decoder[T], body: str, request_id: int) -> T:
    try:
        return decoder.decode(body)
    except DecodeError as error:
        raise LedgerError(
            f"Request {request_id} cannot be read ({error}). Run `standfast audit verify`."
        ) from error


def _erased_before(database: Database, session: str) -> int:
    erasure = last_erasure(database, session)
    return erasure[0] if erasure else 0


def of_session(database: Database, session_id: str, *, limit: int = 1000, offset: int = 0) -> list[Logged]:
    """Oldest first."""
    sql = f"SELECT {COLUMNS} FROM records WHERE session = ? AND kind = 'request' AND ref > ? ORDER BY ref LIMIT ?"
    return with_replies(database, [Record(*row) for row in database.rows(sql, (session_id, offset, limit))])


def up_to(database: Database, session_id: str, number: int, most: int) -> list[Logged]:
    """A session's last requests up to the one with this number, oldest first."""
    return of_session(database, session_id, limit=min(number, most), offset=max(number - most, 0))


def one(database: Database, request_id: int, user: str | None = None) -> Logged:
    sql = f"SELECT {COLUMNS} FROM records WHERE seq = ? AND kind = 'request'"
    rows = database.rows(sql, (request_id,)) if 0 < request_id <= _LARGEST_ID else []
    found = with_replies(database, [Record(*row) for row in rows])
    if not found or user not in (None, found[0].user):
        raise NotFound(f"There is no request with id {request_id}.{_nearest(database, request_id, user)}")
    return found[0]


def _nearest(database: Database, request_id: int, user: str | None) -> str:
    """It names only the caller's own, and reads alike whether the id is unused or somebody else's."""
    owned, owner = ("", ()) if user is None else (f"AND {owned_by(user)}", (user,))
    sql = f"SELECT seq, ref, session FROM records WHERE kind = 'request' AND body IS NOT NULL {owned} AND seq"
    values = (*owner, min(max(request_id, 0), _LARGEST_ID))
    near = [
        f"{seq} (request {number} of session {session})"
        for side in ("< ? ORDER BY seq DESC", "> ? ORDER BY seq")
        for seq, number, session in database.rows(f"{sql} {side} LIMIT 1", values)
    ]
    if not near:
        return ""
    nearest = f"The nearest {'ids are' if near[1:] else 'id is'} {' and '.join(near)}"
    return (
        f" Ids skip numbers, and are not places in a session. {nearest}. `standfast audit list` shows them."
    )


def body(database: Database, logged: Logged, side: Side) -> bytes:
    """The exact bytes, after content decoding."""
    if logged.content != "kept":
        raise blobs.NotKept(
            f"The bodies of request {logged.id} are not kept: {WHY_NOT_KEPT[logged.content]}."
        )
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
