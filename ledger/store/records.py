"""The records table: everything that the ledger knows, in order, each row chained to the last by a hash.

| kind    | ref                          | body                                |
|---------|------------------------------|-------------------------------------|
| events  | the session's version        | a list of `Event`                   |
| items   | the last item's number       | a list of `StoredItem`              |
| request | its number in the session    | a `RequestRecord`                   |
| reply   | the number of its request    | a `ReplyRecord`                     |
| attempt | the number of its pin        | a `GateRetry`                       |
| stopped | the stopped call's number    | a `CallStopped`, with its call      |
| erasure | how many the session has had | an `Erasure`                        |

Other kinds, such as a team's users and reads, and seals, are chained alike. Those about no session have "" for it.

A row's hash covers the digest of its body and not the body itself, so a body can be erased and the chain
still verify. Bodies name their blobs by digest, so the chain covers stored content too.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from msgspec import DecodeError, Struct, json

from ledger.pieces import digest_of
from ledger.prompt import RequestKind, Role, Usage
from ledger.sessions.events import Event
from ledger.store.database import Database

EVENTS = json.Decoder(list[Event])
GENESIS = bytes(32)
COLUMNS = "seq, kind, session, owner, ref, time, body, digest, hash"
_INSERT = f"INSERT INTO records ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
_PAGE = 500


class Record(NamedTuple):
    seq: int
    kind: str
    session: str
    owner: str
    ref: int
    time: int
    """Milliseconds since the epoch. Only `seq` gives the order: clocks jump."""
    body: str | None
    digest: bytes
    hash: bytes


class Recipe(Struct, frozen=True, omit_defaults=True, array_like=True):
    """A body as a series of blobs: `head`, the digests that the chain of pages ending in `page` lists, `rest`."""

    head: bytes = b""
    page: bytes = b""
    rest: bytes = b""


class Splice(Struct, frozen=True, array_like=True):
    """The upstream got this blob in place of the client's bytes from `start` to `end`."""

    start: int
    end: int
    blob: bytes


class RequestRecord(Struct, frozen=True, omit_defaults=True):
    kind: RequestKind | Literal["extractor"]
    window: int
    client: str
    dialect: str
    transport: Literal["http", "ws"]
    path: str
    """Without the query, which may hold a key."""
    upstream: str
    model: str = ""
    size: int = 0
    body: Recipe = Recipe()
    splices: tuple[Splice, ...] = ()
    pins: tuple[int, ...] = ()
    """The pins that the model saw, whether this request sent them or the server held them."""
    new_pin: int | None = None
    pin_tokens: int = 0
    carried: str = ""
    """See `ledger.turns.drafts.carried`."""
    repeats: int | None = None
    """The id of the request that the proxy itself sent again as this one."""
    hashed: bool = False
    """Its digests were recorded, and its content never stored."""


class ReplyRecord(Struct, frozen=True, omit_defaults=True):
    status: int
    """The upstream's status, or 502 if it gave none, or 499 if the client left first."""
    state: str
    first_byte_ms: float = 0
    total_ms: float = 0
    added_ms: float = 0
    """How long the proxy held the request before forwarding it."""
    usage: Usage = Usage()
    content_type: str = ""
    size: int = 0
    body: bytes = b""
    """The digests of its blobs."""
    cut: bool = False
    """The reply outgrew what is kept of one."""
    hashed: bool = False
    began: bool = False
    """It failed or broke off after some of the model's output had come."""
    empty: bool = False
    """It ended with neither output nor a count of tokens, as when a gateway answers in the model's place."""


class StoredItem(Struct, frozen=True, array_like=True, omit_defaults=True):
    number: int
    window: int
    role: Role
    tool: str
    characters: int
    blobs: bytes
    hashed: bool = False


class Erasure(Struct, frozen=True):
    """It accounts for what is missing from the session's earlier records, and for nothing later."""

    what: Literal["content", "session"]
    """`content` is the archive and the attempts. `session` is every record's body too."""
    by: str


def link(
    previous: bytes, seq: int, kind: str, session: str, owner: str, ref: int, time: int, digest: bytes
) -> bytes:
    return hashlib.sha256(previous + json.encode((seq, kind, session, owner, ref, time)) + digest).digest()


def head(database: Database) -> tuple[int, bytes]:
    rows = database.rows("SELECT seq, hash FROM records ORDER BY seq DESC LIMIT 1")
    return (rows[0][0], bytes(rows[0][1])) if rows else (0, GENESIS)


def any_of(database: Database, session: str) -> bool:
    return bool(database.rows("SELECT 1 FROM records WHERE session = ? LIMIT 1", (session,)))


class Chain:
    """Appends records within one write transaction."""

    def __init__(self, database: Database, now: float, known_head: tuple[int, bytes] | None = None) -> None:
        self._database, self._time = database, int(now * 1000)
        self._seq, self._hash = known_head or head(database)
        self._rows: list[tuple[object, ...]] = []

    def append(self, kind: str, session: str, owner: str, ref: int, body: object) -> int:
        encoded = json.encode(body)
        digest, seq, time = digest_of(encoded), self._seq + 1, self._time
        self._seq, self._hash = seq, link(self._hash, seq, kind, session, owner, ref, time, digest)
        self._rows.append((seq, kind, session, owner, ref, time, encoded.decode(), digest, self._hash))
        return seq

    def flush(self) -> tuple[int, bytes]:
        """Write the appended records, and give the new head."""
        if self._rows:
            self._database.run_many(_INSERT, self._rows)
            self._rows = []
        return self._seq, self._hash


def last_erasure(database: Database, session: str) -> tuple[int, Erasure] | None:
    """The session's latest erasure, with its place in the chain."""
    sql = "SELECT seq, body FROM records WHERE session = ? AND kind = 'erasure' ORDER BY ref DESC LIMIT 1"
    for seq, body in database.rows(sql, (session,)):
        with suppress(DecodeError, TypeError):
            return seq, json.decode(body, type=Erasure)
    return None


def of_session(database: Database, session: str, kind: str, after: int = -1) -> Iterator[Record]:
    """A session's records of one kind, by `ref`, in pages that grow: most callers want only the first."""
    size = 2
    while True:
        sql = f"SELECT {COLUMNS} FROM records WHERE session = ? AND kind = ? AND ref > ? ORDER BY ref LIMIT ?"
        page = [Record(*row) for row in database.rows(sql, (session, kind, after, size))]
        yield from page
        if len(page) < size:
            return
        after, size = page[-1].ref, min(8 * size, _PAGE)


def events_holding(database: Database, session: str, pieces: Sequence[str]) -> list[Record]:
    """A session's records of events that hold any of these pieces of JSON, which must have no % or _."""
    holds = " OR ".join(["body LIKE ?"] * len(pieces))
    sql = f"SELECT {COLUMNS} FROM records WHERE session = ? AND kind = 'events' AND ({holds}) ORDER BY ref"
    return [Record(*row) for row in database.rows(sql, (session, *(f"%{piece}%" for piece in pieces)))]
