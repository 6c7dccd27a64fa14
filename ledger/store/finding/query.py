"""Which sessions meet a search, in the order in which they are listed, and where its words stand in each."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from ledger.errors import NotAllowed
from ledger.store.audit.queries import Selection
from ledger.store.content.search import MAX_QUERY
from ledger.store.database import Database, owned_by
from ledger.store.finding import indexing
from ledger.store.finding.messages import Message, folded, kept_after, messages

SMALLEST_BATCH = 5
_MOST_WORDS = 40
_BEFORE, _AFTER = 50, 130
_HOLDS = "words LIKE ? ESCAPE '!'"


@dataclass(frozen=True, slots=True)
class Search:
    among: Selection
    """Whose sessions, when they were at work, and with which client and model."""
    words: tuple[str, ...] = ()
    project: str = ""
    alerts: bool = False
    alert: str = ""
    """A kind of alert."""
    side: bool = False


class Hit(NamedTuple):
    id: str
    exact: bool
    """It seems to hold the words side by side."""
    batch: tuple[object, ...] | None
    """What a session of one request has in common with the others of its batch."""


def words_of(text: str) -> tuple[str, ...]:
    """No character has a special meaning."""
    clean = unicodedata.normalize("NFC", text.encode(errors="replace").decode()).replace("\0", " ")
    words = tuple(folded(clean).split())
    if len(text) > MAX_QUERY or len(words) > _MOST_WORDS:
        raise NotAllowed(
            f"A search takes at most {_MOST_WORDS} words, in {MAX_QUERY} characters. Give the rarest few."
        )
    return words


def in_project(wanted: str, *folders: str) -> bool:
    """A whole path means that folder and all below it. Anything else may be any part of the path."""
    if wanted.startswith("/"):
        return any(f"{folder}/".startswith(f"{wanted.rstrip('/')}/") for folder in folders)
    return any(wanted.casefold() in folder.casefold() for folder in folders)


def hits(database: Database, search: Search) -> list[Hit]:
    """Latest first, but those with the words side by side come before those that only have them all."""
    among = search.among
    if search.words or among.model or search.alert:
        for _ in indexing.catch_up(database, among.user):
            pass
    exact, values = (_HOLDS, [_pattern(" ".join(search.words))]) if search.words[1:] else ("1 = 1", [])
    tests: list[tuple[str, object]] = [("updated >= ?", among.since), ("created <= ?", among.until)]
    tests += [(owned_by(among.user), among.user)] if among.user is not None else []
    tests += [] if search.side else [("relation != ?", "side")]
    tests += [("alerts > ?", 0)] if search.alerts or search.alert else []
    # The longest word is likely the rarest, and spares the search for the others.
    tests += [(_HOLDS, _pattern(word)) for word in sorted(set(search.words), key=len, reverse=True)]
    rows = database.rows(
        f"SELECT id, {exact}, updated, owner, client, root, project, parent, alerts, "
        "requests - COALESCE(asides, 0), models, alert_kinds "
        "FROM sessions LEFT JOIN session_facts AS facts ON facts.session = id "
        f"{'JOIN session_words ON session_words.session = id' if search.words else ''} "
        f"WHERE {' AND '.join(test for test, _ in tests)}",
        [*values, *(value for _, value in tests)],
    )
    rows.sort(key=lambda row: (not row[1], -row[2], row[0]))
    model, wanted_client, kind = among.model.lower(), among.client.lower(), search.alert.lower()
    return [
        Hit(
            name,
            bool(side_by_side),
            (owner, client, root or folder, parent, alerts > 0) if turns <= 1 else None,
        )
        for name, side_by_side, _, owner, client, root, folder, parent, alerts, turns, models, kinds in rows
        if wanted_client in client.lower()
        and model in (models or "").lower()
        and (not kind or kind in (kinds or "").split("\n"))
        and (not search.project or in_project(search.project, root, folder))
    ]


def _pattern(text: str) -> str:
    return "%" + re.sub("([!%_])", r"!\1", text) + "%"


def batches(found: list[Hit]) -> list[list[Hit]]:
    """The hits in their order, each in a list of its own, but a whole batch in the place of its first."""
    sizes, groups = Counter(hit.batch for hit in found), dict[object, list[Hit]]()
    for hit in found:
        in_batch = hit.batch and sizes[hit.batch] >= SMALLEST_BATCH
        groups.setdefault(hit.batch if in_batch else hit.id, []).append(hit)
    return list(groups.values())


def best_match(database: Database, hit: Hit, words: tuple[str, ...]) -> tuple[Message, list[str]] | None:
    """The message with most of the words, and an excerpt of it in parts, of which every second one matches."""
    phrase, distinct = " ".join(words), set(words)

    def score(line: str) -> int:
        return sum(word in line for word in distinct) + (phrase in line)

    best, most = None, 0
    for message in messages(database, hit.id, kept_after(database, hit.id)):
        # Masking is slow, so a message first has to hold the words unmasked.
        if score(folded(" ".join(unicodedata.normalize("NFC", message.text).split()))) > most:
            if (points := score(folded(shown := message.shown()))) > most:
                best, most = (message, shown), points
            if most >= len(distinct) + hit.exact:
                break
    return best and (best[0], _excerpt(best[1], [phrase, *sorted(distinct, key=len, reverse=True)]))


def _excerpt(text: str, wanted: list[str]) -> list[str]:
    line = folded(text)
    # Folding makes a few characters longer: "ß" becomes "ss".
    places = (
        range(len(text)) if len(line) == len(text) else [n for n, c in enumerate(text) for _ in folded(c)]
    )
    at, length = next((line.find(one), len(one)) for one in wanted if one in line)
    start, stop = max(at - _BEFORE, 0), min(at + length + _AFTER, len(line))
    start = start and (line.find(" ", start, at) + 1 or start)
    cuts = [places[start]]
    for found in re.compile("|".join(map(re.escape, wanted))).finditer(line, start, stop):
        cuts += [max(places[found.start()], cuts[-1]), places[found.end() - 1] + 1]
    parts = [text[left:right] for left, right in zip(cuts, [*cuts[1:], places[stop - 1] + 1], strict=True)]
    parts[0] = "…" * bool(start) + parts[0]
    parts[-1] += "…" * (stop < len(line))
    return parts
