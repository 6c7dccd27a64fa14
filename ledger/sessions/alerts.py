"""What a person at work is told of an alert.

It reads events as the plain JSON that is stored, since a status line has no time to import their classes.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ledger.words import ALERTS

StoredEvent = Mapping[str, Any]

STOPPED = "stopped"
"""Stands for the kind `violation`, where the call never ran."""
_GRAVEST_FIRST = f"secret violation {STOPPED} unsupported_claim missed_words degraded absent control policy"
HEADLINES = {kind: ALERTS[kind] for kind in _GRAVEST_FIRST.split()}
"""The kinds that are worth an interruption, gravest first."""
_ID = re.compile(r"[A-Z][0-9]{1,6}")
_MOST_IDS = 3


def alerts_in(events: Sequence[StoredEvent]) -> Iterator[tuple[str, str, list[str]]]:
    """Each alert's kind, message and entries."""
    for event in events:
        if event["event"] == "Alerted":
            yield shown_kind(event), event["message"], list(event.get("entries", ()))


def shown_kind(alert: Mapping[str, Any]) -> str:
    """Of a stored alert, or of its report."""
    return STOPPED if alert.get("stopped") else str(alert["kind"])


def gravity(kind: str) -> int:
    return [*reversed(HEADLINES)].index(kind)


def headline(kind: str, entries: Sequence[str]) -> str:
    """It holds nobody's words, so there is nothing in it for tmux or a prompt to expand."""
    ids = " ".join([entry for entry in entries if _ID.fullmatch(entry)][:_MOST_IDS])
    return HEADLINES.get(kind, "see standfast show") + (f" ({ids})" if ids else "")
