"""What was said in a session: what the user typed, and what the agent replied. Tool use is no part of it."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from msgspec import json

from ledger.language.masking import masked_slice
from ledger.sessions.events import EntryAdded, Event, TurnTyped
from ledger.store import records
from ledger.store.content import search
from ledger.store.content.archive import Archived
from ledger.store.content.blobs import ITEM_CHUNK
from ledger.store.database import Database
from ledger.store.records import EVENTS, StoredItem

Speaker = Literal["user", "assistant"]

MOST_CHARACTERS = 1_000_000
"""How much of one message is searched."""
_END = 2**62
_ITEMS = json.Decoder(list[StoredItem])


class Message(NamedTuple):
    speaker: Speaker
    item: int | None
    """None if the archive holds only its hash."""
    text: str

    def shown(self) -> str:
        """On one line, with credentials masked."""
        masked = masked_slice(self.text, 0, MOST_CHARACTERS)
        return " ".join(unicodedata.normalize("NFC", masked).replace("\0", " ").split())


def folded(text: str) -> str:
    """The spelling in which words are compared. A character's does not depend on its neighbours."""
    return search.fold(text).casefold()


def kept_after(database: Database, session: str) -> int:
    """The place in the chain up to which the session's words have been erased."""
    erasure = records.last_erasure(database, session)
    return erasure[0] if erasure else 0


def bodies(database: Database, session: str, kind: str, after: int, up_to: int) -> list[str]:
    """Those of the session's records of one kind, in this stretch of the chain."""
    # Without the sum, PostgreSQL takes the stretch for a short one, and walks it for each session.
    sql = "SELECT body FROM records WHERE session = ? AND kind = ? AND seq + 0 BETWEEN ? AND ? ORDER BY ref"
    return [body for (body,) in database.rows(sql, (session, kind, after + 1, up_to)) if body]


def stored_items(database: Database, session: str, after: int, up_to: int = _END) -> list[StoredItem]:
    return [item for body in bodies(database, session, "items", after, up_to) for item in _ITEMS.decode(body)]


def messages(database: Database, session: str, after: int, up_to: int = _END) -> Iterator[Message]:
    """Those in this stretch of the chain, the user's first."""
    items = stored_items(database, session, after, up_to)
    yield from archived(database, session, items, "user")
    # Only the contract has the user's answers inside results, and what was typed under `archive = "hashes"`.
    elsewhere = {
        one.number: one for one in items if one.role == "result" or (one.role == "user" and one.hashed)
    }
    for number, text in typed(database, session) if elsewhere else ():
        if item := elsewhere.get(number):
            yield Message("user", None if item.hashed else number, text)
    yield from archived(database, session, items, "assistant")


def archived(
    database: Database, session: str, items: Iterable[StoredItem], speaker: Speaker
) -> Iterator[Message]:
    wanted = (Archived(session, 0, item) for item in items if item.role == speaker and not item.hashed)
    for found, chunks in search.contents(database, wanted):
        yield Message(speaker, found.item.number, "".join(islice(chunks, MOST_CHARACTERS // ITEM_CHUNK + 1)))


def typed(database: Database, session: str) -> Iterator[tuple[int, str]]:
    """The contract's copy of the user's words, each with its item: whole turns, and their statements."""
    for event in events(database, session, (TurnTyped, EntryAdded)):
        if isinstance(event, TurnTyped) and event.turn:
            yield event.item, event.turn.text
        elif isinstance(event, EntryAdded) and event.entry.source == "typed":
            yield event.entry.item, event.entry.whole


def events(database: Database, session: str, kinds: Sequence[type[Event]]) -> Iterator[Event]:
    """The events of these kinds, and those that were stored with them."""
    for record in records.events_holding(database, session, [f'"{kind.__name__}"' for kind in kinds]):
        yield from EVENTS.decode(record.body or "[]")
