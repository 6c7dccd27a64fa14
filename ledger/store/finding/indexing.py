"""Brings the index up to date with the chain. No request waits for it: a search does, and a quiet server.

A session's words are one row of plain text, which `LIKE` searches. So any part of a word is found, in any script
and on both databases alike, and deleting the row erases them. A word is added only once, which keeps the row short.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import DecodeError, json

from ledger.errors import LedgerError
from ledger.language.masking import MASK
from ledger.sessions.events import Alerted
from ledger.store import records
from ledger.store.content.blobs import Damaged
from ledger.store.database import Database, owned_by, rows_among
from ledger.store.finding.messages import Message, bodies, events, folded, kept_after, messages
from ledger.store.records import RequestRecord

_LONGEST_WHOLE = 2000
"""A typed message of up to so many characters is added whole, so that its phrases can be listed first."""
_BATCH_SESSIONS, _BATCH_CHARACTERS = 100, 1 << 18
_REQUEST = json.Decoder(RequestRecord)
_PUT_FACTS = (
    "INSERT INTO session_facts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (session) DO UPDATE SET "
    "version = excluded.version, read_to = excluded.read_to, asides = excluded.asides, "
    "models = excluded.models, alert_kinds = excluded.alert_kinds"
)
_PUT_WORDS = (
    "INSERT INTO session_words VALUES (?, ?) ON CONFLICT (session) DO UPDATE SET words = excluded.words"
)
_WITH_FACTS = "sessions LEFT JOIN session_facts AS facts ON facts.session = id"


class _Behind(NamedTuple):
    """A session that has changed since it was indexed, and what the index has of it."""

    id: str
    name: str
    version: int
    erasures: int
    alerts: int
    read_to: int | None
    """The place in the chain up to which it has been read."""
    asides: int | None
    """Its requests that were no first attempt at a turn."""
    models: str | None


class _Update(NamedTuple):
    was: _Behind
    facts: tuple[object, ...]
    words: str
    """Empty if there are no new ones."""


def catch_up(database: Database, user: str | None = None) -> Iterator[None]:
    """Index what is new in this user's sessions, or in everyone's. It pauses after each short transaction."""
    owned, owner = ("", ()) if user is None else (f"AND {owned_by(user)}", (user,))
    behind = database.rows(
        f"SELECT id, name, sessions.version, erasures, alerts, read_to, asides, models FROM {_WITH_FACTS} "
        f"WHERE COALESCE(facts.version, -1) != sessions.version {owned}",
        owner,
    )
    head, batch, size = records.head(database)[0], list[_Update](), 0
    for row in behind:
        try:
            batch.append(_read(database, _Behind(*row), head))
        except (DecodeError, Damaged) as error:
            raise LedgerError(
                f"Session {row[0]} was changed or is damaged, so a search might miss it. `standfast audit verify` "
                "says where. To search the rest, restore a backup or forget that session."
            ) from error
        size += len(batch[-1].words)
        if len(batch) == _BATCH_SESSIONS or size >= _BATCH_CHARACTERS or row is behind[-1]:
            _write(database, batch)
            batch, size = [], 0
            yield


def _read(database: Database, session: _Behind, head: int) -> _Update:
    after = session.read_to or 0
    sent = list(map(_REQUEST.decode, bodies(database, session.id, "request", after, head)))
    asides = (session.asides or 0) + sum(one.kind != "turn" or one.repeats is not None for one in sent)
    models = {*(session.models or "").split("\n"), *(one.model for one in sent if one.kind != "extractor")}
    raised = events(database, session.id, [Alerted]) if session.alerts else ()
    kinds = {event.kind for event in raised if isinstance(event, Alerted)}
    facts = (session.id, session.version, head, asides, _lines(models), _lines(kinds))

    held = database.rows("SELECT words FROM session_words WHERE session = ?", (session.id,)) if after else []
    old = held[0][0] if held else ""
    after = max(after, kept_after(database, session.id) if session.erasures else 0)
    words = _with_words(
        old or _plain(Message("user", None, session.name)), messages(database, session.id, after, head)
    )
    return _Update(session, facts, "" if words == old else words)


def _lines(values: Iterable[str]) -> str:
    return "\n".join(sorted(filter(None, values)))


def _plain(message: Message) -> str:
    return folded(message.shown().replace(MASK, " "))


def _with_words(words: str, said: Iterable[Message]) -> str:
    lines, known = [words], set(words.split())
    for message in said:
        line = _plain(message)
        new = dict.fromkeys(word for word in line.split() if word not in known)
        known.update(new)
        lines.append(line if message.speaker == "user" and len(line) <= _LONGEST_WHOLE else " ".join(new))
    return "\n".join(filter(None, lines))


def _write(database: Database, batch: list[_Update]) -> None:
    sql = f"SELECT id, erasures, read_to FROM {_WITH_FACTS} WHERE id IN ({{}})"
    with database.writing():
        # While it was read, a session may have been erased, or indexed by another process.
        now = set(rows_among(database, sql, [update.was.id for update in batch]))
        batch = [
            update for update in batch if (update.was.id, update.was.erasures, update.was.read_to) in now
        ]
        database.run_many(_PUT_FACTS, [update.facts for update in batch])
        database.run_many(_PUT_WORDS, [(update.was.id, update.words) for update in batch if update.words])
