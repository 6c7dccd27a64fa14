"""Titles that tell the sessions of one list apart, where their first words do not."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from msgspec import DecodeError

from ledger.language.masking import clipped
from ledger.sessions.events import TookUp
from ledger.store import listing
from ledger.store.content.blobs import Damaged
from ledger.store.database import Database
from ledger.store.finding.messages import archived, events, kept_after, stored_items, typed
from ledger.store.listing import Listed
from ledger.text import shortened

_STOCK = re.compile(
    r"\b(?:hi|hello|hey|there|good|morning|please|thanks|thank|you|ok|okay|yes|continue|resume|proceed|carry|keep|"
    r"going|go|on|ahead|let|s|pick|up|from|where|we|left|off|were|are|what|is|next|with|the|work|working)\b|"
    r"你好|继续|好的|谢谢|请|吧|\W"
)
_TELLING_BYTES = 8
_COMPARED, _LEAD, _MOST_TRIED = 48, 24, 40


def titles(database: Database, sessions: Sequence[Listed]) -> dict[str, str]:
    """By id, masked. A session that continues another bears that one's title."""
    lines = {session.id: _lineage(database, session) for session in sessions}
    found = _told_apart(database, {line[-1] for line in lines.values()})
    return {name: "Continues: " * (len(line) > 1) + found[line[-1].id] for name, line in lines.items()}


def _lineage(database: Database, session: Listed) -> list[Listed]:
    """The session, the one that it continues, and so on, as far as they are not forgotten."""
    line = [session]
    with suppress(DecodeError):  # A damaged session must still be listed.
        while session.relation != "subagent":
            taken = [e.session for e in events(database, line[-1].id, (TookUp,)) if isinstance(e, TookUp)]
            earlier = listing.by_id(database, taken[-1]) if taken else []
            if not earlier or earlier[0].id in (known.id for known in line):
                break
            line += earlier
    return line


def _told_apart(database: Database, sessions: Iterable[Listed]) -> dict[str, str]:
    """A title is the user's first telling words, and then the first that no other session has."""
    found = {session.id: clipped(session.title) for session in sessions}
    alike = Counter(map(_key, found.values()))
    unclear = {name for name, title in found.items() if alike[_key(title)] > 1 or not _tells(title)}
    for source, lead in ((_typed, ""), (_replied, "Agent: ")):
        tried = {name: _telling(source(database, name)) for name in unclear}
        holders = Counter(key for lines in tried.values() for key in set(map(_key, lines)))
        for name, lines in tried.items():
            if lines and not lead and not _tells(found[name]):
                found[name] = lines[0]
            if own := next((line for line in lines if holders[_key(line)] == 1), ""):
                same = _key(found[name]) in own.casefold()
                found[name] = lead + own if same else f"{shortened(found[name], _LEAD)} → {lead}{own}"
                unclear.remove(name)
    return found


def _typed(database: Database, session: str) -> Iterator[str]:
    return (text for _, text in typed(database, session))


def _replied(database: Database, session: str) -> Iterator[str]:
    items = stored_items(database, session, kept_after(database, session))
    replies = islice((item for item in items if item.role == "assistant"), 3)
    yield from (message.text for message in archived(database, session, replies, "assistant"))


def _telling(texts: Iterable[str]) -> list[str]:
    try:
        return [line for text in islice(texts, _MOST_TRIED) if _tells(line := clipped(text))]
    except (DecodeError, Damaged):
        return []  # A damaged session must still be listed.


def _tells(line: str) -> bool:
    return len(_STOCK.sub("", line.lower()).encode()) >= _TELLING_BYTES


def _key(line: str) -> str:
    """A list has room for only the start of a title."""
    return line[:_COMPARED].casefold()
